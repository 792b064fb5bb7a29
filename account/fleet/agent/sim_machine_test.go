package agent_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"time"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/store"
)

// mishap is what can strike a machine in the middle of a step.
type mishap int

const (
	noMishap mishap = iota
	lostMessage
	killedAgent
	killedLogin
	mishaps
)

func (m mishap) String() string {
	return [...]string{"nothing", "a lost message", "the agent's death", "the login's death"}[m]
}

// machine has a real agent, cache, journal and disk, in a directory of its own.
type machine struct {
	world *world
	name  string
	dir   string
	// agent is nil while it is dead, and once the machine stands alone.
	agent  *agent.Agent
	alone  bool
	cutOff bool
	audits bool
	// ahead is how wrong its clock is.
	ahead  time.Duration
	booted time.Time

	// fuse counts the points that remain until the mishap.
	mishap mishap
	fuse   int

	knows facts
	// spentAlone says that a try was scored and refused here since the machine was last in touch.
	spentAlone bool
	// mayHaveModel says that the owner's typing may have been learned here.
	mayHaveModel bool
	// unlockedAlone says that root's unlock may hold on this machine.
	unlockedAlone bool
}

func (m *machine) cache() fleet.Cache {
	return fleet.Cache{Dir: m.dir + "/disk", Run: m.dir + "/run", Markers: store.Markers(m.dir + "/markers")}
}

func (m *machine) disk() store.Disk {
	return store.Disk{Dir: m.dir + "/store", Run: m.dir + "/store-run", Etc: m.dir + "/etc", LockWait: time.Second}
}

func (m *machine) clock() account.Moment {
	now := m.world.now
	return account.Moment{
		Wall: now.Add(m.ahead), Boot: fmt.Sprint(filepath.Base(m.dir), m.booted.Unix()), Uptime: now.Sub(m.booted),
	}
}

// strikes counts a point at which these mishaps can happen. A kill is a panic.
func (m *machine) strikes(possible ...mishap) bool {
	for _, kind := range possible {
		if kind != m.mishap {
			continue
		}
		m.fuse--
		if m.fuse < 0 && kind != lostMessage {
			m.mishap = noMishap
			panic(kind)
		}
		return m.fuse == -1
	}
	return false
}

// survives runs work, and reports whether that was not killed.
func survives(kind mishap, work func()) (survived bool) {
	defer func() {
		if survived {
			return
		}
		if cause := recover(); cause != kind {
			panic(cause)
		}
	}()
	work()
	return true
}

func (m *machine) startAgent() {
	m.agent = &agent.Agent{
		DB: connection{&m.world.db, m}, Cache: m.cache(), Machine: m.name, Clock: m.clock,
		Describe: func() agent.Report {
			if m.audits {
				return agent.Report{Mode: "audit"}
			}
			return agent.Report{Mode: "enforce"}
		},
		Users: func() ([]account.Owner, error) { return nil, nil },
		Log:   log.New(io.Discard, "", 0),
	}
	m.world.must(m.agent.Start())
}

// sync starts the agent if it is dead, and reports whether all went well.
func (m *machine) sync() bool {
	if m.alone {
		return false
	} else if m.agent == nil {
		m.startAgent()
	}
	var err error
	if !survives(killedAgent, func() { _, err = m.agent.Sync(false) }) {
		m.agent = nil
	}
	m.mayHaveReplayed()
	if m.agent == nil || err != nil {
		return false
	}
	m.inTouch()
	return true
}

// mayHaveReplayed notes that the journal may have gone home, though the step failed later.
func (m *machine) mayHaveReplayed() {
	if waiting, _ := m.cache().Journal().Index(); len(waiting) == 0 {
		m.spentAlone, m.unlockedAlone = false, false
	}
}

// inTouch notes that the machine and the database have told each other all they know.
func (m *machine) inTouch() {
	maps.Copy(m.world.known, m.knows)
	maps.Copy(m.knows, m.world.known)
	m.spentAlone, m.unlockedAlone = false, false
}

// Ask is the socket between a login and the agent.
func (m *machine) Ask(r fleet.Request) (reply fleet.Reply, err error) {
	m.strikes(killedLogin)
	if r.Operation == fleet.SendHistory {
		return reply, nil
	}
	if m.agent == nil || !survives(killedAgent, func() { reply = m.agent.Answer(context.Background(), r) }) {
		m.agent = nil
		return reply, fleet.ErrNoAgent
	}
	if m.strikes(lostMessage, killedLogin) {
		return fleet.Reply{}, fleet.ErrLate
	}
	return reply, reply.Err()
}

// ownDisk is the home of a machine that stands alone, with the simulation's clock.
type ownDisk struct {
	store.Disk
	machine *machine
}

func (d ownDisk) Now() account.Moment { return d.machine.clock() }

func (m *machine) keeper() *store.Keeper {
	k := newKeeper(&fleet.Home{Cache: m.cache(), Agent: m, Machine: m.name, Clock: m.clock, Login: true})
	if m.alone {
		k.Home = ownDisk{m.disk(), m}
	}
	if m.audits {
		k.Policy.Audit = account.AuditEverywhere
	}
	return k
}

// reboot ends the agent, and forgets what was in memory once the agent has saved it.
func (m *machine) reboot() {
	if m.alone {
		return
	} else if m.agent == nil {
		m.startAgent()
	}
	m.mishap = noMishap
	_ = m.agent.AfterLogin() // It saves the rows even in an outage.
	m.world.must(os.RemoveAll(m.cache().Run))
	m.booted = m.world.now
	m.startAgent()
}

// becomeCloneOf replaces the machine with a copy of another.
func (m *machine) becomeCloneOf(original *machine) {
	dir := m.dir
	m.world.must(os.RemoveAll(dir))
	m.world.must(os.CopyFS(dir, os.DirFS(original.dir)))
	*m = *original
	m.dir, m.agent, m.knows = dir, nil, maps.Clone(original.knows)
	m.reboot()
}

// leave puts the cached account on the disk, as "keyprint fleet leave --force" does.
func (m *machine) leave() {
	m.mishap = noMishap
	m.sync()
	shared, waiting, err := store.ReadWithJournal(m.keeper().Home.(*fleet.Home).Cached(), alice)
	m.world.must(err)
	shared.Account = waiting.Over(shared.Account, true)
	if shared.Account.Exists() {
		kept, _ := agent.Merged(store.Profile{}, shared, account.Merge{}, m.clock())
		m.world.must(m.disk().Write(alice, store.Profile{}, &kept))
	}
	m.agent, m.alone = nil, true
	for _, dir := range append(m.cache().Paths(), string(m.cache().Markers)) {
		m.world.must(os.RemoveAll(dir))
	}
	// A machine keeps nothing of an account that has been removed.
	maps.DeleteFunc(m.knows, func(f fact, _ bool) bool { return f.kind == removed || f.account != shared.Account.ID() })
}

// join carries the disk's profile up, as "keyprint fleet join" does.
func (m *machine) join() {
	db := &m.world.db
	if m.world.down || m.cutOff {
		return
	}
	local, err := m.disk().Read(alice)
	m.world.must(err)
	shared, err := db.fetch(fleet.Row{Name: alice.Name}).Profile()
	m.world.must(err)
	change, effects, err := agent.Merge(shared, local, account.Merge{Joining: true, Machine: m.name}, m.clock())
	m.world.must(err)
	if effects.Changed {
		_, err = db.put(m.name, change)
		m.world.must(err)
	}
	if local.Account.Exists() {
		m.world.must(m.disk().Discard(alice))
	}
	m.alone, m.mishap = false, noMishap
	m.sync()
}
