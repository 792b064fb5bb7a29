package account

import (
	"slices"

	"keyprint/scorer"
)

// maxAuditRows bounds the tally. Further services are counted together.
const maxAuditRows = 24

// AuditTally says what enforcing would have done to the audited logins.
type AuditTally struct {
	// Tries counts the logins that were scored, and WouldRefuse those of them
	// whose one try would have been refused.
	Tries       int `json:"tries"`
	WouldRefuse int `json:"would_refuse"`
	// Run counts the latest refusals in a row. An audited login has no second try,
	// so a whole budget of them stands for one login that needs the fallback.
	Run       int        `json:"run,omitempty"`
	Fallbacks []AuditRow `json:"fallbacks,omitempty"`
}

// AuditRow counts the logins of one service that would have needed the fallback
// for one reason.
type AuditRow struct {
	Service string `json:"service"`
	Reason  Reason `json:"reason"`
	Logins  int    `json:"logins"`
}

// Count returns how many logins there were, how many would have needed the
// fallback, and how many others would have needed another try.
func (tally AuditTally) Count() (logins, fallbacks, retries int) {
	logins, retries = tally.Tries, tally.WouldRefuse
	for _, row := range tally.Fallbacks {
		fallbacks += row.Logins
		if row.Reason == ByRhythm {
			retries -= row.Logins
		} else {
			logins += row.Logins
		}
	}
	return logins, fallbacks, retries
}

func (tally *AuditTally) addFallback(service string, reason Reason) {
	matches := func(row AuditRow) bool { return row.Service == service && row.Reason == reason }
	if !slices.ContainsFunc(tally.Fallbacks, matches) && len(tally.Fallbacks) >= maxAuditRows {
		service = "other services"
	}
	rows := slices.Clone(tally.Fallbacks)
	if i := slices.IndexFunc(rows, matches); i >= 0 {
		rows[i].Logins++
	} else {
		rows = append(rows, AuditRow{Service: service, Reason: reason, Logins: 1})
	}
	tally.Fallbacks = rows
}

// audit lets anyone in, and counts what enforcing would have done. Its tries are
// free, so they neither teach nor show a score if the account is enforced elsewhere.
func (s *step) audit(t Typed) {
	mayTeach := s.facts.Phase == Audited || s.policy.Audit == AuditEverywhere
	obstacle := s.obstacle(t, false)
	// One code would have cured these, so a typing that would have passed cures them too.
	curable := t.flaw() == "" && (obstacle == NewPlace || obstacle == NoReleases && !s.policy.RequireReleases)
	var judgement scorer.Judgement
	if obstacle == "" || curable && mayTeach {
		judgement = s.judge(s.secrets.Model, t.Typing, nil)
	}
	reason := s.countAudit(obstacle, judgement.Pass)
	if !mayTeach {
		s.decide(NotEnforced, EnforcedElsewhere)
		return
	}
	s.out.Judgement = judgement
	s.decide(NotEnforced, reason)
	s.login.typings = []scorer.Typing{t.Typing}
	switch {
	case judgement.Pass && s.mayLearn():
		s.learn(s.login.typings)
		s.takePlaceUse(s.placeUse(), s.now())
	case !s.secrets.Model.Ready() && t.flaw() == "" && !s.login.origin.Expired && s.mayLearnUnproven():
		s.learn(s.login.typings)
	}
}

// countAudit adds a login to the tally and the history, and returns its reason for the log.
func (s *step) countAudit(obstacle Reason, passed bool) Reason {
	tally, service := &s.facts.Audit, s.login.origin.Service
	if obstacle != "" {
		tally.addFallback(service, obstacle)
		s.record(WouldFallBack, obstacle)
		return obstacle
	}
	tally.Tries++
	if passed {
		tally.Run = 0
		s.record(WouldPassOnce, "")
		return WouldPass
	}
	tally.WouldRefuse++
	tally.Run++
	if tally.Run < s.policy.Budget {
		s.record(WouldRetry, "")
		return WouldRefuse
	}
	tally.Run = 0
	tally.addFallback(service, ByRhythm)
	s.record(WouldFallBack, ByRhythm)
	return WouldRefuse
}
