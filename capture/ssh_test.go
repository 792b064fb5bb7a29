package capture

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"keyprint/scorer"
)

// steadyEntry is a password typed at an ordinary, slightly uneven pace.
func steadyEntry(password string) Entry {
	typing := make(scorer.Typing, utf8.RuneCountInString(password)+1)
	for i := range typing {
		typing[i] = scorer.Key{Interval: time.Duration(100+i%7*20) * time.Millisecond, Hold: 80 * time.Millisecond}
	}
	typing[0].Interval = scorer.Unknown
	return Entry{Password: []byte(password), Typing: typing}
}

func TestChallengeReachesTheClient(t *testing.T) {
	c := NewChallenge()
	found, shown, ok := FindChallenge("(alice@host) Welcome\n" + c.Prompt("Password (2 of 6)"))
	if !ok || found != c || shown != "(alice@host) Welcome\nPassword (2 of 6): " {
		t.Errorf("found %v, %q, %v", found, shown, ok)
	}
	if c == NewChallenge() {
		t.Error("two challenges share a nonce")
	}
	for _, prompt := range []string{
		"alice@host's password: ",
		"(alice@host) Password: ",
		"(alice@host) " + c.Prompt("Password") + "\nRecovery code: ",
		"(alice@host) Password:  [keyprint1 ABCDEFGH2345]: ", // An older server gets the bare password.
		Notice(c.Prompt("Password")),
	} {
		if _, shown, ok := FindChallenge(prompt); ok || shown != prompt {
			t.Errorf("%q was taken for a challenge", prompt)
		}
	}
}

func TestNoticeReachesTheClient(t *testing.T) {
	if text, ok := FindNotice("(a@h) " + Notice("one\ntwo\n")); !ok || text != "(a@h) one\ntwo" {
		t.Errorf("found %q, %v", text, ok)
	}
	if _, ok := FindNotice(Notice("one") + "Password: "); ok {
		t.Error("a question was taken for a notice")
	}
}

var (
	testKey    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	testDevice = Fingerprint(testKey.Public().(ed25519.PublicKey))
)

func TestPromptStartsAsTheStockOne(t *testing.T) {
	got := Challenge{nonce: "ABCDEFGH2345"}.Prompt("Password")
	if got != "Password: [keyprint-ssh tag ABCDEFGH2345]: " {
		t.Errorf("the prompt is %q", got)
	}
}

// Accounts store fingerprints, so a key must keep its fingerprint in every release.
func TestFingerprintIsStable(t *testing.T) {
	if testDevice != "copdsqhgjnkjc4rardm2bv2bmi" {
		t.Errorf("the fingerprint is %s", testDevice)
	}
}

func TestEveryEntryNamesItsDevice(t *testing.T) {
	const password = "correct:horse"
	for name, c := range map[string]struct {
		sent  Entry
		timed bool
	}{
		"typed":             {steadyEntry(password), true},
		"the longest timed": {steadyEntry(strings.Repeat("𝄞", 12) + strings.Repeat("€", scorer.MaxKeys-12)), true},
		"too many bytes":    {steadyEntry(strings.Repeat("𝄞", scorer.MaxKeys)), false},
		"too many keys":     {steadyEntry(strings.Repeat("a", scorer.MaxKeys+1)), false},
		"pasted":            {Entry{Password: []byte(password)}, false},
		"to be retyped":     {Entry{Password: []byte(password), Retype: true}, false},
		"bunched":           {Entry{Password: []byte(password), Bunched: true}, false},
		"empty":             {steadyEntry(""), false},
		"with no rhythm":    {Entry{Password: []byte(password), Typing: make(scorer.Typing, 14)}, false},
		"with too few keys": {Entry{Password: []byte(password), Typing: steadyEntry("correct").Typing}, false},
	} {
		for device, key := range map[string]ed25519.PrivateKey{testDevice: testKey, "": nil} {
			challenge := NewChallenge()
			answer := challenge.Answer(c.sent, key)
			got := challenge.Parse(answer)
			if len(answer) > maxAnswer || !bytes.Equal(got.Password, c.sent.Password) || !got.Client ||
				got.Device != device || got.Retype != c.sent.Retype || got.Bunched != c.sent.Bunched ||
				key != nil && (got.Typing != nil) != c.timed {
				t.Errorf("%s: %d bytes came back as %+v", name, len(answer), got)
			}
		}
	}
}

