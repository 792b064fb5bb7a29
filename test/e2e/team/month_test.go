//go:build slow

package team

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"keyprint/admin"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

// This runs on real slapd, sssd, PostgreSQL, sshd, sudo and Ansible, and gives
// keyprint only the commands that its manual has. Each step builds on the last.
func TestATeamsFirstMonth(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	for _, step := range []struct {
		name string
		run  func(company)
	}{
		{"invite", invite}, {"audit", audit}, {"enforce", enforce}, {"automate", automate}, {"hire", hire},
		{"rename", rename}, {"lose a phone", losePhone}, {"have a password stolen", losePassword}, {"leave", leave},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(c.during(t)) }) {
			return
		}
	}
}

func invite(c company) {
	c.mustFollow(site.Procedure(c.t, "ansible.md", "Setting up a fleet")[0])
	// The help desk is set up as the comments of its sudoers file say.
	c.web1.Sh(`cd /usr/share/keyprint/examples; eval "$(sed -n 's/^# *\(install .*\)/\1/p' helpdesk.sudoers)"`)
	c.desk.Must(rig.Shell(`eval "$(sed -n 's/desk1/web1/; s/^# *\(keyprint .*\)/\1/p' "$1")"`,
		"/usr/share/keyprint/examples/helpdesk.sudoers").WithEnv("KEYPRINT_ADMIN_URL=" + site.AdminURLAt(site.Address)))

	var both sync.WaitGroup
	for _, p := range []*person{c.carol, c.alice} {
		both.Go(func() { c.t.Run(p.name, func(t *testing.T) { enrol(c.during(t), p) }) })
	}
	both.Wait()
}

// enrol begins on one machine, breaks off, and finishes on the other.
func enrol(c company, p *person) {
	term := c.types(p, c.web1)
	practise(term, p.password, p.hands.Next, `Password \(4 of 20\): `)
	term.Paste("")
	c.getsIn(term, "invited to enrol", "You must finish by", "next login")

	term = c.types(p, c.web2)
	practise(term, p.password, p.hands.Next, `no app: `)
	p.phone = c.screen().scan(term)
	answer(term, "kept the codes: ", "")
	c.getsIn(term, "You are enrolled", "refuses no one")
	p.sheet = rig.Codes(term.Text())
}

func audit(c company) {
	c.getsIn(c.types(c.alice, c.web1))
	c.getsIn(c.pastes(c.alice, c.web2))
	c.sudo(c.carol, "true")
	c.logs("alice", `verdict=ignore.* machine=web1 service=sshd`, `reason=no-timings.* machine=web2`)

	var report admin.Report
	if err := json.Unmarshal([]byte(c.web1.Sh("keyprint report --since 7d --json")), &report); err != nil {
		c.t.Fatal(err)
	}
	if !slices.Contains(report.NotReady, admin.Unready{User: "alice", Why: admin.ManyCodes}) {
		c.t.Errorf("the report does not warn that alice pastes her password: %+v", report.NotReady)
	}
	if alone := c.passwordAlone(); !slices.Contains(alone, "alice") {
		c.t.Errorf("in audit, the password alone lets in only %q", alone)
	}
}

func enforce(c company) {
	c.mustFollow(site.Procedure(c.t, "ansible.md", "Setting up a fleet")[1])
	for _, m := range []*site.Machine{c.web1, c.web2} {
		c.getsIn(c.types(c.alice, m))
		if got := c.pastes(c.carol, m).Finish(); got != rig.Offered {
			c.t.Errorf("during her grace, carol's password alone was %s at a login on %s", got, m.Name)
		}
	}
	c.getsIn(c.types(c.carol, c.web1), "did not get in")
	c.keyprint("clear carol")
	if alone := c.passwordAlone(); slices.Contains(alone, "alice") || slices.Contains(alone, "carol") {
		c.t.Errorf("the password alone still lets in %q", alone)
	}
}

// Without pipelining, Ansible gives sudo a terminal.
var ansibleModes = []string{"ANSIBLE_PIPELINING=1", "ANSIBLE_PIPELINING=0"}

