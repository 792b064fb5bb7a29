package pam

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func message(fields ...string) []byte { return []byte(strings.Join(fields, "\x00") + "\x00") }

var call = message("verify", "sshd", "alice", "1000", "/home/alice", "? 27 50 ", "1001", "bob", "1", "ssh", "192.0.2.1",
	"carol", "192.0.2.1 4000 192.0.2.2 22", "seat0", "status", "expired", "1500", "secret")

func TestParseCall(t *testing.T) {
	want := Call{
		Line: Verify, Service: "sshd", User: "alice", UID: 1000, Home: "/home/alice",
		Groups: []uint32{27, 50}, GroupsUnsure: true, CallerUID: 1001, Caller: "bob", AtGate: true,
		TTY: "ssh", RHost: "192.0.2.1", RUser: "carol", SSHConnection: "192.0.2.1 4000 192.0.2.2 22",
		Seat: "seat0", Request: "status", Expired: true, Alarm: 1500 * time.Millisecond, AuthTok: []byte("secret"),
	}
	if got, err := parseCall(call); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	// Read as any number, these would be another user's: root's, as a rule.
	for _, uid := range []string{"", "-1", "4294967296", "0x0", "1000 "} {
		if got, err := parseCall(bytes.Replace(call, []byte("1000"), []byte(uid), 1)); err == nil {
			t.Errorf("uid %q was read as %d", uid, got.UID)
		}
	}
}

func TestACallOfAnEarlierReleaseIsRefused(t *testing.T) {
	for _, fields := range []int{11, 15} {
		old := append([]string{"verify", "su", "alice", "1000"}, make([]string, fields-4)...)
		if got, err := parseCall(message(old...)); err == nil {
			t.Errorf("%d fields were read as %+v", fields, got)
		}
	}
}

func TestLimitsAreTheModules(t *testing.T) {
	header, err := os.ReadFile("module/keyprint.h")
	if err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("#define MAX_MESSAGE %d\n#define MAX_SECRET %d\n", maxMessage, maxSecret)
	if !strings.Contains(string(header), want) {
		t.Errorf("keyprint.h lacks\n%s", want)
	}
}

func FuzzParseCall(f *testing.F) {
	for _, seed := range [][]byte{call, call[:len(call)-1], append(message("extra"), call...), message(), nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := parseCall(data)
		if err != nil {
			return
		}
		head := message(string(c.Line), c.Service, c.User)
		tail, fields := message("", string(c.AuthTok)), bytes.Count(data, []byte{0})
		if fields != callFields || !bytes.HasPrefix(data, head) || !bytes.HasSuffix(data, tail) {
			t.Errorf("%q was read as %+v", data, c)
		}
	})
}

func FuzzParseReply(f *testing.F) {
	for _, seed := range [][]byte{
		message("ok", "text"), message("ok", ""), message("failed", ""), message("ok"), []byte("ok\x00text"), nil,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := parseReply(data)
		wellFormed := bytes.Count(data, []byte{0}) == 2 && bytes.HasSuffix(data, []byte{0})
		switch {
		case !wellFormed && errors.Is(err, errMalformed):
		case wellFormed && !bytes.HasPrefix(data, message("ok")) && errors.Is(err, ErrFailed):
		case wellFormed && err == nil && bytes.Equal(data, message("ok", string(text))):
		default:
			t.Errorf("%q was read as %q, %v", data, text, err)
		}
	})
}

// Whatever is typed stays one field of a message that fits.
func FuzzAsItem(f *testing.F) {
	f.Add([]byte("pass\x00word"))
	f.Add(bytes.Repeat([]byte("x"), maxMessage))
	f.Fuzz(func(t *testing.T, password []byte) {
		item := AsItem(password)
		whole := len(password) <= maxSecret && bytes.IndexByte(password, 0) < 0
		if len(item) > maxSecret || bytes.IndexByte(item, 0) >= 0 || !bytes.HasPrefix(password, item) ||
			whole && len(item) != len(password) {
			t.Errorf("%q became %q", password, item)
		}
	})
}
