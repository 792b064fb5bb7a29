package worker

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/capture"
	"keyprint/config"
	"keyprint/pam"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

const password = "blue-fig7"

var alice = account.Owner{UID: 1000, Name: "alice", Home: "/nonexistent"}

// desk is a real store in a scratch directory, where alice is enforced at the place local.
type desk struct {
	t      *testing.T
	disk   store.Disk
	config config.Config
	owner  *typist.Typist
	codes  []string
	app    recovery.App
	// skipped is how far the clock of its logins is ahead.
	skipped time.Duration
}

// deskHome is a desk's store, with the clock of its logins.
type deskHome struct {
	store.Disk
	desk *desk
}

func (h deskHome) Now() account.Moment {
	now := h.Disk.Now()
	now.Wall, now.Uptime = now.Wall.Add(h.desk.skipped), now.Uptime+h.desk.skipped
	return now
}

func emptyDesk(t *testing.T) *desk {
	t.Parallel()
	dir := t.TempDir()
	disk := store.Disk{
		Dir: filepath.Join(dir, "store"), Run: filepath.Join(dir, "run"), Etc: filepath.Join(dir, "etc"),
		LockWait: time.Minute,
	}
	disk.Prepare()
	return &desk{t: t, disk: disk, config: config.Default(), owner: typist.New(1, password), app: recovery.NewApp()}
}

func newDesk(t *testing.T) *desk {
	d, sheet := emptyDesk(t), recovery.NewSheet(recovery.Count)
	d.codes = sheet.Codes()
	d.root(account.Enrol{
		Typings: d.owner.Take(account.EnrolTypings), Phase: account.Enforced, Held: d.app.ForRoot().Beside(sheet),
		Places: []account.Place{account.Local},
	})
	return d
}

func (d *desk) root(action account.Action) account.Account {
	d.t.Helper()
	keeper := store.Keeper{Home: d.disk, Who: alice, Admin: "root"}
	if _, enrolling := action.(account.Enrol); enrolling {
		keeper.Password, keeper.Key = []byte(password), seal.KeyOf([]byte(password))
	}
	result, err := keeper.Apply(action)
	if err != nil {
		d.t.Fatal(err)
	}
	return result.After
}

func (d *desk) standing() account.Standing {
	return d.root(account.Replay{}).Standing(alice, account.Coverage{}, d.disk.Now(), d.config.Policy(""))
}

// answer is what a person gives at the next prompt, having been shown so much.
type answer func(shown string) capture.Entry

func typed(typing scorer.Typing) answer {
	return func(string) capture.Entry { return capture.Entry{Password: []byte(password), Typing: typing} }
}

func line(text string) answer {
	return func(string) capture.Entry { return capture.Entry{Password: []byte(text)} }
}

var errGone = errors.New("the person has gone")

// script is a person and a host. It leaves once it has no more answers.
type script struct {
	answers    []answer
	shown, log strings.Builder
}

func (p *script) password(reason, label string) (capture.Entry, error) {
	p.shown.WriteString(lines(reason, label+"?") + "\n")
	if len(p.answers) == 0 {
		return capture.Entry{}, errGone
	}
	next := p.answers[0]
	p.answers = p.answers[1:]
	return next(p.shown.String()), nil
}

func (p *script) secret(reason, prompt string) ([]byte, error) {
	entry, err := p.password(reason, prompt)
	return entry.Password, err
}

func (p *script) tell(text string) error       { p.shown.WriteString(text + "\n"); return nil }
func (p *script) Tell(text string) error       { return p.tell(text) }
func (p *script) Log(_ pam.Level, line string) { p.log.WriteString(line + "\n") }
func (p *script) present() bool                { return true }
func (p *script) timesKeys() bool              { return true }
func (p *script) until(time.Time)              {}

// login is a session, and the person in it.
type login struct {
	*session
	*script
	t *testing.T
}

// start returns a login whose capture line has had the first answer.
func (d *desk) start(first answer, later ...answer) login {
	p, entry, home := &script{answers: later}, first(""), deskHome{d.disk, d}
	s := &session{
		call:   pam.Call{Line: pam.Verify, User: alice.Name, UID: alice.UID, Home: alice.Home, AuthTok: entry.Password},
		person: p, host: p, id: store.NewID(), origin: account.Origin{Service: "test", Place: account.Local},
		disk: d.disk, home: home, settings: func() (config.Config, error) { return d.config, nil },
		typed: entry, given: home.Now(),
	}
	s.noteEarlier()
	return login{s, p, d.t}
}

// want serves a line, and checks its result and that it has shown or logged each text.
func (l login) want(line pam.Line, result pam.Result, texts ...string) {
	l.t.Helper()
	l.call.Line = line
	got, seen := l.serve(), l.shown.String()+l.log.String()
	if got != result {
		l.t.Fatalf("%s ended with %q, want %q, after:\n%s", line, got, result, seen)
	}
	for _, text := range texts {
		if !strings.Contains(seen, text) {
			l.t.Errorf("no %q in:\n%s", text, seen)
		}
	}
	if strings.Contains(seen, password) || strings.Contains(l.shown.String(), "score") {
		l.t.Errorf("a secret is in:\n%s", seen)
	}
}
