//go:build slow

package ansible

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

const password = "blue-fig7"

// controller reaches machines as deploy, who may use sudo without a password.
type controller struct {
	*site.Controller
	t *testing.T
}

func newController(t *testing.T, db *site.Database) controller {
	return controller{db.Controller(
		"ansible_user=deploy", "keyprint_package=/keyprint.deb", `keyprint_services=["su", "sudo"]`,
		`keyprint_groups=["staff"]`, `keyprint_invite=["users"]`, `keyprint_except=["deploy"]`,
		`keyprint_settings={"budget": 1}`,
	), t}
}

func (c controller) manage(name string) *site.Machine {
	m := c.Manage(name)
	m.AddUser("alice", password, "staff")
	m.AddUser("deploy", password, "staff")
	m.WriteFile("/etc/sudoers.d/deploy", "deploy ALL=(ALL) NOPASSWD: ALL\n", 0o440)
	return m
}

// play runs the playbook at its most talkative, which must show no secret.
func (c controller) play(args ...string) (output string, ok bool) {
	c.t.Helper()
	command := []string{"ansible-playbook", "-vvv", "-i", "/hosts", site.Playbook}
	p := c.Start(rig.Command(append(command, args...)...))
	<-p.Done() // On a busy machine this outlasts the rig's patience.
	r := p.Wait()
	output = r.Stdout + r.Stderr
	if site.Secret.MatchString(output) {
		c.t.Errorf("Ansible showed %s", site.Secret.FindString(output))
	}
	return output, r.Code == 0
}

func (c controller) mustPlay(args ...string) (output string) {
	c.t.Helper()
	output, ok := c.play(args...)
	if !ok {
		c.t.Fatalf("the play failed:\n%s", output[max(0, len(output)-6000):])
	}
	return output
}

func (c controller) mustFail(message string, args ...string) {
	c.t.Helper()
	if output, ok := c.play(args...); ok || !strings.Contains(output, message) {
		c.t.Fatalf("the play should have failed with %q:\n%s", message, output[max(0, len(output)-6000):])
	}
}

var changes = regexp.MustCompile(` changed=[1-9]`)

// files lists all that the role may write, with the times of change.
func files(m *site.Machine) string {
	return m.Sh(`find /etc/keyprint/*.* /etc/pam.d /etc/security /usr/bin/keyprint /var/cache/keyprint.deb \
		-type f -printf '%p %T@\n' 2>/dev/null | sort`)
}

// pasteGetsIn reports whether su takes alice's password with no rhythm.
func pasteGetsIn(m *site.Machine) bool {
	term := m.Spawn(rig.Command("su", "-c", "true", "alice").As("nobody")).ExpectPassword()
	term.Paste(password)
	return term.Finish() == rig.LetIn
}

const named = "--extra-vars=keyprint_admin_host=localhost"

func TestTheRoleTakesAMachineFromNothingToEnforcingAndBack(t *testing.T) {
	t.Parallel()
	db := site.NewDatabase(t)
	c := newController(t, db)
	m := c.manage("web1.example.test")
	// This logs each command's arguments, which anyone could read with ps.
	const spy = "#!/bin/sh\nlogger -- \"arguments: $*\"\nexec /usr/bin/keyprint \"$@\"\n"
	c.WriteFile("/usr/local/bin/keyprint", spy, 0o755)
	stacks := func() string { return m.Sh("cat /etc/pam.d/su /etc/pam.d/sudo") }
	before, stock := files(m), stacks()

	output := c.mustPlay(named, "--check")
	if !strings.Contains(output, "would join the fleet as web1") || !strings.Contains(output, "would guard su, sudo") ||
		!changes.MatchString(output) || files(m) != before {
		t.Fatalf("--check changed something, or did not report it:\n%s", output)
	}

	c.mustPlay(named)
	m.Enrol("alice", password, typist.New(1, password).Take(scorer.MinTypings))
	if !pasteGetsIn(m) || !strings.Contains(m.Sh("keyprint status --json"), `"staff"`) {
		t.Fatal("a new machine does not audit, or does not enrol the group")
	}

	c.mustPlay("-e", "keyprint_mode=enforce") // No host is named, and none is needed.
	checked := c.mustPlay("--check", "-e", "keyprint_required=true")
	if !strings.Contains(checked, "would enrol users.") {
		t.Errorf("--check does not report a group's new terms:\n%s", checked)
	}
	before = files(m)
	if changes.MatchString(c.mustPlay(named)) || files(m) != before || pasteGetsIn(m) {
		t.Fatalf("a run that names no mode changed the files\n%s\nto\n%s", before, files(m))
	}

	c.mustPlay(named, "-e", "keyprint_state=purged")
	if m.Exists("/usr/bin/keyprint") || m.Exists("/var/lib/keyprint") || stacks() != stock || !pasteGetsIn(m) {
		t.Errorf("keyprint is not gone:\n%s", files(m))
	}
	if live := db.SQL("SELECT name FROM keyprint.roles WHERE revoked IS NULL"); live != "" {
		t.Errorf("%s has not been revoked", live)
	}
	if changes.MatchString(c.mustPlay("-e", "keyprint_state=purged")) {
		t.Error("uninstalling again changed something")
	}
	logs := c.Log() + m.Log()
	if !strings.Contains(logs, "arguments: fleet add") || site.Secret.MatchString(logs) {
		t.Errorf("the logs lack the commands, or hold the secret %q", site.Secret.FindString(logs))
	}
}

func TestOnlyTheNamedHostIsHandedTheOwnersURL(t *testing.T) {
	t.Parallel()
	db := site.NewDatabase(t)
	c := newController(t, db)
	bastion, web7 := c.manage("bastion"), c.manage("web7")
	traffic := []func() string{bastion.Link.Tap(), web7.Link.Tap()}

	c.mustFail("keyprint_admin_host", "--limit", "web7")
	// This machine was guarded by hand, and so enforces although its config names no mode.
	web7.Sh(`: >/etc/keyprint/config.toml; keyprint enable --yes su`)
	c.mustPlay(named, "--limit", "web7")
	if config := web7.ReadFile("/etc/keyprint/config.toml"); !strings.Contains(config, `mode = "enforce"`) {
		t.Errorf("the machine no longer enforces:\n%s", config)
	}
	if traffic[0]() != "" || strings.Contains(traffic[1](), site.Admin) || !strings.Contains(traffic[1](), "web7") {
		t.Error("a machine connected as the owner, or web7 did not as itself")
	}

	c.Must(site.AsAdmin("fleet", "revoke", "web7"))
	c.mustFail("still reaches the database", named, "--limit", "web7")
	if web7.Run(site.Keyprint("fleet", "sync")).Code == 0 {
		t.Error("the play let a revoked machine back in")
	}
}

func TestTheRolePassesAnsibleLint(t *testing.T) {
	t.Parallel()
	s := rig.New(t, site.Options)
	s.Sh(`install -d -m 1777 /dev/shm; cd "$1"; ansible-lint --offline --strict --profile production >&2`,
		filepath.Dir(strings.Replace(site.Playbook, "/usr/", "/usr/local/", 1)))
}
