package worker

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account/seal"
)

// derivation is a key on its way. Deriving one takes about as long as checking
// the password does, so the two run side by side.
type derivation struct {
	salt []byte
	done chan struct{}
	key  seal.Key
}

func derive(password []byte, sealed seal.Timings) *derivation {
	d := &derivation{salt: sealed.Salt, done: make(chan struct{})}
	go func() {
		keyMemory.Lock()
		d.key = seal.DeriveKey(password, sealed.Salt)
		close(d.done)
		// Scoring then reuses the key's memory, which spares it a page fault for each 4 KiB.
		runtime.GC()
		keyMemory.Unlock()
		// The key remembers the model, and the model how to score, so that is done
		// while pam_unix finishes or the charge is synced.
		secrets, _ := sealed.Open(d.key)
		secrets.Model.Quality()
	}()
	return d
}

// keyFor returns the typed password's key for a salt.
func (s *session) keyFor(salt []byte) seal.Key {
	if s.key == nil || !bytes.Equal(s.key.salt, salt) {
		s.key = derive(s.typed.Password, seal.Timings{Salt: salt})
	}
	<-s.key.done
	return s.key.key
}

// prepareKeyMemory prepares the key's memory without taking any, so that a waiting prompt
// stays small. The runtime hands the same addresses out again, and the kernel
// then fills them with huge pages where it has any, which is several times
// quicker. From here on, collections come only where they are asked for.
func prepareKeyMemory() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(seal.KeyMemory + 16<<20)
	_ = unix.Madvise(make([]byte, keySpace), unix.MADV_HUGEPAGE)
	runtime.GC()
}

const keySpace = seal.KeyMemory + 1<<20

// keyMemory is held from taking that space until it is free again. Under a tight
// limit there is no room for it twice.
var keyMemory sync.Mutex

// takeKeyMemoryWhileTyping returns a function to call as a line grows. Once
// someone is well into a password, it has the kernel supply the key's memory,
// which in a virtual machine can take longer than the derivation itself. At the
// first pause, or after too long for a password, the memory is given back for good.
func takeKeyMemoryWhileTyping() func(characters int) {
	const fewest, pause, longest = 4, time.Second, 30 * time.Second
	keys := make(chan struct{}, 1)
	go func() {
		<-keys
		keyMemory.Lock()
		pages := make([]byte, keySpace)
		for i := 0; i < len(pages); i += os.Getpagesize() {
			pages[i] = 1
		}
		runtime.GC()
		keyMemory.Unlock()
		defer debug.FreeOSMemory()
		for start := time.Now(); time.Since(start) < longest; {
			select {
			case <-keys:
			case <-time.After(pause):
				return
			}
		}
	}()
	return func(characters int) {
		if characters >= fewest && len(keys) == 0 {
			keys <- struct{}{}
		}
	}
}
