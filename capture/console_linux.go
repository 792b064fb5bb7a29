package capture

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	consoleMajor, lastConsole = 4, 63

	kdGetMode, kdText = 0x4b3b, 0

	// activeConsole is the file that names the console on the screen. After a switch, select reports it as urgent.
	activeConsole = "/sys/class/tty/tty0/active"
)

// textConsole is the seat of a Linux text console.
type textConsole struct {
	terminal int
	name     string // It is spelled as in activeConsole.
}

// seat returns the keyboards that type into the terminal, or nil.
func (t *Terminal) seat() Seat {
	switch major, minor := device(t.in); {
	case major == consoleMajor && minor <= lastConsole:
		return textConsole{t.in, fmt.Sprintf("tty%d\n", minor)}
	case isPseudo(t.in):
		return t.Seat
	}
	return nil
}

// InFront reports whether keys go to this console.
func (c textConsole) InFront() bool {
	if name, err := os.ReadFile(activeConsole); err != nil || string(name) != c.name {
		return false
	}
	mode, err := unix.IoctlGetUint32(c.terminal, kdGetMode)
	return err == nil && mode == kdText
}

// Has is true for every keyboard, since the kernel gives them all to the console.
func (textConsole) Has(string) bool { return true }
