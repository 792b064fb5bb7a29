// Package screen makes text fit for a terminal.
package screen

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Width is the number of columns that every screen must fit.
const Width = 80

// Inert spells out, as Go would quote it, whatever a terminal could act on:
// control characters, line breaks, changes of direction and bytes that are not
// UTF-8. All text from outside goes through it before it is shown.
func Inert(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; unicode.IsGraphic(r) && utf8.ValidString(char) {
			out.WriteString(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(char), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

var betweenBreaks = regexp.MustCompile(`[^\n\t]+`)

// InertLines is like Inert, but keeps the line breaks and tabs of a passage.
func InertLines(text string) string {
	return betweenBreaks.ReplaceAllStringFunc(strings.ReplaceAll(text, "\r\n", "\n"), Inert)
}

// unbroken is a word, or a command in quotes that the reader may want to copy.
var unbroken = regexp.MustCompile(`"[^"\n]{1,60}"\S*|\S+|\n`)

// Fill wraps text to the screen, and makes it inert. Its first line starts at
// column start, and the others are indented.
func Fill(text string, start, indent int) string {
	var out strings.Builder
	column, gap := start, ""
	for _, word := range unbroken.FindAllString(text, -1) {
		shown := Inert(word)
		width := utf8.RuneCountInString(shown)
		if word == "\n" || gap != "" && column+1+width > Width {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column, gap = indent, ""
		}
		if word != "\n" {
			out.WriteString(gap + shown)
			column, gap = column+len(gap)+width, " "
		}
	}
	return out.String()
}
