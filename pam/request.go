package pam

import (
	"strings"
	"time"

	"keyprint/account"
)

// A user reaches their own account by running passwd, which is setuid, with
// RequestVariable set. The worker answers in passwd's preliminary check, with
// lines of standard output, and the module then stops passwd.
const (
	RequestVariable = "KEYPRINT_ME"
	// ReplyPrefix begins each line of the answer. What follows it on those lines,
	// put together, is a Reply in JSON. ReplyPart bytes of it fit one message.
	ReplyPrefix = "keyprint-reply "
	ReplyPart   = 4000
)

// Request is what a user asks of their own account.
type Request string

// The requests.
const (
	AskCard      Request = "card"
	AskCodes     Request = "codes"
	AskApp       Request = "authenticator"
	AskEnrolment Request = "enroll"
	// These two take an argument: see [GraceFor] and [ForgetPlace].
	AskGrace  Request = "grace"
	AskForget Request = "forget"
)

// GraceFor asks for a grace of this length. Zero ends any grace, and needs no terminal.
func GraceFor(length time.Duration) Request { return AskGrace + Request("="+length.String()) }

// ForgetPlace asks for a place to be forgotten, or all of them for [account.Nowhere].
func ForgetPlace(place account.Place) Request { return AskForget + Request("="+place) }

// Split parts a request from its argument.
func (r Request) Split() (_ Request, argument string) {
	name, argument, _ := strings.Cut(string(r), "=")
	return Request(name), argument
}

// GateVariable is set for the su that the SSH gate runs. That su checks a login,
// so no grace covers it. Anyone may set the variable, since it only takes away.
const GateVariable = "KEYPRINT_GATE"

// Reply is the account once the request has been served, or why it was not.
type Reply struct {
	Card  account.Card `json:"card"`
	Error string       `json:"error,omitempty"`
}
