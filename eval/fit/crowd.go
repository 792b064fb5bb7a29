package main

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"keyprint/scorer"
)

// stroke is one character of the Aalto typists' sentences, in milliseconds.
type stroke struct {
	subject, sentence string
	char              rune
	press, release    float64
}

// readStrokes leaves out Shift and Caps Lock, which a terminal does not report.
func readStrokes(path string) ([]stroke, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	rows := csv.NewReader(text)
	rows.FieldsPerRecord, rows.ReuseRecord = 5, true
	var strokes []stroke
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return strokes, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if row[2] == "Space" {
			row[2] = " "
		}
		if len(row[2]) != 1 {
			continue
		}
		press, pressErr := strconv.ParseFloat(row[3], 64)
		release, releaseErr := strconv.ParseFloat(row[4], 64)
		if err := errors.Join(pressErr, releaseErr); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		strokes = append(strokes, stroke{row[0], row[1], rune(row[2][0]), press, release})
	}
}

// pairTimes sums the logarithms of intervals and holds.
type pairTimes struct{ interval, hold, count float64 }

func (p *pairTimes) add(interval, hold float64) {
	p.interval, p.hold, p.count = p.interval+interval, p.hold+hold, p.count+1
}

// timePairs sums each pair of characters' times, less their typists' own means.
func timePairs(strokes []stroke) map[string]*pairTimes {
	each := func(visit func(subject, pair string, interval, hold float64)) {
		for i, to := range strokes[1:] {
			from := strokes[i]
			interval, hold := to.press-from.press, from.release-from.press
			unbroken := from.subject == to.subject && from.sentence == to.sentence
			if unbroken && min(interval, hold) >= 10 && interval < 2000 && hold < 500 {
				visit(to.subject, string(from.char)+string(to.char), math.Log(interval), math.Log(hold))
			}
		}
	}
	at := func(sums map[string]*pairTimes, name string) *pairTimes {
		if sums[name] == nil {
			sums[name] = new(pairTimes)
		}
		return sums[name]
	}
	subjects, pairs := map[string]*pairTimes{}, map[string]*pairTimes{}
	each(func(subject, _ string, interval, hold float64) { at(subjects, subject).add(interval, hold) })
	each(func(subject, pair string, interval, hold float64) {
		own := subjects[subject]
		at(pairs, pair).add(interval-own.interval/own.count, hold-own.hold/own.count)
	})
	return pairs
}

// fitCrowd is a ridge regression of each pair's mean times on the facts of its reach.
func fitCrowd(path string) (scorer.Crowd, error) {
	// Passwords are not English, so a pair counts for no more by being common in it.
	const mostWeight, ridge = 200, 50
	var crowd scorer.Crowd
	strokes, err := readStrokes(path)
	if err != nil {
		return crowd, err
	}
	pairs, n := timePairs(strokes), len(crowd.Interval)
	gram, moments := mat.NewDense(n, n, nil), mat.NewDense(n, 2, nil)
	for i := range n {
		gram.Set(i, i, ridge)
	}
	for _, pair := range slices.Sorted(maps.Keys(pairs)) {
		if reach := scorer.Reach(rune(pair[0]), rune(pair[1])); reach != nil {
			p, facts := pairs[pair], mat.NewVecDense(n, reach)
			gram.RankOne(gram, min(p.count, mostWeight), facts, facts)
			sums := mat.NewVecDense(2, []float64{p.interval, p.hold})
			moments.RankOne(moments, min(p.count, mostWeight)/p.count, facts, sums)
		}
	}
	var weights mat.Dense
	if err := weights.Solve(gram, moments); err != nil {
		return crowd, err
	}
	mat.Col(crowd.Interval[:], 0, &weights)
	mat.Col(crowd.Hold[:], 1, &weights)
	return crowd, nil
}
