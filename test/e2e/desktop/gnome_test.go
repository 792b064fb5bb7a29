//go:build machines && gnome

package desktop

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"keyprint/test/rig/qemu"
)

// Under emulation whatever moves on the screen takes the whole core, and a
// release that is delayed must not start a key's repeat.
const gnomeSettings = `[org.gnome.desktop.interface]
enable-animations=false
cursor-blink=false
[org.gnome.desktop.peripherals.keyboard]
repeat=false
[org.gnome.desktop.session]
idle-delay=0
[org.gnome.desktop.background]
picture-options='none'
[org.gnome.login-screen]
allowed-failures=99
[org.gnome.shell]
welcome-dialog-last-shown-version='999'
`

func TestGNOME(t *testing.T) {
	m := prepare(t, "gdm-password", "gdm3", "gnome-session", "gnome-terminal")
	s := m.system
	s.WriteFile("/usr/local/bin/runner", runner, 0o755)
	s.WriteFile("/usr/local/share/glib-2.0/schemas/zz.gschema.override", gnomeSettings, 0o644)
	s.Sh(`cd /usr/local/share/glib-2.0/schemas; cp /usr/share/glib-2.0/schemas/*.xml .; glib-compile-schemas .
		usermod --shell /usr/sbin/nologin bob # so that alice is alone in gdm's list`)
	// These take longer to start than GNOME itself.
	for _, service := range []string{
		"portal", "evolution", "Calendar", "vfs", "Search", "Tracker", "OnlineAccounts", "Screencast", "Shortcuts",
	} {
		s.Sh(`echo "r /usr/share/dbus-1/services/*$1*" >>/etc/tmpfiles.d/lean.conf`, service)
	}
	s.Sh(`echo 'r /etc/xdg/autostart/localsearch*' >>/etc/tmpfiles.d/lean.conf; systemctl mask udisks2 colord`)
	m.boot(t, "2048")

	m.awaitShell(t, 1)
	m.summon = m.pickAlice
	// The steps share the screen, so none can follow one that failed.
	_ = m.testGreeter(t) &&
		t.Run("sudo in GNOME Terminal", m.testGNOMETerminal) &&
		t.Run("enrol in GNOME Terminal", m.testEnrol) &&
		t.Run("unlock with the first key missed", m.testMissedKey) &&
		t.Run("unlock", m.testUnlock) &&
		t.Run("switch user and back", m.testResume)
}

func (m *machine) testGNOMETerminal(t *testing.T) {
	m.awaitShell(t, 2)
	// Escape leaves the overview that GNOME starts in.
	m.Play(t, qemu.MotionsOf([]qemu.Tap{qemu.Chord(0, qemu.Escape)}))
	m.Sh(t, "systemd-run --quiet --user --machine alice@ gnome-terminal -- runner")
	if got := m.inTerminal("sudo -k true")(t, m.taps(m.next())); !strings.HasPrefix(got, passed) {
		t.Errorf("the owner got %s", got)
	}
}

// The lock requires releases, so it passes only if this gave them to the model.
func (m *machine) testEnrol(t *testing.T) {
	const enrolling = "pgrep -x keyprint"
	m.Sh(t, "keyprint remove --yes alice; echo 'alice ALL=NOPASSWD: /usr/local/bin/keyprint' >/etc/sudoers.d/enrol")
	m.run(t, "sudo keyprint enroll --yes --samples 8 alice")
	m.await(t, enrolling)
	for m.Settle(t); m.Sh(t, enrolling+" || true") != ""; m.Settle(t) {
		m.replay(t, m.taps(m.next()))
	}
	m.photograph(t)
	sortByScore(m.model(t), m.unused)
}

const (
	alicesSession = "$(loginctl | awk '/ alice +seat0/ { print $1 }')"
	locked        = "loginctl show-session -p LockedHint " + alicesSession + " | grep yes"
)

func (m *machine) lock(t *testing.T) {
	t.Helper()
	m.await(t, "! "+locked)
	m.Sh(t, "loginctl lock-session "+alicesSession)
	m.await(t, locked)
}

// GNOME starts PAM at the first key, and passes that key on to the field.
func (m *machine) testMissedKey(t *testing.T) {
	m.lock(t)
	m.write(t, m.password[:1])
	m.awaitPrompt(t)
	m.Play(t, qemu.MotionsOf(m.taps(m.next())[1:]))
	m.typeAgain(t)
}

func (m *machine) testUnlock(t *testing.T) {
	m.testRhythm(t, m.atLock)
	m.Sh(t, locked)
	m.letIn(t, m.taps(m.next()))
}

// gdm resumes a session with a prompt that runs in it, behind a new greeter.
func (m *machine) testResume(t *testing.T) {
	m.lock(t)
	m.Sh(t, "busctl call org.gnome.DisplayManager /org/gnome/DisplayManager/LocalDisplayFactory "+
		"org.gnome.DisplayManager.LocalDisplayFactory CreateTransientDisplay")
	m.awaitShell(t, 3)
	m.letIn(t, m.taps(m.next()))
}

// awaitShell waits for the nth gnome-shell since the boot, a greeter's or alice's.
func (m *machine) awaitShell(t *testing.T, n int) {
	t.Helper()
	m.await(t, fmt.Sprint("test $(grep -c '^Registered Authentication Agent' /run/auth.log) -ge ", n))
	m.Settle(t)
}

// pickAlice presses Enter in gdm's list until a password is asked for.
func (m *machine) pickAlice(t *testing.T) {
	t.Helper()
	// After a try, gdm idles while its message shows, and then may ask again by itself.
	const secondsShown = 8
	for second := 1; second <= stalls*secondsShown; second++ {
		m.Settle(t)
		if m.Sh(t, workers+" || true") != "" {
			return
		}
		time.Sleep(time.Second)
		if second%secondsShown == 0 {
			m.write(t, "\r")
		}
	}
	t.Fatal("gdm asks for no password")
}

func (m *machine) atLock(t *testing.T, taps []qemu.Tap) (verdict string) {
	t.Helper()
	m.lock(t)
	m.write(t, " ")
	return m.inGreeter(t, taps)
}
