package capture

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32 = windows.NewLazySystemDLL("kernel32.dll")

	getConsoleWindow          = kernel32.NewProc("GetConsoleWindow")
	readConsoleInput          = kernel32.NewProc("ReadConsoleInputW")
	queryPerformanceCounter   = kernel32.NewProc("QueryPerformanceCounter")
	queryPerformanceFrequency = kernel32.NewProc("QueryPerformanceFrequency")
)

// hasConsoleWindow is true under Windows Terminal too, where the window is hidden.
func hasConsoleWindow() bool {
	window, _, _ := getConsoleWindow.Call()
	return window != 0
}

// now reads the performance counter. Go's own clock on Windows moves in steps of
// up to 16 ms.
func now() time.Duration {
	ticks, perSecond := query(queryPerformanceCounter), ticksPerSecond()
	return time.Duration(ticks/perSecond)*time.Second + time.Duration(ticks%perSecond*int64(time.Second)/perSecond)
}

var ticksPerSecond = sync.OnceValue(func() int64 { return query(queryPerformanceFrequency) })

func query(counter *windows.LazyProc) (value int64) {
	_, _, _ = counter.Call(uintptr(unsafe.Pointer(&value))) // Neither call can fail.
	return value
}

// inputRecord is an INPUT_RECORD that holds a KEY_EVENT_RECORD. No other kind is larger.
type inputRecord struct {
	kind                              uint16
	down                              int32
	count, virtualKey, scanCode, unit uint16
	state                             uint32
}

// readRecord takes the console's next record, which may be about the mouse or the window.
func readRecord(console windows.Handle) (e win32Event, isKey bool, err error) {
	var (
		r    inputRecord
		read uint32
	)
	defer func() { r = inputRecord{} }()
	ok, _, err := readConsoleInput.Call(
		uintptr(console), uintptr(unsafe.Pointer(&r)), 1, uintptr(unsafe.Pointer(&read)))
	if ok == 0 {
		return e, false, err
	}
	return win32Event{
		virtualKey: r.virtualKey, scanCode: r.scanCode, unit: r.unit,
		down: r.down != 0, state: r.state, count: max(1, r.count),
	}, read == 1 && r.kind == windows.KEY_EVENT, nil
}
