//go:build machines

package machines

import (
	"strings"
	"testing"

	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

var arm64Packages = []string{
	"base-files", "bash", "busybox", "coreutils", "dash", "diffutils", "dpkg", "grep", "libc-bin", "libpam-runtime",
	"linux-image-cloud-arm64", "login", "mount", "sed", "util-linux",
}

// The packages' scripts have not run, so the desk supplies the files that they would have made.
const packArm64 = `cd /srv/arm64
mv boot/vmlinuz-* /run/kernel
rm -rf boot usr/lib/modules usr/lib/linux-image-* usr/share/doc usr/share/locale usr/share/man var/cache var/lib/apt
tar -C / -c etc/passwd etc/shadow etc/group etc/hosts etc/login.defs etc/nsswitch.conf etc/pam.d etc/keyprint \
	home var/lib/keyprint | tar -x
mkdir -p var/lib/dpkg/info var/lib/dpkg/updates
find . | cpio -o -H newc --quiet >/run/initrd`

const arm64Init = `#!/bin/sh
export PATH=/usr/sbin:/usr/bin LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
busybox hostname rig
busybox syslogd -O /run/log
` + testShell + "\n"

func TestArm64(t *testing.T) {
	m := newMachine(t, qemu.Arm64)
	m.readLog = `cat /run/log`
	m.newGetty = `if [ -e /run/getty ]; then kill -HUP "$(cat /run/getty)" || :; fi
		setsid agetty --local-line ttyS0 vt220 >/dev/null 2>&1 & echo $! >/run/getty`

	m.step("build the package and the guest", func() {
		qemu.UnpackArm64(t, m.desk, "/srv/arm64", arm64Packages...)
		m.desk.CopyIn(buildDeb(t, "ARCH=arm64"), "/srv/arm64/keyprint.deb")
		m.desk.WriteFile("/srv/arm64/init", arm64Init, 0o755)
		m.desk.Sh(packArm64)
		m.model.Options = append(m.model.Options, "-device", "pci-serial,chardev=console",
			"-kernel", qemu.Reach(t, m.desk, "/run/kernel"), "-initrd", qemu.Reach(t, m.desk, "/run/initrd"))
	})
	m.step("boot, install the package, and guard the console", func() {
		m.start("")
		wantAll(t, m.sh(`uname -m`), "aarch64")
		m.sh(`dpkg --force-depends --install /keyprint.deb; keyprint enable --yes login`)
	})
	m.step("the worker is in its cage", func() {
		term := m.console("alice").ExpectPassword()
		threads := m.sh(`cat /proc/"$(busybox pidof keyprint-worker)"/task/*/status`)
		for _, want := range []string{"Seccomp:\t2\n", "NoNewPrivs:\t1\n", "CapEff:\t0000000000000002\n"} {
			if strings.Count(threads, want) != strings.Count(threads, "Name:") {
				t.Errorf("a thread lacks %q:\n%s", want, threads)
			}
		}
		hangUp(term)
	})
	m.step("alice gets in with a profile from amd64, and a thief stays out", func() {
		m.wantGuarded(m.console, untraced) // This guest has no logind.
		m.wantCodeAtConsole(m.nextCode(), rig.LetIn)
		hangUp(m.wantPasted(m.console, "bob", rig.LetIn))
		m.wantNothing("a part of the cage was missing", `grep cage-incomplete /run/log || :`)
	})
}
