package account

import (
	"errors"
	"slices"
	"time"

	"keyprint/account/recovery"
	"keyprint/scorer"
)

// One search over all moves would be far too large, so these overlap instead.
var searches = []search{
	{"budget", []move{enrols}, []move{
		slowly(ownerAtDesk), slowly(thiefAtDesk), slowly(autoType), goesOn, retypesWell, retypesBadly, mistypes,
		declines, givesPaperCode, isKilled, ownerAtDesk.whole(), thiefAtDesk.whole(), thiefAtCafe.whole(),
		locks, unlocks, aSeasonPasses,
	}},
	{"late_logins", []move{enrols, renewsApp, guessesEightTimes, limitsTime}, []move{
		slowly(thiefAtDesk), slowly(ownerProves), heldUp(ownerAtDesk), goesOn, retypesWell, mistypes, declines,
		givesAppCode, passesFactor, takesGrace, isKilled, aQuarterHourPasses, audits, enforces,
	}},
	{"held_up_logins", []move{enrols, limitsTime}, []move{
		heldUp(thiefAtDesk), goesOn, isKilled, aQuarterHourPasses, audits, enforces, locks, unlocks, removes, invites,
		enrols, auditsHere, stopsAuditing,
	}},
	{"fallback", []move{enrols}, []move{
		slowly(paste), slowly(ownerRenews), givesPaperCode, givesRescueCode, givesDeadCode, equips, renews, isKilled,
		givesAppCode, goesOn, paste.with(givesPaperCode), paste.with(givesRescueCode),
		renewsCodes, renewsApp, revokes, rescues, enrols, removes, locks, aDayPasses,
	}},
	{"app", []move{enrols, renewsApp, guessesEightTimes}, []move{
		slowly(paste), goesOn, givesAppCode, givesWrongCode, givesOldAppCode, givesEarlyAppCode, isKilled,
		paste.with(givesAppCode), paste.with(givesWrongCode), aQuarterHourPasses, replacesAppOnce,
	}},
	{"app_in_outages", []move{enrols, renewsApp, guessesEightTimes}, []move{
		slowly(paste), goesOn, givesAppCode, isKilled, paste.with(givesAppCode), paste.with(givesWrongCode),
		aQuarterHourPasses, diskFails, allFails, outageEnds, outageEndsButJournalStays,
	}},
	{"tries_in_outages", []move{enrols}, []move{
		diskFails, allFails, outageEnds, outageEndsButJournalStays, slowly(thiefAtDesk), goesOn, isKilled,
		ownerAtDesk.whole(), paste.with(givesPaperCode), locks, unlocks,
	}},
	{"codes_in_outages", []move{enrols}, []move{
		diskFails, allFails, outageEnds, outageEndsButJournalStays, slowly(paste), givesPaperCode, equips, isKilled,
		paste.with(givesPaperCode), paste.with(givesRescueCode), paste.with(givesDeadCode), rescues, renewsCodes,
	}},
	{"fleet_outages", []move{joinsFleet, enrols}, []move{
		fleetFails, outageEnds, ownerAtDesk.whole(), thiefAtDesk.whole(), paste.with(givesPaperCode),
		paste.with(givesRescueCode), paste.with(givesDeadCode), locks, unlocks, rescues, renewsCodes,
	}},
	{"places", []move{enrols}, []move{
		slowly(ownerAtCafe), goesOn, passesFactor, isKilled, thiefAtCafe.whole(), ownerOnLaptop.whole(),
		ownerOnLaptop.with(passesFactor), stockClient.with(passesFactor), forgetsCafe, forgetsAll, aSeasonPasses,
		auditsEverywhere, stopsAuditing,
	}},
	{"places_in_audit_and_outages", []move{enrols}, []move{
		thiefAtCafe.whole(), ownerOnLaptop.whole(), stockClient.with(passesFactor), forgetsCafe,
		auditsEverywhere, auditsHere, stopsAuditing, diskFails, outageEnds, outageEndsButJournalStays,
	}},
	{"grace", []move{enrols}, []move{
		slowly(ownerProves), goesOn, passesFactor, takesGrace, isKilled, endsGrace, paste.whole(),
		pasteAtConsole.whole(), pasteAtCafe.whole(), pasteAtCafe.with(passesFactor), changesPassword,
		ownerAtDesk.with(passesFactor), locks, unlocks, forgetsAll, imports, aDayPasses,
	}},
	{"passwords_and_audit", []move{enrols}, []move{
		changesPassword, slowly(ownerAtDesk), goesOn, passesFactor, practises, isKilled, ownerAtDesk.whole(),
		thiefAtDesk.whole(), auditsEverywhere, auditsHere, stopsAuditing, audits, enforces, imports,
	}},
	{"identity", []move{enrols}, []move{
		getsNewUID, isRenamed, isReplaced, changesPassword, ownerAtDesk.whole(), paste.with(givesPaperCode),
		paste.with(givesDeadCode), locks, unlocks, audits, imports, enrols, removes,
	}},
	{"invitations", nil, []move{
		invites, aDayPasses, slowly(ownerAtDesk), goesOn, practises, equips, leaves, isKilled, thiefAtDesk.whole(),
		locks, unlocks, enrols, removes, changesPassword,
	}},
	{"groups_in_outages", nil, []move{
		invites, joinsRequiredGroup, leavesGroup, directoryFails, aDayPasses, slowly(ownerAtDesk), practises, equips,
		isKilled, diskFails, outageEnds,
	}},
	{"required_groups", nil, []move{
		invites, joinsRequiredGroup, leavesGroup, directoryFails, aDayPasses, slowly(paste), givesRescueCode,
		practises, equips, isKilled, pasteAtCafe.whole(), rescues, auditsEverywhere, stopsAuditing,
	}},
	{"learning", nil, []move{
		startsLearning, joinsPassiveGroup, joinsRequiredGroup, leavesGroup, logsInForDays, aDayPasses,
		slowly(ownerAtDesk), equips, leaves, isKilled, thiefAtDesk.whole(), autoType.whole(), audits, enforces,
	}},
}

