// Package site sets up a fleet's surroundings for tests: Debian's PostgreSQL in
// one throwaway system, and machines that reach it.
//
//	db := site.NewDatabase(t)
//	web := db.Machine("web1") // a rig.System with 127.0.0.1:5432 leading to db
//	web.Must(rig.Command("keyprint", "fleet", "init", db.AdminURL()))
//	web.Link.Cut()
//
// Each system has a network of its own, which holds only loopback. A [Link] is
// the cable between two of them, and can be made slow or cut.
package site

import "keyprint/test/rig"

// Options describe every system here, so that all share one cached root.
var Options = rig.Options{Suite: rig.Trixie, Packages: []string{
	"ansible-core", "ansible-lint", "iproute2", "ldap-utils", "libnss-sss", "libpam-sss", "nftables", "oathtool",
	"openssh-client", "openssh-server", "openssl", "pamtester", "passwd", "pgbouncer", "postgresql", "procps",
	"python3-apt", "slapd", "sssd-ldap", "sudo",
}}

func check(t rig.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("site: %v", err)
	}
}
