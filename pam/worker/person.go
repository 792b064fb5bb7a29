package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"keyprint/account"
	"keyprint/capture"
	"keyprint/capture/screen"
	"keyprint/capture/seat"
	"keyprint/pam"
	"keyprint/pam/host"
)

// person is whoever is logging in, by whichever route the host has to them. A
// question comes with the reason for it, which may be empty.
type person interface {
	// password asks for the password, timed if the route allows. An empty label
	// asks as the host would.
	password(reason, label string) (capture.Entry, error)
	// secret asks without echo.
	secret(reason, prompt string) ([]byte, error)
	tell(text string) error
	// present reports whether someone is known to be reading, and timesKeys
	// whether their typing can be timed too.
	present() bool
	timesKeys() bool
	// until makes prompts on a terminal fail at t. The zero time lifts that.
	until(t time.Time)
}

// sshTTY is what sshd sets PAM_TTY to.
const sshTTY = "ssh"

// elevatingServices are those of su and doas, which their caller cannot choose.
var elevatingServices = []string{"su", "su-l", "doas"}

// meet picks the route to the person, and says where their login comes from.
func meet(link *pam.Link, call pam.Call) (person, account.Origin) {
	pid := link.Host()
	origin := account.Origin{
		Service: brief(call.Service), From: brief(cmp.Or(call.RHost, call.TTY)), Remote: call.RHost != "",
	}
	switch {
	case seat.IsGreeter(call.Service):
		origin.Place = account.Unknown
		return meetGreeter(link, call), origin
	case call.TTY == sshTTY:
		origin.Network = host.ClientNetwork(call.SSHConnection)
		return &remote{conversation: conversation{link: link}}, origin
	}
	session := host.Trace(pid)
	if !origin.Remote && !session.Ended && session.Host != "" {
		origin.From, origin.Remote = brief(session.Host), true
	}
	origin.Place = session.Place()
	if call.CallerUID != 0 && call.CallerUID != call.UID {
		origin.Place = origin.Place.CalledBy(brief(cmp.Or(call.Caller, fmt.Sprint(call.CallerUID))))
	}
	h := host.Inspect(pid, host.Items{
		Service: call.Service, User: call.User, RUser: call.RUser, TTY: call.TTY, Translate: link.Translate,
	})
	elevates := h.Sudo || slices.Contains(elevatingServices, call.Service)
	origin.Elevation = elevates && call.CallerUID == call.UID && !call.AtGate
	if t, ok := openTerminal(link, h); ok {
		origin.From = cmp.Or(origin.From, t.name())
		return t, origin
	}
	origin.Unattended = true
	return conversation{link: link, oneAnswer: h.Ansible}, origin
}

// conversation asks through the host, which gives no timings.
type conversation struct {
	link *pam.Link
	// oneAnswer says that a program gives the password, and would leave any other prompt waiting.
	oneAnswer bool
}

var errCannotAnswer = errors.New("the program that gave the password answers no other question")

func (c conversation) prompt(label string) string {
	if label == "" {
		return host.Items{Translate: c.link.Translate}.Prompt()
	}
	return label + ": "
}

func (c conversation) password(reason, label string) (capture.Entry, error) {
	password, err := c.link.Ask(lines(reason, c.prompt(label)))
	return capture.Entry{Password: password}, err
}

func (c conversation) secret(reason, prompt string) ([]byte, error) {
	if c.oneAnswer {
		// Ansible hides all that was said if sudo asks again, or ends by saying that a password
		// is required. sudo does neither if it is interrupted during a try that fails.
		return nil, errors.Join(errCannotAnswer, c.tell(reason), c.link.Signal(syscall.SIGINT))
	}
	return c.link.Ask(lines(reason, prompt))
}

func (c conversation) tell(text string) error { return c.link.Tell(text) }
func (c conversation) present() bool          { return false }
func (c conversation) timesKeys() bool        { return false }
func (c conversation) until(time.Time)        {}

// remote asks through sshd, for timings that keyprint-ssh takes at the far end.
type remote struct {
	conversation
	// timed says that the client has timed a typing, and reading that someone has typed a code.
	timed, reading bool
	// ownClient says that the client is keyprint-ssh.
	ownClient bool
}

func (r *remote) password(reason, label string) (capture.Entry, error) {
	if reason != "" {
		if err := r.tell(reason); err != nil {
			return capture.Entry{}, err
		}
	}
	challenge := capture.NewChallenge()
	answer, err := r.link.Ask(challenge.Prompt(cmp.Or(label, "Password")))
	entry := challenge.Parse(answer)
	r.timed, r.ownClient = r.timed || entry.Typing != nil, entry.Client
	return entry, err
}

func (r *remote) secret(reason, prompt string) ([]byte, error) {
	if !r.ownClient {
		reason = screen.WithoutQR(reason) // Stock ssh may show a QR code as thousands of escapes.
	}
	return r.conversation.secret(reason, prompt)
}

func (r *remote) tell(text string) error {
	answer, err := r.link.Ask(capture.Notice(text))
	if err == nil && len(bytes.TrimSpace(answer)) > 0 {
		return pam.ErrFailed // Whatever has answered did not read the notice.
	}
	return err
}

func (r *remote) present() bool   { return r.timed || r.reading }
func (r *remote) timesKeys() bool { return r.timed }
