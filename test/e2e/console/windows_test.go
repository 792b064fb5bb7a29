//go:build slow

package console

import (
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

// wine is a console under Wine, on an X display with a German keyboard, in which
// windows/desk runs commands.
type wine struct {
	dir  string
	env  []string
	seen int // So much of the screen has been expected.
}

func startWine(t *testing.T, client string) *wine {
	w := &wine{dir: t.TempDir(), env: startX(t)}
	// The overrides keep Wine from offering to download its .NET and its browser.
	w.env = append(w.env, "WINEPREFIX="+w.dir+"/prefix", "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=")
	run(t, []string{"CGO_ENABLED=0", "GOOS=windows"}, "go", "build", "-trimpath", "-buildvcs=false", "-o", w.dir,
		"./probe", "./windows/...")
	check(t, os.Rename(client, w.dir+"/keyprint-ssh.exe"))
	check(t, os.WriteFile(w.dir+"/screen", nil, 0o600))
	run(t, w.env, "setxkbmap", "de")

	t.Cleanup(func() {
		// This ends the processes of this prefix, and no others.
		for _, flag := range []string{"--kill", "--wait"} {
			peek(w.env, "wineserver", flag)
		}
	})
	// Wine's server takes its priority from the first program, and all keys pass through it.
	check(t, urgent(t, w.env, "wine", "wineboot", "--init").Run())
	w.supplyRandom(t)
	console := urgent(t, w.env, "wine", "wineconsole", `.\desk.exe`)
	console.Dir = w.dir
	check(t, console.Start())
	t.Cleanup(func() { _ = console.Wait() }) // It is signalled, so it fails.
	w.next(t, "ready")
	run(t, w.env, "xdotool", "search", "--sync", "--onlyvisible", "--class", "conhost.exe", "windowfocus", "--sync")
	return w
}

// supplyRandom gives Debian 12's Wine the library that Go takes random numbers
// from. It only forwards to the older call.
func (w *wine) supplyRandom(t *testing.T) {
	library := w.dir + "/prefix/drive_c/windows/system32/bcryptprimitives.dll"
	if _, err := os.Stat(library); err == nil {
		return
	}
	exports := w.dir + "/random.def"
	check(t, os.WriteFile(exports, []byte("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n"), 0o600))
	run(t, nil, "ld", "-m", "i386pep", "--shared", "--entry", "0", "-o", library, exports)
}

// next waits for one of the texts, and returns it with what came before it.
func (w *wine) next(t *testing.T, texts ...string) (found, before string) {
	t.Helper()
	await(t, func() string { return tidy(readFile(t, w.dir+"/screen")) }, func(screen string) bool {
		unseen := screen[min(w.seen, len(screen)):]
		return slices.ContainsFunc(texts, func(text string) (ok bool) {
			found = text
			before, _, ok = strings.Cut(unseen, text)
			return ok
		})
	})
	w.seen += len(before + found)
	return found, before
}

func (w *wine) start(t *testing.T, stdin string, job ...string) {
	text, err := json.Marshal(job)
	check(t, err)
	check(t, os.WriteFile(w.dir+"/stdin", []byte(stdin), 0o600))
	check(t, os.WriteFile(w.dir+"/job", text, 0o600))
}

const leftInOrder = ", same mode true, left running 0."

// finish waits for the job's end, and checks that it left the console in order.
func (w *wine) finish(t *testing.T) (status int, stdout, shown string) {
	t.Helper()
	_, shown = w.next(t, "status ")
	_, report := w.next(t, ".")
	if _, err := fmt.Sscanf(report+".", "%d"+leftInOrder, &status); err != nil {
		t.Errorf("the job ended with status %s", report)
	}
	return status, readFile(t, w.dir+"/stdout"), shown
}

// makeClients checks what `make clients` writes, and returns the one for Wine.
func makeClients(t *testing.T) string {
	dist := t.TempDir()
	run(t, nil, "make", "-C", "../../..", "clients", "DIST="+dist)
	for system, suffix := range map[string]string{"windows": ".exe", "darwin": "", "linux": ""} {
		for _, arch := range []string{"amd64", "arm64"} {
			info, err := buildinfo.ReadFile(filepath.Join(dist, "keyprint-ssh-"+system+"-"+arch+suffix))
			check(t, err)
			if built := info.String(); !strings.Contains(built, "GOOS="+system) ||
				!strings.Contains(built, "GOARCH="+arch) {
				t.Errorf("the client for %s on %s is\n%s", system, arch, built)
			}
		}
	}
	return dist + "/keyprint-ssh-windows-amd64.exe"
}

func TestWindows(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("Wine runs the client for amd64")
	}
	t.Parallel()
	w := startWine(t, makeClients(t))
	enter := func(t *testing.T, password string, typed []qemu.Tap) []time.Duration {
		t.Helper()
		w.start(t, "", "probe.exe")
		w.next(t, "Password:")
		playX(t, w.env, typed)
		status, entry, shown := w.finish(t)
		if status != 0 || shown != "\n" {
			t.Fatalf("status %d, and the screen shows %q after the prompt", status, shown)
		}
		return holdErrors(t, parseEntry(t, entry), password, typed)
	}
	t.Run("German layout", func(t *testing.T) {
		// Wine sends the result of a dead key as a key of its own that never comes up.
		typed := slices.DeleteFunc(slices.Clone(german), func(t qemu.Tap) bool { return t.Key == qemu.US('=') })
		enter(t, strings.Replace(germanPassword, "é", "e", 1), typed)
	})
	t.Run("holds", func(t *testing.T) {
		var misses []time.Duration
		for _, subject := range datatest.ForTest(t, "cmu.csv")[:3] {
			misses = append(misses, enter(t, cmuPassword, qemu.Taps(cmuPassword+"\r", lastTypings(subject, 1)[0]))...)
		}
		checkMedian(t, misses, 10*ms)
	})
	t.Run("ssh", func(t *testing.T) { testWindowsSSH(t, w) })
}