func automate(c company) {
	graceAndPing := site.Procedure(c.t, "ansible.md", "Ansible on enforced machines")[0]
	_, ping, _ := strings.Cut(graceAndPing, "\n")
	c.mustFollow(graceAndPing, ansibleModes[0])
	c.mustFollow(ping, ansibleModes[1])
	c.logs("carol", `reason=grace.* machine=web1 service=sudo`, `reason=grace.* machine=web2 service=sudo`)

	c.mustFollow("ssh -t web2 keyprint me --grace 0")
	for _, mode := range ansibleModes {
		shown, status := c.follow(ping, mode)
		if status == 0 || strings.Count(shown, "keyprint me --grace") < 2 || strings.Contains(shown, "Timeout") {
			c.t.Errorf("with %s and no grace, each host should fail at once, and name the cure", mode)
		}
	}
	shown := c.sudo(c.carol, "true") + c.mustFollow("ssh web1 keyprint me")
	if !strings.Contains(shown, "such as Ansible") || strings.Contains(shown, "change it") {
		c.t.Errorf("her next login should blame a tool of hers, and no thief:\n%s", shown)
	}
}

func hire(c company) {
	dave := c.hire(4, "dave", "staff")
	c.getsIn(c.pastes(dave, c.web2), "You are invited", "You must finish by")
	c.web1.Sync()
	if alone := c.passwordAlone(); !slices.Contains(alone, "dave") {
		c.t.Errorf("dave has yet to enrol, but the password alone lets in only %q", alone)
	}

	// A contractor must enrol before her first login, with a code from the help desk.
	c.sudo(c.carol, "keyprint enroll --invite --group contractors --required --within 0")
	erin := c.hire(5, "erin", "contractors")
	c.screen().ends(c.types(erin, c.web1), 255, "you must be enrolled", "keyprint rescue erin")
	code := rig.Codes(c.sudo(c.hal, "keyprint-helpdesk rescue erin"))[0]
	term := c.types(erin, c.web1)
	answer(term, "code: ", code)
	practise(term, erin.password, erin.hands.Next, `Password \(3 of 20\): `)
	term.Paste("")
	c.getsIn(term)
}

func rename(c company) {
	c.directory.Rename("alice", "asmith")
	c.directory.AddMember("staff", "asmith")
	c.alice.name = "asmith"
	if got := c.pastes(c.alice, c.web1).Finish(); got == rig.LetIn {
		c.t.Fatal("under her new name, her password alone gets in")
	}
	c.web1.Must(site.AsAdmin("rename", "alice", "asmith"))
	for _, m := range []*site.Machine{c.web1, c.web2} {
		m.Sync()
		c.getsIn(c.types(c.alice, m))
	}
	c.logs("asmith", `action=rename`, `reason=no-timings.* machine=web2`)
}

func losePhone(c company) {
	c.sudo(c.hal, "keyprint-helpdesk revoke asmith --authenticator")
	term := c.pastes(c.alice, c.web2)
	answer(term, "Recovery code: ", c.alice.phone.code())
	if got := term.Finish(); got == rig.LetIn {
		c.t.Fatal("the lost phone's code works")
	}
	term = c.pastes(c.alice, c.web2)
	answer(term, "Recovery code: ", c.alice.nextCode())
	c.getsIn(term)
	c.keyprint("clear asmith")
	c.logs("asmith", `action=revoke.* by=.*hal`)
}

func losePassword(c company) {
	// The thief has her rhythm too, but not her device.
	thief := *c.alice
	thief.device = "thief"
	term := c.types(&thief, c.web1)
	answer(term, "Recovery code: ", "AAAA-AAAA-AAAA-AAAA")
	if got := term.Finish(); got == rig.LetIn {
		c.t.Fatal("the thief got in")
	}
	c.getsIn(c.types(c.alice, c.web2), "sshd on web1 from 127.0.0.1, wrong code", "change it")
	c.screen().reads(c.sudo(c.hal, "keyprint-helpdesk status asmith"), "should be changed")
	c.logs("asmith", `reason=new-place.* code=wrong-code.* machine=web1 .*address=127.0.0.1`)

	c.sudo(c.hal, "keyprint-helpdesk lock asmith")
	c.alice.password = "red-plum42"
	c.alice.hands = typist.New(2, c.alice.password)
	c.directory.SetPassword("asmith", c.alice.password)
	c.sudo(c.hal, "keyprint-helpdesk unlock asmith")
	term = c.types(c.alice, c.web1)
	answer(term, "Recovery code: ", c.alice.nextCode())
	practise(term, c.alice.password, c.alice.hands.Next, `got in`)
	c.getsIn(term)
	c.getsIn(c.types(c.alice, c.web2))
}

func leave(c company) {
	c.directory.Delete("asmith")
	c.keyprint("remove --yes asmith")
	c.logs("asmith", `action=remove`, `action=lock.* by=.*hal`, `verdict=pass`)
	if status := c.web2.Sh("keyprint status"); strings.Contains(status, "asmith") {
		c.t.Errorf("she is still listed:\n%s", status)
	}
}
