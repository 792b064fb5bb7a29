package enroll

import (
	"fmt"
	"math"

	"keyprint/scorer"
)

// Protection is strong only if both kinds of thief are mostly kept out.
const strongOrdinary, strongWorst = 0.05, 0.35

// Outlook says how well a rhythm can be expected to protect.
func Outlook(q scorer.Quality) string {
	grade := "fair"
	switch {
	case q.Weakness != "":
		grade = "weak"
	case q.ExpectedError <= strongOrdinary && q.WorstError <= strongWorst:
		grade = "strong"
	}
	text := fmt.Sprintf("Protection: %s. The expected error is about %.0f%%: that is how often a\n"+
		"practised stranger who knows the password gets in. The worst thief, a script\n"+
		"tuned on other people's typing, gets in about %.0f%% of the time. Both fall as\n"+
		"keyprint sees more days of logins.\n",
		grade, math.Ceil(100*q.ExpectedError), math.Ceil(100*q.WorstError))
	switch q.Weakness {
	case scorer.TooShort:
		text += "The password is too short for its rhythm to protect it. Choose one of 10 keys\n" +
			"or more, and enrol that.\n"
	case scorer.TooErratic:
		text += "The rhythm varies too much to protect well. Enrol again once the password is a\nhabit.\n"
	case scorer.TooCommon:
		text += "The rhythm is too common to protect well: many people would type these keys\n" +
			"this way. A longer password would help.\n"
	}
	if q.Signal == scorer.Press {
		text += "This terminal gave no key-release times. Logins on a text console or in a\n" +
			"terminal such as kitty will add them, which lowers the error.\n"
	}
	return text
}
