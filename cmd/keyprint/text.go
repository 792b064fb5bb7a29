package main

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// asText quotes someone's name if it could act on a terminal or break an SVG.
func asText(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
