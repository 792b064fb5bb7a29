//go:build machines

package desktop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

var systemPackages = []string{
	"dbus", "dbus-user-session", "fonts-dejavu-core", "kmod", "libpam-systemd", "linux-image-amd64", "login", "mount",
	"passwd", "procps", "sudo", "systemd", "systemd-sysv", "tiny-initramfs", "udev",
}

// With releases required, a pass proves that the keyboard was read. The thieves'
// places are new, and are scored here so that only the keyboard can stop them.
const config = `require_releases = ["sudo", "su", "lightdm", "gdm-password"]
new_places = "score"`

// shellUnit gives the test its shell, and the auth log as a file.
const shellUnit = `[Service]
ExecStart=/bin/sh -c 'journalctl -f -n all -o cat SYSLOG_FACILITY=10 >/run/auth.log & \
	touch /run/prompts; stty -echo -onlcr; echo; echo booted; cat | sh'
StandardInput=tty
TTYPath=/dev/ttyS0
[Install]
WantedBy=multi-user.target
`

// While this file exists a greeter turns everyone away after keyprint's verdict,
// and so asks again without the wait for a desktop to start and end.
const closed = "/etc/closed"

// machine is a desktop under qemu, and its owner alice.
type machine struct {
	*qemu.Guest
	// system is where the guest's files were prepared.
	system   *rig.System
	packages []string
	owner
	// summon brings up the greeter's next prompt, unless one is open.
	summon func(*testing.T)
	log    string // log holds the guest's verdicts as they were last read.
	logged int    // logged counts the verdicts that have been read.
}

// prepare sets up a machine whose greeter is this PAM service.
func prepare(t *testing.T, service string, packages ...string) *machine {
	t.Helper()
	qemu.Need(t)
	m := &machine{packages: slices.Concat(systemPackages, packages), owner: newOwner(t), summon: func(*testing.T) {}}
	s := rig.New(t, rig.Options{Suite: rig.Trixie, Packages: m.packages})
	m.system = s
	s.AddUser("alice", m.password, "sudo")
	m.codes = s.Seed("alice", m.password, m.enrolled, account.Unknown.CalledBy("bob"))
	s.NoFailDelay()
	s.Sh(`sed -i "1a account requisite pam_exec.so quiet /usr/bin/test ! -e $2" "/etc/pam.d/$1"
		touch "$2"`, service, closed)
	s.Sh(`keyprint enable --yes "$1" sudo su`, service)
	m.leaveAlarm()
	s.WriteFile("/etc/keyprint/config.toml", config, 0o644)
	s.WriteFile("/etc/systemd/system/shell.service", shellUnit, 0o644)
	s.Sh(`systemctl enable shell
		systemctl mask serial-getty@ttyS0 getty@ ldconfig apt-daily.timer apt-daily-upgrade.timer`)
	return m
}

// leaveAlarm has a thief try su, which the greeter will have to tell alice.
func (m *machine) leaveAlarm() {
	m.system.AddUser("bob", "bob's password")
	term := m.system.Spawn(rig.Command("su", "alice", "-c", "true").As("bob"))
	term.Expect("Password: ")
	term.Type(m.password, m.stranger)
	term.Finish()
}

// boot starts from the cached root, and unpacks what prepare changed over it.
func (m *machine) boot(t *testing.T, memory string) {
	t.Helper()
	dir, root := t.TempDir(), rig.Root(t, rig.Trixie, m.packages)
	changes := m.system.Sh(`cd /; tar -c etc home usr/local usr/lib/*/security/pam_keyprint.so var/lib/keyprint`)
	check(t, os.WriteFile(dir+"/changes", []byte(changes), 0o600))
	const kernelArgs = `root=/dev/vda rw systemd.show_status=no ` +
		`init=/bin/sh -- -c "/bin/tar -xf /dev/vdb -C / && exec /sbin/init"`
	m.Guest = qemu.Boot(t, kernelArgs, "-m", memory, "-global", "VGA.xres=800", "-global", "VGA.yres=600",
		"-kernel", root+"/vmlinuz", "-initrd", qemu.Initrd(t, m.system),
		"-drive", "if=virtio,format=raw,snapshot=on,file="+image(t, root),
		"-drive", "if=virtio,format=raw,file="+dir+"/changes")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the guest's last verdicts:\n%s", m.log)
		}
	})
}

