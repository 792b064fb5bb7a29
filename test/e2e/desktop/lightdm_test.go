//go:build machines

package desktop

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"keyprint/test/rig/qemu"
)

func TestLightDM(t *testing.T) {
	t.Parallel()
	m := prepare(t, "lightdm", "lightdm", "lightdm-gtk-greeter", "openssh-client", "openssh-server", "tmux",
		"xserver-xorg-core", "xserver-xorg-input-libinput", "xterm")
	s := m.system
	s.WriteFile("/usr/local/bin/runner", runner, 0o755)
	s.WriteFile("/usr/local/share/xsessions/xterm.desktop", "[Desktop Entry]\nName=xterm\nExec=xterm\n", 0o644)
	s.WriteFile("/usr/local/bin/session", "#!/bin/sh\nexec xterm -geometry 200x60 -e runner\n", 0o755)
	// A release that a busy machine delays must not start X's autorepeat.
	s.WriteFile("/etc/lightdm/lightdm.conf", "[LightDM]\nsessions-directory=/usr/local/share/xsessions\n"+
		"[Seat:*]\nuser-session=xterm\nsession-wrapper=/usr/local/bin/session\nxserver-command=X -ardelay 2000\n",
		0o644)
	s.WriteFile("/etc/gtk-3.0/settings.ini", "[Settings]\ngtk-cursor-blink=false\ngtk-enable-animations=false\n", 0o644)
	s.WriteFile("/etc/X11/xorg.conf", "Section \"Module\"\nDisable \"glx\"\nDisable \"glamoregl\"\nEndSection\n"+
		"Section \"Device\"\nIdentifier \"screen\"\nOption \"AccelMethod\" \"none\"\nEndSection\n", 0o644)
	m.prepareThieves()
	m.boot(t, "1024")

	m.await(t, "grep 'Prompt greeter' /var/log/lightdm/lightdm.log")
	m.write(t, "alice\t")
	// The steps share the screen, so none can follow one that failed.
	_ = m.testGreeter(t) &&
		t.Run("su in tmux", m.testTmux) &&
		t.Run("a session that is not in front", m.testSwitch) &&
		t.Run("thieves", m.testThieves) &&
		t.Run("sudo in xterm", func(t *testing.T) { m.testRhythm(t, m.inTerminal("sudo -k true")) })
}

// The model is the one that was made at the greeter.
func (m *machine) testTmux(t *testing.T) {
	if got := m.inTerminal(`tmux new "su alice -c true"`)(t, m.taps(m.next())); !strings.HasPrefix(got, passed) {
		t.Errorf("the owner got %s", got)
	}
}

func (m *machine) testSwitch(t *testing.T) {
	m.Sh(t, "setsid -f agetty --autologin bob tty2 linux")
	m.await(t, "test -p /tmp/bob-next")
	show := func(user string) {
		m.Sh(t, fmt.Sprintf("loginctl activate $(loginctl | awk '/ %s +seat0/ { print $1 }')", user))
	}
	m.run(t, "sudo -k true")
	m.awaitPrompt(t)
	m.Sh(t, listening)
	show("bob")
	m.await(t, "! "+listening)
	m.typeUnread(t, qemu.Taps("secret\r", nil))
	show("alice")
	m.Settle(t)
	m.endPrompts(t)
}

// typeUnread types where no prompt is, and checks that none reads the keys.
func (m *machine) typeUnread(t *testing.T, taps []qemu.Tap) {
	t.Helper()
	read := func() int {
		m.Settle(t)
		total, err := strconv.Atoi(m.Sh(t,
			"for p in $("+workers+"); do cat /proc/$p/io; done | awk '/rchar/ { n += $2 } END { print n }'"))
		check(t, err)
		return total
	}
	before := read()
	m.Play(t, qemu.MotionsOf(taps))
	// Go's scheduler reads a few bytes of its own.
	const oneKey = 6 * 24
	if more := read() - before; more >= oneKey {
		t.Errorf("the open prompts read %d bytes meanwhile", more)
	}
}
