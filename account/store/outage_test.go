package store

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/recovery"
)

// atOnce returns how many of n parallel logins have a result that counts.
func atOnce(t *testing.T, n int, counts func(Result) bool, login func() (Result, error)) int {
	var count atomic.Int64
	var logins sync.WaitGroup
	for range n {
		logins.Go(func() {
			if r, err := login(); err != nil {
				t.Error(err)
			} else if counts(r) {
				count.Add(1)
			}
		})
	}
	logins.Wait()
	return int(count.Load())
}

func wasScored(r Result) bool { return r.Judgement.Score != 0 }

func frozen(t *testing.T, d Disk) (impatient Disk, thaw func() error) {
	impatient, thaw, err := d.freeze()
	must(t, err)
	return impatient, thaw
}

func TestParallelTriesGetExactlyTheBudget(t *testing.T) {
	d, _ := enrolled(t)
	scored := atOnce(t, 16, wasScored, func() (Result, error) { return d.alice().Apply(typed(impostor)) })
	refusals := len(d.alice().standing(t).Refusals)
	// On a machine that is very busy, a login may give up on the home for the journal.
	exact := !exists(d.Journal()[0])
	if scored > policy.Budget || refusals < policy.Budget || exact && (scored != policy.Budget || refusals != scored) {
		t.Errorf("%d tries were scored, and %d refusals kept", scored, refusals)
	}
}

// The journal has no lock. So tries that race are all charged, and those that then
// see too many charges are not scored. Tries that take turns get the whole budget.
func TestTriesThroughTheJournalGetNoMoreThanTheBudget(t *testing.T) {
	for _, parallel := range []int{1, 2, 16} {
		d, _ := enrolled(t)
		impatient, thaw := frozen(t, d)
		scored := 0
		for range 16 / parallel {
			scored += atOnce(t, parallel, wasScored, func() (Result, error) {
				return impatient.alice().Apply(typed(impostor))
			})
		}
		must(t, thaw())
		d.Replay()
		if scored > policy.Budget || parallel == 1 && scored != policy.Budget {
			t.Errorf("%d at a time, %d tries were scored", parallel, scored)
		}
		if r := d.alice().must(t, typed(usual)); r.Reason != account.BudgetSpent {
			t.Errorf("%d at a time, a later try got %s (%s)", parallel, r.Verdict, r.Reason)
		}
	}
}

func TestACodeWorksOnceInARace(t *testing.T) {
	recovered := func(r Result) bool { return r.Verdict == account.Recovered }
	for _, outage := range []bool{false, true} {
		d, codes := enrolled(t)
		app := d.addApp(t)
		if outage {
			var thaw func() error
			d, thaw = frozen(t, d)
			t.Cleanup(func() { must(t, thaw()) })
		}
		for _, code := range []string{codes[0], codes[1], app} {
			if n := atOnce(t, 6, recovered, func() (Result, error) { return d.alice().paste(code) }); n != 1 {
				t.Errorf("outage=%v: %s let %d logins in", outage, code, n)
			}
		}
		if left := d.alice().standing(t).CodesLeft; left != len(codes)-2 {
			t.Errorf("outage=%v: %d codes are left", outage, left)
		}
	}
}

// liveThroughOutage has alice and root do all that must work while the home cannot be written.
func liveThroughOutage(t *testing.T, d Disk, codes []string, app string, cause error) {
	t.Helper()
	k := d.alice()
	if r := k.must(t, typed(usual)); r.Verdict != account.Pass || !errors.Is(r.Outage, cause) {
		t.Fatalf("her typing got %s (%s), with the outage %v", r.Verdict, r.Reason, r.Outage)
	}
	k.wantCode(t, codes[0], account.Recovered)
	k.wantCode(t, codes[0], account.Refuse)
	k.wantCode(t, app, account.Recovered)
	k.wantCode(t, app, account.Cancelled)
	k.must(t, typed(impostor))
	if _, err := rootFor(d, alice).Apply(account.SetPhase{Phase: account.Audited}); !errors.Is(err, account.ErrOutage) {
		t.Errorf("audit got %v", err)
	}
	rootFor(d, alice).must(t, account.Lock{})
	if d.Published(alice) != account.FallbackAlways {
		t.Error("the lock is not published")
	}
}

