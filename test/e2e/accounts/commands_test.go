//go:build slow

package accounts

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"keyprint/account"
	accountstore "keyprint/account/store"
	"keyprint/test/rig"
)

func TestANightlyImportAfterANewUIDLeavesALock(t *testing.T) {
	o := newOffice(t)
	o.Sh(exportAlice + `keyprint import alice /srv/alice; keyprint audit alice; keyprint lock alice
		usermod -u 4242 alice; keyprint import alice /srv/alice`)
	o.wantState("alice", "audited", enrolled)
	o.wantTyped(offered, login("alice"), owner)
	o.Sh(`keyprint unlock alice`)
	o.wantIn("alice", password)
}

func TestARequiredGroupCoversANewHire(t *testing.T) {
	o := newOffice(t)
	o.wantSaid(o.Sh(`keyprint enroll --invite --group staff --required --within 0`), `Members of staff.*refused`)
	o.AddUser("carol", password, "staff")
	o.wantSaid(o.Sh(`keyprint status`),
		`staff \(required within 0\).*not logged in yet: carol .*password alone: 1 \(not enrolled: bob\)`)
	o.wantSaid(o.Must(rig.Command("keyprint", "me").As("carol")), `not enrolled, and have to be`)
	code := rig.Codes(o.Sh(`keyprint rescue carol`))[0]
	o.wantOut("carol", password)
	o.wantSaid(o.Sh(`keyprint status carol`), `carol overdue.*a rescue code works until`)

	term := o.atCode(login("carol"))
	term.Paste(code)
	for typist := rhythm(); term.Match(`(?i)(password[^\n]*|no app): \z`)[1] != "no app"; {
		term.Type(password, typist.Next())
	}
	term.Paste("")
	term.Expect("stays unused): ")
	codes := rig.Codes(term.Text())
	term.Paste(codes[len(codes)-1])
	o.wantEnd(in, term)
	o.wantTyped(in, login("carol"), owner)
	o.wantSaid(o.Sh(`keyprint log`), `action=enroll-group detail="staff invited within 0 required" by=root`+
		`.*user=carol action=rescue by=root.*user=carol verdict=refuse reason=enrolment-required`)
}

func TestTheOwnerSeesAndEndsHerGraceAndPlaces(t *testing.T) {
	o := newOffice(t)
	me := func(args ...string) rig.Cmd {
		return rig.Command(append([]string{"keyprint", "me"}, args...)...).As("alice")
	}
	prove := func(c rig.Cmd) string {
		term := o.atPassword(c)
		term.Type(password, owner)
		if term.Wait() != 0 {
			t.Fatalf("%q failed:\n%s", c.Args, term.Text())
		}
		return term.Text()
	}
	script := rig.Command("sudo", "-kS", "true").As("alice").WithStdin(password + "\n")
	o.wantSaid(o.Run(me("--grace", "30m")).Stderr, `needs a terminal`)
	o.wantSaid(prove(me("--grace", "30m")), `grace lasts until .* from unknown`)
	o.wantSaid(o.Sh(`keyprint status alice`),
		`a grace from unknown lasts until.*Familiar places of alice:.*local, last used`)
	o.Must(script)
	if said := o.Must(me("--grace", "0")); strings.Contains(said, "grace") || o.Run(script).Code == 0 {
		t.Errorf("the grace has not ended:\n%s", said)
	}

	if said := prove(me("--forget", "local")); strings.Contains(said, "local,") || !strings.Contains(said, "unknown,") {
		t.Errorf("after forgetting one place:\n%s", said)
	}
	o.wantSaid(o.fails(`keyprint forget alice local`), `no such familiar place.*keyprint status`)
	o.wantSaid(o.Sh(`keyprint forget alice`), `Places forgotten: 3`)
	o.wantTyped(offered, login("alice"), owner)
	o.wantSaid(o.Sh(`keyprint log alice`), `action=me-grace detail=30m0s by=alice.*verdict=pass reason=grace`+
		`.*action=me-grace-end.*script=yes.*action=me-forget detail=local.*action=forget by=root.*reason=new-place`)
}

// appCode gives alice an authenticator, and returns its code at a time from now.
func (o office) appCode() func(time.Duration) string {
	o.t.Helper()
	var report struct{ URI string }
	err := json.Unmarshal([]byte(o.Sh(`keyprint recovery --authenticator --json alice`)), &report)
	uri, bad := url.Parse(report.URI)
	if err != nil || bad != nil {
		o.t.Fatal(err, bad)
	}
	return func(ahead time.Duration) string {
		code, _ := totp.GenerateCode(uri.Query().Get("secret"), time.Now().Add(ahead))
		return code
	}
}

func TestStatusAndTheLogNameAPhonesClock(t *testing.T) {
	o := newOffice(t)
	o.wantOut("alice", password, o.appCode()(3*time.Minute))
	said := o.Sh(`keyprint status; keyprint log`)
	o.wantSaid(said, `alice: the phone's clock is off.*code=phone-clock`)
	if strings.Contains(said, "someone else") {
		t.Errorf("it is taken for a theft:\n%s", said)
	}
}

