package account

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Owner is a user as NSS describes them. Names, uids and homes all change and
// are all reused, so no one of them says whose an account is.
type Owner struct {
	UID  uint32 `json:"uid"`
	Name string `json:"name"`
	Home string `json:"home"`
	// HomeBorn is when the home directory was made, in nanoseconds, or 0.
	HomeBorn int64 `json:"home_born,omitempty"`
	// Source is empty if it is not known.
	Source Source `json:"source,omitempty"`
}

// Source is where NSS found a user.
type Source string

// The sources.
const (
	// Files is /etc/passwd, and Directory is any other source.
	Files     Source = "files"
	Directory Source = "directory"
)

// Claim is how a user stands to the account that a store found for them.
type Claim int

// The claims.
const (
	// Unrelated users have no more than a uid or a name in common with the owner.
	Unrelated Claim = iota
	Own
	// Moved is the owner under a new uid.
	Moved
)

// ErrUnrelated is for a user whose uid or name an earlier user's account has.
var ErrUnrelated = errors.New("the profile belongs to an earlier user")

// ErrMoved is for an owner whose uid has changed.
var ErrMoved = errors.New("the user's uid has changed")

// Owner returns the user that the account was made for.
func (a Account) Owner() Owner { return a.facts.Owner }

// Names returns the names that the owner has had, the latest first.
func (a Account) Names() []string {
	if renamed := a.facts.Renamed.Name; renamed != "" && renamed != a.facts.Owner.Name {
		return []string{renamed, a.facts.Owner.Name}
	}
	return []string{a.facts.Owner.Name}
}

// Named reports whether the owner has had this name.
func (a Account) Named(name string) bool {
	return name != "" && slices.ContainsFunc(a.Names(), func(had string) bool { return strings.EqualFold(had, name) })
}

// Unchanged reports whether who is the owner in every respect, so that Claim
// has no use for HomeBorn.
func (a Account) Unchanged(who Owner) bool {
	o := a.facts.Owner
	return a.Exists() && o.UID == who.UID && o.Name == who.Name && o.Home == who.Home
}

// Claim says whose the account is. A typed password that opens it is the best
// evidence; without one, Unrelated may be wrong, and Own never lets anyone off.
func (a Account) Claim(who Owner) Claim {
	samePassword, o, renamed := a.secrets.Rhythm != "", a.facts.Owner, a.facts.Renamed
	switch {
	case !a.Exists():
		return Unrelated
	case o.UID != who.UID:
		anotherHome := o.HomeBorn != 0 && who.HomeBorn != 0 && !o.sameHomeBorn(who) && !renamed.sameHomeBorn(who)
		if a.Named(who.Name) && (samePassword || !anotherHome) {
			return Moved
		}
	case samePassword || a.Named(who.Name) || o.sharesHome(who) || renamed.Name != "" && renamed.sharesHome(who):
		return Own
	}
	return Unrelated
}

func (o Owner) sameHomeBorn(who Owner) bool { return o.HomeBorn != 0 && o.HomeBorn == who.HomeBorn }

// sharesHome follows a home that was moved, and not one made anew at its path.
func (o Owner) sharesHome(who Owner) bool {
	return o.sameHomeBorn(who) || o.Home == who.Home && (o.HomeBorn == 0 || who.HomeBorn == 0)
}

// ownedBy returns nil if root may treat the account as who's.
func (a Account) ownedBy(who Owner) error {
	switch claim := a.Claim(who); {
	case !a.Exists():
		return ErrNotEnrolled
	case claim == Unrelated:
		return fmt.Errorf("%w, %q with uid %d", ErrUnrelated, a.facts.Owner.Name, a.facts.Owner.UID)
	case claim == Moved:
		return fmt.Errorf("%w from %d", ErrMoved, a.facts.Owner.UID)
	}
	return nil
}

// noteOwner notes the present name and home of the owner. An alias of the uid
// does not take the first name's place, so that both stay known.
func (s *step) noteOwner() {
	if who := s.event.Who; s.Claim(who) == Own && !s.Unchanged(who) {
		s.facts.Renamed = who
	}
}

// followOwner accepts the owner's new uid.
func (s *step) followOwner() {
	if s.Claim(s.event.Who) == Moved {
		s.facts.Owner, s.facts.Renamed = s.event.Who, Owner{}
	}
}
