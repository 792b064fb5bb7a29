package fleet

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/store"
)

// Patience is how long a login waits for an answer.
const Patience = time.Second

// Operation is what a request asks of the agent.
type Operation string

// These are the operations that the agent serves.
const (
	// Fetch brings a row up to date in the cache, and returns it with its models.
	Fetch Operation = "fetch"
	// Put replaces a row, if it still has the serial that the request names.
	Put Operation = "put"
	// SendHistory says that there are new records. It has no reply.
	SendHistory Operation = "send-history"
	// Sync does at once all that the agent does in the background.
	Sync Operation = "sync"
)

// Request is what a login or a command sends to the agent.
type Request struct {
	Number    int       `json:"number"`
	Operation Operation `json:"operation"`
	// Row has the name and, for Fetch, the ModelsSerial of the models that need not be sent.
	Row Row `json:"row,omitzero"`
	// Who is the local user that the request is for.
	Who account.Owner `json:"who,omitzero"`
	// Keep has a Fetch leave the models in the cache, for a user who was enrolled here.
	Keep bool `json:"keep,omitempty"`
	// Records are those of SendHistory that the login could not write to the cache itself.
	Records []account.Record `json:"records,omitempty"`
}

// Reply is the agent's answer to a request.
type Reply struct {
	Number int `json:"number"`
	// Row is the row as it now stands. After a Put that was Written it has no models.
	Row     Row    `json:"row,omitzero"`
	Written bool   `json:"written,omitempty"`
	Synced  Synced `json:"synced,omitzero"`
	// Fault says why the request failed, and Denied that it was against the database's rules.
	Fault  string `json:"fault,omitempty"`
	Denied bool   `json:"denied,omitempty"`
}

// Synced counts the fleet's accounts, and what a sync has done to them.
type Synced struct {
	Accounts int `json:"accounts"`
	Updated  int `json:"updated"`
	// Merged counts those that had changed here during an outage.
	Merged  int `json:"merged"`
	Removed int `json:"removed"`
	// Repaired counts those of which the database had lost something.
	Repaired int `json:"repaired"`
}

var (
	// ErrUnreachable wraps every failure to use the database but a refusal.
	ErrUnreachable = errors.New("the fleet's database is out of reach")
	// ErrNoAgent is the ErrUnreachable that is this machine's own fault: its agent does not run.
	ErrNoAgent = fmt.Errorf("%w, since %s does not run", ErrUnreachable, AgentName)
	// ErrLate is for an answer that has not come in time.
	ErrLate = fmt.Errorf("%w: it has not answered in time", ErrUnreachable)
)

// agentFault is an error that the agent has met.
type agentFault struct {
	text string
	kind error
}

func (f agentFault) Error() string { return f.text }
func (f agentFault) Unwrap() error { return f.kind }

// Err returns the reply's fault.
func (r Reply) Err() error {
	const longest = 1000
	text := r.Fault[:min(len(r.Fault), longest)]
	switch {
	case r.Fault == "":
		return nil
	case r.Denied:
		return agentFault{text, store.ErrDenied}
	}
	return agentFault{text, ErrUnreachable}
}

// Link is a connection to the agent.
type Link struct {
	// Wait bounds each request.
	Wait time.Duration

	mu      sync.Mutex
	socket  *os.File
	replies chan Reply
	number  int
	// broken is why nothing more can be sent.
	broken error
}

// Dial connects to the agent without waiting. If that fails, so does every request.
func Dial(c Cache) *Link {
	l := &Link{Wait: Patience, replies: make(chan Reply, 8)}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err == nil {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: c.Socket()})
		l.socket = os.NewFile(uintptr(fd), c.Socket())
	}
	if err != nil {
		l.broken = fmt.Errorf("%w: %w", ErrNoAgent, err)
		return l
	}
	go func() {
		defer close(l.replies)
		for in := bufio.NewReader(l.socket); ; {
			var reply Reply
			if Receive(in, &reply) != nil {
				return
			}
			l.replies <- reply
		}
	}()
	return l
}

// Close hangs up.
func (l *Link) Close() { _ = l.socket.Close() }

// Broken returns why the link can no longer be used, or nil if it can.
func (l *Link) Broken() error { return l.broken }

// Ask sends a request, and waits for its reply.
func (l *Link) Ask(r Request) (Reply, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return Reply{}, l.broken
	}
	l.number++
	r.Number = l.number
	deadline := time.Now().Add(l.Wait)
	_ = l.socket.SetWriteDeadline(deadline) // A socket always takes one.
	if err := Send(l.socket, &r); err != nil {
		l.broken = fmt.Errorf("%w: %w", ErrNoAgent, err)
		return Reply{}, l.broken
	}
	for late := time.After(time.Until(deadline)); r.Operation != SendHistory; {
		select {
		case reply, open := <-l.replies:
			if !open {
				l.broken = ErrNoAgent
				return Reply{}, l.broken
			} else if reply.Number == r.Number {
				return reply, reply.Err()
			}
		case <-late:
			return Reply{}, ErrLate
		}
	}
	return Reply{}, nil
}
