// Package pam is the worker's end of the wire to pam_keyprint.so, whose C is in
// the module directory.
//
// A message is one packet of at most 8 KiB on a socket pair: fields that each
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
//	release            forgets them                              no
//	signal NUMBER      signals the host's job, as Ctrl-C would   yes, once running again
//	result NAME        returns from the PAM line                 no
//
// A reply is "ok" or "failed", and a text. Any other message, a result that the
// line cannot have, or eight seconds of silence ends the worker.
package pam

import (
	"bytes"
	"errors"
	"strconv"
)

const (
	maxMessage = 8192
	maxSecret  = 4096
	callFields = 11
)

var errMalformed = errors.New("malformed message from the module")

// Line names the PAM line that calls.
type Line string

// The lines that reach the worker.
const (
	Capture   Line = "capture"
	Verify    Line = "verify"
	VerifyPAM Line = "verify-pam" // verify fallback=pam
	Confirm   Line = "confirm"
	Notice    Line = "notice"
)

// Result is what a line returns to libpam.
type Result string

// The results.
const (
	Refuse   Result = "refuse"   // PAM_AUTH_ERR
	Success  Result = "success"  // PAM_SUCCESS
	Ignore   Result = "ignore"   // PAM_IGNORE
	Fallback Result = "fallback" // PAM_AUTHINFO_UNAVAIL
	Cancel   Result = "cancel"   // PAM_CONV_ERR
)

// Call is one PAM line's request, with the items as they stand.
type Call struct {
	Line    Line
	Service string
	// User, UID and Home are the account as NSS gave it to the host.
	User string
	UID  uint32
	Home string
	// InGroup says that the user is in a group that enrols its members.
	InGroup bool

	TTY, RHost, RUser, SSHConnection string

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

func parseCall(message []byte) (Call, error) {
	f, err := split(message, callFields)
	if err != nil {
		return Call{}, err
	}
	uid, err := strconv.ParseUint(string(f[3]), 10, 32)
	if err != nil {
		return Call{}, errMalformed
	}
	return Call{
		Line: Line(f[0]), Service: string(f[1]),
		User: string(f[2]), UID: uint32(uid), Home: string(f[4]), InGroup: len(f[5]) > 0,
		TTY: string(f[6]), RHost: string(f[7]), RUser: string(f[8]),
		SSHConnection: string(f[9]), AuthTok: f[10],
	}, nil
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
