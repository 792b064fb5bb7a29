//go:build slow

package packages

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// lintSystem returns a system with the tools that unpack and judge packages,
// which must not run as root on the real machine.
func lintSystem(t *testing.T) *rig.System {
	t.Helper()
	return rig.New(t, rig.Options{NoKeyprint: true, Packages: []string{
		"bzip2", "cpio", "lintian", "policycoreutils", "rpm", "rpmlint", "secilc", "setools", "systemd",
	}})
}

func TestLintian(t *testing.T) {
	t.Parallel()
	lintian(lintSystem(t), artefact(t, "dist/*.deb"))
}

func lintian(s *rig.System, deb string) {
	s.CopyIn(deb, "/srv/keyprint.deb")
	s.Sh(`lintian --allow-root --fail-on error,warning /srv/keyprint.deb`)
}

func TestSystemdWantsTheTidyUnit(t *testing.T) {
	t.Parallel()
	s := lintSystem(t)
	s.CopyIn(artefact(t, "dist/*.deb"), "/srv/keyprint.deb")
	s.Sh(`dpkg --install /srv/keyprint.deb`)
	if complaints := s.Sh(`systemd-analyze verify --man=no keyprint-tidy.service 2>&1`); complaints != "" {
		t.Error(complaints)
	}
	// This plans a boot, and starts nothing.
	boot := s.Sh(`SYSTEMD_LOG_LEVEL=debug systemd-analyze verify --man=no multi-user.target 2>&1 | grep keyprint`)
	wantAll(t, "a boot", boot, "job keyprint-tidy.service/start")
}

// rpmlint leaves the package in the system's /srv.
func rpmlint(t *testing.T, s *rig.System, rpm string) {
	t.Helper()
	s.CopyIn(rpm, "/srv/"+filepath.Base(rpm))
	s.CopyIn(filepath.Join(rig.Repo(t), "install/packaging/rpm/rpmlintrc"), "/srv/rpmlintrc")
	// Whoever unpacks the payload with cpio would have an absolute path written over their own files.
	for path := range strings.Lines(s.Sh(`rpm2cpio /srv/*.rpm | cpio --list --quiet`)) {
		if !strings.HasPrefix(path, "./") {
			t.Fatalf("the payload holds %q", path)
		}
	}
	s.Sh(`rpmlint --strict --rpmlintrc /srv/rpmlintrc /srv/*.rpm`)
}

func TestRPMContents(t *testing.T) {
	t.Parallel()
	s := lintSystem(t)
	rpmlint(t, s, artefact(t, "dist/*.rpm"))
	files := s.Sh(`rpm -qp --qf '[%{FILEMODES:perms} %{FILENAMES} %{FILEFLAGS:fflags}\n]' /srv/*.rpm`)
	wantAll(t, "the .rpm", files,
		"-rwxr-xr-x /usr/lib64/security/pam_keyprint.so \n",
		"-rwxr-xr-x /usr/libexec/keyprint/keyprint-worker \n",
		"-rwxr-xr-x /etc/shadow-maint/userdel-post.d/keyprint cn\n",
		"-rw-r--r-- /etc/keyprint/config.toml cn\n",
		"-rw-r--r-- /etc/pam.d/keyprint cn\n",
		" /usr/lib/systemd/system/multi-user.target.wants/keyprint-tidy.service \n",
		"drwx------ /etc/keyprint/enforced \n",
		"drwx------ /var/lib/keyprint \n")
	// Owning another package's directory with another mode makes rpm refuse to install.
	for _, dir := range regexp.MustCompile(`(?m)^d\S+ (\S+)`).FindAllStringSubmatch(files, -1) {
		if !strings.Contains(dir[1]+"/", "/keyprint/") {
			t.Errorf("the .rpm owns %s", dir[1])
		}
	}
	service := sh(t, `cat "$1"`, artefact(t, "build/packages/rpm/root/etc/pam.d/keyprint"))
	wantAll(t, "the PAM service", service, "include system-auth")
}

// An optional block that names something unknown is dropped in silence, so the
// test asks the compiled policy what it allows.
func TestSELinuxModuleCompiles(t *testing.T) {
	t.Parallel()
	s, dir := lintSystem(t), t.TempDir()
	// Installing the policy would compile it once more, which takes long.
	sh(t, `cd "$1"; apt-get download selinux-policy-default; mv ./*.deb policy.deb`, dir)
	s.CopyIn(filepath.Join(dir, "policy.deb"), "/srv/policy.deb")
	s.CopyIn(staged(t, "usr/share/keyprint/keyprint.cil"), "/srv/keyprint.cil")
	s.Sh(`cd /srv
		dpkg -x policy.deb .
		for module in usr/share/selinux/default/*.pp.bz2; do
			bzcat "$module" | /usr/libexec/selinux/hll/pp >"$(basename "$module").cil"
		done
		secilc --mls true -o policy -f contexts ./*.cil`)
	allowed := func(domain, object, permission string) bool {
		return s.Sh(`sesearch --allow -s "$1" -t "$2" -c file -p "$3" /srv/policy`, domain, object, permission) != ""
	}
	for _, host := range []string{"local_login_t", "sshd_t", "staff_sudo_t"} {
		if !allowed(host, "keyprint_worker_exec_t", "execute_no_trans") || !allowed(host, "keyprint_store_t", "write") {
			t.Errorf("%s cannot run the worker or update a profile", host)
		}
	}
	if !allowed("staff_sudo_t", "sudo_exec_t", "execute_no_trans") {
		t.Error("the worker cannot ask sudo for its version")
	}
	label := s.Sh(`selabel_lookup -b file -f /srv/contexts -k /usr/libexec/keyprint/keyprint-worker`)
	wantAll(t, "the worker's label", label, "keyprint_worker_exec_t")
	if allowed("user_t", "keyprint_store_t", "read") {
		t.Error("an ordinary user's domain can read the profiles")
	}
}
