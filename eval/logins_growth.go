package eval

import (
	"keyprint/eval/dataset"
)

const (
	// growthLogins is how many logins follow each enrolment. With more, learning
	// would hide the enrolment's size.
	growthLogins = 2
	// growthStride parts one enrolment's end from the next. It is no round number,
	// so that enrolments end at all stages of a data set's sittings.
	growthStride = 35
)

// LargestEnrolment is the most typings that the growth protocol enrols on.
const LargestEnrolment = 50

var growthSizes = []int{5, 8, 10, 15, 20, 30, 40, LargestEnrolment}

// GrowthResult is the accuracy just after an enrolment of one size.
type GrowthResult struct {
	Enrol int `json:"enrol"`
	LoginRates
}

// Growth runs the first logins after enrolments of 5 to 50 typings. Each
// subject enrols afresh at several points. Enrolments of every size end at the
// same typings, so that all sizes meet the same tests.
func Growth(subjects []dataset.Subject, o LoginOptions) ([]GrowthResult, error) {
	o.Enrol = LargestEnrolment
	p, err := newLoginProtocol(subjects, o)
	if err != nil {
		return nil, err
	}
	p.Progress = nil
	var results []GrowthResult
	for i, size := range growthSizes {
		p.lives = func(typings int) (lives []loginLife) {
			for enrolled := o.Enrol; enrolled+loginGroup <= typings; enrolled += growthStride {
				lives = append(lives, loginLife{enrolled - size, enrolled, enrolled + growthLogins*loginGroup})
			}
			return lives
		}
		results = append(results, GrowthResult{size, p.run().LoginRates})
		if o.Progress != nil {
			o.Progress(i+1, len(growthSizes))
		}
	}
	return results, nil
}
