// Package login tests an account's whole life through real libpam and pamtester.
package login

import (
	"encoding/json"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password   = "blue-fig7"
	service    = "test"
	codePrompt = "ecovery code: " // This matches the prompt whether or not the user has an app.
	budget     = scorer.DefaultBudget
	entry      = "/var/lib/keyprint/1000" // This is alice's entry in the store.
)

// desk is a system with a guarded service, where alice is enforced and bob is
// not enrolled.
type desk struct {
	*rig.System
	t     *testing.T
	owner *typist.Typist
	codes []string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{System: rig.New(t, rig.Options{}), t: t, owner: typist.New(1, password)}
	d.Guard(service)
	d.AddUser("alice", password)
	d.AddUser("bob", password)
	d.codes = d.enrol()
	return d
}

func (d *desk) enrol() []string {
	return d.Seed("alice", password, d.owner.Take(account.EnrolTypings))
}

// end is how a try ended.
type end string

const (
	in      end = "let in"
	out     end = "refused"
	offered end = "offered the fallback"
)

// try is one run of pamtester.
type try struct {
	cmd      rig.Cmd       // By default, pamtester authenticates alice on the guarded service.
	on       *rig.Terminal // By default, the try gets a new terminal.
	password string        // By default, the right password is given.
	typing   scorer.Typing // If this is nil, the password is pasted.
	kitty    bool          // If this is set, the terminal reports key releases.
	code     string        // If this is empty, an offer of the fallback is declined.
}

func (d *desk) start(t try) *rig.Terminal {
	d.t.Helper()
	if t.on == nil {
		t.on = d.Terminal()
	}
	if t.cmd.Args == nil {
		t.cmd = rig.Pamtester(service, "alice")
	}
	if t.password == "" {
		t.password = password
	}
	if t.kitty {
		t.on, t.cmd = t.on.SpeakKitty(), t.cmd.WithEnv("TERM=xterm-kitty")
	}
	t.on.Start(t.cmd).Expect("Password: ")
	if t.typing == nil {
		t.on.Paste(t.password)
	} else {
		t.on.Type(t.password, t.typing)
	}
	return t.on
}

// finish gives the code if one is asked for, and gives up if a retype is.
func finish(term *rig.Terminal, code string) end {
	next := term.Next(codePrompt, rig.Retyping)
	asked := next == 0
	if asked {
		term.Paste(code)
	} else if next == 1 {
		term.ExpectPassword().Send(rig.CtrlD)
	}
	switch {
	case term.Wait() == 0:
		return in
	case asked && code == "":
		return offered
	}
	return out
}

// expect makes a try and returns what its terminal has shown.
func (d *desk) expect(want end, t try) string {
	d.t.Helper()
	term := d.start(t)
	if got := finish(term, t.code); got != want {
		d.t.Fatalf("%s, but should have been %s", got, want)
	}
	term.CheckRestored()
	return term.Text()
}

// retype waits until keyprint asks again, and types.
func retype(term *rig.Terminal, typing scorer.Typing) {
	term.ExpectRetype().Type(password, typing)
}

func (d *desk) asOwner() try    { return try{typing: d.owner.Usual()} }
func (d *desk) asImpostor() try { return try{typing: d.owner.Impostor()} }

func (t try) as(user string) try            { t.cmd = rig.Pamtester(service, user); return t }
func (t try) at(terminal *rig.Terminal) try { t.on = terminal; return t }
func (t try) inKitty() try                  { t.kitty = true; return t }
func (t try) with(code string) try          { t.code = code; return t }

// spend has an impostor use up a full budget.
func (d *desk) spend() {
	d.t.Helper()
	for range budget - 1 {
		d.expect(out, d.asImpostor())
	}
	d.expect(offered, d.asImpostor())
}

func (d *desk) status(user string) admin.Status {
	d.t.Helper()
	var report struct{ Users []admin.Status }
	if err := json.Unmarshal([]byte(d.Must(rig.Command("keyprint", "status", "--json", user))), &report); err != nil {
		d.t.Fatal(err)
	}
	return report.Users[0]
}

func (d *desk) wantRefusals(want int) {
	d.t.Helper()
	if got := len(d.status("alice").Refusals); got != want {
		d.t.Fatalf("%d refusals count against alice, want %d", got, want)
	}
}

func (d *desk) wantLog(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		d.Eventually("the log to say "+text, func() bool { return strings.Contains(d.Log(), text) })
	}
}

func (d *desk) wantIn(text string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (d *desk) configure(text string) { d.WriteFile("/etc/keyprint/config.toml", text, 0o644) }

// fingerprint changes if anything in the store does.
func (d *desk) fingerprint() string {
	return d.Sh(`find /var/lib/keyprint -type f -exec sha256sum {} + | sort`)
}