// move is something that can happen. Its make reports false if it cannot in this state.
type move struct {
	name string
	make func(*state) bool
}

// try is the first try of a login.
type try struct {
	name   string
	origin Origin
	typing scorer.Typing
}

func forPurpose(o Origin, purpose Purpose) Origin { o.Purpose = purpose; return o }

var (
	ownerAtDesk    = try{"the owner types at her desk", desk, usual}
	ownerAtCafe    = try{"the owner types in a cafe", cafe, usual}
	ownerOnLaptop  = try{"the owner types in keyprint-ssh", laptop, usual}
	ownerProves    = try{"the owner asks for a grace", forPurpose(desk, ProveSelf), usual}
	ownerRenews    = try{"the owner asks for new codes", forPurpose(desk, ProveFallback), nil}
	thiefAtDesk    = try{"a thief types at her desk", desk, impostor}
	thiefAtCafe    = try{"a thief types in a cafe", cafe, impostor}
	autoType       = try{"a program types", desk, autoTyped}
	paste          = try{"a paste at her desk", desk, nil}
	pasteAtCafe    = try{"a paste in a cafe", cafe, nil}
	pasteAtConsole = try{"a paste at a login prompt", console, nil}
	stockClient    = try{"stock ssh", stockSSH, nil}
)

// slowly begins a login, and leaves it waiting after its first event.
func slowly(t try) move {
	return move{t.name + ", and waits", func(s *state) bool {
		if s.slow.password != "" {
			return false
		}
		begin := s.begin(t.origin, t.typing)
		if !s.timeLimit {
			begin.Given = Moment{Wall: s.now.Wall.AddDate(100, 0, 0)}
		}
		s.slow = conversation{password: s.password, typing: t.typing}
		return s.says(begin)
	}}
}

// heldUp has PAM check the password, and stops the login for a minute before its first event.
func heldUp(t try) move {
	return move{t.name + ", and holds the login up", func(s *state) bool {
		if s.slow.password != "" {
			return false
		}
		begin := s.begin(t.origin, t.typing)
		begin.Given, begin.Earlier = Moment{Wall: s.now.Wall.Add(-time.Minute)}, s.earlier()
		s.slow = conversation{password: s.password, typing: t.typing, wasGuarded: s.guarded()}
		s.slow.last.Then = begin
		return true
	}}
}

// say applies the next event of the slow login, which ends when it has nothing left to do.
func (s *state) say(action Action) Effects {
	s.advance(&s.slow, action)
	e := s.slow.last
	mayChange := s.slow.in() && e.Login.origin.Purpose != LogIn && e.Verdict != ""
	if e.Then == nil && e.Ask == NoQuestion && !mayChange {
		s.slow = conversation{}
	}
	return e
}

