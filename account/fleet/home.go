package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"keyprint/account"
	"keyprint/account/store"
)

// pause is how long after a failure a login asks the agent nothing. So one step of
// a login waits once at most, and a code that is typed later gets another chance.
const pause = 3 * time.Second

// Agent answers a login's requests.
type Agent interface {
	Ask(Request) (Reply, error)
}

// Absent is an agent that fails every request.
type Absent struct{ Cause error }

// Ask fails with a.Cause, whatever the request.
func (a Absent) Ask(Request) (Reply, error) { return Reply{}, a.Cause }

// Home is the [store.Home] of one login or command on a machine of a fleet.
type Home struct {
	Cache   Cache
	Agent   Agent
	Machine string
	// Clock is this machine's own.
	Clock func() account.Moment
	// Login says that a typed password will settle a doubt about whose an account is.
	Login bool

	// mu is held while the agent is asked.
	mu sync.Mutex
	// latest is the agent's last answer, and has its models.
	latest Row
	// failure is the error of the last request to the agent, and failed is the uptime when that request ended.
	failure error
	failed  time.Duration
}

// Keeps reports whether a user's account is the fleet's. Root's is not, and nor is
// a profile on the disk that a join or an upgrade has yet to carry up.
// Markers that outlast the machine's membership still guard those who have no other profile.
func (c Cache) Keeps(who account.Owner, disk store.Disk, member bool) bool {
	_, published := c.Markers.Demand(who)
	switch {
	case OwnsAlone(who) || !member && !published:
		return false
	case member && published:
		return true
	}
	p, err := disk.Read(who)
	return err == nil && !p.Account.Exists()
}

// OwnsAlone reports whether a user is root, whose account no fleet ever has.
func OwnsAlone(who account.Owner) bool { return who.UID == 0 || who.Name == "root" }

// Holder returns the name of the user's account, and the owner that it has on
// this machine. That is the user, unless they were known here by another name.
func (h *Home) Holder(who account.Owner) (Holder, error) {
	byName := Holder{Account: who.Name, Owner: who}
	earlier, err := h.Cache.Holder(who.UID)
	if err == nil && (earlier.Account == "" || earlier.Account == who.Name || earlier.Vacated) {
		return byName, nil
	}
	demand, taken := h.Cache.Markers.Demand(account.Owner{UID: store.NoUID, Name: who.Name})
	row, unreadable := h.Cache.Row(earlier.Account)
	p, damaged := row.Profile()
	if err = cmp.Or(err, unreadable, damaged); err != nil && demand < account.UnlessAudited {
		return byName, err
	} else if !p.Account.Exists() {
		return byName, nil
	}
	own := p.Account.HeldBy(earlier.Owner).Claim(store.NewOwner(who.UID, who.Name, who.Home)) == account.Own
	// Whoever has the password can start an account under the new name on another
	// machine. That must not take the place of one that guards the user here.
	guards := p.Account.Demand() >= account.UnlessAudited && (own || demand < account.UnlessAudited)
	if !taken && own || h.Login && (!taken || guards) {
		return earlier, nil
	}
	return byName, nil
}

// Prefetch has the account and its models fetched while the user types.
func (h *Home) Prefetch(who account.Owner) {
	holder, _ := h.Holder(who) // Read reports the fault.
	h.mu.Lock()
	go func() {
		defer h.mu.Unlock()
		_ = h.fetch(holder.Account, who) // It is kept as the failure.
	}()
}

func (h *Home) ask(r Request) (Reply, error) {
	if h.failure != nil && h.Clock().Uptime-h.failed < pause {
		return Reply{}, h.failure
	}
	reply, err := h.Agent.Ask(r)
	h.failure, h.failed = err, h.Clock().Uptime
	if errors.Is(err, store.ErrDenied) {
		h.failure = nil
	} else if err != nil {
		h.latest = Row{}
	}
	return reply, err
}

func (h *Home) fetch(name string, who account.Owner) error {
	have := Row{Name: name}
	if h.latest.Name == name {
		have.ModelsSerial = h.latest.ModelsSerial
	}
	reply, err := h.ask(Request{Operation: Fetch, Row: have, Who: who})
	if err == nil {
		h.take(reply.Row, h.latest.Models)
	}
	return err
}

// take notes a row from the agent, which leaves out the models that the login has.
func (h *Home) take(row Row, models [][]byte) {
	h.latest = row
	if row.Models == nil {
		h.latest.Models = models
	}
}

