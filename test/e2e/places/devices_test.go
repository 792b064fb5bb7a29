package places

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func TestOnlyHerOwnDeviceIsScored(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.serve("sshd")
	s.wantUnfamiliar(device("laptop", home))
	s.introduce(device("laptop", home))
	s.wantFamiliar(device("laptop", elsewhere))

	// A thief on her own network gets no try, however often he comes, and spends none of her budget.
	for range 4 {
		s.wantUnfamiliar(device("thief", home))
	}
	s.wantFamiliar(device("laptop", home))

	s.Sh(`keyprint forget alice`)
	s.wantUnfamiliar(device("laptop", home))
}

// The machine is its own bastion, so both hops share an account as a fleet's machines do.
func TestOneCodeMakesALaptopFamiliarOnBothSidesOfABastion(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.serve("sshd")
	term := s.askedForACode(rig.Urgent("keyprint-ssh", "-J", "alice@127.0.0.1", "alice@localhost", whoami))
	term.Paste(s.codes[0])
	s.wantInByRhythm(term)
}

func TestScoringEverywhereIsAChoice(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.WriteFile("/etc/keyprint/config.toml", `new_places = "score"`, 0o644)
	s.serve("sshd")
	s.wantFamiliar(device("laptop", home))
}

func TestLeavingTheKeyOutChoosesNoPlace(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.serve("sshd", "su")
	// Her device, her network and the place of untraced sessions are all familiar.
	s.introduce(device("laptop", home))
	s.introduce(job("alice", suAlice))

	s.WriteFile("/root/keyless", "This file stands where the key's directory should be.", 0o644)
	keyless := device("keyless", home)
	s.wantUnfamiliar(keyless)
	term := s.askedForACode(keyless)
	if text := term.Text(); !strings.Contains(text, "has no key") || !strings.Contains(text, "not a directory") {
		t.Errorf("the client did not say why:\n%s", text)
	}
	term.HangUp()

	// A code lets a client with no key in, but vouches for no other such client.
	s.introduce(keyless)
	s.wantUnfamiliar(keyless)
}

func TestALostKeyCostsOneCode(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.serve("sshd")
	laptop := device("laptop", home)
	s.introduce(laptop)
	if mode := s.Sh(`stat -c %a /root/laptop/keyprint/device-key`); mode != "600\n" {
		t.Errorf("the key's mode is %s", mode)
	}
	s.Sh(`rm /root/laptop/keyprint/device-key`)
	term := s.askedForACode(laptop)
	if !strings.Contains(term.Text(), "made a key for this device") {
		t.Errorf("the client did not say why:\n%s", term.Text())
	}
	term.Paste(s.codes[0])
	s.wantIn(term)
	s.wantFamiliar(laptop)
}

func TestRetypesAddNothingToMaxAuthTries(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.configure("LogLevel VERBOSE")
	s.serve("sshd")
	s.introduce(device("laptop", home))
	var fourKeys []string
	for i := range 4 {
		fourKeys = append(fourKeys, "-i", fmt.Sprint("/root/unknown", i))
		s.Sh(`ssh-keygen -q -t ed25519 -N '' -f "$1"`, fourKeys[2*i+1])
	}
	login := device("laptop", home, fourKeys...)

	// By default sshd ends a connection at its sixth failure.
	term := s.Spawn(login)
	for refused := 0; ; refused++ {
		prompt := term.Match(anyPrompt)
		if prompt == nil {
			t.Fatalf("the connection ended after %d refused typings", refused)
		} else if prompt[1] == "code" && refused >= 2 {
			break
		}
		term.Type(password, s.alice.Impostor())
	}
	term.Paste(s.codes[0])
	s.wantIn(term)

	// The code has vouched for those typings, so the next must be someone else's.
	term = s.Spawn(login).ExpectPassword()
	term.Type(password, typist.New(2, password).Usual())
	term.ExpectRetype().Paste("")
	term.Expect("code: ")
	term.Paste(s.codes[1])
	s.wantIn(term)

	log := s.Log()
	if keys := strings.Count(log, "Failed publickey"); keys != 8 ||
		strings.Contains(log, "Failed keyboard-interactive") {
		t.Errorf("sshd counted more than the eight keys, or only %d of them", keys)
	}
}
