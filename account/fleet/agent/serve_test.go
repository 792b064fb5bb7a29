package agent

import (
	"strings"
	"testing"

	"keyprint/account/fleet"
)

// The server has no agent behind it, so a request that got past the queue would crash the test.
func TestARequestThatFindsTheQueueFullMeetsAnOutageAtOnce(t *testing.T) {
	s := server{queue: make(chan struct{}, maxQueue)}
	for range maxQueue {
		s.queue <- struct{}{}
	}
	reply := s.reply(fleet.Request{Operation: fleet.Fetch, Number: 7})
	if reply.Number != 7 || !strings.HasPrefix(reply.Fault, fleet.ErrUnreachable.Error()) {
		t.Errorf("the reply is %+v", reply)
	}
	if len(s.queue) != maxQueue {
		t.Error("the request has taken another's place out of the queue")
	}
}
