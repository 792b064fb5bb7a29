package eval

import "keyprint/eval/dataset"

// forgerMoments is about how many of an owner's logins the forgers attack.
const forgerMoments = 8

// ForgerResult holds a scripted thief's success per first try and per login,
// averaged over subjects.
type ForgerResult struct {
	Forger  Thief   `json:"forger"`
	FAR     float64 `json:"far"`
	Breakin float64 `json:"breakin"`
}

// Forgers sets the thieves who choose their tries on the accounts of the logins
// protocol, which needs no sessions.
func Forgers(subjects []dataset.Subject, o LoginOptions) ([]ForgerResult, error) {
	p, err := newLoginProtocol(subjects, o)
	if err != nil {
		return nil, err
	}
	c := campaign{LoginOptions: p.LoginOptions, files: [][]dataset.Subject{p.subjects}}
	c.victims = InParallel(len(p.subjects), nil, func(owner int) victim {
		v, logins := victim{subject: owner}, 0
		stride := max(1, (len(p.subjects[owner].Typings)-p.Enrol)/loginGroup/forgerMoments)
		p.live(owner, func(a loginAccount, position int) {
			logins++
			if logins%stride == 0 {
				v.moments = append(v.moments, moment{account: a, position: position})
			}
		})
		return v
	})
	var results []ForgerResult
	for _, thief := range []Thief{Script, Informed, Searcher} {
		if all := meanOf(c.attack(thief)); all.logins > 0 {
			results = append(results, ForgerResult{thief, all.firstRate(), all.passRate()})
		}
	}
	return results, nil
}
