package admin

import (
	"fmt"
	"slices"
	"strings"

	"keyprint/account/store"
)

// Held says where a change waits that its home could not take.
type Held struct {
	// Cause is why the home could not take the change.
	Cause error
	// InFleet says that other machines go on without the change.
	InFleet bool
	// Ends says that the change never reaches other machines, and ends with the outage.
	Ends bool
	// InMemory says that a reboot would forget it.
	InMemory bool
}

func held(home store.Home, r store.Result) Held {
	h := Held{Cause: r.Outage, InFleet: home.Fleet().Machine != ""}
	if r.Outage == nil || r.Entry == nil && !h.InFleet {
		return Held{}
	}
	journal := home.Journal()
	h.Ends = r.Entry == nil || r.Entry.Local
	if r.Entry != nil && len(journal) > 0 {
		// The error is ignored because the journal has just been read.
		inMemory, _ := journal[len(journal)-1:].Index()
		for _, paths := range inMemory {
			isEntry := func(path string) bool { return strings.HasSuffix(path, r.Entry.Name()) }
			h.InMemory = h.InMemory || slices.ContainsFunc(paths, isEntry)
		}
	}
	return h
}

// String says where the change holds, and until when. It is empty if there was no outage.
func (h Held) String() (text string) {
	switch {
	case h.Cause == nil:
		return ""
	case h.Ends:
		text = "This holds on this machine alone, and only until it reaches the fleet's database again. " +
			"Run the command once more then."
	case h.InFleet:
		text = "This holds on this machine alone for now. " +
			"The others get it once this one reaches the fleet's database again."
	default:
		text = "This holds from now on, and goes into the profile once the store can be written."
	}
	if h.InMemory {
		text += " It waits in memory, so a reboot before then undoes it."
	}
	return fmt.Sprintf("%s The cause: %v.", text, h.Cause)
}
