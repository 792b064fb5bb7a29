//go:build slow

package console

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

var guestPackages = []string{
	"console-data", "cpio", "kbd", "kmod", "linux-image-amd64", "login", "mount", "passwd",
	"tiny-initramfs", // This is the quickest way to meet the kernel's dependency.
}

//go:embed init.sh
var initScript string

// packScript writes the system to standard output as an initramfs, so that the
// guest needs no disk. Of the kernel's modules it keeps those for keyboards.
const packScript = `cd /
find . -xdev \( -path ./boot -o -path ./usr/share/doc -o -path ./usr/share/locale -o -path ./usr/share/man \) \
	-prune -o \( ! -name '*.ko' -o -name evdev.ko -o -name 'virtio*' \) -print | cpio -o -H newc --quiet`

// guest is Debian's kernel under qemu, with a PS/2 and a virtio keyboard.
type guest struct {
	*qemu.Guest
	serialLog string // This file holds what the second serial line was sent.
}

func boot(t *testing.T, s *rig.System) *guest {
	t.Helper()
	dir := t.TempDir()
	s.WriteFile("/init", initScript, 0o755)
	check(t, os.WriteFile(dir+"/initrd", []byte(s.Sh(packScript)), 0o600))

	return &guest{
		serialLog: dir + "/serial",
		Guest: qemu.Boot(t, "", "-m", "1024", "-serial", "file:"+dir+"/serial",
			"-kernel", filepath.Join(rig.Root(t, rig.Bookworm, guestPackages), "vmlinuz"), "-initrd", dir+"/initrd",
			// Keys for the second display go to the virtio keyboard, others to PS/2.
			"-device", "secondary-vga,id=second", "-device", "virtio-keyboard-pci,display=second"),
	}
}

// launch starts a command with tty as its terminal. $! is its process id.
func (g *guest) launch(t *testing.T, tty, command string) {
	t.Helper()
	g.Sh(t, fmt.Sprintf(`printf '\033c' >/dev/tty1; setsid -c <>/dev/%s >&0 2>&0 %s &`, tty, command))
}

// screen returns the function that reads what tty1 shows.
func (g *guest) screen(t *testing.T) func() string {
	return func() string { return tidy(g.Sh(t, "fold -b -w 80 /dev/vcs1 | sed 's/ *$//'")) }
}
