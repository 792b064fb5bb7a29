package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

const screenWidth = 80

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// asText quotes someone's name if it could act on a terminal or break an SVG.
func asText(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// tint colours text for a terminal that wants it.
func tint(colour, text string) string {
	if colour == "" || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !isTerminal(os.Stdout) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// inert keeps text from a file from acting on the terminal.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, text)
}

func printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Println(fill(note, 0, 0))
	}
}

// unbroken is a word, or a command in quotes that the admin may want to copy.
var unbroken = regexp.MustCompile(`"[^"\n]{1,60}"\S*|\S+|\n`)

// fill wraps text to the screen. Its first line starts at column start, and the others are indented.
func fill(text string, start, indent int) string {
	var out strings.Builder
	column, gap := start, ""
	for _, word := range unbroken.FindAllString(text, -1) {
		width := utf8.RuneCountInString(word)
		if word == "\n" || gap != "" && column+1+width > screenWidth {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column, gap = indent, ""
		}
		if word != "\n" {
			out.WriteString(gap + inert(word))
			column, gap = column+len(gap)+width, " "
		}
	}
	return out.String()
}
