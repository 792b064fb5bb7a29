package admin

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"keyprint/account"
	"keyprint/account/registry"
)

// Gauge is one of the figures that a monitoring system collects. None has a label for each user.
type Gauge struct {
	Name string `json:"name"`
	Help string `json:"help"`
	// Label is the name of the one label that tells the samples apart, if there are several.
	Label   string   `json:"label,omitempty"`
	Samples []Sample `json:"samples"`
}

// Sample is a gauge's value for one value of its label.
type Sample struct {
	Label string `json:"label,omitempty"`
	Value int64  `json:"value"`
}

// Single returns a gauge that has no label.
func Single(name, help string, value int) Gauge {
	return Gauge{Name: name, Help: help, Samples: []Sample{{Value: int64(value)}}}
}

// Truth returns a gauge that is 1 or 0.
func Truth(name, help string, holds bool) Gauge { return Single(name, help, oneIf(holds)) }

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func labelled[Label ~string](name, help, label string, values map[Label]int) Gauge {
	g := Gauge{Name: name, Help: help, Label: label, Samples: []Sample{}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		g.Samples = append(g.Samples, Sample{string(key), int64(values[key])})
	}
	return g
}

// Metrics returns the gauges that could be read, and the faults that it has met.
// An unattended collector needs the rest most when something is broken.
func (ad Admin) Metrics() (gauges []Gauge, faults int) {
	var logins []Gauge
	var counting sync.WaitGroup
	var uncounted error
	counting.Go(func() { logins, uncounted = ad.loginGauges() })
	gauges, faults, err := ad.userGauges()
	counting.Wait()
	fleet, cutOff := ad.fleetGauges()
	faults += len(ad.Disk.Check()) + oneIf(err != nil && !cutOff) + oneIf(uncounted != nil && !cutOff)
	return slices.Concat(gauges, logins, fleet), faults
}

func (ad Admin) userGauges() (gauges []Gauge, broken int, err error) {
	states := map[account.Phase]int{
		account.Invited: 0, account.Learning: 0, account.Audited: 0, account.Enforced: 0, Overdue: 0, Unreadable: 0,
	}
	var locked, exposed, bare, graced int
	s, err := ad.newSurvey()
	err = errors.Join(err, s.each(ad.Home.Each, func(st *Status) {
		if st.State != NotEnrolled {
			states[st.Shown()]++
		}
		broken += oneIf(st.Broken)
		locked += oneIf(st.Locked)
		exposed += oneIf(st.ChangePassword)
		bare += oneIf(st.Enforced && st.CodesLeft == 0 && !st.Authenticator)
		graced += oneIf(st.Grace.Place != account.Nowhere)
	}))
	if err != nil {
		// Counts that miss some users would look like good news, so none are returned.
		return nil, broken, err
	}
	exposure, _ := s.exposure()
	return []Gauge{
		labelled("keyprint_users", "Users who have a profile, by their state on this machine.", "state", states),
		Single("keyprint_users_password_alone", "Users who can get in on a password alone.",
			len(exposure.PasswordAlone)),
		Single("keyprint_users_password_stolen", "Users whose password someone else seems to know.", exposed),
		Single("keyprint_users_locked", "Users whom an administrator has locked.", locked),
		Single("keyprint_users_without_fallback", "Enforced users who have no code and no app.", bare),
		Single("keyprint_users_in_grace", "Users who have a grace now.", graced),
	}, broken, nil
}

func (ad Admin) loginGauges() ([]Gauge, error) {
	var c Counts
	if err := ad.Home.Count(registry.Query{Since: ad.Ago(Day)}, nil, c.add); err != nil {
		return nil, err
	}
	c.settle()
	reasons := map[account.Reason]int{}
	for _, cause := range c.FallbacksBy {
		reasons[cmp.Or(cause.Reason, "unknown")] += cause.Count
	}
	const recent = " in the last 24 hours"
	return []Gauge{
		labelled("keyprint_recent_logins", "Logins that got in"+recent+", by how they did.", "way", map[string]int{
			"first-try": c.FirstTry, "retried": c.Retried, "fallback": c.Fallbacks, "grace": c.Graced,
			"audited": c.Audited, "enrolling": c.Learning,
		}),
		labelled("keyprint_recent_fallbacks", "Logins by the fallback"+recent+", by the reason.", "reason", reasons),
		Single("keyprint_recent_audited_fallbacks", "Audited logins"+recent+" that would have needed the fallback.",
			c.WouldFallBack),
		Single("keyprint_recent_unexplained_tries",
			"Tries with the right password"+recent+" that were not the owner's.", c.Unexplained),
		Single("keyprint_recent_overdue_logins", "Logins refused"+recent+" because the time to enrol had passed.",
			c.Barred),
	}, nil
}

func (ad Admin) fleetGauges() (gauges []Gauge, cutOff bool) {
	contacts, err := ad.Home.Contacts()
	if err == nil && len(contacts) == 0 && ad.Home.Fleet().Machine == "" {
		return nil, false
	}
	silent := Gauge{
		Name: "keyprint_fleet_silence_seconds", Label: "machine", Samples: []Sample{},
		Help: "How long ago each machine was last in touch with the fleet's database.",
	}
	now := ad.Home.Now().Wall
	for _, contact := range contacts {
		if !contact.Last.IsZero() {
			silent.Samples = append(silent.Samples, Sample{contact.Machine, max(0, now.Unix()-contact.Last.Unix())})
		}
	}
	const help = "Whether this machine can reach the fleet's database."
	return []Gauge{Truth("keyprint_fleet_reachable", help, err == nil), silent}, err != nil
}