// says is say, for an answer that is always possible.
func (s *state) says(action Action) bool {
	s.say(action)
	return true
}

func (t try) whole() move { return t.with() }

// with is a whole login, made while the slow one waits. It is possible only if each answer is.
func (t try) with(answers ...move) move {
	name := t.name
	for _, answer := range answers {
		name += ", and " + answer.name
	}
	return move{name, func(s *state) bool {
		waiting := s.slow
		s.slow = conversation{}
		for _, m := range append([]move{slowly(t)}, answers...) {
			if !m.make(s) {
				return false
			}
			for goesOn.make(s) {
				continue
			}
		}
		s.slow = waiting
		return true
	}}
}

// answer is a move of the slow login's, which must have asked for it.
func answer(name string, to Question, give func(s *state, l Login) bool) move {
	return move{name, func(s *state) bool {
		return s.slow.password != "" && s.slow.last.Then == nil && s.slow.last.Ask == to && give(s, s.slow.login())
	}}
}

func retypes(name string, typing scorer.Typing) move {
	return answer(name, AskRetype, func(s *state, l Login) bool {
		s.slow.typing = typing
		return s.says(Retype{l, Typed{Typing: typing}})
	})
}

// givesCode types the code that is picked, if there is one.
func givesCode(name string, pick func(s *state) string) move {
	return answer(name, AskCode, func(s *state, l Login) bool {
		code := pick(s)
		if code == "" {
			return false
		}
		e := s.say(Code{l, code})
		good := code == s.truth.localRescue || code == s.truth.rescue || slices.Contains(s.truth.good, code)
		if e.Verdict == Recovered {
			s.require(good, "only a good code works, only once, and an app's only after it has been counted")
			s.truth.kill(code)
		} else if good && s.policy.Outage != TotalOutage && !s.truth.stranger {
			s.require(e.Reason == Overtaken || e.Reason == TooLate, "a good code lets the owner in")
		}
		return true
	})
}

func givesCodeOf(name string, app func(truth) recovery.App, off time.Duration) move {
	return givesCode(name, func(s *state) string {
		if app(s.truth).Secret() == "" {
			return ""
		}
		return appCodeAt(app(s.truth), s.now.Wall.Add(off))
	})
}

func presentApp(t truth) recovery.App { return t.app }

// compare is the event that checks an app's code.
func (s *state) compare(guess compareGuess) {
	present := s.truth.app.Secret() != "" && guess.typed == appCodeAt(s.truth.app, s.now.Wall)
	paused := s.sealed().facts.App.Guesses.owed(s.now) > guessBurst*guessCost
	switch e := s.say(guess); {
	case e.Verdict == Recovered:
		s.require(present && !s.truth.appUsed, "only the present app's present code works, and only once")
		s.require(s.truth.wrongGuesses < guessBurst, "ten wrong guesses pause the app")
		s.truth.appUsed = true
	case e.Reason == PhoneClock:
		s.truth.appUsed = true
	case e.Reason == WrongCode && guess.guess.App == s.sealed().facts.App.Issued && !paused:
		s.require(!present, "the app's code lets the owner in")
		s.truth.wrongGuesses = min(s.truth.wrongGuesses+1, guessBurst)
	}
}

