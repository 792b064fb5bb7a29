package capture

// Seat is a set of Linux keyboards whose keys may be what a terminal delivers.
// Their events only give times to the terminal's bytes: the password never
// comes from them. Whatever fails here costs release times and nothing else.
type Seat interface {
	// InFront reports whether the keyboards may be read now. It is asked before
	// they are opened and after every read, whose events are dropped if it is false.
	InFront() bool
	// Has reports whether a device, such as /sys/class/input/event3, belongs to the seat.
	Has(device string) bool
}
