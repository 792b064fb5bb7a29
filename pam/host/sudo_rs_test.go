package host

import (
	"testing"

	"keyprint/capture"
)

func TestTabHidesTheStarsOfANewSudoRS(t *testing.T) {
	for _, name := range []string{"/etc/sudoers", "/etc/sudoers-rs"} {
		on, off := readSudoers(name, scope{}, sudoDefaults{stars: true}), readSudoers(name, scope{}, sudoDefaults{})
		if on.stars == off.stars {
			t.Skip("this machine's own sudoers sets pwfeedback")
		}
	}
	call := sudoCall{items: Items{Translate: func(_, text string) string { return text }}}
	for v, want := range map[version]capture.Stars{{0, 2, 12}: capture.NoStars, {0, 2, 13}: capture.StarsUntilTab} {
		if got := call.sudoRS(v).Stars; got != want {
			t.Errorf("%v: got %d, want %d", v, got, want)
		}
	}
}