var (
	goesOn = move{"the login goes on", func(s *state) bool {
		then := s.slow.last.Then
		if guess, isGuess := then.(compareGuess); isGuess {
			s.compare(guess)
		} else if then != nil {
			s.say(then)
		}
		return then != nil
	}}
	isKilled = move{"the login is killed", func(s *state) bool {
		waiting := s.slow.password != ""
		s.slow = conversation{}
		return waiting
	}}
	leaves = move{"the login leaves its prompt", func(s *state) bool {
		if !s.slow.in() {
			return false
		}
		onPassword := s.slow.login().verdict == NotEnforced
		_, _, e := s.step(s.slow.password, Leave{s.slow.login()})
		s.require(!onPassword || !s.guarded() || e.Verdict == Cancelled, "a login that root has overtaken is not in")
		return isKilled.make(s)
	}}

	retypesWell  = retypes("the owner retypes", usual)
	retypesBadly = retypes("a thief retypes", impostor)
	mistypes     = answer("mistypes", AskRetype, func(s *state, l Login) bool { return s.says(Mistype{l}) })
	declines     = answer("declines", AskRetype, func(s *state, l Login) bool { return s.says(Decline{l}) })

	givesPaperCode = givesCode("gives a paper code", func(s *state) string {
		return append(slices.Clip(s.truth.good), "")[0]
	})
	givesDeadCode = givesCode("gives a dead code", func(s *state) string {
		return append([]string{""}, s.truth.dead...)[len(s.truth.dead)]
	})
	givesRescueCode = givesCode("gives the rescue code", func(s *state) string {
		if s.truth.localRescue != "" || s.sealed().facts.Rescue.Issued != s.home.facts.Rescue.Issued &&
			s.policy.Outage == FleetOutage {
			return s.truth.localRescue
		}
		return s.truth.rescue
	})
	givesAppCode      = givesCodeOf("gives the app's code", presentApp, 0)
	givesEarlyAppCode = givesCodeOf("gives a code two minutes early", presentApp, 2*time.Minute)
	givesWrongCode    = givesCodeOf("guesses a code", presentApp, 1000*day)
	givesOldAppCode   = givesCodeOf("gives a replaced app's code", func(t truth) recovery.App { return t.oldApp }, 0)

	// passesFactor stands for a fallback that never runs out.
	passesFactor = answer("passes the site's factor", AskCode, func(s *state, l Login) bool {
		l.asked = AskFactor
		return s.says(FactorPassed{l})
	})

	// practises types until the model is ready, or else until it has enough.
	practises = answer("practises", AskPractice, func(s *state, _ Login) bool {
		for s.slow.last.Ask == AskPractice {
			password := s.slow.password
			s.say(Practice{s.slow.login(), s.next()})
			if s.opened(password).secrets.Model.Len() == scorer.MinTypings {
				break
			}
		}
		return true
	})
	equips = answer("sets up a fallback", AskNewFallback, func(s *state, l Login) bool {
		if sheet := s.sheet(2); s.say(Equip{l, sheet.ForRoot()}).Err == nil {
			s.hold(sheet)
			if s.truth.phase == NoAccount {
				s.truth.phase = Enforced
				s.truth.visit(l.origin)
			}
		}
		return true
	})
	renews = answer("takes new codes", NoQuestion, func(s *state, l Login) bool {
		if sheet := s.sheet(2); s.say(Renew{l, sheet.ForRoot()}).Err == nil {
			s.truth.kill(s.truth.good...)
			s.hold(sheet)
		}
		return true
	})
	takesGrace = answer("takes a grace", NoQuestion, func(s *state, l Login) bool {
		if s.say(Grace{l, time.Hour}).Err == nil {
			s.truth.grace = l.origin.Place
		}
		return true
	})

	logsInForDays = move{"the owner logs in for days", func(s *state) bool {
		if s.home.Phase() != Learning || s.home.Rhythm().Typings >= EnrolTypings || s.home.Dormant(s.coverage) {
			return false
		}
		for range EnrolTypings / dailyTypings {
			for range dailyTypings {
				try{"", desk, s.next()}.whole().make(s)
			}
			s.pass(day)
		}
		return true
	}}
	guessesEightTimes = move{"a thief guesses eight codes", func(s *state) bool {
		for range guessBurst - 2 {
			paste.with(givesWrongCode).make(s)
		}
		return true
	}}
)

// sheet returns codes that this state has not had before.
func (s *state) sheet(codes int) recovery.Sheet {
	s.truth.issued++
	key := [2]int{s.truth.issued, codes}
	if _, made := s.stock.sheets[key]; !made {
		s.stock.sheets[key] = recovery.NewSheet(codes)
	}
	return s.stock.sheets[key]
}

func (s *state) hold(sheet recovery.Sheet) {
	s.truth.good = slices.Concat(s.truth.good, sheet.Codes())
	s.truth.hadFallback, s.truth.hasSheet = true, true
	s.truth.kill(s.truth.rescue)
}

// command applies an action of root's, and reports whether it has succeeded.
func (s *state) command(password string, action Action) bool {
	before, after, e := s.step(password, action)
	if e.Err == nil && after.Phase() == Enforced && before.Phase() != Enforced {
		s.require(after.hasFallback() && after.Rhythm().ready(), "no one is enforced without a model and a fallback")
	}
	switch action.(type) {
	case Lock, Unlock, Rescue:
		s.require(!errors.Is(e.Err, ErrOutage) || s.policy.Outage == TotalOutage, "root can help in an outage")
	}
	return e.Err == nil
}

