package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"keyprint/account/fleet"
	"keyprint/account/registry"
)

// rootsPart returns the part of a query that this machine's disk answers.
func rootsPart(q registry.Query) (registry.Query, bool) {
	roots := registry.Query{Users: []string{"root"}, Since: q.Since}
	return roots, len(q.Users) == 0 || slices.Contains(q.Users, "root")
}

// prepareHistory has the agent send this machine's latest records, and fails in an outage.
func (r *Registry) prepareHistory() error {
	_, err := r.contact()
	if err == nil {
		_, _ = r.Agent.Ask(fleet.Request{Operation: fleet.Sync}) // They are then at most a few seconds late.
	}
	return err
}

// Records visits the fleet's history and root's own, oldest first.
func (r *Registry) Records(q registry.Query, visit func(registry.Tally) error) error {
	var roots []registry.Tally
	err := r.prepareHistory()
	if own, wanted := rootsPart(q); wanted && err == nil {
		err = r.disk.Records(own, func(t registry.Tally) error {
			roots = append(roots, t)
			return nil
		})
	}
	if err == nil {
		err = r.db.Records(context.Background(), q, 0, func(t registry.Tally) error {
			for ; len(roots) > 0 && roots[0].When.Before(t.When); roots = roots[1:] {
				if err := visit(roots[0]); err != nil {
					return err
				}
			}
			return visit(t)
		})
	}
	for ; len(roots) > 0 && err == nil; roots = roots[1:] {
		err = visit(roots[0])
	}
	return err
}

// Follow goes on to visit each record that reaches the database, and waits through an outage.
func (r *Registry) Follow(ctx context.Context, q registry.Query, visit func(registry.Tally) error) error {
	// Each look goes back further than the last one, since records do not arrive in order.
	const overlap = 30 * time.Second
	type key struct{ machine, id string }
	seen, lastLook := map[key]bool{}, time.Now()
	err := r.Records(q, func(t registry.Tally) error {
		seen[key{t.Machine, t.ID}] = true
		return visit(t)
	})
	for err == nil || errors.Is(err, fleet.ErrUnreachable) && r.unreachable == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		began := time.Now()
		visitNew := func(t registry.Tally) error {
			if seen[key{t.Machine, t.ID}] {
				return nil
			}
			seen[key{t.Machine, t.ID}] = true
			return visit(t)
		}
		err = r.db.Records(ctx, q, time.Since(lastLook)+overlap, visitNew)
		if own, wanted := rootsPart(q); wanted && err == nil {
			if since := lastLook.Add(-overlap); since.After(own.Since) {
				own.Since = since
			}
			err = r.disk.Records(own, visitNew)
		}
		if err == nil {
			lastLook = began
		}
	}
	return err
}

// Count has the database add the records up.
func (r *Registry) Count(q registry.Query, byUser, byDay func(registry.Tally)) error {
	err := r.prepareHistory()
	if err == nil && byUser != nil {
		err = r.db.Count(context.Background(), q, true, byUser)
	}
	if err == nil {
		err = r.db.Count(context.Background(), q, false, byDay)
	}
	if own, wanted := rootsPart(q); wanted && err == nil {
		err = r.disk.Count(own, byUser, byDay)
	}
	return err
}
