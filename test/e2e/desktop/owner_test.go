//go:build machines

package desktop

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

const (
	passed     = "verdict=" + string(account.Pass)
	refused    = "verdict=" + string(account.Refuse)
	recovered  = "verdict=" + string(account.Recovered)
	local      = `place="` + string(account.Local) + `"`
	noTimings  = "reason=" + string(account.NoTimings)
	noReleases = "reason=" + string(account.NoReleases)
)

// owner is a subject of the CMU data set. These tests are of the path from the
// keyboard to the verdict, not of the scorer. So that a millisecond of noise
// cannot decide them, she types her most typical typings, and the impostor is
// the subject with the median score.
type owner struct {
	password           string
	codes              []string
	enrolled, unused   []scorer.Typing
	impostor, stranger scorer.Typing // The stranger is the subject who types least like her.
}

func newOwner(t *testing.T) owner {
	subjects := datatest.ForTest(t, "cmu.csv")
	own := subjects[0].Typings[300:]
	o := owner{password: ".tie5Roanl", enrolled: own[:20], unused: slices.Clone(own[20:])}
	var others []scorer.Typing
	for _, subject := range subjects[1:] {
		others = append(others, subject.Typings[len(subject.Typings)-1])
	}
	model := scorer.Train(o.enrolled)
	sortByScore(model, o.unused)
	sortByScore(model, others)
	o.impostor, o.stranger = others[len(others)/2], others[len(others)-1]
	return o
}

func sortByScore(model scorer.Model, typings []scorer.Typing) {
	slices.SortStableFunc(typings, func(a, b scorer.Typing) int {
		return cmp.Compare(model.Judge(a, nil, 0).Score, model.Judge(b, nil, 0).Score)
	})
}

// next returns her most typical typing that has not been typed.
func (o *owner) next() scorer.Typing {
	typing := o.unused[0]
	o.unused = o.unused[1:]
	return typing
}

func (o *owner) taps(typing scorer.Typing) []qemu.Tap { return qemu.Taps(o.password+"\r", typing) }

// withTypos adds a wrong key and Backspace before each of these keys, last first.
func withTypos(taps []qemu.Tap, places ...int) []qemu.Tap {
	for _, place := range places {
		taps = slices.Insert(taps, place, qemu.Taps("x\b", nil)...)
	}
	return taps
}

// A replay that a busy machine made late is no one's rhythm.
const (
	maxLate = 15 * time.Millisecond
	stalls  = 5 // A replay is tried at most this many times.
)

// enter types a line at the next prompt.
func (m *machine) enter(t *testing.T, taps []qemu.Tap) {
	t.Helper()
	m.awaitPrompt(t)
	m.replay(t, taps)
}

// replay types a line. If it is late it leaves Enter out, erases the rest and
// starts again.
func (m *machine) replay(t *testing.T, taps []qemu.Tap) {
	t.Helper()
	for range stalls {
		if m.PlayOnTime(t, qemu.MotionsOf(taps), maxLate) {
			return
		}
		t.Log("the replay was late")
		m.write(t, strings.Repeat("\b", len(taps)))
		m.Settle(t)
	}
	t.Fatal("this machine is too busy to replay a typing")
}

// model returns the guest's model of alice.
func (m *machine) model(t *testing.T) (model scorer.Model) {
	t.Helper()
	s, files := m.system.With(t), m.Sh(t, "tar -cz -C /var/lib keyprint | base64")
	s.Must(rig.Shell("rm -r /var/lib/keyprint; base64 -d | tar -xz -C /var/lib").WithStdin(files))
	alice := s.User("alice")
	check(t, s.Do(func() error {
		keeper := store.Keeper{Home: store.System, Who: store.NewOwner(alice.UID, alice.Name, alice.Home),
			Password: []byte(m.password),
			Key:      func(salt []byte) seal.Key { return seal.DeriveKey([]byte(m.password), salt) }}
		hers, err := keeper.Read()
		model = hers.Secrets().Model
		return err
	}))
	return model
}

// checkHolds compares typings with what the guest has just learned of them.
func (m *machine) checkHolds(t *testing.T, typed []scorer.Typing) {
	t.Helper()
	model := m.model(t)
	learned, err := model.MarshalBinary()
	check(t, err)
	// After two bytes come its typings, oldest first, which are of one size.
	one, err := typed[0].MarshalBinary()
	check(t, err)
	learned = learned[2:]
	var misses []time.Duration
	for n, want := range typed {
		var got scorer.Typing
		check(t, got.UnmarshalBinary(learned[(model.Len()-len(typed)+n)*len(one):][:len(one)]))
		for i, key := range got {
			misses = append(misses, (key.Hold - want[i].Hold).Abs())
		}
	}
	slices.Sort(misses)
	median := misses[len(misses)/2]
	t.Logf("error of %d holds: median %v, largest %v", len(misses), median, slices.Max(misses))
	if median > 2*time.Millisecond {
		t.Error("the median is over 2 ms")
	}
}

// testRhythm has the owner pass and an impostor fail. Each call of try puts
// one typing to a new prompt, and returns its verdict.
func (m *machine) testRhythm(t *testing.T, try func(*testing.T, []qemu.Tap) string) {
	typed := []scorer.Typing{m.next(), m.next(), m.next()}
	for _, typing := range typed {
		if got := try(t, m.taps(typing)); !strings.HasPrefix(got, passed) || !strings.Contains(got, local) {
			t.Fatalf("the owner got %s", got)
		}
	}
	m.checkHolds(t, typed)
	if got := try(t, m.taps(m.impostor)); !strings.HasPrefix(got, refused) {
		t.Fatalf("the impostor got %s", got)
	}
}
