package worker

// What the person logging in may read. None of it holds a score.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyprint/account"
	"keyprint/capture/screen"
	"keyprint/scorer"
)

const (
	relearnNotice = "keyprint has to learn how you type this password. Type it a few more times,\n" +
		"as you usually would. An empty line stops."
	relearnStoppedNotice = "keyprint has not finished learning, so your next login needs the fallback too."
	cannotRelearnNotice  = "keyprint has yet to learn this password, so each login needs the fallback until\n" +
		"you type it (128 keys at most) at a terminal or through keyprint-ssh."
	invitedStoppedNotice = "keyprint has kept your typings so far, and will go on at your next login."
	typeByHandNotice     = "keyprint: a program typed your password, and a program has no rhythm to learn.\n" +
		"Type it by hand next time."
	// A write whose answer is lost may still have been made.
	maybeStoredNotice = "keyprint cannot tell whether the change was stored. Keep any codes that were\n" +
		"just shown, and any that you had, until a login has shown which of them work."
)

// lines joins the texts that are not empty.
func lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

func fill(text string) string { return screen.Fill(text, 0, 0) }

func codePrompt(s account.Standing) string {
	if s.Authenticator && !s.AppPaused {
		return "App code or recovery code: "
	}
	return "Recovery code: "
}

func whyRetype(reason account.Reason) string {
	const choice = "\nType it again, or just press Enter to give a code instead."
	switch reason {
	case account.Mistyped:
		return "keyprint: that was not the same password." + choice
	case account.AutoTyped:
		return "keyprint: a program typed that, and has no rhythm. Type it by hand,\n" +
			"or just press Enter to give a code instead."
	case account.NoTimings:
		return "keyprint could not time that." + choice
	}
	return "keyprint: the password is right, but the rhythm was off." + choice
}

// whyCode says why the login asks for a code.
func (s *session) whyCode(standing account.Standing) string {
	why := s.whyUnscored()
	if s.last.Outage != nil && s.home.Fleet().Machine != "" {
		why += "\nThis machine cannot reach the fleet's database, and goes by its own copy."
	}
	if standing.AppPaused {
		why += "\nAfter too many wrong codes, your app's are not taken for now."
	}
	if standing.Stranded() {
		why += "\nYou have no recovery codes left: ask an administrator to rescue you."
	}
	return why
}

func (s *session) whyUnscored() string {
	const unconfirmed = "keyprint could not confirm that it is you typing."
	switch s.last.Reason {
	case account.ByRhythm, account.BudgetSpent, account.Mistyped:
		return unconfirmed
	case account.Locked:
		return unconfirmed + "\nAn administrator has locked your account, so every login needs a code."
	case account.CodeUsed:
		return "That code was already used: wait for the next."
	case account.NewPlace:
		if s.origin.Place == account.Nowhere {
			return "keyprint cannot tell which device this is, since the client sent no key."
		}
		return "keyprint has not seen you at this place before.\nGive a code once, and your rhythm will do here."
	case account.NoTimings:
		return s.whyUntimed()
	case account.AutoTyped:
		return "keyprint could not time that typing: a program typed it. Type it by hand."
	case account.Bunched:
		return "keyprint could not time that typing: the keys arrived in bunches, as they do\n" +
			"in mosh on a slow link. That has cost you no try."
	case account.NoReleases:
		return "This terminal gives no key-release times, which keyprint expects of you here."
	case account.PasswordChanged, account.TooFewTypings:
		return "keyprint has not learned how you type your new password yet."
	case account.ModelAutoTyped:
		return "keyprint learned a program's typing, which has no rhythm. It must learn yours."
	case account.UIDChanged:
		return "keyprint needs your fallback once, because your account has a new uid."
	case account.FleetUnreachable:
		return "keyprint cannot check your typing, since your model is not on this machine."
	case account.Overdue:
		return "You must enrol in keyprint. Give the code that an administrator has given you."
	case account.Upkeep:
		return "A change needs your present fallback too."
	}
	return "keyprint cannot check your typing because of a fault on this machine."
}

func (s *session) whyUntimed() string {
	_, overSSH := s.person.(*remote)
	switch {
	case overSSH && !s.typed.Client:
		return "keyprint could not time that typing, since plain ssh sends no timings.\n" +
			"Give a code, or connect with the present release of keyprint-ssh."
	case s.origin.Elevation && s.origin.Unattended:
		return "keyprint could not time that typing, since a program gave the password.\n" +
			`To let one do that, first run "keyprint me --grace 30m" by the same route.`
	}
	return "keyprint could not time that typing: it was pasted, piped or much corrected.\n" +
		"Leave the code empty to try again."
}

