package dataset

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// keyNames are the names that headers give to keys that are not letters.
var keyNames = map[string]rune{
	"zero": '0', "one": '1', "two": '2', "three": '3', "four": '4', "five": '5', "six": '6',
	"seven": '7', "eight": '8', "nine": '9',
	"space": ' ', "period": '.', "comma": ',', "minus": '-', "equal": '=', "slash": '/',
	"backslash": '\\', "semicolon": ';', "apostrophe": '\'', "bracketleft": '[', "bracketright": ']',
	"underscore": '_', "exclam": '!', "at": '@', "return": '\n', "enter": '\n',
}

// shiftedKeys pairs each key that is not a letter with what it types under Shift.
var shiftedKeys = strings.NewReplacer(strings.Split(`1!2@3#4$5%6^7&8*9(0)-_=+[{]}\|;:'",<.>/?`, "")...)

// password returns what the names of the columns spell, without a closing Enter.
func (h *header) password() string {
	var typed []rune
	for _, column := range h.holds {
		key, _ := cutKey(h.keys(column))
		typed = append(typed, key)
	}
	if len(h.holds) == 0 {
		var rest string
		for _, column := range h.intervals {
			var key rune
			key, rest = cutKey(h.keys(column))
			typed = append(typed, key)
		}
		last, _ := cutKey(rest)
		typed = append(typed, last)
	}
	return strings.TrimSuffix(string(typed), "\n")
}

// cutKey reads the first key of a name such as "Shift.r.o".
func cutKey(names string) (key rune, rest string) {
	name, rest, _ := strings.Cut(names, ".")
	if strings.EqualFold(name, "shift") {
		key, rest = cutKey(rest)
		return []rune(shiftedKeys.Replace(string(unicode.ToUpper(key))))[0], rest
	}
	name = repeatMark.ReplaceAllString(name, "")
	if utf8.RuneCountInString(name) == 1 {
		return []rune(name)[0], rest
	}
	if key, known := keyNames[strings.ToLower(name)]; known {
		return key, rest
	}
	return utf8.RuneError, rest
}