// rootDoes is a command, and what it means for the truth if it succeeds.
func rootDoes(name string, action Action, then func(*state)) move {
	return move{"root " + name, func(s *state) bool {
		if s.command("", action) {
			then(s)
		}
		return true
	}}
}

// forgetAccount notes that the user's account is gone, or is a new one.
func (s *state) forgetAccount() {
	s.truth.killFallback()
	s.truth = truth{dead: s.truth.dead, oldApp: s.truth.oldApp, issued: s.truth.issued}
	s.slow.distrusted = true
}

func forgets(name string, place Place) move {
	return rootDoes("forgets "+name, Forget{place}, func(s *state) {
		s.truth.places = without(s.truth.places, func(p Place) bool { return p == place || place == Nowhere })
		s.slow.distrusted = true
		if place == Nowhere || place == s.truth.grace {
			s.truth.grace = Nowhere
		}
	})
}

func setsPhase(name string, phase Phase) move {
	return move{"root " + name, func(s *state) bool {
		var sheet recovery.Sheet
		if phase == Enforced && !s.truth.hadFallback {
			sheet = s.sheet(2)
		}
		if s.command("", SetPhase{phase, sheet.ForRoot()}) {
			s.truth.phase = phase
			if len(sheet.Codes()) > 0 {
				s.hold(sheet)
			}
		}
		return true
	}}
}

var (
	invitationTerms = Terms{Phase: Invited, Then: Enforced, Within: 12 * time.Hour}
	requiredTerms   = Terms{Phase: Invited, Then: Enforced, Within: 12 * time.Hour, Required: true}

	invites        = rootDoes("invites", Start{Terms: invitationTerms}, func(s *state) { s.truth.required = false })
	startsLearning = rootDoes("enrols passively", Start{Terms: Terms{Phase: Learning}}, func(s *state) {
		s.truth.required = false
	})
	audits, enforces        = setsPhase("audits", Audited), setsPhase("enforces", Enforced)
	forgetsCafe, forgetsAll = forgets("the cafe", cafe.Place), forgets("all places", Nowhere)
	removes                 = rootDoes("removes", Remove{}, (*state).forgetAccount)
	endsGrace               = rootDoes("ends the grace", EndGrace{}, func(s *state) { s.truth.grace = Nowhere })

	locks = rootDoes("locks", Lock{}, func(s *state) {
		s.truth.locked, s.truth.unlockedHere, s.truth.grace = true, false, Nowhere
	})
	unlocks = rootDoes("unlocks", Unlock{}, func(s *state) {
		s.truth.refused, s.truth.wrongGuesses = nil, 0
		if s.policy.Outage == FleetOutage {
			s.truth.unlockedHere = s.truth.locked
		} else {
			s.truth.locked = false
		}
	})
	revokes = rootDoes("revokes codes and app", Revoke{Codes: true, App: true}, func(s *state) {
		s.slow.distrusted = s.slow.distrusted || s.truth.hasSheet || s.truth.app.Secret() != ""
		s.truth.hasSheet = false
		s.truth.kill(s.truth.good...)
		s.truth.killApp()
	})

	enrols = move{"root enrols", func(s *state) bool {
		sheet, locked := s.sheet(2), s.truth.locked && !s.truth.stranger
		if s.command(s.password, s.enrolment(sheet.ForRoot())) {
			s.forgetAccount()
			s.truth.phase, s.truth.locked, s.truth.places = Enforced, locked, []Place{Local}
			s.hold(sheet)
		}
		return true
	}}
	imports = move{"root imports the same file", func(s *state) bool {
		var sheet recovery.Sheet
		fresh := s.truth.stranger || s.truth.phase == NoAccount
		if fresh {
			sheet = s.sheet(2)
		}
		first := fresh || s.home.facts.Digest == ""
		if !s.command("", s.importing(sheet.ForRoot())) {
			return true
		}
		if fresh {
			s.forgetAccount()
			s.hold(sheet)
		}
		if first {
			s.truth.phase, s.truth.grace, s.slow.distrusted = Enforced, Nowhere, true
		}
		return true
	}}
	renewsCodes = move{"root renews the codes", func(s *state) bool {
		if sheet := s.sheet(2); s.command("", RenewFallback{sheet.ForRoot()}) {
			s.truth.kill(s.truth.good...)
			s.hold(sheet)
			s.slow.distrusted = true
		}
		return true
	}}
	renewsApp = move{"root renews the app", func(s *state) bool {
		for s.truth.issued++; len(s.stock.apps) <= s.truth.issued; {
			s.stock.apps = append(s.stock.apps, recovery.NewApp())
		}
		if app := s.stock.apps[s.truth.issued]; s.command("", RenewFallback{app.ForRoot()}) {
			s.truth.killApp()
			s.truth.kill(s.truth.rescue)
			s.truth.app, s.slow.distrusted = app, true
		}
		return true
	}}
	// replacesAppOnce also brings the new app near its limit, which keeps the search small.
	replacesAppOnce = move{"root replaces the app", func(s *state) bool {
		return s.truth.oldApp.Secret() == "" && s.policy.Outage == NoOutage && renewsApp.make(s) &&
			guessesEightTimes.make(s)
	}}
	rescues = move{"root rescues", func(s *state) bool {
		sheet := s.sheet(1)
		if !s.command("", Rescue{sheet.ForRoot(), time.Hour}) {
			return true
		}
		s.slow.distrusted = true
		if s.policy.Outage == FleetOutage {
			s.truth.kill(s.truth.localRescue)
			s.truth.localRescue = sheet.Codes()[0]
		} else {
			s.truth.killFallback()
			s.truth.rescue = sheet.Codes()[0]
		}
		return true
	}}
)