func TestPasswordsThatAnAnswerCannotHoldAreSentBare(t *testing.T) {
	for _, password := range []string{"correct\rhorse", strings.Repeat("a", 900)} {
		if got := NewChallenge().Answer(steadyEntry(password), testKey); string(got) != password {
			t.Errorf("sent %q", got)
		}
	}
}

func TestSignatureCoversTheWholeAnswer(t *testing.T) {
	c, later := NewChallenge(), NewChallenge()
	answer := c.Answer(steadyEntry("correct horse"), testKey)
	for i := range answer {
		changed := bytes.Clone(answer)
		changed[i] ^= 1
		if device := c.Parse(changed).Device; device != "" {
			t.Errorf("with byte %d changed, the device is %s", i, device)
		}
	}
	replayed := bytes.Replace(answer, c.head(), later.head(), 1)
	if got := later.Parse(replayed); got.Device != "" || !got.Client {
		t.Errorf("an answer with a later nonce put in came back as %+v", got)
	}
}

func TestMalformedAnswersAreBarePasswords(t *testing.T) {
	c := NewChallenge()
	good := string(c.Answer(steadyEntry("correct:horse"), nil))
	head := string(c.head()) + ":"
	for name, answer := range map[string]string{
		"bare":            "correct:horse",
		"empty":           "",
		"another nonce":   string(NewChallenge().Answer(steadyEntry("correct:horse"), testKey)),
		"another version": strings.Replace(good, "keyprint2", "keyprint1", 1),
		"no password":     strings.TrimSuffix(good, ":correct:horse"),
		"a key too few":   good + "s",
		"a key too many":  good[:len(good)-1],
		"line break":      head + "\n" + good[len(head):],
		"first interval":  head + "A" + good[len(head)+1:],
		"not base64":      head + "!" + good[len(head)+1:],
	} {
		if got := c.Parse([]byte(answer)); string(got.Password) != answer || got.Typing != nil || got.Client {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTimingsSurviveTheTrip(t *testing.T) {
	duration := rapid.OneOf(rapid.Just(int64(scorer.Unknown)), rapid.Int64Range(0, int64(58*time.Second)))
	rapid.Check(t, func(t *rapid.T) {
		sent := make(scorer.Typing, rapid.IntRange(2, scorer.MaxKeys+1).Draw(t, "keys"))
		for i := range sent {
			sent[i].Interval = time.Duration(duration.Draw(t, "interval"))
			sent[i].Hold = time.Duration(duration.Draw(t, "hold"))
		}
		sent[0].Interval = scorer.Unknown
		got, ok := decodeTimings(encodeTimings(sent), len(sent))
		if !ok {
			t.Fatal("refused")
		}
		near := func(a, b time.Duration) bool {
			return (a == scorer.Unknown) == (b == scorer.Unknown) && (a-b).Abs() <= a*14/10000+280*time.Microsecond
		}
		for i := range sent {
			if !near(sent[i].Interval, got[i].Interval) || !near(sent[i].Hold, got[i].Hold) {
				t.Fatalf("key %d: sent %v, got %v", i, sent[i], got[i])
			}
		}
	})
}

// A decoded time must encode as it came, or Parse would refuse honest answers.
func TestEveryTimeCodeIsStable(t *testing.T) {
	for code := range unknownCode + 1 {
		if got := toCode(fromCode(code)); got != code {
			t.Errorf("%d came back as %d", code, got)
		}
	}
	if got := toCode(time.Hour); got != unknownCode-1 {
		t.Errorf("an hour is code %d", got)
	}
}

func FuzzChallengeParse(f *testing.F) {
	c := Challenge{nonce: "ABCDEFGH2345"}
	signed := map[string]bool{}
	for _, password := range []string{"correct horse", "pass:wörd\xff1", strings.Repeat("€", scorer.MaxKeys)} {
		f.Add(c.Answer(steadyEntry(password), testKey))
		f.Add(c.Answer(steadyEntry(password), nil))
		signed[password] = true
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		got := c.Parse(answer)
		if !bytes.HasSuffix(answer, got.Password) {
			t.Fatalf("the password %q is not from the answer", got.Password)
		}
		if got.Typing != nil && (!got.Typing.Usable() || len(got.Typing) != utf8.RuneCount(got.Password)+1) {
			t.Fatalf("accepted the timings of %q", answer)
		}
		if got.Device == testDevice && !signed[string(got.Password)] {
			t.Fatalf("the device never signed %q", answer)
		}
	})
}
