package admin

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/account/users"
)

// survey holds what describing many users needs.
type survey struct {
	Admin
	now     account.Moment
	listing func() directory
	groups  Groups
	// met has the names of those who have an account that their logins meet.
	met map[string]bool
	// alone are those who get in on a password alone.
	alone []Unprotected
}

func (ad Admin) newSurvey() (*survey, error) {
	s := &survey{Admin: ad, now: ad.Home.Now(), listing: ad.nss.listing(), met: map[string]bool{}}
	var err error
	s.groups, err = ad.groups(func() []users.User { return s.listing().all })
	return s, err
}

// each describes every profile. It calls visit from one goroutine at a time.
func (s *survey) each(each lister, visit func(*Status)) error {
	go s.listing() // NSS lists its users while the home lists its profiles.
	var mu sync.Mutex
	return s.eachFiled(each, func(l store.Listing) {
		who, lookup := s.nss.userOf(l, s.listing)
		st := s.describe(l, who, lookup)
		mu.Lock()
		defer mu.Unlock()
		if lookup == nil && st.State != NotEnrolled {
			s.met[st.User] = true
			s.noteAlone(st)
		}
		visit(st)
	})
}

func (s *survey) noteAlone(st *Status) {
	if !st.PasswordAlone {
		return
	}
	why := st.Shown()
	if why == account.Invited && st.Until.IsZero() {
		why = Expired
	}
	s.alone = append(s.alone, Unprotected{st.User, why})
}

// coverage is what the groups ask of a user who has not finished enrolling.
func (s *survey) coverage(who account.Owner) account.Coverage {
	c := account.Coverage{Terms: s.groups.listed[who.Name], Unsure: s.groups.unsure}
	stricter := func(g store.Group) bool { return c.Stricter(g.Terms) != c.Terms }
	if slices.ContainsFunc(s.groups.standing, stricter) {
		// A directory server may not list all members, so NSS is asked about this one user.
		u, err := s.user(who)
		c.Unsure = c.Unsure || err != nil
		if err == nil {
			c.Terms = c.Stricter(s.coverageAmong(s.groups.standing, u).Terms)
		}
	}
	return c
}

func (s *survey) user(who account.Owner) (users.User, error) {
	if i, listed := s.listing().byUID[who.UID]; listed && s.listing().all[i].Name == who.Name {
		return s.listing().all[i], nil
	}
	return s.nss.find(who.Name)
}

// barred reports whether someone without an account is refused from their first login.
func (s *survey) barred(t account.Terms) bool {
	return t.Required && t.Within == 0 && s.Policy.Audit == account.NoAudit
}

// Unprotected is a user who can get in on a password alone.
type Unprotected struct {
	User string `json:"user"`
	// Why is the user's state, or [Expired].
	Why account.Phase `json:"why"`
}

// Exposure says who can still get in on a password alone.
type Exposure struct {
	PasswordAlone []Unprotected `json:"password_alone"`
	// Unlisted says that a directory server may have more such users than it lists.
	Unlisted bool `json:"password_alone_incomplete,omitempty"`
}

// exposure adds to those whom each has met everyone else who seems able to log in.
// It also returns the members of groups who have no account yet.
func (s *survey) exposure() (e Exposure, waiting []string) {
	for name, terms := range s.groups.listed {
		if !s.met[name] {
			waiting = append(waiting, name)
		}
		if !s.met[name] && !s.barred(terms) {
			s.alone = append(s.alone, Unprotected{name, NotEnrolled})
		}
	}
	withoutPassword := s.nss.withoutPassword()
	for _, u := range s.listing().all {
		_, member := s.groups.listed[u.Name]
		if s.met[u.Name] || member || withoutPassword[u.Name] || !hasShell(u) {
			continue
		}
		if !slices.ContainsFunc(s.groups.standing, func(g store.Group) bool {
			return s.barred(g.Terms) && covers(g, u.UID) && s.nss.in(u, g.GID)
		}) {
			s.alone = append(s.alone, Unprotected{u.Name, NotEnrolled})
		}
	}
	slices.Sort(waiting)
	slices.SortFunc(s.alone, func(x, y Unprotected) int { return cmp.Compare(x.User, y.User) })
	return Exposure{append([]Unprotected{}, s.alone...), !s.nss.onlyFiles()}, waiting
}

