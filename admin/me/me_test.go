package me

import (
	"errors"
	"testing"

	"keyprint/pam"
)

func TestAReplyIsPutTogetherFromItsLines(t *testing.T) {
	card, err := readReply("Changing password.\n" + pam.ReplyPrefix + `{"card":{"codes_le` + "\n" + pam.ReplyPrefix + `ft":7}}` + "\n")
	if err != nil || card.CodesLeft != 7 {
		t.Errorf("the card is %+v: %v", card, err)
	}
	for _, out := range []string{"", "passwd: error\n", pam.ReplyPrefix + `{"card":` + "\n"} {
		if _, err := readReply(out); !errors.Is(err, errNoReply) {
			t.Errorf("%q: %v", out, err)
		}
	}
}
