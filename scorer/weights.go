package scorer

import "math"

// fitWeights shares each kind's weight among its features, giving more to those
// with small regression errors. The weights add up to 1.
func (f *fit) fitWeights() {
	shares := f.regressionErrors()
	for j, e := range shares {
		shares[j] = math.Pow(e, -regressionPower)
	}
	total := 0.0 // a very short password lacks some kinds
	for kind, rule := range f.kinds {
		if _, count := f.ofKind(shares, kind).sum(); count > 0 {
			total += rule.weight
		}
	}
	f.terms, f.rarity = make([]term, len(shares)), make(vector, len(shares))
	for kind, rule := range f.kinds {
		sum, count := f.ofKind(shares, kind).sum()
		for j := kind * f.keys; j < (kind+1)*f.keys; j++ {
			if math.IsNaN(shares[j]) {
				continue
			}
			f.rarity[j] = rule.rarity / total / count
			f.terms[j] = term{weight: rule.weight / total * shares[j] / sum, perScale: 1 / f.scale[j]}
			if rule.drifts {
				f.terms[j].relief, f.terms[j].lead = slowRelief, lead*f.scale[j]
			}
		}
	}
}

// regressionErrors is Maheshwary and Pudi's dimensional regression: for each
// feature, the error of a line that predicts it from the typing's cosine
// similarity to the centre. Recent typings count most.
func (f *fit) regressionErrors() vector {
	cosines := make([]vector, len(f.rows))
	for age, row := range f.rows {
		cosines[age] = vector{f.cosine(row)}
	}
	recency := func(age int) float64 { return math.Exp(-float64(age) / scaleMemory) }
	mean, meanCosine := weightedMean(f.rows, recency), weightedMean(cosines, recency)[0]
	xx, xc := make(vector, len(mean)), make(vector, len(mean))
	total, cc := 0.0, tiny
	for age, row := range f.rows {
		w, c := recency(age), cosines[age][0]-meanCosine
		total += w
		cc += w * c * c
		for j, x := range row {
			x -= mean[j]
			xx[j] += w * x * x
			xc[j] += w * x * c
		}
	}
	errs := make(vector, len(mean))
	for j := range errs {
		floor := typicalStep[j/f.keys] / 2
		errs[j] = math.Sqrt((xx[j]-xc[j]*xc[j]/cc)/total + floor*floor)
	}
	return errs
}

// tiny keeps a divisor above zero when typings are identical.
const tiny = 1e-9

// cosine compares the directions in which x and the centre lie from the crowd.
func (f *fit) cosine(x vector) float64 {
	var xc, xx, cc float64
	for kind := range f.kinds {
		perSpread := 1 / spread[kind]
		for j := kind * f.keys; j < (kind+1)*f.keys; j++ {
			if a, b := (x[j]-f.crowd[j])*perSpread, (f.centre[j]-f.crowd[j])*perSpread; !math.IsNaN(a) {
				xc += a * b
				xx += a * a
				cc += b * b
			}
		}
	}
	return xc / math.Sqrt(xx*cc+tiny)
}
