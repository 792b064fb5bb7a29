package site

import (
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/test/rig"
)

// Link carries TCP connections from an address in one system to one in another.
// It is safe for concurrent use.
type Link struct {
	listener net.Listener
	dial     func() (net.Conn, error)

	mu       sync.Mutex
	mended   *sync.Cond
	cut      bool
	delay    time.Duration
	open     int
	messages int
	traffic  []byte
	tapped   bool
	faultAt  int
	fault    func()
}

// Connect makes the address near, in from, lead to the address far, in to.
// A nil from is the test's own network.
func Connect(t rig.T, from *rig.System, near string, to *rig.System, far string) *Link {
	t.Helper()
	l := &Link{dial: func() (conn net.Conn, err error) {
		err = to.Do(func() (err error) {
			conn, err = net.Dial("tcp", far)
			return err
		})
		return conn, err
	}}
	l.mended = sync.NewCond(&l.mu)
	listen := func() (err error) {
		l.listener, err = net.Listen("tcp", near)
		return err
	}
	if from == nil {
		check(t, listen())
	} else {
		check(t, from.Do(listen))
	}
	t.Cleanup(func() {
		l.listener.Close()
		l.Mend()
	})
	go l.serve()
	return l
}

// Address is where the link listens.
func (l *Link) Address() string { return l.listener.Addr().String() }

func (l *Link) serve() {
	for {
		near, err := l.listener.Accept()
		if err != nil {
			return
		}
		l.change(func() { l.open++ })
		go func() {
			defer l.change(func() { l.open-- })
			defer near.Close()
			far, err := l.dial()
			if err != nil {
				return
			}
			defer far.Close()
			var both sync.WaitGroup
			both.Go(func() { l.carry(near, far) })
			l.carry(far, near)
			both.Wait()
		}()
	}
}

func (l *Link) carry(from, to net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		l.travel(buffer[:n])
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			_ = to.(*net.TCPConn).CloseWrite() // This fails if that end is gone too.
			return
		}
	}
}

// travel returns when a message, or the end of a stream, would have arrived.
func (l *Link) travel(message []byte) {
	l.mu.Lock()
	var fault func()
	if len(message) > 0 {
		l.messages++
		if l.messages == l.faultAt {
			fault = l.fault
		}
	}
	if l.tapped {
		l.traffic = append(l.traffic, message...)
	}
	l.mu.Unlock()
	if fault != nil {
		fault()
	}

	l.mu.Lock()
	for l.cut {
		l.mended.Wait()
	}
	delay := unix.NsecToTimespec(l.delay.Nanoseconds())
	l.mu.Unlock()
	// time.Sleep would round a short wait up to a millisecond.
	for interrupted := delay.Nano() > 0; interrupted; {
		interrupted = errors.Is(unix.Nanosleep(&delay, &delay), unix.EINTR)
	}
}

func (l *Link) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	l.mended.Broadcast()
}

// Cut makes the link silent in both directions. Neither end is told.
func (l *Link) Cut() { l.change(func() { l.cut = true }) }

// Mend undoes Cut. What was sent meanwhile arrives now, as TCP would resend it.
func (l *Link) Mend() { l.change(func() { l.cut = false }) }

// Slow gives the link a round-trip time.
func (l *Link) Slow(roundTrip time.Duration) { l.change(func() { l.delay = roundTrip / 2 }) }

// Idle reports whether the link has no connection. A cut one keeps all that it gets.
func (l *Link) Idle() (idle bool) {
	l.change(func() { idle = l.open == 0 })
	return idle
}

// Messages counts the writes that have entered the link, from either end.
func (l *Link) Messages() (n int) {
	l.change(func() { n = l.messages })
	return n
}

// Before calls fault once, while the nth message from now is on its way. The
// first is 1, and 0 calls off an earlier Before. Fault runs on another goroutine.
func (l *Link) Before(n int, fault func()) {
	l.change(func() { l.faultAt, l.fault = l.messages+n, fault })
}

// Tap records the link from now on, and returns a function that reads the record.
func (l *Link) Tap() func() string {
	l.change(func() { l.tapped = true })
	return func() (traffic string) {
		l.change(func() { traffic = string(l.traffic) })
		return traffic
	}
}
