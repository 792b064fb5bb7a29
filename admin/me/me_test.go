package me

import (
	"errors"
	"testing"

	"keyprint/pam"
)

func TestAReplyIsPutTogetherFromItsLines(t *testing.T) {
	const line = "\n" + pam.ReplyPrefix
	card, err := readReply("Changing password." + line + `{"card":{"codes_le` + line + `ft":7}}` + "\n")
	if err != nil || card.CodesLeft != 7 {
		t.Errorf("the card is %+v: %v", card, err)
	}
	for _, out := range []string{"", "passwd: error\n", pam.ReplyPrefix + `{"card":` + "\n"} {
		if _, err := readReply(out); !errors.Is(err, errNoReply) {
			t.Errorf("%q: %v", out, err)
		}
	}
}
