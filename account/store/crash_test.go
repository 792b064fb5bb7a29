package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"keyprint/account"
	"keyprint/account/recovery"
)

const (
	writerDirVariable  = "KEYPRINT_TEST_WRITER"
	writerCodeVariable = "KEYPRINT_TEST_CODES"
)

// Only the first thread of a traced process stops at its system calls, and only
// an init function is sure to run on that thread.
func init() {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		if err := makeEveryKindOfWrite(diskIn(dir), filepath.SplitList(os.Getenv(writerCodeVariable))); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func movedAlice() account.Owner { return account.Owner{UID: 4242, Name: alice.Name, Home: alice.Home} }

func makeEveryKindOfWrite(d Disk, codes []string) (err error) {
	note := func(_ Result, failed error) { err = errors.Join(err, failed) }
	note(d.alice().Apply(typed(usual))) // This writes a model to a new file.
	note(d.alice().Apply(typed(usual))) // This writes one to the spare file.
	note(d.alice().paste(codes[0]))
	note(rootFor(d, alice).Apply(account.Lock{}))
	note(rootFor(d, alice).Apply(account.Unlock{}))

	impatient, thaw, frozen := d.freeze()
	if frozen != nil {
		return frozen
	}
	note(impatient.alice().paste(codes[1]))
	note(rootFor(impatient, alice).Apply(account.Lock{}))
	note(Result{}, thaw())
	d.Replay()

	note(rootFor(d, bob).Apply(account.Start{Terms: account.Terms{Phase: account.Learning}}))
	note(keeperOf(d, bob, password).Apply(enrolment(recovery.NewSheet(1))))
	note(rootFor(d, bob).Apply(account.Remove{}))
	note(rootFor(d, movedAlice()).Apply(account.Unlock{}))
	return err
}

// fingerprint changes whenever a file under dir does.
func fingerprint(t *testing.T, dir string) (files string) {
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // A directory has no content.
		files += fmt.Sprintln(path, len(content), crc32.ChecksumIEEE(content))
		return err
	}))
	return files
}

// atEachSystemCall runs a command, which stands still while visit runs.
func atEachSystemCall(t *testing.T, cmd *exec.Cmd, visit func()) {
	runtime.LockOSThread() // Only the thread that starts a process may trace it.
	defer runtime.UnlockOSThread()
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Process.Release() }()
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(cmd.Process.Pid, &status, 0, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		must(t, err)
		if !status.Stopped() {
			if status != 0 {
				t.Fatalf("the writer ended with the status %#x", status)
			}
			return
		}
		signal := status.StopSignal()
		if signal == syscall.SIGTRAP {
			signal = 0
			visit()
		}
		must(t, syscall.PtraceSyscall(cmd.Process.Pid, int(signal)))
	}
}

// A copy of the files between two system calls is what a kill there would leave.
func TestAKillAtAnyWriteLosesNoAccountAndLocksNoOneOut(t *testing.T) {
	d, codes := enrolled(t)
	top, writer := filepath.Dir(d.Dir), exec.Command(os.Args[0])
	writer.Env = []string{writerDirVariable + "=" + top, writerCodeVariable + "=" + codes[0] + ":" + codes[1]}
	last, states, codesLeft := "", 0, len(codes)
	atEachSystemCall(t, writer, func() {
		if now := fingerprint(t, top); now != last {
			last, states = now, states+1
			codesLeft = checkAfterKill(t, copyOf(t, top), codes[2], codesLeft)
		}
	})
	t.Logf("%d states of the files", states)
	if states < 50 || codesLeft != len(codes)-2 {
		t.Errorf("%d states were seen, and %d codes are left", states, codesLeft)
	}
}

func checkAfterKill(t *testing.T, d Disk, code string, codesBefore int) (codesLeft int) {
	for _, who := range []account.Owner{bob, alice, movedAlice()} {
		if who == alice && d.hasFolder(movedAlice().UID) {
			continue // No one has her old uid and name any more.
		}
		a, err := keeperOf(d, who, password).Read()
		must(t, err)
		if a.Phase() == account.Enforced && !a.Secrets().Model.Ready() || who != bob && a.Phase() != account.Enforced {
			t.Fatalf("%v is %q, with the model's fault %q", who, a.Phase(), a.Secrets().Fault)
		}
		if a.Owner() == who && d.Published(who) < a.Demand() && d.hasFolder(who.UID) {
			t.Fatalf("%v demands %d, and %d is published", who, a.Demand(), d.Published(who))
		}
	}
	k := keeperOf(d, movedAlice(), password)
	codesLeft = k.standing(t).CodesLeft
	if codesLeft > codesBefore {
		t.Fatal("a used code has come back")
	}
	k.wantCode(t, code, account.Recovered)
	must(t, d.Tidy())
	keeperOf(d, bob, password).enrol(t)
	must(t, os.RemoveAll(filepath.Dir(d.Dir)))
	return codesLeft
}

func TestTheNextWriteFinishesAChangeOfTheRosterThatWasCutShort(t *testing.T) {
	d, codes := enrolled(t)
	leftover := d.rosterPath(alice.Name, false)
	must(t, os.WriteFile(leftover, []byte(decimal(alice.UID)+"\n"), 0o600))
	d.alice().wantCode(t, codes[0], account.Recovered)
	if listed, _ := d.lookUp(alice.Name); exists(leftover) || listed != (rosterLine{alice.UID, true}) {
		t.Errorf("the roster has %+v, and the leftover is there: %t", listed, exists(leftover))
	}
}
