//go:build slow

package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// podmanEnv gives podman a store of its own, and settings that also work
// inside another container.
func podmanEnv(t *testing.T) []string {
	t.Helper()
	dir := t.TempDir()
	sh(t, `cd "$1"
cat >storage.conf <<EOF
[storage]
driver = "vfs"
graphroot = "$1/graph"
runroot = "$1/run"
EOF
cat >containers.conf <<EOF
[containers]
netns = "host"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "$1/tmp"
EOF`, dir)
	return []string{
		"CONTAINERS_STORAGE_CONF=" + filepath.Join(dir, "storage.conf"),
		"CONTAINERS_CONF=" + filepath.Join(dir, "containers.conf"),
		"BUILDAH_LAYERS=false", // The vfs driver would copy the whole tree for each layer.
	}
}

// outside runs a command of the real machine on one of the rig's terminals.
func outside(t *testing.T, cmd *exec.Cmd) *rig.Terminal {
	t.Helper()
	s := rig.New(t, rig.Options{NoKeyprint: true})
	// The terminal's waits end with a process of the system, so one stands in.
	term := s.Spawn(rig.Command("sleep", "infinity"))
	var tty *os.File
	if err := s.Do(func() (err error) {
		tty, err = os.OpenFile(term.Path, os.O_RDWR|syscall.O_NOCTTY, 0)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	defer tty.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // The caller reads the exit status from ProcessState.
		term.Process.Signal(syscall.SIGTERM)
	}()
	return term
}

func TestContainerTour(t *testing.T) {
	t.Parallel()
	env := podmanEnv(t)
	onHost := func(script string, args ...string) *exec.Cmd {
		cmd := exec.Command("sh", rig.Shell(script, args...).Args[1:]...)
		cmd.Env = append(os.Environ(), env...)
		return cmd
	}
	t.Cleanup(func() {
		if _, err := output(onHost(`podman rm --all --force --time 0`)); err != nil {
			t.Error(err)
		}
	})
	if _, err := output(onHost(`tar -C "$1" -c . | podman import - base
		cp -a "$4" "$3/build" # to save building the programs again
		make -C "$2" container BASE=localhost/base BUILD="$3/build" DIST="$3/dist"`,
		rig.Root(t, rig.Bookworm, smallRoot), rig.Repo(t), t.TempDir(), artefact(t, "build"))); err != nil {
		t.Fatal(err)
	}

	// podman relays the keys, and at its usual priority a busy machine would blur them.
	tour := onHost(`exec nice -n -20 podman run --rm -it keyprint`)
	term := outside(t, tour)
	alice := typist.New(1, password)
	for _, prompt := range []string{"New password: ", "Retype new password: "} {
		term.Expect(prompt)
		term.Paste(password)
	}
	for term.Next("Password", "Step 3 of 3") == 0 {
		term.Type(password, alice.Next())
	}
	term.Expect("Password: ")
	term.Type(password, alice.Usual())
	if term.Next("successfully authenticated", rig.Retyping) != 0 {
		t.Fatal("the tour refused the owner")
	}

	term.Match(`root@\S+# `)
	term.Paste("pamtester login alice authenticate")
	term.Expect("Password: ")
	term.Type(password, alice.Impostor())
	term.ExpectRetype().GiveUp()
	term.Expect("Authentication failure")
	term.Match(`root@\S+# `)
	term.Paste("exit 0")
	term.Wait()
	if !tour.ProcessState.Success() {
		t.Errorf("podman run: %s", tour.ProcessState)
	}
}
