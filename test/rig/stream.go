package rig

import (
	"io"
	"sync"
	"syscall"
)

type source interface {
	syscall.Conn
	io.Closer
}

// stream collects what arrives on a non-blocking descriptor.
type stream struct {
	source  source
	raw     syscall.RawConn
	receive func([]byte) []byte // receive sees the bytes of each read, and returns those to keep.

	mu      sync.Mutex
	data    []byte
	mirror  io.Writer
	changed chan struct{} // changed is closed and replaced when data grows.
}

func follow(src source, receive func([]byte) []byte) (*stream, error) {
	raw, err := src.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &stream{source: src, raw: raw, receive: receive, mirror: io.Discard, changed: make(chan struct{})}
	go func() {
		// The callback never reports that it is done, so Read returns only when the stream is closed.
		_ = raw.Read(func(fd uintptr) bool { s.drain(fd); return false })
	}()
	return s, nil
}

func (s *stream) drain(fd uintptr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var buf [16 << 10]byte
	for {
		n, _ := syscall.Read(int(fd), buf[:])
		if n <= 0 {
			return
		}
		s.data = append(s.data, s.receive(buf[:n])...)
		_, _ = s.mirror.Write(buf[:n]) // The mirror is only for show, so a failed write does not matter.
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

// snapshot returns all that was written before the call, and a channel that
// closes when there is more.
func (s *stream) snapshot() (string, <-chan struct{}) {
	_ = s.raw.Control(s.drain) // This fails on a closed stream, which has nothing more to read.
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.data), s.changed
}

func (s *stream) close() {
	_ = s.raw.Control(s.drain)
	s.source.Close()
}
