package rig

import (
	"regexp"
	"slices"
	"strconv"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/scorer"
)

// Guard writes a PAM service that checks the password and then the rhythm, with
// no delay after a failure.
func (s *System) Guard(service string) {
	s.t.Helper()
	s.WriteFile("/etc/pam.d/"+service, `auth requisite pam_keyprint.so capture
auth requisite pam_unix.so nodelay
auth required pam_keyprint.so verify
account required pam_unix.so
`, 0o644)
}

// NoFailDelay takes the pause after a failure out of Debian's own PAM stacks.
func (s *System) NoFailDelay() {
	s.t.Helper()
	s.Sh(`sed -i '/^auth.*pam_unix\.so/s/$/ nodelay/; /^auth.*pam_faildelay\.so/d' /etc/pam.d/*`)
}

// Pamtester returns the command that authenticates a user to a service.
func Pamtester(service, user string) Cmd {
	return Command("pamtester", service, user, "authenticate")
}

// Seed enforces a user at once, as if these typings had been enrolled, and returns
// the recovery codes. The places "unknown" and "local" become familiar, and so do
// any others that are given. Given more typings than the fewest, each takes presses alone.
func (s *System) Seed(user, password string, typings []scorer.Typing, places ...account.Place) (codes []string) {
	s.t.Helper()
	// One typing loses its release times, since an owner who has used a plain terminal may use one again.
	if len(typings) > scorer.MinTypings {
		plain := max(0, len(typings)-account.EnrolTypings) // This typing comes late enough to be kept.
		typings = slices.Clone(typings)
		typings[plain] = typings[plain].PressOnly()
	}
	who, sheet := s.User(user), recovery.NewSheet(recovery.Count)
	check(s.t, s.Do(func() error {
		keeper := store.Keeper{
			Home:     store.System,
			Who:      store.NewOwner(who.UID, user, who.Home),
			Admin:    "root",
			Replace:  true,
			Password: []byte(password),
			Key:      func(salt []byte) seal.Key { return seal.DeriveKey([]byte(password), salt) },
		}
		_, err := keeper.Apply(account.Enrol{
			Typings: typings, Phase: account.Enforced, Held: sheet.ForRoot(),
			Places: append([]account.Place{account.Unknown, account.Local}, places...),
		})
		return err
	}))
	return sheet.Codes()
}

// Enrol runs `keyprint enroll` on a new terminal. See [Terminal.Enrol].
func (s *System) Enrol(user, password string, typings []scorer.Typing, flags ...string) []string {
	s.t.Helper()
	return s.Terminal().Enrol(user, password, typings, flags...)
}

// Enrol runs `keyprint enroll` for as many samples as there are typings, and
// returns the recovery codes. If asked for more, it types them again in order.
func (t *Terminal) Enrol(user, password string, typings []scorer.Typing, flags ...string) []string {
	t.sys.t.Helper()
	args := append([]string{"keyprint", "enroll", "--yes", "--samples", strconv.Itoa(len(typings))}, flags...)
	t.Start(Command(append(args, user)...))
	start := t.seen
	for i := 0; t.Match(`Password[^\n]*: \z`) != nil; i++ {
		if i > 2*len(typings) {
			t.sys.t.Fatalf("rig: keyprint enroll still asks after %d typings", i)
		}
		t.Type(password, typings[i%len(typings)])
	}
	if code := t.Wait(); code != 0 {
		t.sys.t.Fatalf("rig: keyprint enroll ended with status %d", code)
	}
	return Codes(t.Text()[start:])
}

var recoveryCode = regexp.MustCompile(`\b[0-9A-Z]{4}(?:-[0-9A-Z]{4}){3}\b`)

// Codes returns the recovery codes in a text.
func Codes(text string) []string { return recoveryCode.FindAllString(text, -1) }

// KeepCodes declines an authenticator if one is offered, and types back one of
// the recovery codes that are then shown. It returns them.
func (t *Terminal) KeepCodes() []string {
	t.sys.t.Helper()
	start := t.seen
	if t.Next("no app: ", "stays unused): ") == 0 {
		t.Paste("")
		t.Expect("stays unused): ")
	}
	codes := Codes(t.Text()[start:])
	t.Paste(codes[len(codes)-1])
	return codes
}
