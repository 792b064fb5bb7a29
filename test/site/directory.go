package site

import (
	"fmt"

	"keyprint/test/rig"
)

const (
	ldapAddress = "127.0.0.1:389"
	ldapSuffix  = "dc=example,dc=test"
	ldapAdmin   = "cn=admin," + ldapSuffix
	ldapSecret  = "directory-secret"
)

// Directory is slapd, from which machines take their users through sssd.
type Directory struct {
	system *rig.System
	t      rig.T
	// These count what has been added, so that each has a number of its own.
	users, groups int
}

// NewDirectory starts slapd in a system.
func NewDirectory(t rig.T, s *rig.System) *Directory {
	t.Helper()
	s.WriteFile("/etc/ldap/site.conf", `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
database mdb
directory /srv/ldap
suffix `+ldapSuffix+`
rootdn `+ldapAdmin+`
rootpw `+ldapSecret+`
access to attrs=userPassword by self write by anonymous auth by * none
access to * by * read
`, 0o600)
	s.Sh(`mkdir /srv/ldap; slapd -f /etc/ldap/site.conf -h "ldap://$1"`, ldapAddress)
	d := &Directory{system: s, t: t}
	s.Eventually("slapd to start", func() bool { return s.Run(d.client("ldapwhoami")).Code == 0 })
	s.Must(d.client("ldapadd").WithStdin(
		"dn: " + ldapSuffix + "\nobjectClass: dcObject\nobjectClass: organization\no: Example\n"))
	return d
}

func (d *Directory) client(program string, args ...string) rig.Cmd {
	asAdmin := []string{program, "-x", "-H", "ldap://" + ldapAddress, "-D", ldapAdmin, "-w", ldapSecret}
	return rig.Command(append(asAdmin, args...)...)
}

// AddUser adds a person, who has a uid in each of the two [UIDs].
func (d *Directory) AddUser(name, password string) {
	d.t.Helper()
	d.users++
	d.system.Must(d.client("ldapadd").WithStdin(fmt.Sprintf(`dn: uid=%[1]s,%[2]s
objectClass: account
objectClass: posixAccount
cn: %[1]s
uidNumber: %[3]d
gidNumber: %[4]d
homeDirectory: /home/%[1]s
loginShell: /bin/bash
userPassword: %[5]s
`, name, ldapSuffix, 20000+d.users, 30000+d.users, password)))
}

// SetPassword changes a password, for every machine at once.
func (d *Directory) SetPassword(name, password string) {
	d.t.Helper()
	d.system.Must(d.client("ldappasswd", "-s", password, "uid="+name+","+ldapSuffix))
}

// AddGroup adds a group that has no members yet.
func (d *Directory) AddGroup(name string) {
	d.t.Helper()
	d.groups++
	d.system.Must(d.client("ldapadd").WithStdin(
		fmt.Sprintf("dn: cn=%s,%s\nobjectClass: posixGroup\ngidNumber: %d\n", name, ldapSuffix, 40000+d.groups)))
}

// AddMember puts a person in a group.
func (d *Directory) AddMember(group, name string) {
	d.t.Helper()
	d.system.Must(d.client("ldapmodify").WithStdin(
		fmt.Sprintf("dn: cn=%s,%s\nchangetype: modify\nadd: memberUid\nmemberUid: %s\n", group, ldapSuffix, name)))
}

// Rename changes a person's name and nothing else. Groups go on listing the old name.
func (d *Directory) Rename(old, name string) {
	d.t.Helper()
	d.system.Must(d.client("ldapmodrdn", "-r", "uid="+old+","+ldapSuffix, "uid="+name))
}

// Delete removes a person.
func (d *Directory) Delete(name string) {
	d.t.Helper()
	d.system.Must(d.client("ldapdelete", "uid="+name+","+ldapSuffix))
}

// UIDs names the attribute that a machine takes uids from, so that one person
// can have different uids on two machines.
type UIDs string

// The two numberings.
const (
	UsualUIDs UIDs = "uidNumber"
	OtherUIDs UIDs = "gidNumber"
)

// Serve is Supply, and also writes a guarded PAM service that checks passwords with sssd.
func (d *Directory) Serve(m *Machine, service string, uids UIDs) {
	d.t.Helper()
	m.WriteFile("/etc/pam.d/"+service, `auth requisite pam_keyprint.so capture
auth requisite pam_sss.so use_first_pass
auth required pam_keyprint.so verify
account required pam_permit.so
`, 0o644)
	d.Supply(m, uids)
}

// Supply starts sssd on a machine. It sees a change to the directory within about a
// second. As at many large sites, its groups list no members.
func (d *Directory) Supply(m *Machine, uids UIDs) {
	d.t.Helper()
	Connect(d.t, m.System, ldapAddress, d.system, ldapAddress)
	m.WriteFile("/etc/sssd/sssd.conf", `[sssd]
services = nss, pam
domains = example
[nss]
memcache_timeout = 0
entry_negative_timeout = 0
[domain/example]
id_provider = ldap
entry_cache_timeout = 1
ignore_group_members = true
ldap_uri = ldap://`+ldapAddress+`
ldap_search_base = `+ldapSuffix+`
ldap_user_uid_number = `+string(uids)+`
ldap_id_use_start_tls = false
ldap_auth_disable_tls_never_use_in_production = true
`, 0o600)
	m.Start(rig.Command("sssd", "--interactive", "--logger=files"))
	m.Eventually("sssd to start", func() bool {
		return m.Exists("/var/lib/sss/pipes/nss") && m.Exists("/var/lib/sss/pipes/pam")
	})
}
