package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	consoleMajor, lastConsole = 4, 63

	kdGetMode, kdText = 0x4b3b, 0
	// evdevSetClock is _IOW('E', 0xa0, int). Its upper half differs between
	// architectures, so it is taken from another request that writes an int.
	evdevSetClock = unix.TIOCSPTLCK&^0xffff | 'E'<<8 | 0xa0

	// activeConsole names the console on the screen, and is urgent after a switch.
	activeConsole = "/sys/class/tty/tty0/active"
)

// console listens to the keyboards for as long as their keys go to one text
// console. It is inert on any other terminal. Whatever it cannot open or read
// only costs release times, so it has no errors to report.
type console struct {
	keyLog
	terminal  int
	name      string // as in activeConsole
	active    int    // activeConsole, or -1 if inert
	keyboards []int
}

func openConsole(terminal int) *console {
	c := &console{terminal: terminal, active: -1}
	major, minor := device(terminal)
	if major != consoleMajor || minor > lastConsole {
		return c
	}
	if fd, err := unix.Open(activeConsole, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		c.name, c.active = fmt.Sprintf("tty%d\n", minor), fd
		c.openKeyboards()
	}
	return c
}

// inFront reports whether keys go to this console.
func (c *console) inFront() bool {
	var name [16]byte
	n, err := unix.Pread(c.active, name[:], 0)
	if err != nil || string(name[:n]) != c.name {
		return false
	}
	mode, err := unix.IoctlGetUint32(c.terminal, kdGetMode)
	return err == nil && mode == kdText
}

func (c *console) openKeyboards() {
	if !c.inFront() {
		return
	}
	devices, _ := filepath.Glob("/sys/class/input/event*") // the pattern is valid
	for _, dir := range devices {
		if !isKeyboard(dir) {
			continue
		}
		fd, err := unix.Open("/dev/input/"+filepath.Base(dir), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		if unix.IoctlSetPointerInt(fd, evdevSetClock, unix.CLOCK_MONOTONIC) != nil {
			closeKeyboard(fd)
			continue
		}
		c.keyboards = append(c.keyboards, fd)
	}
}

// isKeyboard reports whether a device has any of the lowest key codes, which
// come last in its bitmap. Mice and power buttons have none, and stay closed.
func isKeyboard(dir string) bool {
	bitmap, _ := os.ReadFile(dir + "/device/capabilities/key")
	words := bytes.Fields(bitmap)
	return len(words) > 0 && string(words[len(words)-1]) != "0"
}

// closeKeyboard does not wait: the kernel sits out an RCU grace period, tens of
// milliseconds for each device, after it has let go of the descriptor.
func closeKeyboard(fd int) { go func() { _ = unix.Close(fd) }() }

func (c *console) closeKeyboards() {
	for _, fd := range c.keyboards {
		closeKeyboard(fd)
	}
	c.keyboards = nil
	c.held.forget()
}

func (c *console) close() {
	if c.active >= 0 {
		c.closeKeyboards()
		_ = unix.Close(c.active)
		c.active = -1
	}
}

func (c *console) listening() bool { return len(c.keyboards) > 0 }

func (c *console) watch(w *waitSet) {
	if c.active >= 0 {
		w.add(&w.urgent, c.active)
	}
	for _, fd := range c.keyboards {
		w.add(&w.readable, fd)
	}
}

// update takes in whatever the keyboards have. It asks them all, ready or not,
// because a key's byte can reach the terminal just before its event.
func (c *console) update(w *waitSet) {
	if c.active >= 0 && w.urgent.IsSet(c.active) {
		// Unread events may be another console's, so they go with the descriptors.
		c.closeKeyboards()
		c.openKeyboards()
	}
	for _, fd := range c.keyboards {
		switch err := c.readKeyboard(fd); {
		case errors.Is(err, errNotInFront):
			c.closeKeyboards()
			return
		case errors.Is(err, unix.ENODEV): // it was unplugged; the others are read next time
			closeKeyboard(fd)
			c.keyboards = slices.DeleteFunc(c.keyboards, func(other int) bool { return other == fd })
			return
		}
	}
}

var errNotInFront = errors.New("keys go to another console")

func (c *console) readKeyboard(fd int) error {
	var (
		buffer [1536]byte // 64 events
		event  inputEvent
	)
	defer func() { buffer, event = [len(buffer)]byte{}, inputEvent{} }()
	n, err := unix.Read(fd, buffer[:])
	if err != nil {
		return err
	}
	// Asked after the read, so that the answer covers every event in it.
	if !c.inFront() {
		return errNotInFront
	}
	for events := buffer[:n]; len(events) > 0; events = events[n:] {
		if n, err = binary.Decode(events, binary.NativeEndian, &event); err != nil {
			return err
		}
		c.record(fd, event)
	}
	return nil
}

// arrived notes a key that the terminal has just delivered.
func (c *console) arrived(s *stroke) {
	if c.listening() {
		c.arrivals = append(c.arrivals, arrival{s.press, s})
	}
}
