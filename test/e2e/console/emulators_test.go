//go:build slow

package console

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"keyprint/scorer/typist"
	"keyprint/test/rig/qemu"
)

// session runs the probe, $1, again and again. After each it reads a line as a
// shell would, so that a stray reply or key event shows on the screen.
const session = `trap : INT
while :; do
	"$1" >"$2"
	echo "status $?"
	read -r line
	echo "got [$line]"
	read -r line || exit
	printf '\033[H\033[2J'
done`

// emulator is a terminal emulator that runs session.
type emulator struct {
	screen    func() string
	typeLine  func(text string)
	entryFile string
}

// ask types at the next prompt, checks that nothing stray is on the screen or
// in the shell's input, and returns what the probe wrote.
func (e emulator) ask(t *testing.T, status int, answer func()) string {
	t.Helper()
	await(t, e.screen, endsWith("Password:"))
	answer()
	await(t, e.screen, func(text string) bool { return strings.Contains(text, "status") })
	e.typeLine("ok")
	want := fmt.Sprintf("Password:\nstatus %d\nok\ngot [ok]", status)
	if got := await(t, e.screen, endsWith("]")); got != want {
		t.Errorf("the screen shows %q, want %q", got, want)
	}
	entry := readFile(t, e.entryFile)
	e.typeLine("")
	return entry
}

// peek returns the screen that a command prints, or its complaint while the
// emulator is still starting.
func peek(env []string, args ...string) string {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	out, _ := cmd.CombinedOutput()
	return tidy(string(out))
}

// startX starts a display with no autorepeat, and returns its environment.
func startX(t *testing.T) []string {
	t.Helper()
	xvfb := urgent(t, nil, "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-r", "-screen", "0",
		"640x400x24")
	out, err := xvfb.StdoutPipe()
	check(t, err)
	start(t, xvfb)
	number, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return []string{"DISPLAY=:" + strings.TrimSpace(number), "LC_ALL=C.UTF-8", "HOME=" + t.TempDir()}
}

func playX(t *testing.T, env []string, taps []qemu.Tap) {
	t.Helper()
	const xOffset = 8 // X's key codes are this far above Linux's.
	args := []string{"xdotool"}
	var at time.Duration
	for _, m := range qemu.MotionsOf(taps) {
		verb := "keyup"
		if m.Down {
			verb = "keydown"
		}
		args = append(args, "sleep", fmt.Sprint((m.At - at).Seconds()), verb, "--delay", "0", fmt.Sprint(m.Key+xOffset))
		at = m.At
	}
	check(t, urgent(t, env, args...).Run())
}

func TestKitty(t *testing.T) {
	t.Parallel()
	probe, dir, env := buildProbe(t), t.TempDir(), startX(t)
	run(t, env, "setxkbmap", "de")
	socket := "unix:" + dir + "/kitty"
	e := emulator{
		screen:    func() string { return peek(env, "kitty", "@", "--to", socket, "get-text") },
		typeLine:  func(text string) { playX(t, env, qemu.Taps(text+"\r", nil)) },
		entryFile: dir + "/entry",
	}
	start(t, urgent(t, env, "kitty", "--config", "NONE", "-o", "allow_remote_control=socket-only",
		"-o", "cursor_blink_interval=0", "-o", "linux_display_server=x11", "--listen-on", socket,
		"env", "--default-signal", "sh", "-c", session, "sh", probe, e.entryFile))
	await(t, e.screen, endsWith("Password:"))
	run(t, env, "xdotool", "search", "--sync", "--class", "kitty", "windowfocus", "--sync")

	enter := func(t *testing.T, password string, typed []qemu.Tap) []time.Duration {
		t.Helper()
		return holdErrors(t, parseEntry(t, e.ask(t, 0, func() { playX(t, env, typed) })), password, typed)
	}
	t.Run("German layout", func(t *testing.T) { enter(t, germanPassword, german) })
	t.Run("holds", func(t *testing.T) {
		const password = "Secret.passw0rd" // It has the same keys on a German layout.
		var misses []time.Duration
		for _, typing := range typist.New(1, password).Take(2) {
			misses = append(misses, enter(t, password, qemu.Taps(password+"\r", typing))...)
		}
		checkMedian(t, misses, 10*ms)
	})
	t.Run("Enter is held for long", func(t *testing.T) {
		typed := qemu.Taps("secret\r", nil)
		typed[len(typed)-1].Timing.Hold = 500 * ms
		enter(t, "secret", typed)
	})
	t.Run("Ctrl-C", func(t *testing.T) {
		typed := qemu.Taps("sec", nil)
		typed[len(typed)-1].With = qemu.LeftCtrl
		e.ask(t, 130, func() { playX(t, env, typed) })
	})
}

// Multiplexers are sent nothing, unless they are set up to claim another TERM.
func TestMultiplexers(t *testing.T) {
	t.Parallel()
	probe := buildProbe(t)
	starters := map[string]func(*testing.T, string, []string) emulator{"tmux": startTmux, "screen": startScreen}
	for name, startOne := range starters {
		for _, term := range []string{name + "-256color", "xterm-256color"} {
			t.Run(name+" as "+term, func(t *testing.T) {
				dir := t.TempDir()
				e := startOne(t, dir, []string{"env", "TERM=" + term, "sh", "-c", session, "sh", probe, dir + "/entry"})
				e.entryFile = dir + "/entry"
				if entry := parseEntry(t, e.ask(t, 0,
					func() { e.typeLine("secret") })); string(entry.Password) != "secret" {
					t.Errorf("captured %q", entry.Password)
				}
			})
		}
	}
}

func startTmux(t *testing.T, dir string, command []string) emulator {
	tmux := func(args ...string) []string {
		return append([]string{"tmux", "-f", os.DevNull, "-S", dir + "/tmux"}, args...)
	}
	run(t, nil, tmux(append([]string{"new-session", "-d"}, command...)...)...)
	t.Cleanup(func() { peek(nil, tmux("kill-server")...) })
	return emulator{
		screen:   func() string { return peek(nil, tmux("capture-pane", "-p")...) },
		typeLine: func(text string) { run(t, nil, tmux("send-keys", "-l", text+"\r")...) },
	}
}

func startScreen(t *testing.T, dir string, command []string) emulator {
	env, copyFile := []string{"SCREENDIR=" + dir + "/sockets", "STY="}, dir+"/copy"
	check(t, os.WriteFile(copyFile, nil, 0o600))
	start(t, urgent(t, env, append([]string{"screen", "-c", os.DevNull, "-D", "-m"}, command...)...))
	return emulator{
		screen: func() string {
			// The copy may not be written yet, or be an earlier one: callers poll.
			peek(env, "screen", "-X", "hardcopy", copyFile)
			return tidy(readFile(t, copyFile))
		},
		typeLine: func(text string) { run(t, env, "screen", "-X", "stuff", text+"\r") },
	}
}
