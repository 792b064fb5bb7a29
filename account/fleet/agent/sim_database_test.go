package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/registry"
	"keyprint/account/store"
)

// database stands in for the fleet's, in memory. It has those of the schema's rules that the agent relies on.
type database struct {
	world  *world
	rows   map[string]fleet.Row
	serial int64
	// era changes with each restore.
	era   int
	modes map[string]string
	// repairs counts the writes that were marked as repairs.
	repairs int
}

func (db *database) fetch(want fleet.Row) fleet.Row {
	row := db.rows[want.Name]
	row.Name = want.Name
	if want.ModelsSerial == row.ModelsSerial || want.ModelsSerial == agent.NoModels {
		row.Models = nil
	}
	return row
}

// outline is as much of a document as the rules look at.
type outline struct {
	Account struct {
		ID       string
		State    account.Phase
		Locks    []string
		Refusals []struct{ ID, Machine string }
	}
}

// put writes a row in a machine's name, or in the admin's if machine is empty.
func (db *database) put(machine string, next fleet.Row) (fleet.Row, error) {
	row := db.rows[next.Name]
	if row.Serial != next.Serial {
		return fleet.Row{}, store.ErrStale
	}
	var before, after outline
	_, _ = json.Unmarshal(row.Document, &before), json.Unmarshal(next.Document, &after)
	was, now := before.Account, after.Account
	receipts := slices.Concat(row.Receipts, next.Receipts)
	if was.ID != "" && was.State != account.Removed && (now.State == account.Removed || now.ID != was.ID) {
		if machine != "" && !slices.Contains(next.Receipts, was.ID) {
			return fleet.Row{}, store.ErrDenied
		}
		receipts = append(receipts, was.ID)
	} else if machine != "" && len(was.Locks) > 0 && len(now.Locks) == 0 {
		db.world.fail("%s tried to lift a lock", machine)
	}
	for _, r := range now.Refusals {
		if machine != "" && r.Machine != machine && !slices.Contains(was.Refusals, r) {
			db.world.fail("%s tried to note a refusal in the name of %q", machine, r.Machine)
		}
	}
	db.serial++
	row.Name, row.Serial, row.Document, row.Receipts = next.Name, db.serial, next.Document, receipts
	if next.Models != nil {
		row.Models, row.ModelsSerial = next.Models, db.serial
	}
	db.rows[next.Name] = row
	row.Models = nil
	return row, nil
}

// Ask makes the database the agent of an admin's home, which has no cache.
func (db *database) Ask(r fleet.Request) (reply fleet.Reply, err error) {
	if r.Operation == fleet.Put {
		reply.Row, err = db.put("", r.Row)
		reply.Written = err == nil
	} else {
		reply.Row = db.fetch(r.Row)
	}
	return reply, err
}

// connection is one machine's way to the database.
type connection struct {
	*database
	from *machine
}

var errCutOff = fmt.Errorf("%w: the simulation has cut it off", fleet.ErrUnreachable)

// call may lose the request or the answer, or kill the agent on either side of it.
func (c connection) call(work func() error) error {
	if c.world.down || c.from.cutOff || c.from.strikes(lostMessage, killedAgent) {
		return errCutOff
	}
	err := work()
	if c.from.strikes(lostMessage, killedAgent) {
		return errCutOff
	}
	return err
}

func (c connection) Fetch(_ context.Context, wanted []fleet.Row) (rows []fleet.Row, err error) {
	err = c.call(func() error {
		for _, want := range wanted {
			rows = append(rows, c.fetch(want))
		}
		return nil
	})
	return rows, err
}

func (c connection) Put(_ context.Context, next fleet.Row, repair bool) (row fleet.Row, err error) {
	err = c.call(func() (err error) {
		if row, err = c.put(c.from.name, next); repair && err == nil {
			c.repairs++
		} else if errors.Is(err, store.ErrDenied) && !repair {
			c.world.fail("the database refused an ordinary write of %s", c.from.name)
		}
		return err
	})
	return row, err
}

func (c connection) Poll(_ context.Context, cursor string) (news agent.News, err error) {
	err = c.call(func() error {
		seen, sameEra := strings.CutPrefix(cursor, fmt.Sprint(c.era, "/"))
		since, _ := strconv.ParseInt(seen, 10, 64)
		news = agent.News{
			Serials: map[string]int64{}, Whole: !sameEra, Cursor: fmt.Sprint(c.era, "/", c.serial), Now: c.world.now,
		}
		for name, row := range c.rows {
			if news.Whole || row.Serial > since {
				news.Serials[name] = row.Serial
			}
		}
		for name, mode := range maps.All(c.modes) {
			news.EnforcedElsewhere = news.EnforcedElsewhere || name != c.from.name && mode != "audit"
		}
		return nil
	})
	return news, err
}

func (c connection) Append(context.Context, []registry.Tally) error {
	return c.call(func() error { return nil })
}

func (c connection) Report(_ context.Context, r agent.Report, _ []fleet.Holder) error {
	return c.call(func() error {
		c.modes[c.from.name] = r.Mode
		return nil
	})
}
