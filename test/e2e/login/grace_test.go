package login

import (
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/test/rig"
)

// newGraceDesk has su and sudo guarded, and both users may use sudo.
func newGraceDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.NoFailDelay()
	d.WriteFile("/etc/sudoers.d/both", "Defaults timestamp_timeout=0\nalice,bob ALL=(ALL) ALL\n", 0o440)
	d.Sh("keyprint enable --yes su sudo")
	return d
}

func (d *desk) me(args ...string) rig.Cmd {
	return rig.Command(append([]string{"keyprint", "me"}, args...)...).As("alice")
}

func (d *desk) startGrace() {
	d.t.Helper()
	d.expect(in, try{cmd: d.me("--grace", "30m"), typing: d.owner.Usual()})
}

// piped reports whether a command gets in on a password from a pipe.
func (d *desk) piped(user, typed string, args ...string) bool {
	return d.Run(rig.Command(args...).As(user).WithStdin(typed+"\n")).Code == 0
}

func (d *desk) scriptGetsIn() bool { return d.piped("alice", password, "sudo", "-S", "true") }

func TestAGraceCoversOnlyHerOwnSuAndSudo(t *testing.T) {
	d := newGraceDesk(t)
	refused := d.Run(rig.Command("sudo", "-S", "true").As("alice").WithStdin(password + "\n"))
	if refused.Code == 0 || !strings.Contains(refused.Stderr, "keyprint me --grace") {
		t.Fatalf("without a grace: %+v", refused)
	}
	d.expect(out, try{cmd: d.me("--grace", "30m"), typing: d.owner.Impostor()})
	if d.scriptGetsIn() {
		t.Fatal("an impostor started a grace")
	}
	d.startGrace()
	typings := d.status("alice").Typings

	d.WriteFile("/usr/local/bin/askpass", "#!/bin/sh\necho "+password+"\n", 0o755)
	d.Must(rig.Command("sudo", "-A", "true").As("alice").WithEnv("SUDO_ASKPASS=/usr/local/bin/askpass"))
	su := []string{"su", "-c", "true", "alice"}
	for name, c := range map[string]struct{ got, want bool }{
		"sudo -S":          {d.scriptGetsIn(), true},
		"her own su":       {d.piped("alice", password, su...), true},
		"a wrong password": {d.piped("alice", "wrong", "sudo", "-S", "true"), false},
		"bob's su":         {d.piped("bob", password, su...), false},
		"a login":          {d.piped("root", password, "pamtester", service, "alice", "authenticate"), false},
		"the gate's su":    {d.piped("alice", password, append([]string{"env", "KEYPRINT_GATE=1"}, su...)...), false},
	} {
		if c.got != c.want {
			t.Errorf("%s got in: %v", name, c.got)
		}
	}
	d.wantLog("verdict=pass reason=grace", "action=me-grace")
	d.wantIn(d.Must(d.me("--json")), `"grace"`)
	if after := d.status("alice").Typings; after != typings || typings != account.EnrolTypings+1 {
		t.Errorf("%d typings before the grace was used, and %d after", typings, after)
	}
}

func TestAGraceEnds(t *testing.T) {
	t.Parallel()
	later := strings.Fields("unshare --time --boottime=1801 --fork runuser -u alice -- sudo -S true")
	for name, stillGetsIn := range map[string]func(*desk) bool{
		"at her word": func(d *desk) bool { d.Must(d.me("--grace", "0")); return d.scriptGetsIn() },
		"at its time": func(d *desk) bool { return d.piped("root", password, later...) },
		"at a lock": func(d *desk) bool {
			d.Sh("keyprint lock alice; keyprint unlock alice")
			return d.scriptGetsIn()
		},
		"by the config": func(d *desk) bool {
			d.configure(`longest_grace = "0"`)
			return d.scriptGetsIn()
		},
		"with passwd, even if the old password comes back": func(d *desk) bool {
			d.Must(rig.Command("passwd", "alice").WithStdin("red-plum42\nred-plum42\n"))
			d.SetPassword("alice", password)
			return d.scriptGetsIn()
		},
		"with the password": func(d *desk) bool {
			d.SetPassword("alice", "red-plum42")
			return d.piped("alice", "red-plum42", "sudo", "-S", "true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newGraceDesk(t)
			d.startGrace()
			if !d.scriptGetsIn() || stillGetsIn(d) {
				t.Error("the grace did not hold, or did not end")
			}
		})
	}
}

func TestAScriptWithoutAGraceIsNoTheft(t *testing.T) {
	d := newGraceDesk(t)
	// Its standard input stays open, as Ansible's does, so a second prompt would wait for ever.
	term := d.Spawn(rig.Command("sudo", "-S", "-p", "[sudo via ansible, key=abc] password:", "true").As("alice"))
	answer(term, "password:", password, "keyprint me --grace")
	if term.Wait() == 0 {
		t.Fatal("it got in")
	}
	if text := term.Text(); strings.Contains(text, "a password is required") || strings.Contains(text, "try again") {
		t.Errorf("Ansible would show a message of its own in the place of this:\n%s", text)
	}
	screen := d.expect(in, d.asOwner())
	if strings.Contains(screen, "someone knows") || d.status("alice").ChangePassword {
		t.Errorf("it was called a theft:\n%s", screen)
	}
}
