package dialogue

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"keyprint/account/recovery"
	"keyprint/capture/screen"
)

const typeBackTries = 3

var errNotTypedBack = errors.New("no code was typed back correctly")

// Holder is the user whose fallback is being made.
type Holder struct{ User, Machine string }

// Here returns a user of this machine.
func Here(user string) Holder {
	machine, _ := os.Hostname() // The name is only a label.
	return Holder{user, machine}
}

// Sheet lays out paper codes.
func (h Holder) Sheet(sheet recovery.Sheet) string {
	return sheet.Layout(screen.Inert(h.User + " on " + h.Machine))
}

// URI is the address that sets up an app.
func (h Holder) URI(app recovery.App) string { return app.URI(h.User, h.Machine) }

// Picture shows an app's secret as text and as a QR code. With one more line for
// a prompt, it fits a screen of 24 rows.
func (h Holder) Picture(app recovery.App) (string, error) {
	var groups []string
	for group := range slices.Chunk([]byte(app.Secret()), 4) {
		groups = append(groups, string(group))
	}
	for len(h.URI(app)) > screen.MaxQRBytes {
		h = h.shorter()
	}
	code, err := screen.QR(h.URI(app))
	return "Give an authenticator app this key: " + strings.Join(groups, " ") + "\n" + code, err
}

// shorter drops the machine's domain, or else the last character of the longer
// name. An app uses the names only as a label.
func (h Holder) shorter() Holder {
	if machine, _, hasDomain := strings.Cut(h.Machine, "."); hasDomain {
		return Holder{h.User, machine}
	}
	longer := &h.Machine
	if len(h.User) > len(h.Machine) {
		longer = &h.User
	}
	_, size := utf8.DecodeLastRuneInString(*longer)
	*longer = (*longer)[:len(*longer)-size]
	return h
}

// SetUp offers an app and then paper codes. What it returns has been typed back.
func SetUp(p Person, h Holder, reason string) (recovery.Held, error) {
	held, err := SetUpApp(p, h, reason)
	if errors.Is(err, ErrDeclined) || errors.Is(err, errNotTypedBack) {
		return SetUpCodes(p, h, "Without an app, these codes are your fallback.")
	} else if err != nil {
		return held, err
	}
	sheet := recovery.NewSheet(recovery.Count)
	// If the prompt times out, she may have copied them all the same.
	_, _ = p.Secret("The app is set up. These are for when you do not have it.\n\n"+h.Sheet(sheet),
		"Press Enter once you have kept the codes: ")
	return held.Beside(sheet), nil
}

// SetUpApp shows a new secret, and has one of its codes typed back.
func SetUpApp(p Person, h Holder, reason string) (recovery.Held, error) {
	app := recovery.NewApp()
	picture, err := h.Picture(app)
	if err != nil {
		return recovery.Held{}, err
	}
	return typeBack(p, paragraphs(reason, picture), "Type the app's code, or just Enter for no app: ",
		"That is not the app's code. Are both clocks right?",
		func(typed string) (recovery.Held, bool) { return app.TypedBack(typed, time.Now()) })
}

// SetUpCodes shows new paper codes, and has one typed back.
func SetUpCodes(p Person, h Holder, reason string) (recovery.Held, error) {
	sheet := recovery.NewSheet(recovery.Count)
	return typeBack(p, paragraphs(reason, h.Sheet(sheet)), "Type one code back from your copy (it stays unused): ",
		"That is not one of them.", sheet.TypedBack)
}

// codeCheck reports whether a code is right, and returns the fallback if so.
type codeCheck func(typed string) (recovery.Held, bool)

func typeBack(p Person, reason, prompt, wrong string, check codeCheck) (recovery.Held, error) {
	for range typeBackTries {
		typed, err := p.Secret(reason, prompt)
		if err != nil {
			return recovery.Held{}, err
		} else if len(bytes.TrimSpace(typed)) == 0 {
			return recovery.Held{}, ErrDeclined
		}
		if held, right := check(string(typed)); right {
			return held, nil
		}
		reason = wrong
	}
	return recovery.Held{}, errNotTypedBack
}

func paragraphs(first, second string) string { return strings.TrimLeft(first+"\n\n"+second, "\n") }
