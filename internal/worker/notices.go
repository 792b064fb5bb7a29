package worker

import (
	"cmp"
	"fmt"
	"strings"

	"keyprint/internal/decision"
	"keyprint/scorer"
)

// What the person logging in may read. None of it holds a score.
const (
	relearnNotice = "keyprint has to learn how you type this password. Type it a few more times,\n" +
		"as you usually would. An empty line stops."
	relearnStoppedNotice = "keyprint has not finished learning, so your next login needs the fallback too."
	cannotRelearnNotice  = "keyprint has yet to learn this password, so each login needs the fallback until\n" +
		"you type it (128 keys at most) at a terminal or through keyprint-ssh."
)

func whyFallback(reason decision.Reason, codesLeft int) string {
	why := "keyprint could not confirm that it is you typing."
	switch reason {
	case decision.NoTimings:
		why = "keyprint could not time that typing: it was pasted, piped, much corrected,\n" +
			"or sent by plain ssh. Leave the code empty to try again."
	case decision.NoReleases:
		why = "keyprint needs key-release times here, and this terminal gave none."
	case decision.PasswordChanged, decision.TooFewTypings:
		why = "keyprint has not learned how you type your new password yet."
	case decision.ConfigBroken, decision.ModelDamaged, decision.ModelUnreadable, decision.CannotCharge:
		why = "keyprint cannot check your typing because of a fault on this machine."
	}
	if codesLeft == 0 {
		why += "\nYou have no recovery codes left: ask an administrator for new ones."
	}
	return why
}

func alarmNotice(alarms []decision.Sighting) string {
	var text strings.Builder
	text.WriteString("keyprint: your password was typed in a wrong rhythm since your last login:\n")
	for _, a := range alarms {
		fmt.Fprintf(&text, "  %s  %s  from %s\n", a.When.Wall.Local().Format("2006-01-02 15:04 MST"), a.Service, cmp.Or(a.From, "this machine"))
	}
	return text.String() + "If that was not you, someone knows your password: change it."
}

func fewCodesNotice(user string, left int) string {
	return fmt.Sprintf("keyprint: recovery codes left: %d. An administrator can renew them with\n"+
		`"keyprint recovery %s".`, left, printable(user))
}

func passwordChangeNotice(user string, codesLeft int) string {
	return fmt.Sprintf("keyprint: once the password of %s has changed, the next login\n"+
		"will need the fallback (recovery codes left: %d), and then the new password\n"+
		"typed %d more times, to learn its rhythm.", printable(user), codesLeft, scorer.MinTypings-1)
}

// printable makes outside text safe for any terminal, and short enough to store.
func printable(text string) string {
	const limit = 100
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	return text[:min(len(text), limit)]
}