func wantOutageTakenHome(t *testing.T, d Disk, codes []string) {
	t.Helper()
	d.Replay()
	p, err := d.Read(alice)
	must(t, err)
	s := p.Account.Standing(alice, account.Coverage{}, d.Now(), policy)
	index, _ := d.Journal().Index()
	if len(index) != 0 || !s.Locked || len(s.Refusals) != 1 || s.CodesLeft != len(codes)-1 {
		t.Errorf("the journal has %v, and the home %+v", index, s)
	}
}

func TestAFrozenLockHolderIsAnOutageInWhichCodesWork(t *testing.T) {
	d, codes := enrolled(t)
	app := d.addApp(t)
	impatient, thaw := frozen(t, d)
	liveThroughOutage(t, impatient, codes, app, ErrBusy)
	must(t, thaw())
	wantOutageTakenHome(t, d, codes)
}

func TestAReadOnlyStoreIsAnOutageInWhichCodesWork(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	d, codes := enrolled(t)
	app := d.addApp(t)
	undo := readOnly(t, d.Dir)
	liveThroughOutage(t, d, codes, app, unix.EROFS)
	if faults := d.Check(); len(faults) != 2 {
		t.Errorf("doctor would say %v", faults)
	}
	undo()
	wantOutageTakenHome(t, d, codes)
}

func TestALearnersLoginOnAReadOnlyStoreLeavesHimUnguarded(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	d := diskIn(t.TempDir())
	rootFor(d, bob).must(t, account.Start{Terms: account.Terms{Phase: account.Learning}})
	readOnly(t, d.Dir)
	r := keeperOf(d, bob, password).must(t, typed(usual))
	if r.Verdict != account.NotEnforced || d.Published(bob) != account.IfRequired {
		t.Errorf("he got %s, and %d is published", r.Verdict, d.Published(bob))
	}
}

func TestAPaperCodeWorksOnceWhenNoByteCanBeWritten(t *testing.T) {
	if !hasOwnMounts(t) { // Mounting needs a process of its own.
		return
	}
	d, codes := enrolled(t)
	app := d.addApp(t)
	var limit unix.Rlimit
	signal.Ignore(unix.SIGXFSZ)
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Max: limit.Max}))
	if r := d.alice().must(t, typed(usual)); r.Reason != account.CannotCharge || wasScored(r) {
		t.Errorf("a try that cannot be charged got %s (%s)", r.Verdict, r.Reason)
	}
	d.alice().wantCode(t, app, account.Refuse)
	d.alice().wantCode(t, codes[0], account.Recovered)
	d.alice().wantCode(t, codes[0], account.Refuse)
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	d.Replay()
	d.alice().wantCode(t, codes[0], account.Refuse)
}

