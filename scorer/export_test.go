package scorer

// These are for the tests that need a data set, whose reader imports this package.
var (
	TypicalKey  = typicalKey
	Spread      = spread
	TypicalStep = typicalStep
)

func FeaturesOfKind(t Typing, kind int) []float64 {
	return features(t, fullKinds)[kind*len(t):][:len(t)]
}

func Mean64(x []float64) float64   { return vector(x).mean() }
func Median64(x []float64) float64 { return vector(x).median() }
