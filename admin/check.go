package admin

import (
	"fmt"
	"slices"
	"sync/atomic"

	"keyprint/account"
	"keyprint/account/store"
)

// Health is the state of the machine's own store, for doctor.
type Health struct {
	Profiles, Groups int
	Faults           []error
	// Warnings break no login, but leave someone less guarded than root may think.
	Warnings []string
	// Unlisted counts the enforced users who would go unguarded if the store went missing.
	Unlisted int
}

// Check reads every profile and model on this machine.
func (ad Admin) Check() Health {
	const mostWarnings = 10
	var h Health
	var expired int
	var troubled []*Status
	var unlisted atomic.Int64
	verify := func(visit func(store.Listing)) error {
		return ad.Disk.Verify(func(l store.Listing) {
			if ad.Disk.Unlisted(l.Account) {
				unlisted.Add(1)
			}
			visit(l)
		})
	}
	s, err := ad.newSurvey()
	if err == nil {
		err = s.each(verify, func(st *Status) {
			if st.State == account.Invited && st.Until.IsZero() && st.PasswordAlone {
				expired++
			}
			h.Profiles++
			if st.Broken || st.Ownerless {
				troubled = append(troubled, st)
			}
		})
	}
	h.Unlisted = int(unlisted.Load())
	h.Groups, h.Faults = len(s.groups.Names), ad.Disk.Check()
	if err != nil {
		h.Faults = append(h.Faults, err)
	}
	slices.SortFunc(troubled, byUID)
	for _, st := range troubled {
		if st.Broken {
			h.Faults = append(h.Faults, fmt.Errorf("%s: %s", st.User, st.Problem))
		} else {
			h.Warnings = append(h.Warnings, st.User+": "+st.Problem)
		}
	}
	if more := len(h.Warnings) - mostWarnings; more > 0 {
		rest := fmt.Sprintf(`%d more profiles have lost their users: see "keyprint status"`, more)
		h.Warnings = append(h.Warnings[:mostWarnings], rest)
	}
	if expired > 0 {
		h.Warnings = append(h.Warnings, fmt.Sprintf("users who have let an invitation expire, and get in on a "+
			`password alone: %d; see "keyprint status", and invite them again or with --required`, expired))
	}
	return h
}