// testWindowsSSH logs in to the real sshd and module, by way of windows/ssh.
func testWindowsSSH(t *testing.T, w *wine) {
	const password, prompt = "Blue.5torm", "assword:" // No key comes twice, or moves on a German layout.
	owner := typist.New(1, password)
	s := rig.New(t, rig.Options{})
	s.AddUser("alice", password)
	s.NoFailDelay()
	codes := s.Seed("alice", password, owner.Take(20))
	s.WriteFile("/etc/keyprint/config.toml", `require_releases = ["sshd"]`, 0o644)
	s.Must(rig.Command("keyprint", "enable", "--yes", "sshd"))
	s.Start(rig.Command("/usr/sbin/sshd", "-D", "-4", "-o", "ListenAddress=127.0.0.1"))
	s.Eventually("sshd", func() bool { return strings.Contains(s.Log(), "Server listening on") })
	alice := "alice@" + forward(t, s)

	typeAs := func(t *testing.T, typing scorer.Typing) { playX(t, w.env, qemu.Taps(password+"\r", typing)) }
	// logIn types again if a busy machine has blurred the rhythm.
	logIn := func(t *testing.T) (status int, stdout string) {
		for {
			if found, before := w.next(t, prompt, "status "); found != prompt {
				w.seen -= len(before + found)
				status, stdout, _ = w.finish(t)
				return status, stdout
			}
			typeAs(t, owner.Usual())
		}
	}

	t.Run("the owner at a new device, after a question with echo", func(t *testing.T) {
		w.start(t, "", "keyprint-ssh.exe", "-ask", alice, `echo "in  as" $(id -un) '\"'; exit 7`)
		w.next(t, "This key is not known.\nAre you sure you want to continue connecting (yes/no/[fingerprint])?")
		playX(t, w.env, qemu.Taps("zes\r", nil)) // Y and Z change places.
		w.next(t, " yes\n")
		w.next(t, prompt)
		typeAs(t, owner.Usual())
		// The client makes its key now, and a code makes the device familiar.
		w.next(t, "made a key for this device")
		w.next(t, "Recovery code:")
		germanKeys := strings.NewReplacer("y", "z", "z", "y", "-", "")
		playX(t, w.env, qemu.Taps(germanKeys.Replace(strings.ToLower(codes[0]))+"\r", nil))
		if status, out := logIn(t); status != 7 || out != "in  as alice \\\"\n" {
			t.Errorf("status %d, output %q", status, out)
		}
	})
	t.Run("pipes, as scp and git use them", func(t *testing.T) {
		data := strings.Repeat("\x00\r\n\x1a\xff\x03", 50_000)
		w.start(t, data, "keyprint-ssh.exe", alice, "cat")
		if status, out := logIn(t); status != 0 || out != data {
			t.Errorf("status %d, and %d of %d bytes came back", status, len(out), len(data))
		}
	})
	t.Run("as plain SSH_ASKPASS", func(t *testing.T) {
		w.start(t, "", `SSH_ASKPASS=.\keyprint-ssh.exe`, "SSH_ASKPASS_REQUIRE=force", "ssh.exe", alice, "id -un")
		if status, out := logIn(t); status != 0 || out != "alice\n" {
			t.Errorf("status %d, output %q", status, out)
		}
	})
	t.Run("an impostor, who gives up with Ctrl-C", func(t *testing.T) {
		refusals := strings.Count(s.Log(), "verdict=refuse")
		w.start(t, "", "keyprint-ssh.exe", alice, "id -un")
		w.next(t, prompt)
		typeAs(t, owner.Impostor())
		w.next(t, prompt)
		playX(t, w.env, []qemu.Tap{{Key: qemu.US('c'), With: qemu.LeftCtrl, Timing: scorer.Key{Hold: 50 * ms}}})
		if status, out, shown := w.finish(t); status == 0 || out != "" || strings.Contains(shown, prompt) {
			t.Errorf("status %d, output %q, screen %q", status, out, shown)
		}
		s.With(t).Eventually("a refusal", func() bool { return strings.Count(s.Log(), "verdict=refuse") > refusals })
	})
	t.Run("the device's key is private", func(t *testing.T) {
		// Wine turns an access list into a mode, and gives the group whatever the user gets.
		keys, err := filepath.Glob(w.dir + "/prefix/drive_c/users/*/AppData/Roaming/keyprint/*")
		if err != nil || len(keys) != 1 {
			t.Fatalf("the key's folder holds %q (%v)", keys, err)
		}
		if info, err := os.Stat(keys[0]); err != nil || info.Mode().Perm()&0o007 != 0 {
			t.Errorf("the key is %v (%v)", info, err)
		}
	})
	t.Run("an old ssh is named, and the client is killed at its prompt", func(t *testing.T) {
		check(t, os.Remove(w.dir+"/colours"))
		w.start(t, "", "VERSION=8.1", "keyprint-ssh.exe", alice, "id -un")
		// The warning and the prompt come from two processes, in either order.
		await(t, func() string { return readFile(t, w.dir+"/screen") }, func(screen string) bool {
			return strings.Contains(screen, "OpenSSH 8.1, and timing a password needs 8.6")
		})
		w.next(t, prompt)
		s.With(t).Eventually("the console to act on escape sequences", func() bool {
			_, err := os.Stat(w.dir + "/colours")
			return err == nil
		})
		check(t, os.WriteFile(w.dir+"/kill", nil, 0o600))
		w.finish(t)
	})
}

// forward joins a port on this machine's loopback to the system's sshd.
func forward(t *testing.T, s *rig.System) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // The client reports a broken connection.
		to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			var server net.Conn
			if s.Do(func() (err error) { server, err = net.Dial("tcp", "127.0.0.1:22"); return err }) != nil {
				client.Close()
				continue
			}
			go relay(client, server)
			go relay(server, client)
		}
	}()
	return listener.Addr().String()
}