func hasShell(u users.User) bool {
	return !slices.Contains([]string{"nologin", "false", "true", "sync"}, path.Base(u.Shell))
}

// describe tells what a login of who would meet. Lookup is why there is no who.
func (s *survey) describe(l store.Listing, who account.Owner, lookup error) *Status {
	a := l.Account
	if lookup != nil {
		who = l.Owner
		who.Name = nameOrUID(l)
	}
	var c account.Coverage
	if !a.Phase().Enrolled() {
		c = s.coverage(who)
	}
	standing := a.Standing(who, c, s.now, s.Policy)
	st := &Status{User: who.Name, UID: who.UID, State: NotEnrolled, Refusals: []account.Visitor{}}
	st.Required, st.PasswordAlone = c.Required, !s.barred(c.Terms)
	switch {
	case errors.Is(lookup, users.ErrUnknown):
		st.Problem, st.Ownerless = ownerless(l), true
	case errors.Is(l.Fault, store.ErrLost):
		st.Problem, st.Broken = l.Fault.Error()+"; mount or restore it, or enrol or remove the user", true
	case l.Fault != nil:
		st.Problem, st.Broken = l.Fault.Error()+"; if it cannot be mended, enrol the user again", true
	case !a.Exists():
		return st
	case standing.Claim == account.Unrelated:
		const text = `the profile was made for %q and applies only with that password: if that is this user, ` +
			`run "keyprint rename %s %s"; if not, enrol this user, or remove it`
		st.Problem, st.Ownerless = fmt.Sprintf(text, a.Owner().Name, a.Owner().Name, who.Name), true
		return st
	case standing.Dormant:
		st.Problem = `the user was enrolling through a group, and is in none that enrols: ` +
			`run "keyprint enroll --invite" or "keyprint enroll --passive" to go on`
		return st
	default:
		st.Problem, st.Broken = problem(standing, who.Name, a.Owner()), standing.Claim == account.Moved
	}
	st.fill(standing)
	for _, name := range a.Names() {
		if name != who.Name && name != "" {
			st.formerNames = append(st.formerNames, name)
		}
	}
	if !a.Exists() {
		published := s.Home.HomeOf(who).Published(who)
		st.PasswordAlone = published < account.UnlessAudited && !c.Required ||
			published != account.FallbackAlways && s.Policy.Audit != account.NoAudit
	}
	return st
}

func ownerless(l store.Listing) string {
	what := "no account has this uid"
	if l.Shared {
		what = "no machine has this user any more"
	}
	return what + `; if the user is gone, and not just out of reach, run "keyprint remove --orphans"; ` +
		`if they have a new name, run "keyprint rename ` + nameOrUID(l) + ` NEW"`
}

// problem returns what root should act on in an account, if anything. It never advises
// "keyprint unlock" where that would give a thief more tries.
func problem(s account.Standing, user string, filed account.Owner) string {
	switch {
	case s.Claim == account.Moved:
		return fmt.Sprintf(`the uid has changed from %d: an enforced user needs the fallback once, `+
			`or run "keyprint rename %s %[2]s"`, filed.UID, user)
	case s.Overdue && s.Until.IsZero() && !s.Rescued:
		return `the time to enrol has passed, so logins are refused: "keyprint rescue" gives a code to enrol with`
	case s.Stranded():
		return `no fallback is left: run "keyprint rescue", or "keyprint recovery"`
	case s.Obstacle == account.Locked:
		return `locked: every login needs the fallback until "keyprint unlock"`
	case s.Obstacle == account.BudgetSpent:
		return "the budget is spent: the next login needs the fallback, which refills it"
	case s.Obstacle == account.TooFewTypings:
		return "a new password is half learned: the next login needs the fallback"
	case s.AppPaused:
		return "the authenticator is paused after too many wrong codes, and paper codes work; " +
			"if the user did not type those codes, someone else knows the password"
	}
	return ""
}