// The disk has a page more each time, or a file more, so that each write in turn is the first to fail.
func TestAFullDiskAtAnyWriteLosesNoAccountAndLocksNoOneOut(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	var limits []string
	const pagesUsed, filesUsed = 12 + 9 + 1, 7
	for spare := range 45 {
		limits = append(limits, fmt.Sprint("nr_blocks=", pagesUsed+spare))
	}
	for spare := range 10 {
		limits = append(limits, fmt.Sprint("nr_inodes=", filesUsed+spare))
	}
	enrolments := map[bool]int{}
	for _, limit := range limits {
		d := diskIn(t.TempDir())
		must(t, errors.Join(os.Mkdir(d.Dir, 0o700), unix.Mount("tmpfs", d.Dir, "tmpfs", 0, "mode=0700")))
		k := d.alice()
		codes := k.enrol(t)
		must(t, unix.Mount("", d.Dir, "", unix.MS_REMOUNT, limit))

		if r := k.must(t, typed(usual)); r.Verdict != account.Pass {
			t.Fatalf("%s: her typing got %s (%s)", limit, r.Verdict, r.Reason)
		}
		k.wantCode(t, codes[0], account.Recovered)
		k.must(t, typed(impostor))
		_, err := keeperOf(d, bob, password).Apply(enrolment(recovery.NewSheet(1)))
		enrolments[err == nil]++
		a, unreadable := keeperOf(d, bob, password).Read()
		if unreadable != nil || a.Secrets().Model.Ready() != (err == nil) {
			t.Fatalf("%s: bob's enrolment got %v, and is half made: %v", limit, err, unreadable)
		}
		must(t, os.RemoveAll(d.Run)) // A reboot empties Run.
		if s := k.standing(t); s.CodesLeft != len(codes)-1 || len(s.Refusals) != 1 {
			t.Fatalf("%s: a reboot has left %+v", limit, s)
		}
		sheet := recovery.NewSheet(2)
		if _, err := k.Apply(enrolment(sheet)); err == nil {
			codes = sheet.Codes()
		}
		k.wantCode(t, codes[1], account.Recovered)
		if r := k.must(t, typed(usual)); r.Verdict != account.Pass {
			t.Fatalf("%s: in the end her typing got %s (%s)", limit, r.Verdict, r.Reason)
		}
		must(t, unix.Unmount(d.Dir, unix.MNT_DETACH))
	}
	if enrolments[true] == 0 || enrolments[false] == 0 {
		t.Errorf("the limits do not span an enrolment: %v", enrolments)
	}
}

// unsure is a home that makes each write, and says that it has failed.
type unsure struct{ Disk }

func (u unsure) Write(who account.Owner, was Profile, next *Profile) error {
	return errors.Join(u.Disk.Write(who, was, next), os.ErrDeadlineExceeded)
}

func TestAWriteWhoseAnswerIsLostCountsOnce(t *testing.T) {
	d, codes := enrolled(t)
	k := keeperOf(unsure{d}, alice, password)
	k.wantCode(t, codes[0], account.Recovered)
	k.must(t, typed(impostor))
	if s := d.alice().standing(t); len(s.Refusals) != 1 || len(s.Alarms) != 1 || s.CodesLeft != len(codes)-1 {
		t.Errorf("it has left %+v", s)
	}
}

// beaten is a home whose next write fails, after another login has got in first.
type beaten struct {
	Disk
	cause error
	rival *func()
}

func (b beaten) Write(who account.Owner, was Profile, next *Profile) error {
	if rival := *b.rival; rival != nil {
		*b.rival = nil
		rival()
		return b.cause
	}
	return b.Disk.Write(who, was, next)
}

func TestACodeThatWasUsedDuringAFailedWriteDoesNotWorkAgain(t *testing.T) {
	for _, cause := range []error{ErrBusy, ErrNoRoom} {
		d, codes := enrolled(t)
		offer := d.alice().must(t, typed(nil))
		rival := func() { d.alice().wantCode(t, codes[0], account.Recovered) }
		k := keeperOf(beaten{d, cause, &rival}, alice, password)
		if r := k.must(t, account.Code{Login: offer.Login, Typed: codes[0]}); r.Verdict != account.Refuse {
			t.Errorf("after %q, the code got %s", cause, r.Verdict)
		}
	}
}

func TestTidyKeepsTheJournalOfAStoreThatIsNotMounted(t *testing.T) {
	d, _ := enrolled(t)
	entry := filepath.Join(d.Journal()[1], "1000@code-abc")
	must(t, errors.Join(os.MkdirAll(d.Journal()[1], 0o700), touch(entry), os.RemoveAll(d.Dir), os.Mkdir(d.Dir, 0o700)))
	must(t, d.Tidy())
	if !exists(entry) {
		t.Error("the note of a used code is gone")
	}
}
