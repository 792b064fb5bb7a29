package install

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account/clock"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/store"
	"keyprint/account/users"
)

const fleetSubject = "fleet"

func (r *Report) checkFleet() {
	m, err := fleet.Membership()
	if r.failed(fleetSubject, err) || m == nil {
		return
	}
	if u, err := users.FindID(m.UID); err != nil || u.Name != fleet.AgentName {
		r.add(Fault, fleetSubject,
			fmt.Sprintf("uid %d, which gets the machine's password, is not the user %s", m.UID, fleet.AgentName),
			`run "keyprint fleet join" again`)
	}
	if info, err := os.Stat(fleet.MemberPath); err == nil && info.Mode().Perm()&0o077 != 0 {
		r.add(Fault, fleetSubject, fleet.MemberPath+" is open to other users",
			`chmod 600 it, and give the machine a new password with "keyprint fleet add --replace"`)
	}
	r.checkAgent(m.Machine)
	if err := unix.Access(fleet.System.Dir, unix.W_OK); err != nil {
		r.add(Fault, fleetSubject, fmt.Sprintf("%s cannot be written: %v", fleet.System.Dir, err),
			"mount it read-write; until then a reboot takes this machine's copies back to an earlier state")
	}
	now := clock.Now()
	if skew := now.Wall.Round(0).Sub(fleet.System.Contact().Correct(now).Wall); skew.Abs() > agent.MaxSkew {
		r.add(Warning, fleetSubject,
			fmt.Sprintf("this machine's clock differs from the database's by %s", skew.Abs().Round(time.Second)),
			"set the one that is wrong; logins go by the database's")
	}
	r.checkRenamed()
}

// checkAgent has the agent write to the database, which a lost standby prevents though reading works.
func (r *Report) checkAgent(machine string) {
	link := fleet.Dial(fleet.System)
	defer link.Close()
	link.Wait = 15 * time.Second
	switch _, err := link.Ask(fleet.Request{Operation: fleet.Sync}); {
	case errors.Is(err, fleet.ErrNoAgent):
		r.add(Fault, fleetSubject, err.Error(), `run "keyprint fleet sync", which starts it`)
	case err != nil:
		r.add(Fault, fleetSubject, err.Error(), "until that is mended, logins go by this machine's copies")
	default:
		r.add(OK, fleetSubject, "this machine is "+machine+", and reaches the database", "")
	}
}

// checkRenamed finds the users who have another name than their account.
func (r *Report) checkRenamed() {
	holders, err := agent.Holders(fleet.System)
	r.failed(fleetSubject, err)
	for _, h := range holders {
		u, err := users.FindID(h.Owner.UID)
		if err != nil || h.Vacated || u.Name == h.Account {
			continue
		}
		if named, err := users.Find(h.Account); err == nil && named.UID == u.UID {
			continue // The uid has two names.
		}
		cure := fmt.Sprintf(`if that is the same person, run "keyprint rename %s %s"`, h.Account, u.Name)
		if _, taken := fleet.System.Markers.Demand(store.NewOwner(store.NoUID, u.Name, "")); taken {
			cure = fmt.Sprintf(
				`if that is the same person, run "keyprint remove %s", and then "keyprint rename %s %[1]s"`,
				u.Name,
				h.Account,
			)
		}
		r.add(Warning, fleetSubject, fmt.Sprintf(
			"uid %d was known as %q and is now %q, whom that account guards only on machines that knew them",
			u.UID, h.Account, u.Name), cure)
	}
}
