package detector

import "keyprint/scorer"

// Default names the detector that logins use.
const Default = "weighted"

// Detector is one way of learning a subject's rhythm. Except for weighted, it
// takes typings as a data set has them: of one length, and with no gaps.
type Detector struct {
	Name string
	// VariantOf names the detector that this one is reported with.
	VariantOf string
	// Published is the EER that its authors measured on the CMU set with the
	// full signal, or 0.
	Published float64
	// Train learns typings of a password, oldest first. The function that it returns scores
	// others, higher for less alike, and is for one goroutine.
	Train func(password string, typings []scorer.Typing) func(scorer.Typing) float64
}

// All returns every detector, each before its variants. The seed drives the
// genetic search.
func All(seed uint64) []Detector {
	return []Detector{
		{Name: Default, Train: weighted},
		{Name: "knn-regression", Published: 0.0698, Train: over(engineered, knnRegression)},
		{
			Name: "knn-regression-basic", VariantOf: "knn-regression", Published: 0.0739,
			Train: over(basic, knnRegression),
		},
		{Name: "ga-svm", Train: gaSVM(seed, ensembleSize)},
		{Name: "ga-svm-best-subset", VariantOf: "ga-svm", Train: gaSVM(seed, 1)},
		{Name: "ga-svm-all-features", VariantOf: "ga-svm", Train: over(holdsAndGaps, oneClassSVM)},
		{Name: "scaled-manhattan", Published: 0.0962, Train: over(basic, scaledManhattan)},
		{Name: "nn-mahalanobis", Published: 0.0996, Train: over(basic, nearestMahalanobis)},
		{Name: "outlier-count", Published: 0.1022, Train: over(basic, outlierCount)},
		{Name: "svm", Published: 0.1025, Train: over(basic, oneClassSVM)},
		{Name: "mahalanobis", Published: 0.1101, Train: over(basic, mahalanobis)},
		{Name: "filtered-manhattan", Published: 0.1360, Train: over(basic, filteredManhattan)},
		{Name: "euclidean", Published: 0.1706, Train: over(basic, euclidean)},
	}
}

func weighted(password string, typings []scorer.Typing) func(scorer.Typing) float64 {
	model := scorer.Train(typings).For(password)
	return func(t scorer.Typing) float64 { return model.Judge(t, nil, 0).Score }
}

// over joins a choice of features to a detector that knows only vectors.
func over(
	features func(scorer.Typing) vector, fit func([]vector) func(vector) float64,
) func(string, []scorer.Typing) func(scorer.Typing) float64 {
	return func(_ string, typings []scorer.Typing) func(scorer.Typing) float64 {
		score := fit(each(typings, features))
		return func(t scorer.Typing) float64 { return score(features(t)) }
	}
}
