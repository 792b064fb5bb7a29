package pam

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// patience is how long the worker vouches for itself while it waits on anything
// but a person. A slow disk gets this long; a deadlock gets no longer.
const patience = 30 * time.Second

// beatEvery is as seldom as the module bears, so that waiting prompts cost nothing.
const beatEvery = 3 * time.Second

// Level is a syslog priority.
type Level int

// The levels in use.
const (
	LogError  Level = 3
	LogNotice Level = 5
	LogInfo   Level = 6
)

// Link is the worker's connection to the module.
type Link struct {
	socket   *os.File
	incoming chan []byte
	gone     context.Context
	// beats is how many more times to say "alive".
	beats atomic.Int64
	host  int
	// called says that a line of the stack waits for its result.
	called bool
}

// Connect takes over the socket that the module passed as fd.
func Connect(fd int) (*Link, error) {
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	host, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		return nil, errors.New("the host's process id is missing")
	}
	syscall.CloseOnExec(fd)
	gone, hangUp := context.WithCancel(context.Background())
	l := &Link{socket: os.NewFile(uintptr(fd), "module"), incoming: make(chan []byte, 1), gone: gone, host: host}
	go l.listen(hangUp)
	go l.beat()
	return l, nil
}

// listen reads all the time, so that the host's death ends a prompt at once.
func (l *Link) listen(hangUp context.CancelFunc) {
	defer hangUp()
	defer close(l.incoming)
	for {
		message := make([]byte, maxMessage)
		size, err := l.socket.Read(message)
		if err != nil {
			return
		}
		l.incoming <- message[:size]
	}
}

func (l *Link) beat() {
	for range time.Tick(beatEvery) {
		if l.beats.Add(-1) >= 0 {
			l.send("alive")
		}
	}
}

// Host returns the host's process id, as /proc has it.
func (l *Link) Host() int { return l.host }

// Context ends when the host has gone.
func (l *Link) Context() context.Context { return l.gone }

// receive waits for the module, which is not listening for beats meanwhile.
func (l *Link) receive() ([]byte, error) {
	l.beats.Store(0)
	message, open := <-l.incoming
	l.beats.Store(int64(patience / beatEvery))
	if !open {
		return nil, io.EOF
	}
	return message, nil
}

// send drops errors: a host that has gone shows in the next receive.
func (l *Link) send(verb string, fields ...[]byte) {
	message := bytes.Join(append(append([][]byte{[]byte(verb)}, fields...), nil), []byte{0})
	_, _ = l.socket.Write(message)
	clear(message)
}

func (l *Link) request(verb string, fields ...[]byte) ([]byte, error) {
	l.send(verb, fields...)
	message, err := l.receive()
	if err != nil {
		return nil, err
	}
	return parseReply(message)
}

// Next waits for a PAM line to call. It returns io.EOF when the host is done.
func (l *Link) Next() (Call, error) {
	message, err := l.receive()
	if err != nil {
		return Call{}, err
	}
	l.called = true
	return parseCall(message)
}

// Return ends the call, unless it has ended. The module may kill the worker at
// any time afterwards.
func (l *Link) Return(r Result) {
	if !l.called {
		return
	}
	l.called = false
	l.send("result", []byte(r))
}

// Entered says that the line on a lent terminal is complete, so that capture may
// return before the terminal is given back.
func (l *Link) Entered() { l.send("entered") }

// Translate returns a message of a gettext domain in the host's language.
func (l *Link) Translate(domain, text string) string {
	translated, _ := l.request("translate", []byte(domain), []byte(text))
	return cmp.Or(string(translated), text)
}

// Log writes a line to the auth log.
func (l *Link) Log(level Level, line string) {
	l.send("log", strconv.AppendInt(nil, int64(level), 10), AsItem([]byte(line)))
}

// SetAuthTok hands the password to the modules that check it.
func (l *Link) SetAuthTok(password []byte) { l.send("authtok", AsItem(password)) }

// Ask puts a hidden question through the host's conversation.
func (l *Link) Ask(prompt string) ([]byte, error) { return l.request("ask", AsItem([]byte(prompt))) }

// Tell shows text through the host's conversation.
func (l *Link) Tell(text string) error {
	_, err := l.request("tell", AsItem([]byte(text)))
	return err
}

// Signal signals the host's job, and returns once the host is running again.
func (l *Link) Signal(signal syscall.Signal) error {
	_, err := l.request("signal", strconv.AppendInt(nil, int64(signal), 10))
	return err
}

// Borrow has the module wait for as long as a prompt on the terminal at path
// takes, and restore that terminal if the worker dies before release is called.
func (l *Link) Borrow(path, undo string) (release func(), err error) {
	if _, err := l.request("guard", []byte(path), []byte(undo)); err != nil {
		return nil, err
	}
	left := l.beats.Swap(math.MaxInt64)
	return func() {
		l.beats.Store(left)
		l.send("release")
	}, nil
}
