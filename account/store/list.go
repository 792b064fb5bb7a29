package store

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"

	"keyprint/account"
)

// maxReaders bounds the threads, each of which takes address space.
const maxReaders = 8

// Each visits every account, in no order and from several goroutines at once. It reads no model.
func (d Disk) Each(visit func(Listing)) error { return d.each(false, visit) }

// Verify is Each, but reads every present model too, and reports one that is not sound.
func (d Disk) Verify(visit func(Listing)) error { return d.each(true, visit) }

func (d Disk) each(models bool, visit func(Listing)) error {
	top, err := d.openDir()
	if errors.Is(err, account.ErrNotEnrolled) {
		return nil
	} else if err != nil {
		return err
	}
	defer top.Close()
	journal, unindexed := d.Journal().Index()
	uids, err := numbersIn(d.Dir)
	var readers sync.WaitGroup
	for first, step := 0, min(runtime.GOMAXPROCS(0), maxReaders); first < step; first++ {
		readers.Go(func() {
			var scratch []byte
			if models {
				scratch = make([]byte, 64<<10)
			}
			for i := first; i < len(uids); i += step {
				l := d.look(top, uids[i], scratch)
				if l.Fault != nil { // A login may have been writing it.
					l = d.look(top, uids[i], scratch)
				}
				waiting, _ := journal.Waiting(decimal(uids[i])) // This fails only if a login has just taken them home.
				l.Account = waiting.Over(l.Account, true)
				if !errors.Is(l.Fault, account.ErrNotEnrolled) {
					visit(l)
				}
			}
		})
	}
	readers.Wait()
	return errors.Join(err, unindexed)
}

// look reads a folder, and its present model too if there is scratch space for that.
func (d Disk) look(top *os.File, uid uint32, scratch []byte) Listing {
	l := Listing{Owner: account.Owner{UID: uid}}
	f := &folder{disk: d, uid: uid}
	if f.dir, l.Fault = openFolderIn(top, uid); l.Fault != nil {
		return l
	}
	defer f.close()
	if l.Fault = f.load(); l.Fault != nil {
		return l
	}
	l.Owner, l.Account = f.Account.Owner(), f.Account
	present := func(m modelFile) bool { return m.ID == f.Account.Rhythm().ID }
	if i := slices.IndexFunc(f.Models, present); i >= 0 && scratch != nil {
		l.Fault = f.readModel(f.Models[i], scratch).Fault
	}
	return l
}

// Filed returns the account that the roster has under a name.
func (d Disk) Filed(name string) (Listing, error) {
	listed, found := d.lookUp(name)
	if !found {
		return Listing{}, account.ErrNotEnrolled
	}
	l := Listing{Owner: account.Owner{UID: listed.uid, Name: name}}
	p, err := d.Read(l.Owner)
	l.Account, l.Fault = p.Account, err
	if err == nil && !l.Account.Named(name) {
		return Listing{}, account.ErrNotEnrolled
	}
	return l, nil
}
