package scorer

import "strings"

// class is what kind of character a key types.
type class int

const (
	// unknownKey is the class of a character that is not on a US keyboard.
	unknownKey class = iota
	letter
	digit
	// symbol includes Enter, which is as far to reach as the symbols are.
	symbol
	space
)

// position says where a character is on a US keyboard.
type position struct {
	class                class
	shifted, vowel, rare bool
	// Rows count from the digits down, and fingers from the left little finger.
	// The space bar has neither.
	row, column, finger int
}

const (
	rows    = 4
	fingers = 8
)

func positionOf(r rune) position {
	switch r {
	case ' ':
		return position{class: space}
	case '\n':
		return position{class: symbol, row: 2, column: 11, finger: fingers - 1}
	}
	for i, keys := range [2 * rows]string{
		"1234567890-=", `qwertyuiop[]\`, "asdfghjkl;'", "zxcvbnm,./",
		"!@#$%^&*()_+", "QWERTYUIOP{}|", `ASDFGHJKL:"`, "ZXCVBNM<>?",
	} {
		column := strings.IndexRune(keys, r)
		if column < 0 {
			continue
		}
		p := position{class: symbol, shifted: i >= rows, row: i % rows, column: column}
		p.finger = int("0123344567777"[column] - '0')
		if lower := r | ' '; lower >= 'a' && lower <= 'z' {
			p.class = letter
			p.vowel, p.rare = strings.ContainsRune("aeiouy", lower), strings.ContainsRune("jkqxz", lower)
		} else if r >= '0' && r <= '9' {
			p.class = digit
		}
		return p
	}
	return position{}
}

// Reach describes the move from one character's key to the next by yes-or-no
// facts, as 1 and 0. It is nil if either is not on a US keyboard.
func Reach(from, to rune) []float64 {
	a, b := positionOf(from), positionOf(to)
	if a.class == unknownKey || b.class == unknownKey {
		return nil
	}
	facts := make([]float64, 0, len(Crowd{}.Interval))
	add := func(truths ...bool) {
		for _, holds := range truths {
			facts = append(facts, 0)
			if holds {
				facts[len(facts)-1] = 1
			}
		}
	}
	for _, p := range [...]position{a, b} {
		add(p.class == digit, p.class == symbol, p.class == space, p.shifted, p.rare)
		for row := range rows - 1 {
			add(p.class == letter && p.row == row+1)
		}
		for finger := range fingers {
			add(p.class == letter && p.finger == finger)
		}
	}
	sameKey := a.class == b.class && a.row == b.row && a.column == b.column
	sameHand := a.class != space && b.class != space && !sameKey && a.finger/(fingers/2) == b.finger/(fingers/2)
	crossed := max(a.row-b.row, b.row-a.row)
	add(true, sameKey, sameHand, sameHand && a.finger == b.finger, sameHand && crossed == 1, sameHand && crossed > 1,
		a.shifted && b.shifted, a.class == digit && b.class == digit,
		a.class == letter && b.class == letter && a.vowel != b.vowel)
	return facts
}