func TestRevokingOneFallbackLeavesTheOther(t *testing.T) {
	o := newOffice(t)
	code := o.appCode()
	o.wantSaid(o.Sh(`keyprint revoke alice --authenticator`), `no longer works.*me --authenticator`)
	o.wantOut("alice", password, code(0))
	o.wantIn("alice", password, o.codes[0])
	code = o.appCode()
	o.Sh(`keyprint revoke alice --codes`)
	o.wantOut("alice", password, o.codes[1])
	o.wantIn("alice", password, code(0))
	o.wantSaid(o.Sh(`keyprint revoke --json alice --codes`), `"changed": false`)
	o.wantSaid(o.Sh(`keyprint revoke alice --authenticator`), `no fallback left.*keyprint rescue`)
}

func TestDoctorNamesRenameAndTheLackOfLogind(t *testing.T) {
	o := newOffice(t)
	o.wantTyped(in, login("alice"), owner)
	o.Sh(`usermod -l alicia -u 4242 -d /home/alicia alice`)
	o.wantSaid(o.Sh(`keyprint doctor`), `no logind.*keyprint rename alice NEW`)
	o.Sh(`keyprint rename alice alicia`)
	o.wantOut("alicia", password)
	o.wantIn("alicia", password, o.codes[0])
	o.wantSaid(o.Sh(`keyprint log alicia`), `verdict=pass.*user=alice action=rename detail=alicia.*verdict=recovered`)
}

func TestTheLogCanBeFollowedAndOutlastsAUser(t *testing.T) {
	o := newOffice(t)
	term := o.Spawn(rig.Command("keyprint", "log", "--follow", "--json", "alice"))
	term.Expect(`"action":"enroll"`)
	o.wantTyped(in, login("alice"), owner)
	term.Expect(`"verdict":"pass"`)
	o.Must(rig.Shell(`keyprint lock alice`).WithEnv("SUDO_USER=ada\n2027-01-01 user=bob"))
	term.Expect(`"action":"lock"`)
	term.HangUp()
	said := o.Sh(`userdel alice; keyprint log alice`)
	o.wantSaid(said, `verdict=pass.*action=lock by="ada\\n.*action=remove`)
	if strings.Count(said, "\n") != 4 {
		t.Errorf("four lines were due:\n%s", said)
	}
	o.wantSaid(o.Sh(`keyprint report alice`), `alice 1 1 0 0 0 0`)
}

func TestALockOnAReadOnlyStoreSaysThatARebootUndoesIt(t *testing.T) {
	o := newOffice(t)
	o.wantSaid(o.Sh(makeReadOnly+`keyprint lock alice`), `is locked.*a reboot before then undoes it.*read-only`)
	o.wantTyped(offered, login("alice"), owner)
}

func TestAWeekOfAuditFitsOneScreen(t *testing.T) {
	o := newOffice(t)
	o.configure(`mode = "audit"`)
	o.Sh(exportAlice + `keyprint enroll --invite bob
		for n in $(seq 12); do useradd user$n; keyprint import --force user$n /srv/alice; done
		keyprint revoke --codes user2; useradd idle; keyprint import --force idle /srv/alice`)
	var week []account.Record
	for i := range 12 * 30 {
		user, day := 1+i%12, i/12
		r := account.Record{
			When: time.Now().Add(time.Duration(-5*day) * time.Hour), User: fmt.Sprint("user", user), Service: "sudo",
			Kind: account.WouldPassOnce,
		}
		switch {
		case day == 29:
			r.Kind, r.Reason = account.WouldFallBack, account.NewPlace
		case user == 7 && day%2 == 0:
			r.Kind, r.Reason, r.Service = account.WouldFallBack, account.NoTimings, "sshd"
		case user == 8 && day < 3:
			r.Kind = account.WouldFallBack
			r.Reason = []account.Reason{account.Bunched, account.AutoTyped, account.ByRhythm}[day]
		case day%5 == 0:
			r.Kind = account.WouldRetry
		}
		week = append(week, r)
	}
	if err := o.Do(func() error { return accountstore.System.Append(week) }); err != nil {
		t.Fatal(err)
	}
	o.wantTyped(in, login("alice"), owner)
	said := o.Sh(`keyprint report`)
	o.wantSaid(o.Sh(`keyprint report --all`), `! unexplained.* user1 30 .* user9 30 `)
	o.wantSaid(said, `WHY user7 30 11 3 16 no-timings .*\(9 others\).*\(all\) 361 `)
	o.wantSaid(said, `15 sshd: no timings.*3 other reasons.*Ready to be enforced: 11. Not ready: 4`+
		`.*enrolling: bob.*in 5: user7.*no fallback: user2.*no audited login: idle.*alone: 15`)
	lines := strings.Split(strings.TrimSpace(said), "\n")
	for _, line := range lines {
		if len(line) > 80 || len(lines) > 23 {
			t.Fatalf("the report of %d lines does not fit 80 by 24", len(lines))
		}
	}
	o.wantSaid(o.Sh(`keyprint status alice`), `alice audited`)
}
