package fleet

import (
	"cmp"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account/fleet"
	"keyprint/account/store"
	"keyprint/account/users"
)

// AgentService starts and stops this machine's agent.
type AgentService interface {
	// User returns the user that the agent runs as, and makes it if need be.
	User() (users.User, error)
	// Try says why the agent could not reach the database as this member, if it could not.
	Try(fleet.Member) error
	// Start starts the agent unless it runs, and has it started at each boot.
	Start(fleet.Member) error
	Stop() error
	// Remove stops the agent for good, and deletes its cache.
	Remove() error
}

// Machine is the machine that the command runs on, whether or not it is in a fleet.
type Machine struct {
	Disk  store.Disk
	Agent AgentService
}

// ErrNoFleet is for a machine that stands alone.
var ErrNoFleet = errors.New(`this machine is in no fleet: see "keyprint fleet join --help"`)

// alone runs work while no other join, leave or upgrade does. Member is nil outside a fleet.
func alone(work func(member *fleet.Member, damaged error) error) error {
	lock, err := os.OpenFile("/run/keyprint-fleet.lock", os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return os.NewSyscallError("flock", err)
	}
	return work(fleet.Membership())
}

// Sync starts the agent if it does not run, and has it sync at once.
func (m Machine) Sync() (done fleet.Synced, err error) {
	err = alone(func(member *fleet.Member, damaged error) error {
		if member == nil {
			return cmp.Or(damaged, ErrNoFleet)
		}
		done, err = m.sync(*member, &Joined{})
		return err
	})
	return done, err
}

// sync starts the agent and has it sync. It also finishes an upgrade or a join that was cut short.
func (m Machine) sync(member fleet.Member, joined *Joined) (fleet.Synced, error) {
	unprepared := errors.Join(m.convertReleased(member), m.Agent.Start(member))
	link := fleet.Dial(fleet.System)
	defer link.Close()
	link.Wait = 30 * time.Minute // Each of its steps is bounded.
	reply, err := link.Ask(fleet.Request{Operation: fleet.Sync})
	if err == nil {
		err = errors.Join(m.handOver(member, link, joined), m.handOverNames())
	}
	return reply.Synced, errors.Join(unprepared, err)
}

// Tidy converts the files of an earlier release, and sees that the agent runs.
func (m Machine) Tidy() error {
	if member, err := fleet.Membership(); member == nil {
		return err
	}
	return alone(func(member *fleet.Member, damaged error) error {
		if member == nil {
			return damaged
		}
		err := m.convertReleased(*member)
		_ = m.Agent.Start(*member) // At shutdown it cannot start, and at any other time doctor says so.
		return err
	})
}