// change is a move that happens around the account.
func change(name string, do func(*state)) move {
	return move{name, func(s *state) bool { do(s); return true }}
}

func joinsGroup(name string, c Coverage) move {
	return change(name, func(s *state) { s.coverage = c })
}

func fails(name string, outage Outage) move {
	return change(name, func(s *state) { s.policy.Outage = outage })
}

func (s *state) endOutage() {
	s.policy.Outage, s.truth.unlockedHere = NoOutage, false
	s.truth.kill(s.truth.localRescue)
	s.step("", Replay{})
}

var (
	aQuarterHourPasses = change("a quarter of an hour passes", func(s *state) { s.pass(15 * time.Minute) })
	aDayPasses         = change("a day passes", func(s *state) { s.pass(day) })
	aSeasonPasses      = change("90 days pass", func(s *state) { s.pass(placeLife) })

	auditsEverywhere = change("everything audits", func(s *state) { s.policy.Audit = AuditEverywhere })
	auditsHere       = change("this service audits", func(s *state) { s.policy.Audit = AuditHere })
	stopsAuditing    = change("nothing audits", func(s *state) { s.policy.Audit = NoAudit })

	joinsRequiredGroup = joinsGroup("the user joins a required group", Coverage{Terms: requiredTerms})
	joinsPassiveGroup  = joinsGroup("the user joins a passive group", Coverage{Terms: Terms{Phase: Learning}})
	leavesGroup        = joinsGroup("the user leaves the group", Coverage{})
	directoryFails     = joinsGroup("the directory is down", Coverage{Unsure: true})

	limitsTime = change("logins can run out of time", func(s *state) { s.timeLimit = true })
	joinsFleet = change("the machine is in a fleet", func(s *state) { s.machine = "web1" })
	diskFails  = fails("the disk fails", DiskOutage)
	fleetFails = fails("the machine is cut off", FleetOutage)
	allFails   = fails("the journal fails too", TotalOutage)
	outageEnds = change("the outage ends", (*state).endOutage)

	outageEndsButJournalStays = change("the outage ends, but the journal is not deleted", func(s *state) {
		journal := without(s.journal, isLocal)
		s.endOutage()
		s.journal = journal
	})

	changesPassword = move{"the password is changed", func(s *state) bool {
		other := map[string]string{firstPassword: secondPassword, secondPassword: firstPassword}[s.password]
		s.password = other
		return other != ""
	}}
	// A login keeps the user that it began with, so these happen between logins.
	getsNewUID = move{"the user gets a new uid", func(s *state) bool {
		possible := s.who == alice && s.slow.password == ""
		s.who.UID++
		return possible
	}}
	isRenamed = move{"the user is renamed", func(s *state) bool {
		possible := s.who == alice && s.slow.password == ""
		s.who.Name = "alicia"
		return possible
	}}
	isReplaced = move{"a new user gets the uid", func(s *state) bool {
		possible := s.who == alice && s.slow.password == "" && s.home.Exists()
		s.who, s.password = Owner{UID: alice.UID, Name: "carol", Home: "/home/carol", HomeBorn: 2}, thirdPassword
		s.truth.stranger = true
		return possible
	}}
)
