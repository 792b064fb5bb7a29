// Package eval measures the scorer and other detectors on data sets. docs/evaluation.md
// defines its protocols.
package eval

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"keyprint/eval/dataset"
	"keyprint/scorer"
)

const (
	// benchmarkTypings is the fewest typings that a subject needs to take part.
	benchmarkTypings = 10
	// impostorTypings is how many of each other subject's first typings are scored as an impostor's.
	impostorTypings = 5
	// sampledScores is the most genuine scores, and the most impostor scores, that are kept for one subject. Without a
	// limit, memory would grow with the square of the number of subjects.
	sampledScores = 500
)

// Trainer learns one subject's typings, oldest first, and returns the function
// that scores others: the higher, the less like that subject. A score is never NaN.
type Trainer = func(password string, typings []scorer.Typing) func(scorer.Typing) float64

// BenchmarkResult holds rates as fractions, averaged over subjects.
type BenchmarkResult struct {
	Subjects     int                `json:"subjects"`
	EER          float64            `json:"eer"`
	EERSD        float64            `json:"eer_sd"`
	FRRAtZeroFAR float64            `json:"frr_at_zero_far"`
	PerSubject   []BenchmarkSubject `json:"per_subject,omitempty"`
}

// BenchmarkSubject is one subject's part of a BenchmarkResult.
type BenchmarkSubject struct {
	Name         string  `json:"subject"`
	EER          float64 `json:"eer"`
	FRRAtZeroFAR float64 `json:"frr_at_zero_far"`
	// Sample is for plots. The rates above come from all of the scores.
	Sample Scores `json:"-"`
}

// InBenchmark reports whether a subject has enough typings to take part in the benchmark.
func InBenchmark(s dataset.Subject) bool { return len(s.Typings) >= benchmarkTypings }

// Benchmark runs the protocol of Killourhy and Maxion. Each subject's first half
// trains a detector, which scores the second half and every other subject's
// first typings.
func Benchmark(subjects []dataset.Subject, train Trainer, progress Progress) (BenchmarkResult, error) {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s dataset.Subject) bool { return !InBenchmark(s) })
	if len(subjects) < 2 {
		return BenchmarkResult{}, fmt.Errorf(
			"the benchmark needs two subjects with %d or more typings each, and the file has %d: add typings",
			benchmarkTypings, len(subjects))
	}
	r := BenchmarkResult{Subjects: len(subjects)}
	r.PerSubject = InParallel(len(subjects), progress, func(i int) BenchmarkSubject {
		scores := scoreSubject(subjects, i, train)
		curve := scores.Curve()
		return BenchmarkSubject{
			Name:         subjects[i].Name,
			EER:          curve.EER(),
			FRRAtZeroFAR: curve.frrAtZeroFAR(),
			Sample:       Scores{Genuine: thin(scores.Genuine), Impostor: thin(scores.Impostor)},
		}
	})
	eers := make([]float64, r.Subjects)
	for i, s := range r.PerSubject {
		eers[i] = s.EER
		r.FRRAtZeroFAR += s.FRRAtZeroFAR / float64(r.Subjects)
	}
	r.EER, r.EERSD = stat.MeanStdDev(eers, nil)
	return r, nil
}

func scoreSubject(subjects []dataset.Subject, owner int, train Trainer) Scores {
	typings := subjects[owner].Typings
	half := len(typings) / 2
	score := train(subjects[owner].Password, typings[:half:half])
	var s Scores
	for _, t := range typings[half:] {
		s.Genuine = append(s.Genuine, score(t))
	}
	for i, other := range subjects {
		if i != owner {
			for _, t := range other.Typings[:impostorTypings] {
				s.Impostor = append(s.Impostor, score(t))
			}
		}
	}
	slices.Sort(s.Genuine)
	slices.Sort(s.Impostor)
	return s
}

// thin returns evenly spaced quantiles of sorted scores.
func thin(sorted []float64) []float64 {
	out := make([]float64, min(len(sorted), sampledScores))
	for i := range out {
		out[i] = sorted[(2*i+1)*len(sorted)/(2*len(out))]
	}
	return out
}
