package qemu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// Reach returns a path by which programs outside a system can open one of its files, until the test ends.
func Reach(t *testing.T, s *rig.System, path string) string {
	t.Helper()
	var file *os.File
	check(t, s.Do(func() (err error) {
		file, err = os.Open(path)
		return err
	}))
	t.Cleanup(func() { file.Close() })
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
}

// Initrd returns an initramfs with which a system's kernel mounts an ext4 root from a virtio disk.
// The system needs the package tiny-initramfs.
func Initrd(t *testing.T, s *rig.System) string {
	t.Helper()
	s.Sh(`mktirfs -o /run/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 \
		$(ls /lib/modules)`)
	return Reach(t, s, "/run/initrd")
}

// UnpackArm64 puts the files of some of Debian 13's arm64 packages, and of all that they depend on, in a directory
// of a system. Their scripts are not run, because this machine could not run them.
func UnpackArm64(t *testing.T, s *rig.System, dir string, packages ...string) {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "root.tar")
	mmdebstrap := exec.Command("mmdebstrap", "--mode=root", "--variant=extract", "--architectures=arm64",
		"--include="+strings.Join(packages, ","), string(rig.Trixie), archive)
	if said, err := mmdebstrap.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", mmdebstrap, err, said)
	}
	s.CopyIn(archive, "/run/root.tar")
	s.Sh(`mkdir -p "$1"; tar -C "$1" -xf /run/root.tar; rm /run/root.tar`, dir)
}