// whyRefused is empty where the host's own words say it all.
func whyRefused(reason account.Reason, user string) string {
	switch reason {
	case account.CodeUnchecked:
		return "keyprint cannot record a code's use here. A recovery code may work where an\n" +
			"app's does not; if not, log in another way, or ask an administrator."
	case account.CodeUsed:
		return "keyprint: that code was already used: wait for the next."
	case account.Overtaken:
		return "keyprint: your account was changed while this prompt waited. Start again."
	case account.TooLate:
		return "keyprint: the password was given too long ago, and nothing was used up: start again."
	case account.PhoneClock:
		return "keyprint: that is your app's code, but for another time. Set your phone's clock."
	case account.Overdue:
		return fill(fmt.Sprintf(`keyprint: you must be enrolled to log in here. Ask an administrator to run `+
			`"keyprint rescue %s", which gives you a code to enrol with.`, brief(user)))
	}
	return ""
}

func invitedNotice(s account.Standing) string {
	return lines("You are invited to enrol in keyprint, which knows you by how you type your\n"+
		"password. Type it a few more times, at your everyday pace. An empty line puts\n"+
		"the rest off until your next login.", requiredNotice(s))
}

// invitedElsewhereNotice is for an invited user whose keys cannot be timed.
func invitedElsewhereNotice(s account.Standing) string {
	return lines("You are invited to enrol in keyprint, which cannot time your typing here.\n"+
		"To enrol, log in with keyprint-ssh, or run sudo or su on a terminal.", requiredNotice(s))
}

func requiredNotice(s account.Standing) string {
	if !s.Required || s.Until.IsZero() {
		return ""
	}
	return "You must finish by " + s.Until.Local().Format(clockLayout) + ", or your logins will be refused."
}

const clockLayout = "2006-01-02 15:04 MST"

// alarmNotice gives recent tries by their age, so that the owner knows her own.
func alarmNotice(alarms []account.Alarm, now account.Moment) string {
	if len(alarms) == 0 {
		return ""
	}
	text := "keyprint: since your last login, your password was typed and did not get in:\n"
	for _, a := range alarms {
		when := a.When.Wall.Local().Format(clockLayout)
		if age := now.Since(a.When); age >= 0 && age < time.Minute {
			when = fmt.Sprintf("%.0f s ago", age.Seconds())
		} else if age >= 0 && age < time.Hour {
			when = fmt.Sprintf("%.0f min ago", age.Minutes())
		}
		how := "no code"
		switch {
		case a.WrongCode:
			how = "wrong code"
		case a.Script:
			how = "given by a program, without a grace"
		case a.Reason == account.ByRhythm:
			how = "wrong rhythm"
		case a.Reason == account.NewPlace:
			how = "new place, no code"
		}
		service := a.Service
		if a.Machine != "" {
			service += " on " + a.Machine
		}
		line := fmt.Sprintf("%s: %s from %s, %s", when, service, cmp.Or(a.From, "this machine"), how)
		text += "  " + screen.Fill(line, 2, 4) + "\n"
	}
	if !slices.ContainsFunc(alarms, func(a account.Alarm) bool { return !a.Script || a.WrongCode }) {
		return text + `If that was a tool of yours, such as Ansible, run "keyprint me --grace 30m"` +
			"\nbefore it. If not, tell an administrator."
	}
	return text + "If that was you, all is well. If not, someone knows your password: change it."
}

func fewCodesNotice(s account.Standing) string {
	if s.CodesLeft == 0 {
		return "keyprint: you have no recovery codes left. Ask an administrator for new ones."
	}
	return fmt.Sprintf(`keyprint: recovery codes left: %d. "keyprint me --codes" renews them.`, s.CodesLeft)
}

func whyEquip(s account.Standing, siteFactor bool) string {
	why := "keyprint has learned how you type your password. " +
		"You now need a fallback, for the days when your rhythm is off."
	if s.Phase.Enrolled() {
		why = "keyprint: you have no recovery codes left, so it is time for a new fallback."
	}
	if siteFactor {
		why += " This service will ask for its own second factor instead; this one is for the services that have none."
	}
	return fill(why)
}

func noFallbackYet(s account.Standing) string {
	if !s.Phase.Enrolled() {
		return "keyprint will offer a fallback at a later login."
	}
	return "You have no new fallback."
}

func enrolledNotice(s account.Standing) string {
	if !s.Enforced {
		return "You are enrolled. For now keyprint only takes notes here, and refuses no one."
	}
	return "You are enrolled: keyprint checks your rhythm from now on."
}

func passwordChangeNotice(user string, s account.Standing) string {
	if s.CodesLeft == 0 && !s.Authenticator {
		return fill(fmt.Sprintf("keyprint: WARNING: %s has no recovery codes left and no authenticator. "+
			"A new password needs the fallback once, so unless this machine has a second factor of its own, "+
			`changing it locks the account until an administrator runs "keyprint rescue". Ctrl-C stops.`, brief(user)))
	}
	return fill(fmt.Sprintf("keyprint: once the password of %s has changed, a login will need the fallback once "+
		"(recovery codes left: %d), and then the new password typed %d more times, to learn its rhythm.",
		brief(user), s.CodesLeft, scorer.MinTypings-1))
}

// brief makes outside text inert, and short enough to store.
func brief(text string) string {
	const limit = 64
	text = screen.Inert(text)
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