// image returns a disk that holds a root, and is cached beside it.
func image(t *testing.T, root string) string {
	t.Helper()
	path := root + ".img"
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		partial := fmt.Sprint(path, ".", os.Getpid())
		mke2fs := exec.Command("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, partial, "3G")
		if out, err := mke2fs.CombinedOutput(); err != nil {
			t.Fatalf("mke2fs: %v\n%s", errors.Join(err, os.Remove(partial)), out)
		}
		check(t, os.Rename(partial, path))
	}
	return path
}

// await runs a command until it succeeds.
func (m *machine) await(t *testing.T, condition string) {
	t.Helper()
	for began := time.Now(); m.Sh(t, "{ "+condition+"; } >/dev/null 2>&1; echo $?") != "0"; {
		// Asking takes the guest's only core from whatever is awaited.
		time.Sleep(min(100*time.Millisecond+time.Since(began)/5, 4*time.Second))
		if time.Since(began) > 3*rig.Patience {
			m.photograph(t)
			t.Fatalf("gave up waiting for: %s\n%s", condition, m.Sh(t, "tail -n 20 /run/auth.log; journalctl -n 20"))
		}
	}
}

// photograph keeps the screen if go test has -artifacts.
func (m *machine) photograph(t *testing.T) {
	t.Helper()
	name := filepath.Join(t.ArtifactDir(), time.Now().Format("150405.000")+".png")
	m.Execute(t, "screendump", fmt.Sprintf(`{"filename": %q, "format": "png"}`, name))
}

// Commands that find the guest's workers, what they have open, and the keyboards among that.
const (
	workers     = "pgrep -x keyprint-worker"
	descriptors = "for p in $(" + workers + "); do readlink /proc/$p/fd/*; done"
	listening   = descriptors + " | grep /dev/input/"
)

// Each prompt that times keys has a pipe of its own, by which a new one is told
// from one whose answer is still on its way.
const newPrompt = descriptors + " | grep pipe | grep -vxFf /run/prompts"

func (m *machine) awaitPrompt(t *testing.T) {
	t.Helper()
	m.await(t, newPrompt+" >/run/new && cat /run/new >>/run/prompts")
	m.Settle(t)
	m.photograph(t)
}

// write types text that is not timed, once the screen is ready for it.
func (m *machine) write(t *testing.T, text string) {
	t.Helper()
	m.Settle(t)
	m.photograph(t)
	m.Play(t, qemu.MotionsOf(qemu.Taps(text, nil)))
}

// listVerdicts leaves out the prompts that were given no answer.
const listVerdicts = `grep -o 'verdict=.*' /run/auth.log | grep -vE '^verdict=cancel reason=no-(answer|code)'`

// verdicts returns those that keyprint has logged since the last call.
func (m *machine) verdicts(t *testing.T) []string {
	t.Helper()
	m.Settle(t)
	m.log = m.Sh(t, listVerdicts+" || true")
	all := strings.FieldsFunc(m.log, func(r rune) bool { return r == '\n' })
	fresh := all[m.logged:]
	m.logged = len(all)
	return fresh
}

// awaitVerdict returns the next verdict, which must be the only new one.
func (m *machine) awaitVerdict(t *testing.T) string {
	t.Helper()
	m.awaitVerdicts(t, 1)
	fresh := m.verdicts(t)
	if len(fresh) != 1 {
		t.Fatalf("one typing had these verdicts: %q", fresh)
	}
	return fresh[0]
}

func (m *machine) awaitVerdicts(t *testing.T, count int) {
	t.Helper()
	m.await(t, fmt.Sprintf("test $(%s | wc -l) -ge %d", listVerdicts, m.logged+count))
}

func (m *machine) expect(t *testing.T, want string) {
	t.Helper()
	if got := m.awaitVerdict(t); !strings.Contains(got, want) {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
