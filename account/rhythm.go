package account

// Every call into the scorer is in this file.

import (
	"math"
	"time"

	"keyprint/scorer"
)

// Summary describes a model without giving away a timing.
type Summary struct {
	Typings int           `json:"typings"`
	Signal  scorer.Signal `json:"signal,omitempty"`
	// These estimate the share of their logins in which a practised thief, and the
	// worst of thieves, gets in. The second is 0 in a profile from release 0.1.0.
	ExpectedError float64 `json:"expected_error"`
	WorstError    float64 `json:"worst_error,omitempty"`
}

func (s Summary) ready() bool { return s.Typings >= scorer.MinTypings }

// steady reports whether enforcing is sensible without anyone having looked.
func (s Summary) steady() bool { return s.ready() && s.ExpectedError <= scorer.GoodEnough }

func summarise(model scorer.Model) Summary {
	s := Summary{Typings: model.Len()}
	if model.Ready() {
		quality := model.Quality()
		// Whole percents, and never none: the estimate is no finer than that.
		s.Signal, s.ExpectedError = quality.Signal, math.Ceil(quality.ExpectedError*100)/100
		s.WorstError = math.Ceil(quality.WorstError*100) / 100
	}
	return s
}

// keyed returns a model that knows the typed password's keys.
func (a Account) keyed(model scorer.Model) scorer.Model { return model.For(string(a.open.Password)) }

// train makes a model of typings made at one sitting.
func train(password []byte, typings []scorer.Typing, now time.Time) scorer.Model {
	return scorer.Train(typings).For(string(password)).At(now)
}

// taught returns the model after one login's typings, the try's own last.
func (a Account) taught(login []scorer.Typing, t Try) scorer.Model {
	return a.keyed(a.open.Model).At(t.When.Wall).Learn(login)
}

// judge scores a try against a model and the refusals that count against it.
func (a Account) judge(model scorer.Model, t Try, refused []scorer.Typing, p Policy) scorer.Judgement {
	model = a.keyed(model)
	return model.Judge(t.Typing, model.Misses(refused...), p.Strictness)
}

// pruned returns the model without the typings that were probably a stranger's.
func (a Account) pruned() scorer.Model { return a.keyed(a.open.Model).WithoutOutliers() }

// alike reports whether whoever made the last typing probably made the earlier one.
func (a Account) alike(earlier, last scorer.Typing) bool {
	return a.keyed(a.open.Model).Alike(earlier, last)
}

func (a Account) explain(t Try) []scorer.KeyDeviation { return a.keyed(a.open.Model).Explain(t.Typing) }

// Quality is how well the opened model can be expected to protect.
func (a Account) Quality() scorer.Quality { return a.keyed(a.open.Model).Quality() }
