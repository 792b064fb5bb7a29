//go:build slow

package hosts

import (
	"strings"
	"testing"

	"keyprint/test/rig"
)

// withOthers has the hosts that Debian does not install by default.
func withOthers(t *testing.T) *machine {
	t.Helper()
	return furnish(t, rig.New(t, rig.Options{Suite: rig.Trixie, Packages: []string{
		"dovecot-pop3d",
		"libpam-duo",
		"locales",
		"login",
		"opendoas",
		"pamtester",
		"passwd",
		"procps",
		"sudo",
		"sudo-rs",
		"vsftpd",
	}}))
}

const sudoRSPath = "/usr/lib/cargo/bin/sudo"

// withSudoRS has sudo-rs in sudo's place, as Ubuntu does, and none of sudo's tools.
func withSudoRS(t *testing.T) *machine {
	t.Helper()
	m := withOthers(t)
	m.Sh(`ln -sf "$1" /usr/bin/sudo; rm /usr/bin/cvtsudoers`, sudoRSPath)
	return m
}

func sudoRSHost(script string) host {
	h := sudoHost(script, script)
	h.prompt, h.refusal = `\[sudo: authenticate\] Password: \z`, "Authentication failed, try again."
	return h
}

var sudoRS = sudoRSHost("exec sudo greet")

func TestSudoRS(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(*testing.T, *machine, host){
		"owner and impostor": ownerInImpostorOut, "unenrolled": unenrolledUserSeesNoChange, "Ctrl-C": ctrlC,
		"signals": signalEndsThePrompt, "hang-up": hangUp, "second try": secondTry, "kitty": kittyModeEnds,
		"Ctrl-Z": suspendAndAskAgain, "background": waitInTheBackground, "stars": stars,
	} {
		parallel(t, name, func(t *testing.T) { check(t, withSudoRS(t), sudoRS) })
	}
	for _, script := range []string{"exec sudo -i greet", "echo " + admitted + " | sudo cat", "exec sudo-rs greet"} {
		parallel(t, script, func(t *testing.T) { ownerInImpostorOut(t, withSudoRS(t), sudoRSHost(script)) })
	}
}

func TestSudoRSPrompts(t *testing.T) {
	t.Parallel()
	for script, prompt := range map[string]string{
		"sudo -S greet":                    "[sudo: authenticate] Password: ",
		"sudo -B greet":                    "\a[sudo: authenticate] Password: ",
		"sudo -u bob -p '%u %U %h' greet":  "[sudo: alice bob rig] Password: ",
		"SUDO_PROMPT='%p, now' sudo greet": "[sudo: %p, now] Password: ",
	} {
		parallel(t, script, func(t *testing.T) { withSudoRS(t).wantPrompt(rig.Shell(script).As("alice"), prompt) })
	}
}

func TestSudoRSInScripts(t *testing.T) {
	t.Parallel()
	m := withSudoRS(t)
	_, before := m.script("sudo -n greet", "alice")
	m.guard()
	if code, after := m.script("sudo -n greet", "alice"); code != 1 || after != before {
		t.Errorf("-n gives status %d and %q, want 1 and %q", code, after, before)
	}
	if code, _ := m.script(scripted["sudo -S"], "alice", password); code == 0 {
		t.Error("the password alone was enough")
	}
	if code, _ := m.script(scripted["sudo -S"], "alice", password, m.codes[0]); code != 0 {
		t.Error("the password and a recovery code were not enough")
	}
}

// Debian has 0.2.5, which asks again after Ctrl-D and has no time limit. Given a
// later version number, it shows what keyprint does for the releases since.
func TestLaterSudoRS(t *testing.T) {
	t.Parallel()
	m := withSudoRS(t)
	m.guard()
	term := m.ask(sudoRS, "alice")
	term.Send(rig.CtrlD)
	m.refused(term, sudoRS)

	m.Sh(`sed -i 's/0\.2\.5/0.3.0/g' "$1"`, sudoRSPath)
	endsAfterOnePrompt := func(term *rig.Terminal) {
		t.Helper()
		if code := term.Wait(); code != 1 || strings.Count(term.Text(), "Password: ") != 1 {
			t.Errorf("status %d; want 1 after one prompt", code)
		}
		term.CheckRestored()
	}
	term = m.ask(sudoRS, "alice")
	term.Send("abc")
	term.Expect("***")
	term.Send(rig.CtrlU + rig.CtrlD)
	endsAfterOnePrompt(term)

	m.sudoers("Defaults passwd_timeout=0.02")
	endsAfterOnePrompt(m.Spawn(sudoRS.command("alice")))
}

func TestDoas(t *testing.T) {
	t.Parallel()
	doas := sudoHost("doas", "echo "+admitted+" | doas tee /tmp/f")
	doas.prompt, doas.refusal = `doas \(\w+@rig\) password: \z`, "doas: Authentication failed"
	for name, check := range map[string]func(*testing.T, *machine, host){
		"owner and impostor": ownerInImpostorOut, "Ctrl-C": ctrlC, "a grace": pasteInAGrace,
	} {
		parallel(t, name, func(t *testing.T) {
			m := withOthers(t)
			m.WriteFile("/etc/doas.conf", "permit :sudo\n", 0o600)
			m.services = "doas"
			check(t, m, doas)
		})
	}
}

func pasteInAGrace(t *testing.T, m *machine, h host) {
	m.guard()
	me := m.Spawn(rig.Urgent("keyprint", "me", "--grace", "5m").As("alice")).ExpectPassword()
	me.Type(password, m.alice.Usual())
	if me.Wait() != 0 {
		t.Fatal("no grace began")
	}
	term := m.ask(h, "alice")
	term.Paste(password)
	term.Expect(admitted)
}

func TestTranslatedPrompts(t *testing.T) {
	t.Parallel()
	for prompt, c := range map[string]rig.Cmd{
		"Passwort: ":                  su.command("alice"),
		"[sudo] Passwort für alice: ": sudo.command("alice"),
	} {
		parallel(t, prompt, func(t *testing.T) {
			m := withOthers(t)
			// Copying a locale is quicker than building one with localedef.
			m.Sh("cp -r /usr/lib/locale/C.utf8 /usr/lib/locale/de_DE.utf8")
			m.wantPrompt(c.WithEnv("LANG=de_DE.utf8"), prompt)
		})
	}
}

// pam_duo says yes to users outside its groups, and to all if its server is down.
func TestDuoThatDoesNotAskIsNoFallback(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"groups = staff", "failmode = safe"} {
		parallel(t, setting, func(t *testing.T) {
			m := withOthers(t)
			m.WriteFile(
				"/etc/security/pam_duo.conf",
				"[duo]\nhost = 127.0.0.1:1\nikey = i\nskey = s\n"+setting+"\n",
				0o600,
			)
			m.Sh("keyprint enable --yes su --fallback pam_duo.so")
			code, _ := m.script(scripted["piped su"], "alice", password)
			if code == 0 || !strings.Contains(m.Log(), "fallback-unasked") {
				t.Error("the password alone was enough, or Duo did not say yes")
			}
			if code, _ := m.script(scripted["piped su"], "alice", password, m.codes[0]); code != 0 {
				t.Error("the owner has no way in")
			}
		})
	}
}
