package worker

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/capture"
	"keyprint/config"
	"keyprint/pam"
)

func TestHowALoginEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers  func(d *desk) []answer
		result   pam.Result
		refusals int
		text     string
	}{
		"first try": {
			func(d *desk) []answer { return []answer{typed(d.owner.Usual())} },
			pam.Success, 0, `verdict=pass reason=rhythm`,
		},
		"a retype": {
			func(d *desk) []answer { return []answer{typed(d.owner.Impostor()), typed(d.owner.Usual())} },
			pam.Success, 0, "the rhythm was off",
		},
		"a spent budget": {
			func(d *desk) []answer { return append(slices.Repeat([]answer{typed(d.owner.Impostor())}, 3), line("")) },
			pam.Refuse, 3, "verdict=cancel reason=no-code",
		},
		"a person who leaves": {
			func(d *desk) []answer { return []answer{typed(d.owner.Impostor())} },
			pam.Cancel, 1, "reason=no-answer",
		},
		"an empty retype, then a code": {
			func(d *desk) []answer { return []answer{typed(d.owner.Impostor()), line(""), line(d.codes[0])} },
			pam.Success, 0, "verdict=recovered reason=rhythm",
		},
		"a typo": {
			func(d *desk) []answer { return []answer{typed(d.owner.Impostor()), line("x"), line(""), line("x")} },
			pam.Refuse, 1, "not the same password",
		},
		"the password as the code": {
			func(*desk) []answer { return []answer{line(password), line(password)} },
			pam.Refuse, 0, "reason=no-code",
		},
		"a retype from another device": {
			func(d *desk) []answer {
				elsewhere := capture.Entry{Password: []byte(password), Typing: d.owner.Usual(), Device: "other"}
				return []answer{typed(d.owner.Impostor()), func(string) capture.Entry { return elsewhere }, line("")}
			},
			pam.Refuse, 1, "reason=no-timings",
		},
		"keys in bunches": {
			func(*desk) []answer {
				bunched := capture.Entry{Password: []byte(password), Bunched: true}
				return []answer{func(string) capture.Entry { return bunched }, line("")}
			},
			pam.Refuse, 0, "arrived in bunches",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			answers := c.answers(d)
			l := d.start(answers[0], answers[1:]...)
			l.want(pam.Verify, c.result, c.text)
			if got := len(d.standing().Refusals); got != c.refusals || len(l.answers) > 0 {
				t.Errorf("%d refusals, want %d; %d answers were not asked for", got, c.refusals, len(l.answers))
			}
			ids := slices.Compact(regexp.MustCompile(`login=\w+`).FindAllString(l.log.String(), -1))
			if len(ids) != 1 {
				t.Errorf("one login has the IDs %v", ids)
			}
		})
	}
}

func TestANewPlaceAsksForACodeOnce(t *testing.T) {
	d := newDesk(t)
	at := func(l login) login {
		l.origin.Place = account.NetworkPlace(netip.MustParseAddr("192.0.2.7"))
		return l
	}
	at(d.start(typed(d.owner.Usual()), line(""))).want(pam.Verify, pam.Refuse, "reason=new-place", `"192.0.2.0/24"`)
	at(d.start(typed(d.owner.Usual()), line(d.codes[0]))).want(pam.Verify, pam.Success, "new place, no code")
	at(d.start(typed(d.owner.Usual()))).want(pam.Verify, pam.Success)
}