// Read returns the agent's row, unless the agent fails. Then it returns the cache's.
func (h *Home) Read(who account.Owner) (store.Profile, error) {
	holder, err := h.Holder(who)
	if err != nil {
		return store.Profile{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	row, err := h.Cache.Row(holder.Account)
	fresh := err == nil && h.latest.Name == row.Name && h.latest.Serial == row.Serial
	confirmed := fresh || h.fetch(holder.Account, who) == nil
	if confirmed {
		row, err = h.latest, nil
	}
	p, damaged := row.Profile()
	if err = cmp.Or(err, damaged); err != nil {
		return store.Profile{}, err
	}
	marked := account.Owner{UID: store.NoUID, Name: holder.Account}
	if !confirmed && h.Login && row.Serial == 0 {
		marked.UID = who.UID // If the whole cache is missing, so is the holder.
	}
	// The row may be missing, or a reboot may have lost a later one that was only in memory.
	if (!confirmed || row.Serial == 0) && p.Account.Demand() < account.UnlessAudited {
		if demand, _ := h.Cache.Markers.Demand(marked); demand >= account.UnlessAudited {
			return store.Profile{}, fmt.Errorf("%w from %s", store.ErrLost, h.Cache.Dir)
		}
	}
	p.Account = p.Account.HeldBy(holder.Owner)
	return p, nil
}

// Cached returns a home that reads the cache alone, and so never waits.
func (h *Home) Cached() *Home {
	return &Home{Cache: h.Cache, Agent: Absent{ErrNoAgent}, Machine: h.Machine, Clock: h.Clock, Login: h.Login}
}

// Write asks the agent to replace a row, or only whether it is still the latest.
func (h *Home) Write(who account.Owner, was store.Profile, next *store.Profile) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if was.Unreadable != nil {
		was.Key, was.Serial = cmp.Or(h.latest.Name, who.Name), h.latest.Serial
	}
	if h.latest.Name != was.Key { // It was read from the cache, which may lack its models.
		return cmp.Or(h.fetch(was.Key, who), store.ErrStale)
	}
	hadModels := len(h.latest.Models) > 0
	err := h.replace(who, was, next)
	if hadModels && errors.Is(err, ErrUnreachable) {
		// A thief can provoke an outage. It must not gain him a try on a machine that
		// has only borrowed the model, so the login has to read the cache again.
		if cached, _ := h.Cache.Row(was.Key); cached.Models == nil {
			return store.ErrStale
		}
	}
	return err
}

func (h *Home) replace(who account.Owner, was store.Profile, next *store.Profile) error {
	if next == nil {
		if err := h.fetch(was.Key, who); err != nil || h.latest.Serial == was.Serial {
			return err
		}
		return store.ErrStale
	}
	change, err := Change(was, *next)
	if err != nil {
		return err
	}
	reply, err := h.ask(Request{Operation: Put, Row: change, Who: who})
	switch {
	case err != nil:
		return err
	case !reply.Written:
		h.latest = reply.Row
		return store.ErrStale
	case change.Models == nil:
		h.take(reply.Row, h.latest.Models)
	default:
		h.take(reply.Row, change.Models)
	}
	return nil
}

// Published returns what the markers and the journal say of a user.
func (h *Home) Published(who account.Owner) account.Demand {
	holder, _ := h.Cache.Holder(who.UID)
	if h.Journal().Tightened(who.Name) || holder.Account != "" && h.Journal().Tightened(holder.Account) {
		return account.FallbackAlways
	}
	demand, _ := h.Cache.Markers.Demand(who)
	return demand
}

// Journal returns where changes wait during an outage.
func (h *Home) Journal() store.Journal { return h.Cache.Journal() }

// Append leaves records for the agent to send, and does not wait for that.
func (h *Home) Append(records []account.Record) error {
	request := Request{Operation: SendHistory}
	err := h.Cache.Append(h.Clock(), records)
	if err != nil {
		request.Records = records // The host's sandbox may see the cache read-only.
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure == nil {
		_, _ = h.Agent.Ask(request) // The agent's next sync sends what is in the cache in any case.
	}
	return err
}

// Now returns the present by the database's clock.
func (h *Home) Now() account.Moment { return h.Cache.Contact().Correct(h.Clock()) }

// Fleet returns what the agent last heard of the other machines.
func (h *Home) Fleet() store.Fleet {
	return store.Fleet{Machine: h.Machine, EnforcedElsewhere: h.Cache.Contact().EnforcedElsewhere}
}
