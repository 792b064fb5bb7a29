//go:build slow

package team

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyprint/admin"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

// company has a directory, a database, and two servers that have never had keyprint.
// Everyone connects from the controller, where each person has a device key of their own.
type company struct {
	t          *testing.T
	desk       *rig.System
	directory  *site.Directory
	web1, web2 *site.Machine
	// carol is the admin, alice is on the staff, and hal works at the help desk.
	carol, alice, hal *person
}

type person struct {
	name, password, device string
	hands                  *typist.Typist
	phone                  *phone
	sheet                  []string
}

// nextCode tears a code off the person's sheet.
func (p *person) nextCode() (code string) {
	code, p.sheet = p.sheet[0], p.sheet[1:]
	return code
}

func newCompany(t *testing.T) company {
	db := site.NewDatabase(t)
	controller := db.Controller("keyprint_admin_host=localhost", "keyprint_package=/keyprint.deb",
		`keyprint_services=["sshd", "sudo"]`, `keyprint_invite=["staff"]`, "keyprint_required=true")
	c := company{
		t: t, desk: controller.System, directory: site.NewDirectory(t, db.System),
		web1: controller.Manage("web1"), web2: controller.Manage("web2"),
	}
	c.desk.Sh(`printf 'Host *\nUser carol\n' >>/root/.ssh/config`)
	for _, group := range []string{"staff", "admins", "helpdesk", "contractors"} {
		c.directory.AddGroup(group)
	}
	for _, m := range []*site.Machine{c.web1, c.web2} {
		m.Sh(`groupdel staff; echo '%admins ALL = (ALL) ALL' >/etc/sudoers.d/admins
			echo 'session optional pam_mkhomedir.so silent' >>/etc/pam.d/common-session`)
		c.directory.Supply(m, site.UsualUIDs)
	}
	c.carol = c.hire(1, "carol", "staff", "admins")
	c.alice = c.hire(2, "alice", "staff")
	c.hal = c.hire(3, "hal", "helpdesk")
	return c
}

// during returns the same company, reporting to a subtest.
func (c company) during(t *testing.T) company {
	c.t, c.desk = t, c.desk.With(t)
	return c
}

func (c company) hire(seed uint64, name string, groups ...string) *person {
	c.directory.AddUser(name, password)
	for _, group := range groups {
		c.directory.AddMember(group, name)
	}
	return &person{name: name, password: password, device: name, hands: typist.New(seed, password)}
}

// screen has the checks of what a terminal showed.
func (c company) screen() team { return team{System: c.desk, t: c.t} }

// connect starts a login by password, and waits for its prompt.
func (c company) connect(client string, p *person, m *site.Machine) *rig.Terminal {
	c.t.Helper()
	return c.desk.Spawn(rig.Command(client, "-o", "PubkeyAuthentication=no", "-o", "PasswordAuthentication=no",
		"-o", "NumberOfPasswordPrompts=1", p.name+"@"+m.Name, "echo", "got", "in").
		WithEnv("XDG_CONFIG_HOME=/devices/" + p.device)).ExpectPassword()
}

// types logs in with keyprint-ssh, in the person's usual rhythm.
func (c company) types(p *person, m *site.Machine) *rig.Terminal {
	c.t.Helper()
	term := c.connect("keyprint-ssh", p, m)
	term.Type(p.password, p.hands.Usual())
	return term
}

// pastes logs in with a stock client, which sends no timings.
func (c company) pastes(p *person, m *site.Machine) *rig.Terminal {
	c.t.Helper()
	term := c.connect("ssh", p, m)
	term.Paste(p.password)
	return term
}

// getsIn checks that a login succeeds with no further question, and shows these texts.
func (c company) getsIn(term *rig.Terminal, texts ...string) {
	c.t.Helper()
	// A stock client shows a notice only with a prompt.
	const anyPrompt = `(?i)(password|code|continue)[^\n]*: \z`
	for prompt := term.Match(anyPrompt); prompt != nil; prompt = term.Match(anyPrompt) {
		if !strings.HasPrefix(prompt[0], "continue") {
			c.t.Fatalf("the login stopped at %q", prompt[0])
		}
		term.Paste("")
	}
	c.screen().ends(term, 0, append(texts, "got in")...)
}

// sudo runs a command on web1 as root, for someone who has connected with a key.
func (c company) sudo(p *person, command string) string {
	c.t.Helper()
	term := c.desk.Spawn(rig.Command("ssh", "-qt", p.name+"@web1", "sudo "+command)).ExpectPassword()
	term.Type(p.password, p.hands.Usual())
	if got := term.Outcome(); got != rig.LetIn {
		c.t.Fatalf("sudo %s: %s was %s", command, p.name, got)
	}
	return term.Text()
}

// follow runs commands of the manual as carol. She types her password for keyprint, and pastes it for Ansible.
func (c company) follow(commands string, env ...string) (shown string, status int) {
	c.t.Helper()
	term := c.desk.Spawn(rig.Shell(commands).WithEnv(env...))
	for {
		// Each new task shows progress, so a long play does not outlast the rig's patience.
		switch prompt := term.Match(`BECOME password: \z|Password: \z|code: \z|TASK \[`); {
		case prompt == nil:
			return term.Text(), term.Wait()
		case strings.HasPrefix(prompt[0], "BECOME"):
			term.Paste(c.carol.password)
		case strings.HasPrefix(prompt[0], "Password"):
			term.Type(c.carol.password, c.carol.hands.Usual())
		case strings.HasPrefix(prompt[0], "code"):
			c.t.Fatal("carol was asked for a code")
		}
	}
}

func (c company) mustFollow(commands string, env ...string) (shown string) {
	c.t.Helper()
	shown, status := c.follow(commands, env...)
	if status != 0 || site.Secret.MatchString(shown) {
		c.t.Fatalf("this ended with status %d, or showed a secret:\n%s", status, commands)
	}
	return shown
}

// keyprint runs a command on the admin's own computer.
func (c company) keyprint(args string) string {
	c.t.Helper()
	return c.desk.Must(site.AsAdmin(strings.Fields(args)...))
}

func (c company) passwordAlone() (names []string) {
	c.t.Helper()
	var overview admin.Overview
	if err := json.Unmarshal([]byte(c.web1.Sh("keyprint status --json")), &overview); err != nil {
		c.t.Fatal(err)
	}
	for _, u := range overview.PasswordAlone {
		names = append(names, u.User)
	}
	return slices.Sorted(slices.Values(names))
}

// logs checks that the fleet's log of a user has a line that matches each pattern.
func (c company) logs(user string, patterns ...string) {
	c.t.Helper()
	c.web1.Sync()
	c.web2.Sync()
	log := c.keyprint("log " + user)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(log) {
			c.t.Errorf("no line of the log matches %#q:\n%s", pattern, log)
		}
	}
}