func TestAUsedAppCodeIsAskedForAgainAndRaisesNoAlarm(t *testing.T) {
	d := newDesk(t)
	code, err := totp.GenerateCode(d.app.Secret(), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	d.start(line(password), line(code)).want(pam.Verify, pam.Success)
	d.start(line(password), line(code), line("")).want(pam.Verify, pam.Refuse, "already used: wait for the next")
	if alarms := d.standing().Alarms; len(alarms) > 0 {
		t.Errorf("alarms: %+v", alarms)
	}
}

func TestTheSitesFactor(t *testing.T) {
	d := newDesk(t)
	l := d.start(line(password))
	l.want(pam.VerifyPAM, pam.Fallback)
	l.want(pam.Confirm, pam.Success, "verdict=recovered")
	l.want(pam.Confirm, pam.Refuse)

	l = d.start(line(password), line("wrong"))
	l.want(pam.VerifyPAM, pam.Fallback)
	l.want(pam.Unasked, pam.Refuse, "fallback-unasked", "recovery code")

	d.start(line(password)).want(pam.Confirm, pam.Refuse)
}

func TestAnUnreadableAccountLeavesOnlyTheSitesFactor(t *testing.T) {
	d := newDesk(t)
	if err := os.Truncate(filepath.Join(d.disk.Dir, "1000", "account"), 0); err != nil {
		t.Fatal(err)
	}
	d.start(typed(d.owner.Usual())).want(pam.Verify, pam.Refuse, "verdict=error reason=profile-unreadable")
	l := d.start(typed(d.owner.Usual()))
	l.want(pam.VerifyPAM, pam.Fallback)
	l.want(pam.Confirm, pam.Success)
}

// typeBack answers with the last recovery code that was shown.
func typeBack(shown string) capture.Entry {
	codes := regexp.MustCompile(`\w{4}(-\w{4}){3}`).FindAllString(shown, -1)
	return capture.Entry{Password: []byte(codes[len(codes)-1])}
}

func (d *desk) invite(required bool, within time.Duration) {
	terms := account.Terms{Phase: account.Invited, Then: account.Enforced, Within: within, Required: required}
	d.root(account.Start{Terms: terms})
}

// enrolling has the answers of an invited user, after her first typing.
func (d *desk) enrolling(typings int) (answers []answer) {
	for _, typing := range d.owner.Take(typings) {
		answers = append(answers, typed(typing))
	}
	return append(answers, line(""), typeBack)
}

func TestAnInvitedUserEnrolsAtHerLogin(t *testing.T) {
	d := emptyDesk(t)
	d.invite(false, time.Hour)
	l := d.start(typed(d.owner.Next()), d.enrolling(account.EnrolTypings-1)...)
	l.want(pam.Verify, pam.Ignore, "You are invited", "checks your rhythm from now on", "reason=now-enforced")
	d.start(typed(d.owner.Usual())).want(pam.Verify, pam.Success)
}

func TestAnEnrolmentStopsBeforeTheHostGivesUp(t *testing.T) {
	d := emptyDesk(t)
	d.invite(false, time.Hour)
	l := d.start(typed(d.owner.Next()), d.enrolling(1)...)
	l.deadline = time.Now().Add(hostReserve)
	l.want(pam.Verify, pam.Ignore, "will go on at your next login")
	if typings := d.standing().Typings; typings != 1 {
		t.Errorf("%d typings were kept", typings)
	}
}

func TestALockDuringAnEnrolmentEndsTheLogin(t *testing.T) {
	d := emptyDesk(t)
	d.invite(false, time.Hour)
	lock := func(string) capture.Entry { d.root(account.Lock{}); return capture.Entry{} }
	d.start(typed(d.owner.Next()), lock).want(pam.Verify, pam.Refuse, "reason=overtaken")
}

func TestAnOverdueUserIsToldWhomToAsk(t *testing.T) {
	d := emptyDesk(t)
	d.invite(true, 0)
	d.start(typed(d.owner.Usual())).want(pam.Verify, pam.Refuse, "Ask an administrator", "reason=enrolment-required")
	d.config.Mode = config.Audit
	d.start(typed(d.owner.Usual())).want(pam.Verify, pam.Ignore)
}

// ask serves a request of keyprint me, and returns its reply.
func (d *desk) ask(request pam.Request, answers ...answer) (reply pam.Reply) {
	d.t.Helper()
	l := d.start(line(""), answers...)
	l.call.Request = request
	l.want(pam.Notice, pam.Cancel)
	var text string
	for line := range strings.Lines(l.shown.String()) {
		if part, found := strings.CutPrefix(strings.TrimSuffix(line, "\n"), pam.ReplyPrefix); found {
			text += part
		}
	}
	if err := json.Unmarshal([]byte(text), &reply); err != nil || len(l.answers) > 0 {
		d.t.Fatalf("%v, with %d answers left:\n%s", err, len(l.answers), l.shown.String())
	}
	return reply
}

func TestTheOwnersRequests(t *testing.T) {
	d := newDesk(t)
	usual := typed(d.owner.Usual())
	if r := d.ask(pam.GraceFor(2 * time.Hour)); !strings.Contains(r.Error, "longest_grace") {
		t.Errorf("too long a grace: %+v", r)
	}
	if r := d.ask(pam.GraceFor(time.Minute), usual); r.Card.Grace.Place != account.Local {
		t.Errorf("a grace: %+v", r)
	}
	if r := d.ask(pam.GraceFor(0)); r.Error != "" || r.Card.Grace.Place != "" {
		t.Errorf("its end: %+v", r)
	}
	if r := d.ask(pam.AskCodes, usual, line(d.codes[0]), typeBack); r.Card.CodesLeft != len(d.codes) {
		t.Errorf("new codes: %+v", r)
	}
	d.start(line(password), line(d.codes[1])).want(pam.Verify, pam.Refuse)
	if r := d.ask(pam.ForgetPlace(account.Nowhere), usual); r.Error != "" || len(r.Card.Places) > 0 {
		t.Errorf("forgetting: %+v", r)
	}
}

func TestALongReplyComesInParts(t *testing.T) {
	d := newDesk(t)
	var places []account.Place
	for i := range 32 {
		places = append(places, account.DevicePlace(fmt.Sprintf("%026d", i)))
	}
	d.root(account.Enrol{Typings: d.owner.Take(5), Phase: account.Enforced, Held: d.app.ForRoot(), Places: places})
	if got := d.ask(pam.AskCard).Card.Places; len(got) != len(places) {
		t.Errorf("%d places", len(got))
	}
}

func TestTheProbeTellsAnOwnerFromAnImpostor(t *testing.T) {
	if err := scratchTry(); err != nil {
		t.Error(err)
	}
}

// lateHome makes each write, but loses the answer once it has been told to.
type lateHome struct {
	store.Disk
	late bool
}

func (h *lateHome) Write(who account.Owner, was store.Profile, next *store.Profile) error {
	if err := h.Disk.Write(who, was, next); err != nil || !h.late {
		return err
	}
	return os.ErrDeadlineExceeded
}

func TestCodesThatMayHaveBeenStoredAreNotCalledVoid(t *testing.T) {
	d := newDesk(t)
	home := &lateHome{Disk: d.disk}
	lastAnswer := func(shown string) capture.Entry { home.late = true; return typeBack(shown) }
	l := d.start(line(""), typed(d.owner.Usual()), line(d.codes[0]), lastAnswer)
	l.home, l.call.Request = home, pam.AskCodes
	l.want(pam.Notice, pam.Cancel, "Keep any codes")
	d.start(line(password), line(d.codes[1])).want(pam.Verify, pam.Refuse)

	d.root(account.Remove{})
	d.invite(false, time.Hour)
	answers := d.enrolling(account.EnrolTypings)
	answers[len(answers)-1] = lastAnswer
	l = d.start(answers[0], answers[1:]...)
	l.home, home.late = home, false
	l.want(pam.Verify, pam.Refuse, "Keep any codes")
}
