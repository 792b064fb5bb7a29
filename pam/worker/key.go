package worker

import (
	"bytes"
	"runtime"
	"runtime/debug"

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
		d.key = seal.DeriveKey(password, sealed.Salt)
		close(d.done)
		// Scoring then reuses the key's memory, which spares it a page fault for each 4 KiB.
		collectOnOneCore()
		// The key remembers the model, and the model how to score, so that is done
		// while pam_unix finishes or the charge is synced.
		secrets, _ := sealed.Open(d.key)
		secrets.Model.Quality()
	}()
	return d
}

// collectOnOneCore leaves the other to pam_unix, which a collection on both
// holds up by a scheduler's slice.
func collectOnOneCore() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	runtime.GC()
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
	_ = unix.Madvise(make([]byte, seal.KeyMemory+1<<20), unix.MADV_HUGEPAGE)
	runtime.GC()
}
