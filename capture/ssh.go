package capture

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"keyprint/scorer"
)

// sshd hands PAM whole lines, so over SSH the client times the keys. The server
// asks with a hidden keyboard-interactive prompt, and keyprint-ssh answers with
// one line:
//
//	Password: [keyprint-ssh tag NONCE]:
//	keyprint2:NONCE:PROOF:TIMINGS:PASSWORD
//
// The prompt starts as everyone else's does, for scripts that wait for it. Any
// answer that does not have this form is a bare password.
//
// PROOF is the base64 of the device's Ed25519 public key and of its signature
// over the rest of the answer. It is empty if the client has no key. TIMINGS is
// what ssh_timings.go describes. Where there are none it is "bunched", "retype" or empty.
//
// The nonce keeps a password from ever being read as an answer, and keeps a
// signed answer from being used twice. The signature does not name the server,
// because ssh does not tell an askpass program which host key it has met.
const (
	answerVersion = "keyprint2"
	tagStart      = ": [keyprint-ssh tag "
	tagEnd        = "]: "
	nonceLength   = 12 // Twelve characters of base32 hold 60 bits.
	sayRetype     = "retype"
	sayBunched    = "bunched"
	noticeEnd     = "\n[keyprint] Press Enter to continue: "

	// maxAnswer is where ssh silently cuts what an askpass program prints.
	maxAnswer = 1023
)

var challengeTag = regexp.MustCompile(regexp.QuoteMeta(tagStart) + `([A-Z2-7]{12})` + regexp.QuoteMeta(tagEnd) + `$`)

// Challenge is one request for a timed password over SSH. Use a new one for
// every prompt.
type Challenge struct{ nonce string }

// NewChallenge returns a challenge with a fresh nonce.
func NewChallenge() Challenge { return Challenge{nonce: rand.Text()[:nonceLength]} }

// Prompt is the hidden prompt that asks for a password and its timings, under a
// label such as "Password".
func (c Challenge) Prompt(label string) string { return label + tagStart + c.nonce + tagEnd }

// Parse reads the answer to c. Anything but a well-formed answer with c's nonce
// is a bare password, which is what a stock client sends. The entry's Password
// is a part of answer, not a copy.
func (c Challenge) Parse(answer []byte) Entry {
	bare := Entry{Password: answer}
	body, isAnswer := bytes.CutPrefix(answer, c.head())
	fields := bytes.SplitN(body, []byte(":"), 3)
	if !isAnswer || len(fields) != 3 || len(answer) > maxAnswer {
		return bare
	}
	proof, timings, password := fields[0], fields[1], fields[2]
	entry := Entry{Password: password, Client: true}
	switch string(timings) {
	case "":
	case sayRetype:
		entry.Retype = true
	case sayBunched:
		entry.Bunched = true
	default:
		typing, ok := decodeTimings(timings, utf8.RuneCount(password)+1)
		if !ok || len(typing) > scorer.MaxKeys+1 {
			return bare
		}
		entry.Bunched = typing.Bunched()
		if typing.Usable() {
			entry.Typing = typing
		}
	}
	entry.Device = c.signer(proof, timings, password)
	return entry
}

// signer returns the device whose signature the proof holds, or "".
func (c Challenge) signer(proof, timings, password []byte) string {
	decoded, err := base64.RawStdEncoding.AppendDecode(nil, proof)
	if err != nil || len(decoded) != ed25519.PublicKeySize+ed25519.SignatureSize {
		return ""
	}
	public, signature := decoded[:ed25519.PublicKeySize], decoded[ed25519.PublicKeySize:]
	unsigned := c.join(nil, timings, password)
	defer clear(unsigned)
	if !ed25519.Verify(public, unsigned, signature) {
		return ""
	}
	return Fingerprint(public)
}

// Fingerprint returns the [Entry.Device] of a device's key: the first 128 bits
// of its SHA-256 hash, as 26 lower-case letters and digits.
func Fingerprint(key ed25519.PublicKey) string {
	hash := sha256.Sum256(key)
	return strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(hash[:16]))
}

// FindChallenge is the client's side of Prompt. If the prompt, as ssh passes
// it on, asks for timings, it returns the challenge and the prompt to show.
func FindChallenge(prompt string) (c Challenge, shown string, ok bool) {
	at := challengeTag.FindStringSubmatchIndex(prompt)
	if at == nil {
		return Challenge{}, prompt, false
	}
	return Challenge{nonce: prompt[at[2]:at[3]]}, prompt[:at[0]] + ": ", true
}

// Answer is the client's side of Parse. It signs with the device's key, unless
// that is nil. The caller clears the answer after use.
//
// The timings of any password of up to 396 bytes fit in an answer. Where they do
// not fit they are left out, and a password that still does not fit is sent bare.
func (c Challenge) Answer(e Entry, key ed25519.PrivateKey) []byte {
	// ssh ends an answer at CR or LF, and PAM ends it at NUL.
	if bytes.ContainsAny(e.Password, "\x00\r\n") {
		return e.Password
	}
	for _, timings := range [][]byte{timingsField(e), nil} {
		answer := c.join(c.prove(key, timings, e.Password), timings, e.Password)
		if len(answer) <= maxAnswer {
			return answer
		}
		clear(answer)
	}
	return e.Password
}

func timingsField(e Entry) []byte {
	switch characters := utf8.RuneCount(e.Password); {
	case e.Bunched && e.Typing == nil:
		return []byte(sayBunched)
	case e.Retype:
		return []byte(sayRetype)
	case len(e.Typing) == characters+1 && characters <= scorer.MaxKeys:
		return encodeTimings(e.Typing)
	}
	return nil
}

func (c Challenge) prove(key ed25519.PrivateKey, timings, password []byte) []byte {
	if key == nil {
		return nil
	}
	unsigned := c.join(nil, timings, password)
	defer clear(unsigned)
	public := key.Public().(ed25519.PublicKey)
	return base64.RawStdEncoding.AppendEncode(nil, slices.Concat(public, ed25519.Sign(key, unsigned)))
}

func (c Challenge) head() []byte { return []byte(answerVersion + ":" + c.nonce + ":") }

func (c Challenge) join(proof, timings, password []byte) []byte {
	return slices.Concat(c.head(), proof, []byte(":"), timings, []byte(":"), password)
}

// Notice returns a hidden prompt that only shows text, which may have several
// lines. keyprint-ssh prints it and answers at once, and a stock client waits for
// Enter. PAM_TEXT_INFO will not do: older sshd holds it back until a shell
// starts, and so never shows it to a command or a refused login.
func Notice(text string) string { return strings.TrimRight(text, "\n") + noticeEnd }

// FindNotice is the client's side of Notice.
func FindNotice(prompt string) (text string, ok bool) { return strings.CutSuffix(prompt, noticeEnd) }
