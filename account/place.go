package account

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"keyprint/scorer"
)

// Place is where a try comes from, as far as root can tell without trusting the
// typist. A rhythm is scored only at a place that is familiar.
type Place string

const (
	// Nowhere is the place of an SSH client without a device key. It never becomes familiar.
	Nowhere Place = ""
	// Local is a console, a greeter or a local desktop.
	Local Place = "local"
	// Unknown is wherever root can trace no session.
	Unknown Place = "unknown"
)

// DevicePlace is that of an SSH client which has proved its key.
func DevicePlace(fingerprint string) Place {
	if fingerprint == "" {
		return Nowhere
	}
	return Place("device:" + fingerprint)
}

// NetworkPlace is that of a session which began at an address.
func NetworkPlace(address netip.Addr) Place {
	const bits4, bits6 = 24, 56
	address, bits := address.Unmap(), bits6
	if address.Is4() {
		bits = bits4
	}
	network, err := address.WithZone("").Prefix(bits)
	if err != nil || !network.IsValid() {
		return Unknown
	}
	return Place(network.String())
}

// CalledBy is the place of a try that another user of the machine has made there.
func (p Place) CalledBy(caller string) Place { return p + Place("+"+caller) }

const (
	maxPlaces = 32
	placeLife = 90 * day
	// A place expects release times again once the owner has given them there for
	// so long, and for so many logins in a row.
	plainLife, plainLogins = 30 * day, 10
)

// familiarPlace is a place where the owner has proved herself.
type familiarPlace struct {
	Place Place     `json:"place"`
	Since stamp     `json:"since"`
	Used  time.Time `json:"used"`
	// Signal is the least that a typing must carry there. It is empty until one has been timed.
	Signal scorer.Signal `json:"signal,omitempty"`
	// Plain is when the owner last typed there without releases, and Full counts the logins since.
	Plain time.Time `json:"plain,omitzero"`
	Full  int       `json:"full,omitempty"`
}

// livePlaces leaves out those that have been unused for too long. The stalest is first.
func (a Account) livePlaces(now Moment) []familiarPlace {
	return without(a.facts.Places, func(f familiarPlace) bool { return now.Wall.Sub(f.Used) >= placeLife })
}

func (a Account) findPlace(p Place, now Moment) (familiarPlace, bool) {
	live := a.livePlaces(now)
	if i := slices.IndexFunc(live, func(f familiarPlace) bool { return f.Place == p }); i >= 0 {
		return live[i], true
	}
	return familiarPlace{}, false
}

func (a Account) familiar(p Place, now Moment) bool {
	_, found := a.findPlace(p, now)
	return found
}

// scoredHere reports whether a rhythm counts at the login's place.
func (s *step) scoredHere() bool {
	anywhere := s.policy.ScoreNewPlaces || s.facts.ScoredAnywhere && !s.hasFallback()
	return anywhere || s.familiar(s.login.origin.Place, s.now())
}

// lacksReleases reports whether a typing's signal rules it out. Presses alone are
// far easier to forge, and it is the typist who chooses the terminal. So they are
// scored only where the owner has typed without releases herself.
func (s *step) lacksReleases(t scorer.Typing) bool {
	model := s.secrets.Model
	here, _ := s.findPlace(s.login.origin.Place, s.now())
	switch {
	case t.Signal() == scorer.Full:
		return false
	case s.policy.RequireReleases:
		return true
	case !model.Knows(scorer.Full):
		return false // The model has no release times to compare with.
	case here.Signal == "":
		return !model.Holds(scorer.Press)
	}
	return here.Signal == scorer.Full
}

// placeUse is the owner's proven presence at a place.
type placeUse struct {
	Place   Place         `json:"place,omitempty"`
	Network Place         `json:"network,omitempty"`
	Signal  scorer.Signal `json:"signal,omitempty"`
	// Forgot is the account's at the time. If root forgets places later, this use is void.
	Forgot stamp `json:"forgot,omitempty"`
}

// placeUse describes the present login's.
func (s *step) placeUse() placeUse {
	v := placeUse{Place: s.login.origin.Place, Network: s.login.origin.Network, Forgot: s.facts.Forgot}
	if typing := s.lastTyping(); typing != nil {
		v.Signal = typing.Signal()
	}
	return v
}

// takePlaceUse makes a place familiar, and with an SSH client its network too.
func (s *step) takePlaceUse(v placeUse, when Moment) {
	if v.Forgot != s.facts.Forgot {
		return
	}
	// What an SSH client gives says nothing of the terminal in its session.
	if s.familiar(v.Network, when) {
		s.usePlace(v.Network, "", when)
	} else {
		s.usePlace(v.Network, scorer.Press, when)
	}
	s.usePlace(v.Place, v.Signal, when)
}

// usePlace makes a place familiar, or keeps it so. The signal may be empty.
func (s *step) usePlace(p Place, signal scorer.Signal, when Moment) {
	if p == Nowhere {
		return
	}
	f, found := s.findPlace(p, when)
	if !found {
		f = familiarPlace{Place: p, Since: s.stamp}
	}
	now := when.Wall.Truncate(time.Second)
	if now.After(f.Used) {
		f.Used = now
	}
	switch {
	case signal == "":
	case signal == scorer.Press:
		f.Signal, f.Plain, f.Full = scorer.Press, now, 0
	case f.Signal == scorer.Press && (f.Full+1 < plainLogins || now.Sub(f.Plain) < plainLife):
		f.Full++
	default:
		f.Signal, f.Plain, f.Full = scorer.Full, noTime, 0
	}
	s.keepPlace(f)
}

func (s *step) keepPlace(f familiarPlace) {
	all := append(without(s.facts.Places, func(old familiarPlace) bool { return old.Place == f.Place }), f)
	slices.SortStableFunc(all, func(x, y familiarPlace) int { return x.Used.Compare(y.Used) })
	s.facts.Places = appended(all, maxPlaces)
}

// forget takes away one place, or all for Nowhere, and any grace there.
func (s *step) forget(p Place) {
	named := func(other Place) bool { return p == Nowhere || strings.EqualFold(string(p), string(other)) }
	s.facts.Places = without(s.facts.Places, func(f familiarPlace) bool { return named(f.Place) })
	s.facts.Forgot, s.facts.LastFallback, s.facts.ScoredAnywhere = s.stamp, Sighting{}, false
	if named(s.facts.Grace.Place) {
		s.facts.Grace = grace{}
	}
}

// FamiliarPlace is a place as people are shown it, and as an export carries it.
type FamiliarPlace struct {
	Place  Place         `json:"place"`
	Since  time.Time     `json:"since"`
	Used   time.Time     `json:"last_used"`
	Signal scorer.Signal `json:"signal,omitempty"`
}

// Places returns the familiar places, with the one that was last used first.
func (a Account) Places(now Moment) (places []FamiliarPlace) {
	for _, f := range slices.Backward(a.livePlaces(now)) {
		since := time.UnixMicro(int64(f.Since)).Truncate(time.Second)
		places = append(places, FamiliarPlace{Place: f.Place, Since: since, Used: f.Used, Signal: f.Signal})
	}
	return places
}
