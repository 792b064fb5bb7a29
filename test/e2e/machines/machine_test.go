//go:build machines

package machines

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

var systemPackages = []string{
	"dbus", "e2fsprogs", "kmod", "libpam-systemd", "linux-image-amd64", "login", "mount", "openssh-client",
	"openssh-server", "pamtester", "passwd", "procps", "socat", "strace", "sudo", "systemd", "systemd-sysv",
	"tiny-initramfs", "udev",
}

// testShell turns a shell on the first serial line into the one that the test's commands run in.
const testShell = `stty -echo -onlcr; echo; echo booted; cat | sh`

// The guest's second serial line is its console. At the desk, it is this address.
const (
	consoleAddress = "127.0.0.1:7001"
	consoleDevice  = "socket,id=console,host=127.0.0.1,port=7001,server=on,wait=off,nodelay=on"
)

// machine is a guest and its desk. alice is enforced, and bob is not enrolled.
type machine struct {
	t     *testing.T
	desk  *rig.System
	model qemu.Machine
	guest *qemu.Guest
	codes []string // These are the recovery codes that alice has not used.
	// readLog is the guest's command that prints its authentication log, and newGetty the one that ends any
	// session on its console and asks for a name there.
	readLog, newGetty string
}

// newMachine starts the desk, and gives it the users and the profile that the guest will inherit.
func newMachine(t *testing.T, model qemu.Model, packages ...string) *machine {
	qemu.Need(t)
	desk := rig.New(t, rig.Options{
		Suite: rig.Trixie, Packages: slices.Concat(systemPackages, packages), NoKeyprint: true,
	})
	m := &machine{t: t, desk: desk}
	m.model = qemu.Machine{
		Model:    model,
		Launcher: []string{"nsenter", "--net=" + qemu.Reach(t, desk, "/proc/1/ns/net")},
		Options:  []string{"-m", "1024", "-chardev", consoleDevice},
	}
	for _, user := range []string{"alice", "bob"} {
		desk.AddUser(user, password, "sudo")
		desk.Sh(`echo "$2" >>"/home/$1/.profile"`, user, `[ -n "$SSH_TTY" ] || `+sayAdmitted)
	}
	desk.Sh(`install -d -m 700 /var/lib/keyprint; install -d /etc/keyprint; install -d -m 700 /etc/keyprint/enforced
		sed -i 's/^LOGIN_TIMEOUT.*/LOGIN_TIMEOUT 600/' /etc/login.defs`)
	m.codes = desk.Seed("alice", password, enrolment())
	return m
}

// newPC prepares Debian 13 with systemd. Its sshd is socket-activated, and the desk's /root/key opens every account.
func newPC(t *testing.T, packages ...string) *machine {
	m := newMachine(t, qemu.PC, packages...)
	m.readLog = `journalctl --sync; journalctl -b -o cat SYSLOG_FACILITY=10`
	m.newGetty = `systemctl reset-failed serial-getty@ttyS1; systemctl restart serial-getty@ttyS1`
	for path, content := range map[string]string{
		"/etc/fstab":                       "/dev/vda / ext4 defaults 0 1",
		"/etc/systemd/network/lan.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24",
		// These limits suit a real machine's speed.
		"/etc/systemd/system.conf.d/slow.conf": "[Manager]\nDefaultTimeoutStartSec=10m\nDefaultDeviceTimeoutSec=10m",
		"/etc/ssh/sshd_config.d/50-site.conf":  "LoginGraceTime 10m\nPerSourcePenalties no",
		// The test's shell is a login of root's, so that it has an admin's session and SELinux context.
		"/etc/systemd/system/serial-getty@ttyS0.service.d/root.conf": "[Service]\nExecStart=\n" +
			"ExecStart=-/sbin/agetty --autologin root --keep-baud - dumb",
		"/root/.profile": `if [ "$(tty)" = /dev/ttyS0 ]; then ` + testShell + "; fi",
		// With init=/bin/bash, the home directory is /.
		"/.bashrc":          testShell,
		"/root/.ssh/config": "Host guest\nHostName 127.0.0.1\nKexAlgorithms curve25519-sha256\nUpdateHostKeys no",
	} {
		m.desk.WriteFile(path, content+"\n", 0o644)
	}
	m.desk.Sh(`ssh-keygen -q -t ed25519 -N '' -f /root/key
		echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
		for home in /root /home/*; do install -D -m 644 /root/key.pub "$home/.ssh/authorized_keys"; done
		systemd-machine-id-setup
		/usr/lib/systemd/systemd-update-done
		systemctl disable ssh.service
		systemctl enable ssh.socket systemd-networkd.service serial-getty@ttyS1.service
		systemctl mask systemd-networkd-wait-online.service e2scrub_reap.service timers.target`)
	return m
}

