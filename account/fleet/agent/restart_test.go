package agent_test

import (
	"os"
	"testing"

	"keyprint/account"
	"keyprint/account/fleet"
)

// untimedTry returns the verdict of a login that has only the password, as the worker would give it.
func (m *machine) untimedTry() account.Verdict {
	keeper, try := m.keeper(), account.Begin{Origin: account.Origin{Place: account.Local, Machine: m.name}}
	result, err := keeper.Apply(try)
	if err != nil {
		result = keeper.Unreadable(try)
	}
	return result.Verdict
}

// auditedMachine returns one on which alice has just been audited, and the path of her row on its disk.
func auditedMachine(t *testing.T) (*world, *machine, string) {
	w := newWorld(t.TempDir(), &counts{})
	m := w.machines[0]
	w.asAdmin(account.SetPhase{Phase: account.Audited})
	m.sync()
	return w, m, m.cache().Paths(fleet.Accounts, fleet.RowFile(alice.Name))[0]
}

// restartCutOff starts the agent anew, as after a reboot. Logins meet an outage until it has synced.
func (m *machine) restartCutOff() {
	m.world.must(os.RemoveAll(m.cache().Run))
	m.startAgent()
}

func (m *machine) want(t *testing.T, verdict account.Verdict, demand account.Demand) {
	t.Helper()
	published, _ := m.cache().Markers.Demand(alice)
	if got := m.untimedTry(); got != verdict || published != demand {
		t.Errorf("the verdict is %q and the marker %d, want %q and %d", got, published, verdict, demand)
	}
}

func TestARebootThatLosesAStricterRowLetsNoOneOff(t *testing.T) {
	w, m, path := auditedMachine(t)
	audited, err := os.ReadFile(path)
	w.must(err)
	w.asAdmin(account.SetPhase{Phase: account.Enforced})
	m.sync()
	w.must(os.WriteFile(path, audited, 0o600)) // The disk was full, so the later row was only in memory.
	m.restartCutOff()
	m.want(t, account.Refuse, account.UnlessAudited)
	m.sync()
	m.want(t, account.NeedsFallback, account.UnlessAudited)
}

func TestAMarkerThatAKillHasLeftTooStrictIsLoosenedByTheNextSync(t *testing.T) {
	w, m, _ := auditedMachine(t)
	w.must(m.cache().Markers.Publish(alice.Name, account.UnlessAudited))
	m.restartCutOff()
	m.sync()
	m.want(t, account.NotEnforced, account.PasswordOnly)
}

func TestADamagedRowLocksNoAuditedUserOut(t *testing.T) {
	w, m, path := auditedMachine(t)
	w.must(os.Truncate(path, 0))
	m.restartCutOff()
	m.want(t, account.NotEnforced, account.PasswordOnly)
}

// A login goes by another name while the machine's own cannot be read, and the database refuses that one.
func TestTheJournalIsReplayedInTheMachinesOwnName(t *testing.T) {
	w := newWorld(t.TempDir(), &counts{})
	m := w.machines[0]
	m.restartCutOff()
	_, err := m.keeper().Apply(account.Begin{Origin: account.Origin{Place: account.Local, Machine: "unnamed"}})
	w.must(err)
	m.sync()
	profile, err := w.db.rows[alice.Name].Profile()
	w.must(err)
	alarms := profile.Account.Standing(alice, account.Coverage{}, m.clock(), account.Policy{}).Alarms
	if len(alarms) != 1 || alarms[0].Machine != m.name {
		t.Errorf("the database has the alarms %+v", alarms)
	}
}
