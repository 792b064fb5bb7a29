package capture

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Symbols are named as xterm.js names them, while Shift moves at any moment.
// Keys come up in the order in which they went down: otherwise two strays can
// be told apart by no one who does not know the layout.
func TestHoldsSurviveShift(t *testing.T) {
	const symbols = '⠁' // A run of symbols starts here, and the shifted ones 32 further on.
	usual := usualRoles()
	rapid.Check(t, func(t *rapid.T) {
		want, d := drawTyping(t), decode(usual, true)
		for i := 1; i < len(want); i++ {
			want[i].Hold = max(want[i].Hold, want[i-1].Hold-want[i].Interval+time.Millisecond)
		}
		shifted := 0
		for _, m := range motionsOf(want) {
			if rapid.Bool().Draw(t, "Shift moves") {
				shifted ^= shift
				d.feedAt(m.at, fmt.Sprintf(csi+"%d;%d:%du", leftShiftKey, 1+shifted, 3-2*shifted))
			}
			code, action := rune(m.char), released
			if code != '\r' {
				code += symbols - 'a' + rune(32*shifted)
			}
			if m.down {
				action = pressed
			}
			d.feedAt(m.at, fmt.Sprintf(csi+"%d;%d:%du", code, 1+shifted, action))
		}
		if got := d.line.entry().Typing; !slices.Equal(got, want) || d.line.keyDown() {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestStraysTakeLittleMemory(t *testing.T) {
	d := decode(usualRoles(), true, csi+"97;;97u")
	for range 1000 {
		d.feedAt(ms, csi+"98;1:3u")
	}
	if len(d.keys.strays) > len(d.keys.held) || !d.line.keyDown() {
		t.Errorf("%d strays are kept, and the key is down: %v", len(d.keys.strays), d.line.keyDown())
	}
}
