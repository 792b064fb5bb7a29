package screen

import (
	"regexp"
	"strings"

	"rsc.io/qr"
)

const (
	// MaxQRBytes is the longest text for which [QR] returns at most 22 lines.
	MaxQRBytes = 106
	// quietZone is the width of the light border, in modules.
	quietZone = 2
	qrCaption = "Or scan this with the app:\n"
)

// QR draws text as a QR code under a caption, two modules to a character. The
// light ones are the ink, so it reads on a dark terminal as it is, and on any after
// Paint. The last line has no line break.
func QR(text string) (string, error) {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.WriteString(qrCaption)
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		for x := -quietZone; x < code.Size+quietZone; x++ {
			switch top, bottom := code.Black(x, y), code.Black(x, y+1); {
			case top && bottom:
				out.WriteString(" ")
			case top:
				out.WriteString("▄")
			case bottom:
				out.WriteString("▀")
			default:
				out.WriteString("█")
			}
		}
		out.WriteString("\n")
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

var (
	qrRow     = regexp.MustCompile(`(?m)^██[█▀▄ ]+██$`)
	wholeQR   = regexp.MustCompile(`\n` + qrCaption + `[█▀▄ \n]+██`)
	escapedQR = regexp.MustCompile(`\n` + qrCaption + `(?:\\[0-7]{3}|[ \n])+\\[0-7]{3}`)
)

// WithoutQR takes the QR codes and their captions out of a text, for a screen
// that may not be able to show them.
func WithoutQR(text string) string { return wholeQR.ReplaceAllString(text, "") }

// WithoutEscapedQR takes out the QR codes that ssh has turned into octal
// escapes, as it does when its locale is not UTF-8.
func WithoutEscapedQR(text string) string { return escapedQR.ReplaceAllString(text, "") }

// Paint gives the QR codes in a text their own black and white. It is the last
// step before a terminal, since ssh and InertLines let no colours through.
func Paint(text string) string {
	return qrRow.ReplaceAllString(text, "\x1b[38;5;231;48;5;16m$0\x1b[0m")
}
