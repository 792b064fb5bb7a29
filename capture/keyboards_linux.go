package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// evdevSetClock is _IOW('E', 0xa0, int). Its upper half differs between
// architectures, so it is taken from another request that writes an int.
const evdevSetClock = unix.TIOCSPTLCK&^0xffff | 'E'<<8 | 0xa0

const eventSize = int(unsafe.Sizeof(inputEvent{}))

// maxTyping is how long a desktop's keyboards are read, from a line's first key.
const maxTyping = time.Minute

// keyboards listens to a seat's keyboards for as long as the seat is in front.
// Whatever it cannot open or read only costs release times, so it has no errors
// to report.
type keyboards struct {
	keyLog
	seat          Seat // It is nil if there is none, and after close.
	consoleSwitch int  // This is the descriptor of activeConsole, or -1.
	devices       []int
	// shared says that other windows get the same keyboards' keys. Then they must
	// not wake the prompt, since anyone can count its wake-ups in /proc. Their
	// events wait in the kernel until the terminal has a byte.
	shared      bool
	timesCopied bool // The line has the keyboards' times.
}

// openKeyboards starts listening to a seat's keyboards. If the seat is nil, it opens nothing.
func openKeyboards(seat Seat) *keyboards {
	_, console := seat.(textConsole)
	k := &keyboards{seat: seat, consoleSwitch: -1, shared: !console}
	if seat != nil {
		k.consoleSwitch, _ = unix.Open(activeConsole, unix.O_RDONLY|unix.O_CLOEXEC, 0) // It is -1 on failure.
		k.openDevices()
	}
	return k
}

func (k *keyboards) openDevices() {
	_, _ = unix.Pread(k.consoleSwitch, make([]byte, 1), 0) // It stays urgent until it is read.
	if !k.seat.InFront() {
		return
	}
	devices, _ := filepath.Glob("/sys/class/input/event*") // The pattern is valid.
	for _, dir := range devices {
		if !isKeyboard(dir) || !k.seat.Has(dir) {
			continue
		}
		fd, err := unix.Open("/dev/input/"+filepath.Base(dir), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		if unix.IoctlSetPointerInt(fd, evdevSetClock, unix.CLOCK_MONOTONIC) != nil {
			closeDevice(fd)
			continue
		}
		k.devices = append(k.devices, fd)
	}
}

// isKeyboard reports whether a device has any of the lowest key codes, which
// come last in its bitmap. Mice and power buttons have none, and stay closed.
func isKeyboard(dir string) bool {
	bitmap, _ := os.ReadFile(dir + "/device/capabilities/key")
	words := bytes.Fields(bitmap)
	return len(words) > 0 && string(words[len(words)-1]) != "0"
}

// closeDevice does not wait: the kernel sits out an RCU grace period, tens of
// milliseconds for each device, after it has let go of the descriptor.
func closeDevice(fd int) { go func() { _ = unix.Close(fd) }() }

func (k *keyboards) closeDevices() {
	for _, fd := range k.devices {
		closeDevice(fd)
	}
	k.devices = nil
	k.noteLoss(now())
}

// close stops listening for good. It may be called again.
func (k *keyboards) close() {
	k.closeDevices()
	if k.consoleSwitch >= 0 {
		_ = unix.Close(k.consoleSwitch)
	}
	k.seat, k.consoleSwitch = nil, -1
}

func (k *keyboards) listening() bool { return len(k.devices) > 0 }

func (k *keyboards) watch(w *waitSet) {
	if k.consoleSwitch >= 0 {
		w.add(&w.urgent, k.consoleSwitch)
	}
	if !k.shared || k.timesCopied {
		k.watchDevices(w)
	}
}

func (k *keyboards) watchDevices(w *waitSet) {
	for _, fd := range k.devices {
		w.add(&w.readable, fd)
	}
}

// update takes in whatever the keyboards have. It asks them all, ready or not,
// because a key's byte can reach the terminal just before its event.
func (k *keyboards) update(w *waitSet) {
	if k.consoleSwitch >= 0 && w.urgent.IsSet(k.consoleSwitch) {
		// Unread events may be another console's, so they go with the descriptors.
		k.closeDevices()
		k.openDevices()
	}
	if k.shared && len(k.arrivals) > 0 && now()-k.arrivals[0].at > maxTyping {
		k.close()
	}
	if !k.listening() {
		return
	}
	var (
		buffers = make([][1536]byte, len(k.devices)) // Each holds 64 events, as the kernel's does.
		sizes   = make([]int, len(k.devices))
		event   inputEvent
	)
	defer func() { clear(buffers); event = inputEvent{} }()
	for i, fd := range k.devices {
		var err error
		if sizes[i], err = unix.Read(fd, buffers[i][:]); errors.Is(err, unix.ENODEV) { // It was unplugged.
			closeDevice(fd)
			k.devices[i] = -1
		}
	}
	// The seat is asked after the reads, so that its answer covers every event in them.
	// It is asked even if there were none, or the time that this takes would give a key away.
	if !k.seat.InFront() {
		k.closeDevices()
		return
	}
	more := false
	for i, fd := range k.devices {
		for events := buffers[i][:max(0, sizes[i])]; len(events) >= eventSize; events = events[eventSize:] {
			_, _ = binary.Decode(events, binary.NativeEndian, &event) // The slice is long enough.
			k.record(fd, event)
		}
		more = more || sizes[i] == len(buffers[i])
	}
	k.devices = slices.DeleteFunc(k.devices, func(fd int) bool { return fd < 0 })
	if more {
		k.update(&waitSet{})
	}
}

// arrived notes a key that the terminal has just delivered.
func (k *keyboards) arrived(s *stroke) {
	if k.seat != nil {
		k.arrivals = append(k.arrivals, arrival{s.press, s})
	}
}

// match gives a line that has ended the keyboards' times. A shared keyboard
// gives them to every key or to none.
func (k *keyboards) match() {
	if causes := k.causes(); !k.shared || k.listening() && k.inStep(causes) {
		k.copyTimes(causes)
		k.timesCopied = true
	}
}
