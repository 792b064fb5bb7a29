package eval

import (
	"keyprint/internal/dataset"
)

// growthLogins is how many logins follow each enrolment. With more, learning
// would hide the enrolment's size.
const growthLogins = 2

var growthSizes = []int{5, 8, 10, 15, 20, 30, 40, 50}

// GrowthResult is the accuracy just after an enrolment of one size.
type GrowthResult struct {
	Enrol int `json:"enrol"`
	LoginRates
}

// Growth runs the first logins after enrolments of 5 to 50 typings. Every
// enrolment ends at the same typing, so that all sizes meet the same tests.
func Growth(subjects []dataset.Subject, o LoginOptions) ([]GrowthResult, error) {
	o.Enrol = growthSizes[len(growthSizes)-1]
	p, err := newLoginProtocol(subjects, o)
	if err != nil {
		return nil, err
	}
	p.maxLogins, p.Progress = growthLogins, nil
	var results []GrowthResult
	for i, size := range growthSizes {
		p.skip = p.Enrol - size
		results = append(results, GrowthResult{size, p.run().LoginRates})
		if o.Progress != nil {
			o.Progress(i+1, len(growthSizes))
		}
	}
	return results, nil
}
