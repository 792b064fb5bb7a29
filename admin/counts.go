package admin

import (
	"cmp"
	"slices"

	"keyprint/account"
	"keyprint/account/registry"
)

// Counts are the logins of a period, and the tries that were no one's login.
type Counts struct {
	// Logins is the sum of the six that follow.
	Logins    int `json:"logins"`
	FirstTry  int `json:"first_try"`
	Retried   int `json:"retried"`
	Fallbacks int `json:"fallbacks"`
	// These three passed on the password alone.
	Graced   int `json:"grace"`
	Audited  int `json:"audited"`
	Learning int `json:"learning"`
	// WouldFallBack and WouldRetry say how the audited ones would have gone.
	WouldFallBack int `json:"would_fall_back"`
	WouldRetry    int `json:"would_retry"`
	// Unexplained counts tries with the right password that no login of the
	// owner's accounts for.
	Unexplained int `json:"unexplained"`
	// Scripted counts the tries of the user's own tools that had no grace, and
	// Barred the logins that were refused because the user had not enrolled.
	Scripted int `json:"scripted,omitempty"`
	Barred   int `json:"barred,omitempty"`

	FallbacksBy   []Cause `json:"fallbacks_by_reason,omitempty"`
	WouldFallBy   []Cause `json:"would_fall_back_by_reason,omitempty"`
	UnexplainedBy []Cause `json:"unexplained_by_reason,omitempty"`
}

// Cause counts what happened for one reason on one service.
type Cause struct {
	Reason  account.Reason `json:"reason"`
	Service string         `json:"service"`
	Machine string         `json:"machine,omitempty"`
	Count   int            `json:"count"`
}

func withCause(causes []Cause, more Cause) []Cause {
	for i, c := range causes {
		if c.Reason == more.Reason && c.Service == more.Service && c.Machine == more.Machine {
			causes[i].Count += more.Count
			return causes
		}
	}
	return append(causes, more)
}

func (c *Counts) add(t registry.Tally) {
	cause := Cause{t.Reason, t.Service, t.Machine, t.Count}
	switch t.Kind {
	case account.FirstTry:
		c.FirstTry += t.Count
	case account.Retried:
		c.Retried += t.Count
	case account.FellBack:
		c.Fallbacks += t.Count
		c.FallbacksBy = withCause(c.FallbacksBy, cause)
	case account.Graced:
		c.Graced += t.Count
	case account.Unchecked:
		c.Learning += t.Count
	case account.WouldPassOnce:
		c.Audited += t.Count
	case account.WouldRetry:
		c.Audited += t.Count
		c.WouldRetry += t.Count
	case account.WouldFallBack:
		c.Audited += t.Count
		c.WouldFallBack += t.Count
		c.WouldFallBy = withCause(c.WouldFallBy, cause)
	case account.Refused:
		c.UnexplainedBy = withCause(c.UnexplainedBy, cause)
	case account.Explained:
		cause.Count = -cause.Count
		c.UnexplainedBy = withCause(c.UnexplainedBy, cause)
	case account.Scripted:
		c.Scripted += t.Count
	case account.Barred:
		c.Barred += t.Count
	}
}

// settle adds up, and puts the largest causes first. It nets the refusals against
// their explanations. A try that was killed has an explanation and no refusal.
func (c *Counts) settle() {
	c.Logins = c.FirstTry + c.Retried + c.Fallbacks + c.Graced + c.Audited + c.Learning
	c.UnexplainedBy = slices.DeleteFunc(c.UnexplainedBy, func(cause Cause) bool { return cause.Count <= 0 })
	for _, cause := range c.UnexplainedBy {
		c.Unexplained += cause.Count
	}
	for _, causes := range [][]Cause{c.FallbacksBy, c.WouldFallBy, c.UnexplainedBy} {
		slices.SortFunc(causes, func(x, y Cause) int {
			return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.Reason, y.Reason),
				cmp.Compare(x.Service, y.Service), cmp.Compare(x.Machine, y.Machine))
		})
	}
}

// ByReason adds up the causes that have the same reason, the largest first. A sum
// names a service or a machine only if all of its causes have that one.
func ByReason(causes []Cause) (sums []Cause) {
	for _, c := range causes {
		i := slices.IndexFunc(sums, func(sum Cause) bool { return sum.Reason == c.Reason })
		if i < 0 {
			sums = append(sums, c)
			continue
		}
		sums[i].Count += c.Count
		if sums[i].Service != c.Service {
			sums[i].Service = ""
		}
		if sums[i].Machine != c.Machine {
			sums[i].Machine = ""
		}
	}
	slices.SortStableFunc(sums, func(x, y Cause) int { return cmp.Compare(y.Count, x.Count) })
	return sums
}

// merge adds other counts to some that are not settled yet.
func (c *Counts) merge(other Counts) {
	c.FirstTry += other.FirstTry
	c.Retried += other.Retried
	c.Fallbacks += other.Fallbacks
	c.Graced += other.Graced
	c.Audited += other.Audited
	c.Learning += other.Learning
	c.WouldFallBack += other.WouldFallBack
	c.WouldRetry += other.WouldRetry
	c.Scripted += other.Scripted
	c.Barred += other.Barred
	for _, cause := range other.FallbacksBy {
		c.FallbacksBy = withCause(c.FallbacksBy, cause)
	}
	for _, cause := range other.WouldFallBy {
		c.WouldFallBy = withCause(c.WouldFallBy, cause)
	}
	for _, cause := range other.UnexplainedBy {
		c.UnexplainedBy = withCause(c.UnexplainedBy, cause)
	}
}

// eventful reports whether settled counts have anything in them.
func (c *Counts) eventful() bool { return c.Logins+c.Unexplained+c.Scripted+c.Barred > 0 }
