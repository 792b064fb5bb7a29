package worker

import (
	"strings"
	"time"

	"keyprint/capture"
	"keyprint/capture/screen"
	"keyprint/capture/seat"
	"keyprint/pam"
)

// gnomeReading is how long GNOME shows each character of a message before it
// lets an answer through.
const gnomeReading = 48 * time.Millisecond

// greeter asks through a graphical login, and hears the keys at the keyboard.
// A greeter shows one message at a time, and only while it waits for an answer.
type greeter struct {
	conversation
	seat *seat.Seat
}

func meetGreeter(link *pam.Link, call pam.Call) greeter {
	return greeter{conversation{link: link}, seat.OfGreeter(link.Host(), seat.Greeter{
		Service: call.Service, TTY: call.TTY, RHost: call.RHost, Seat: call.Seat, UID: call.UID,
	})}
}

func (g greeter) password(reason, label string) (capture.Entry, error) {
	prompt := g.prompt(label)
	var held time.Duration
	if reason != "" {
		held = time.Duration(len(reason+prompt)) * gnomeReading
	}
	return capture.Overhear(g.seat, held, func() ([]byte, error) { return g.secret(reason, prompt) })
}

func (g greeter) secret(reason, prompt string) ([]byte, error) {
	if reason != "" {
		// lightdm's own greeter shows a message in place of the prompt.
		if err := g.link.Tell(screen.WithoutQR(reason) + "\n" + strings.TrimSuffix(prompt, ": ")); err != nil {
			return nil, err
		}
	}
	return g.link.Ask(prompt)
}

// tell waits, or the desktop would replace the text before it was read.
func (g greeter) tell(text string) error {
	answer, err := g.secret(text, "Press Enter to go on")
	clear(answer) // It may be the password, typed out of habit.
	return err
}

func (g greeter) present() bool   { return g.seat.InFront() }
func (g greeter) timesKeys() bool { return g.present() }
