package rig

/*
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

struct stroke {
	int64_t at; // The stroke is due this many nanoseconds after the start.
	int length, release;
};

// stalled reports a stroke that is late, or a reader that has yet to take the
// one before. Either would blur the rhythm.
static int stalled(int far, struct timespec due, int64_t gap) {
	const int64_t slack = 20000000;
	struct timespec now;
	int unread = 0;
	// This waits for a byte that the kernel has yet to hand to the terminal.
	poll(&(struct pollfd){.fd = far, .events = POLLIN}, 1, 0);
	clock_gettime(CLOCK_MONOTONIC, &now);
	ioctl(far, FIONREAD, &unread);
	return (now.tv_sec - due.tv_sec) * 1000000000 + now.tv_nsec - due.tv_nsec > slack || (unread && gap > slack);
}

static struct timespec sleep_until(struct timespec start, int64_t at) {
	int64_t ns = start.tv_nsec + at;
	struct timespec due = {start.tv_sec + ns / 1000000000, ns % 1000000000};
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR) {
	}
	return due;
}

// play is in C because a goroutine that wakes on time may still wait for Go's
// scheduler. A release is dropped if the program has left kitty mode by then.
// Given the terminal's far end, it gives up with ETIME if a press stalls.
static int play(int fd, int far, const struct stroke *strokes, int n, const char *bytes, int32_t *kitty) {
	struct sched_param usual, urgent = {.sched_priority = 10};
	int policy, err = 0;
	pthread_getschedparam(pthread_self(), &policy, &usual);
	// Where this is forbidden, the timing is as good as the load allows.
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &urgent);

	struct timespec start;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < n && !err; bytes += strokes[i++].length) {
		// A reader that is late by most of a long interval would pass the test below.
		const int64_t soon = 35000000;
		if (far >= 0 && i > 0 && !strokes[i].release && strokes[i].at - strokes[i - 1].at > soon &&
		    stalled(far, sleep_until(start, strokes[i - 1].at + soon), soon)) {
			err = ETIME;
			break;
		}
		struct timespec due = sleep_until(start, strokes[i].at);
		if (strokes[i].release && !__atomic_load_n(kitty, __ATOMIC_SEQ_CST))
			continue;
		if (far >= 0 && i > 0 && !strokes[i].release && stalled(far, due, strokes[i].at - strokes[i - 1].at))
			err = ETIME;
		else if (write(fd, bytes, strokes[i].length) < 0)
			err = errno;
	}
	pthread_setschedparam(pthread_self(), policy, &usual);
	return err;
}
*/
import "C"

import (
	"cmp"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"keyprint/scorer"
)

// Control keys, for [Terminal.Send].
const (
	CtrlC     = "\x03"
	CtrlD     = "\x04"
	CtrlU     = "\x15"
	CtrlZ     = "\x1a"
	Backspace = "\x7f"
	Enter     = "\r"
)

// What Type uses in place of a time that is scorer.Unknown.
const (
	usualInterval = 150 * time.Millisecond
	usualHold     = 80 * time.Millisecond
)

// retypings is how often Type starts again before it types on regardless.
const retypings = 10

// Stroke is input that arrives in one piece.
type Stroke struct {
	At    time.Duration // At is measured from the start of Play.
	Bytes string

	release bool
}

// Send writes bytes at once, as they are.
func (t *Terminal) Send(bytes string) {
	t.sys.t.Helper()
	_, err := t.master.WriteString(bytes)
	check(t.sys.t, err)
}

// Paste sends a line and its Enter at once, which has no rhythm.
func (t *Terminal) Paste(line string) {
	t.sys.t.Helper()
	t.Send(line + Enter)
}

// Type types the password and Enter. The typing has one key for each.
func (t *Terminal) Type(password string, typing scorer.Typing) {
	t.sys.t.Helper()
	chars := []rune(password + Enter)
	if len(chars) != len(typing) {
		t.sys.t.Fatalf("rig: the password and Enter are %d keys, but the typing has %d", len(chars), len(typing))
	}
	// The pause before the first key lets the program ask for kitty mode.
	time.Sleep(usualInterval)
	flags := t.KittyFlags()
	var strokes []Stroke
	var at time.Duration
	for i, key := range typing {
		if i > 0 {
			at += known(key.Interval, usualInterval)
		}
		press, release := kittyKey(chars[i], flags)
		strokes = append(strokes, Stroke{At: at, Bytes: press})
		if release != "" {
			strokes = append(strokes, Stroke{At: at + known(key.Hold, usualHold), Bytes: release, release: true})
		}
	}
	// A typist whom the machine held up erases the line and starts again.
	for range retypings {
		if t.play(strokes, int(t.far.Fd())) {
			return
		}
		t.sys.t.Logf("rig: the machine stalled during a typing, which starts again")
		t.Send(CtrlU)
		time.Sleep(usualInterval)
	}
	t.Play(strokes)
}

func known(d, otherwise time.Duration) time.Duration {
	if d == scorer.Unknown {
		return otherwise
	}
	return d
}

// Play sends each stroke at its time, at real-time priority.
func (t *Terminal) Play(strokes []Stroke) {
	t.sys.t.Helper()
	t.play(strokes, -1)
}

func (t *Terminal) play(strokes []Stroke, far int) (finished bool) {
	t.sys.t.Helper()
	var bytes []byte
	var plan []C.struct_stroke
	byTime := func(a, b Stroke) int { return cmp.Compare(a.At, b.At) }
	for _, stroke := range slices.SortedStableFunc(slices.Values(strokes), byTime) {
		step := C.struct_stroke{at: C.int64_t(stroke.At), length: C.int(len(stroke.Bytes))}
		if stroke.release {
			step.release = 1
		}
		plan, bytes = append(plan, step), append(bytes, stroke.Bytes...)
	}
	flags := (*C.int32_t)(t.kitty.flags)
	t.control(func(fd int) error {
		text := (*C.char)(unsafe.Pointer(unsafe.SliceData(bytes)))
		errno := syscall.Errno(C.play(C.int(fd), C.int(far), unsafe.SliceData(plan), C.int(len(plan)), text, flags))
		finished = errno == 0
		if finished || errno == syscall.ETIME {
			return nil
		}
		return errno
	})
	return finished
}
