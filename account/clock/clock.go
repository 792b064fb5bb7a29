// Package clock reads the time for the decision, which has no clock of its own.
package clock

import (
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
)

// bootID is empty without /proc, which leaves the wall clock alone to go by.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// Now is the present moment.
func Now() account.Moment {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // Every kernel that Go supports has this clock.
	return account.Moment{Wall: time.Now(), Boot: bootID(), Uptime: time.Duration(uptime.Nano())}
}
