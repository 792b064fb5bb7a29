package thief

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"keyprint/scorer"
)

// Overheard returns the three tries of a thief who has heard the presses of one typing, each to within 10 ms.
// He cannot hear releases, so he tries the common rhythm's holds as they are, then longer, and then shorter.
func Overheard(password string, typed scorer.Typing, rng *rand.Rand) (tries []scorer.Typing) {
	const accuracy = 10 * time.Millisecond
	heard := scorer.CommonRhythm(password, len(typed))
	var lastError time.Duration
	for i, k := range typed {
		pressError := time.Duration(rng.Int64N(int64(2*accuracy))) - accuracy
		if i > 0 {
			heard[i].Interval = max(k.Interval+pressError-lastError, shortest)
		}
		lastError = pressError
	}
	for _, factor := range []float64{1, 1.25, 0.8} {
		try := slices.Clone(heard)
		for i, k := range try {
			try[i].Hold = Stretched(k.Hold, math.Log(factor))
		}
		tries = append(tries, try)
	}
	return tries
}