// writeDisk gives a PC a disk that holds the desk's files as they are now, after a script has seen them in /mnt.
func (m *machine) writeDisk(script string) {
	m.desk.Sh(`mount --bind / /mnt; ` + script + `
		mke2fs -q -t ext4 -E lazy_itable_init=0 -d /mnt /run/disk 2G; umount /mnt`)
	m.model.Options = append(m.model.Options,
		"-kernel", qemu.Reach(m.t, m.desk, "/vmlinuz"), "-initrd", qemu.Initrd(m.t, m.desk),
		"-drive", "if=virtio,format=raw,file="+qemu.Reach(m.t, m.desk, "/run/disk"), "-serial", "chardev:console",
		"-netdev", "user,id=lan,hostfwd=tcp:127.0.0.1:22-:22", "-device", "virtio-net-pci,netdev=lan,romfile=")
}

func (m *machine) start(kernelArgs string) {
	m.t.Helper()
	m.model.KernelArgs = "root=/dev/vda ro systemd.show_status=no " + kernelArgs
	m.guest = m.model.Start(m.t)
}

// boot starts a PC, and waits until systemd has started everything.
func (m *machine) boot(kernelArgs string) {
	m.t.Helper()
	m.start(kernelArgs)
	m.sh(`systemctl is-system-running --wait || :`)
	m.wantNothing("a unit of keyprint's failed", `systemctl list-units --failed --no-legend 'keyprint*'`)
}

// sh runs a script as the guest's root, and returns what it printed. Each of its commands must succeed.
func (m *machine) sh(script string) string {
	m.t.Helper()
	return m.guest.Sh(m.t, "(set -e\n"+script+"\n) </dev/null 2>&1")
}

func (m *machine) wantNothing(complaint, script string) {
	m.t.Helper()
	if said := m.sh(script); said != "" {
		m.t.Fatalf("%s:\n%s", complaint, said)
	}
}

// await runs a command in the guest until it succeeds.
func (m *machine) await(condition string) {
	m.t.Helper()
	began := time.Now()
	for m.sh("if { "+condition+"; } >/dev/null 2>&1; then echo yes; fi") != "yes" {
		if time.Since(began) > 2*rig.Patience {
			m.t.Fatalf("gave up waiting for: %s\n%s", condition, m.sh(m.readLog+" | tail -n 20"))
		}
		time.Sleep(time.Second)
	}
}

// step runs a part of a story. The parts build on each other, so the first that fails ends the test.
func (m *machine) step(name string, part func()) {
	m.t.Helper()
	began := time.Now()
	m.t.Logf("Step: %s.", name)
	part()
	m.t.Logf("That took %v.", time.Since(began).Round(time.Second))
}

// buildDeb returns a package that is built with these settings of make's.
func buildDeb(t *testing.T, settings ...string) string {
	t.Helper()
	dir := t.TempDir()
	build := exec.Command("make", append(settings, "-C", rig.Repo(t), "deb", "BUILD="+dir, "DIST="+dir)...)
	build.Env = append(build.Environ(), "MAKEFLAGS=")
	said, err := build.CombinedOutput()
	debs, _ := filepath.Glob(dir + "/*.deb")
	if err != nil || len(debs) != 1 {
		t.Fatalf("%s: %v\n%s", build, err, said)
	}
	return debs[0]
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}
