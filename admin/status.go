package admin

import (
	"cmp"
	"slices"
	"time"

	"keyprint/account"
	"keyprint/account/store"
)

// These are the states that commands show besides an account's phases.
const (
	NotEnrolled account.Phase = "not enrolled"
	Unreadable  account.Phase = "unreadable"
	// Overdue is an invited user who is refused until they enrol.
	Overdue account.Phase = "overdue"
	// Expired is an invited user who has let the time pass, and is not refused for that.
	Expired account.Phase = "invitation expired"
)

// Status is what root may know of a user without the password.
type Status struct {
	User  string        `json:"user"`
	UID   uint32        `json:"uid"`
	State account.Phase `json:"state"`
	// Enforced says that a login on this machine needs the rhythm or the fallback.
	Enforced bool `json:"enforced"`
	// PasswordAlone says that a login on this machine needs nothing but the password.
	PasswordAlone bool `json:"password_alone"`
	Locked        bool `json:"locked,omitempty"`
	Required      bool `json:"required,omitempty"`
	Overdue       bool `json:"overdue,omitempty"`
	// NeedsFallback is why the next login needs the fallback, however well it is typed.
	NeedsFallback account.Reason `json:"needs_fallback,omitempty"`
	account.Summary
	Refusals []account.Visitor `json:"refusals"`
	// Places are left out of the status of all users, which they would double in size.
	Places         []account.FamiliarPlace `json:"places,omitempty"`
	Grace          account.ActiveGrace     `json:"grace,omitzero"`
	CodesLeft      int                     `json:"codes_left"`
	Authenticator  bool                    `json:"authenticator"`
	ClockOff       time.Time               `json:"phone_clock_off,omitzero"`
	ChangePassword bool                    `json:"change_password,omitempty"`
	Until          time.Time               `json:"until,omitzero"`
	Audit          account.AuditTally      `json:"audit,omitzero"`
	// Stalled says why a learning or invited user is not getting enforced.
	Stalled string `json:"stalled,omitempty"`
	// Problem is anything else that root should act on.
	Problem string `json:"problem,omitempty"`
	// Broken says that the problem is a fault of the machine's, not an event in
	// the account's life. Ownerless says that the profile has lost its user.
	Broken    bool `json:"-"`
	Ownerless bool `json:"-"`

	// formerNames are the other names under which the user may have a history.
	formerNames []string
}

func (st *Status) fill(s account.Standing) {
	st.State, st.Enforced, st.PasswordAlone = cmp.Or(s.Phase, Unreadable), s.Enforced, s.PasswordAlone()
	st.Locked, st.Required, st.Overdue, st.NeedsFallback = s.Locked, s.Required, s.Overdue, s.Obstacle
	st.Summary, st.Grace = s.Summary, s.Grace
	st.CodesLeft, st.Authenticator, st.ClockOff = s.CodesLeft, s.Authenticator, s.ClockOff
	st.ChangePassword, st.Until, st.Audit, st.Stalled = s.Exposed, s.Until, s.Audit, s.Stalled
	for _, refusal := range s.Refusals {
		st.Refusals = append(st.Refusals, refusal.Visitor())
	}
}

// Shown is the state as the user's logins on this machine meet it.
func (st *Status) Shown() account.Phase {
	switch {
	case st.Overdue:
		return Overdue
	case st.State == account.Enforced && !st.Enforced:
		return account.Audited
	}
	return st.State
}

func byUID(x, y *Status) int { return cmp.Or(cmp.Compare(x.UID, y.UID), cmp.Compare(x.User, y.User)) }

// Overview describes the machine's users.
type Overview struct {
	Users []*Status `json:"users"`
	Groups
	// Waiting are the members of the groups who have no account yet.
	Waiting []string `json:"waiting,omitempty"`
	Exposure
	// CutOff is why the machine cannot reach its fleet, so that all this may be out of date.
	CutOff string `json:"cut_off,omitempty"`
}

// StatusOf describes the named users, enrolled or not.
func (ad Admin) StatusOf(owners []account.Owner) (Overview, error) {
	s, err := ad.newSurvey()
	o := Overview{Groups: s.groups, CutOff: ad.cutOff()}
	for _, who := range owners {
		profile, waiting, fault := store.ReadWithJournal(ad.Home.HomeOf(who), who)
		l := store.Listing{Owner: who, Account: waiting.Over(profile.Account, true)}
		l.Fault = fault
		// A fleet's machine need not have the model.
		if fault == nil && ad.Home.HomeOf(who).Fleet().Machine == "" {
			l.Fault = profile.ModelFault()
		}
		st := s.describe(l, who, nil)
		if st.State == NotEnrolled && s.coverage(who).Phase != account.NoAccount {
			o.Waiting = append(o.Waiting, who.Name)
		}
		if st.State != NotEnrolled {
			st.Places = l.Account.Places(s.now)
		}
		s.noteAlone(st)
		o.Users = append(o.Users, st)
	}
	o.PasswordAlone = append([]Unprotected{}, s.alone...)
	return o, err
}

// StatusOfAll describes every profile, by uid.
func (ad Admin) StatusOfAll() (Overview, error) {
	s, err := ad.newSurvey()
	o := Overview{Users: []*Status{}, Groups: s.groups, CutOff: ad.cutOff()}
	if err == nil {
		err = s.each(ad.Home.Each, func(st *Status) { o.Users = append(o.Users, st) })
	}
	o.Exposure, o.Waiting = s.exposure()
	slices.SortFunc(o.Users, byUID)
	return o, err
}

func (ad Admin) cutOff() string {
	if _, err := ad.Home.Contacts(); err != nil {
		return err.Error()
	}
	return ""
}
