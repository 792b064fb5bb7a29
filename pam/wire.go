// Package pam is the worker's end of the wire to pam_keyprint.so, whose C is in
// the module directory.
//
// A message is one packet of at most 10 KiB on a socket pair: fields that each
// end in NUL. The module opens with a Call. The worker then leads:
//
//	worker sends       the module                                replies
//	alive              keeps waiting                             no
//	log LEVEL TEXT     writes to the auth log                    no
//	ask PROMPT         asks through the conversation, no echo    yes, with the answer
//	tell TEXT          shows text through the conversation       yes
//	authtok PASSWORD   sets PAM_AUTHTOK                          no
//	guard PATH UNDO    saves a terminal's modes, to restore      yes
//	                   them and write UNDO if the worker dies
//	entered            lets capture return before the release    no
//	release            forgets them                              no
//	translate DOM TEXT looks a text up in the host's language    yes, with the translation
//	signal NUMBER      signals the host's job, as Ctrl-C would   yes, once running again
//	result NAME        returns from the PAM line                 no
//
// A reply is "ok" or "failed", and a text. Any other message, a result that the
// line cannot have, or eight seconds of silence ends the worker.
//
// The worker's one argument is the host's process id. A module of another release
// sends a call of another shape, which ends the worker and so lets no one in.
package pam

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"
)

const (
	maxMessage = 10240
	maxSecret  = 4096
)

var errMalformed = errors.New("malformed message from the module")

// Line names the PAM line that calls.
type Line string

// The lines that reach the worker.
const (
	Capture   Line = "capture"
	Verify    Line = "verify"
	VerifyPAM Line = "verify-pam" // This is verify with fallback=pam.
	Confirm   Line = "confirm"
	Unasked   Line = "unasked" // This is confirm, after a module that said yes without asking.
	Notice    Line = "notice"
	Changed   Line = "changed"
	Probe     Line = "probe"
)

// Result is what a line returns to libpam.
type Result string

// The results.
const (
	Refuse   Result = "refuse"   // It becomes PAM_AUTH_ERR.
	Success  Result = "success"  // It becomes PAM_SUCCESS.
	Ignore   Result = "ignore"   // It becomes PAM_IGNORE.
	Fallback Result = "fallback" // It becomes PAM_AUTHINFO_UNAVAIL.
	Cancel   Result = "cancel"   // It becomes PAM_CONV_ERR.
	Abort    Result = "abort"    // It becomes PAM_ABORT.
	Sound    Result = "sound"    // It becomes PAM_CRED_INSUFFICIENT, and is for probe alone.
)

// Call is one PAM line's request, with the items as they stand.
type Call struct {
	Line    Line
	Service string
	// User, UID and Home are the account as NSS gave it to the host.
	User string
	UID  uint32
	Home string
	// Groups are those of the user's that enrol them. GroupsUnsure says that a
	// required group could not be looked up.
	Groups       []uint32
	GroupsUnsure bool
	// CallerUID and Caller are the real user who started the host.
	CallerUID uint32
	Caller    string
	// AtGate says that the host is the su by which the SSH gate checks a login.
	AtGate bool

	TTY, RHost, RUser, SSHConnection string
	// Seat is $XDG_SEAT in PAM's environment, which only the host can set.
	Seat string
	// Request is $KEYPRINT_ME, if the host was started by the user themselves.
	Request Request
	// Expired says that /etc/shadow demands a new password. Capture is not told.
	Expired bool
	// Alarm is how long the host's alarm has left to run, or 0 if it has none.
	Alarm time.Duration

	AuthTok []byte
}

// split returns a message's fields, which share its memory.
func split(message []byte, count int) ([][]byte, error) {
	body, ended := bytes.CutSuffix(message, []byte{0})
	fields := bytes.Split(body, []byte{0})
	if !ended || len(fields) != count {
		return nil, errMalformed
	}
	return fields, nil
}

// The fields of a call, in the order in which module/call.c sends them.
const (
	fieldLine = iota
	fieldService
	fieldUser
	fieldUID
	fieldHome
	fieldGroups
	fieldCallerUID
	fieldCaller
	fieldAtGate
	fieldTTY
	fieldRHost
	fieldRUser
	fieldSSHConnection
	fieldSeat
	fieldRequest
	fieldExpired
	fieldAlarm
	fieldAuthTok
	callFields
)

func parseCall(message []byte) (Call, error) {
	fields, err := split(message, callFields)
	if err != nil {
		return Call{}, err
	}
	text := func(field int) string { return string(fields[field]) }
	id := func(text string) uint32 {
		number, bad := strconv.ParseUint(text, 10, 32)
		if bad != nil {
			err = errMalformed
		}
		return uint32(number)
	}
	call := Call{
		Line: Line(text(fieldLine)), Service: text(fieldService),
		User: text(fieldUser), UID: id(text(fieldUID)), Home: text(fieldHome),
		CallerUID: id(text(fieldCallerUID)), Caller: text(fieldCaller), AtGate: text(fieldAtGate) != "",
		TTY: text(fieldTTY), RHost: text(fieldRHost), RUser: text(fieldRUser),
		SSHConnection: text(fieldSSHConnection), Seat: text(fieldSeat), Request: Request(text(fieldRequest)),
		Expired: text(fieldExpired) != "", AuthTok: fields[fieldAuthTok],
	}
	call.Alarm, _ = time.ParseDuration(text(fieldAlarm) + "ms") // Anything but a number means no alarm.
	for group := range strings.FieldsSeq(text(fieldGroups)) {
		if group == "?" {
			call.GroupsUnsure = true
		} else {
			call.Groups = append(call.Groups, id(group))
		}
	}
	if err != nil {
		return Call{}, err
	}
	return call, nil
}

// ErrFailed means that the host could not do what was asked, as when a prompt
// is cancelled.
var ErrFailed = errors.New("the host refused the request")

func parseReply(message []byte) ([]byte, error) {
	f, err := split(message, 2)
	if err != nil {
		return nil, err
	}
	if string(f[0]) != "ok" {
		return nil, ErrFailed
	}
	return f[1], nil
}

// AsItem returns a password as PAM will hold it: a C string of bounded length.
func AsItem(password []byte) []byte {
	password, _, _ = bytes.Cut(password, []byte{0})
	return password[:min(len(password), maxSecret)]
}
