package recovery

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// canonical returns a code as it was issued, less its dashes, however it was typed
// or pasted. It forgives case, the wide forms of an input method, the digits of
// other scripts, letters misread for digits, and whatever is neither letter nor
// digit, such as spaces, quotes and the invisible marks that chat programs add.
func canonical(typed string) string {
	return strings.Map(func(r rune) rune {
		r = unicode.ToUpper(r)
		switch {
		case unicode.IsDigit(r):
			return '0' + digitValue(r)
		case r == 'O':
			return '0'
		case r == 'I' || r == 'L':
			return '1'
		case unicode.IsLetter(r) && !unicode.Is(unicode.Lm, r):
			return r
		}
		return -1
	}, width.Fold.String(typed))
}

// digitValue relies on Unicode, which has each script's digits in a row from zero.
func digitValue(digit rune) rune {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return (digit - zero) % 10
}
