package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/fleet/postgres"
)

// Status is this machine's place in its fleet, and the fleet's other members.
type Status struct {
	Joined    bool      `json:"joined"`
	Machine   string    `json:"machine,omitempty"`
	Reachable bool      `json:"reachable"`
	Problem   string    `json:"problem,omitempty"`
	LastSync  time.Time `json:"last_sync,omitzero"`
	// Unmerged counts the accounts whose changes wait in the journal.
	Unmerged int      `json:"unmerged"`
	Machines []Member `json:"machines"`
}

// Member is a machine or an admin.
type Member struct {
	postgres.Role
	Version  string   `json:"version,omitempty"`
	Mode     string   `json:"mode,omitempty"`
	Services []string `json:"services"`
	// Skew is how many seconds the machine's clock is ahead of the database's.
	Skew int64 `json:"clock_skew"`
	// Flags say, in words, what an admin should look into.
	Flags []string `json:"flags"`
}

// ReadStatus asks the database as this machine, or else as the admin.
func ReadStatus(adminURL string) (Status, error) {
	s := Status{Machines: []Member{}}
	member, err := fleet.Membership()
	if err != nil || member == nil && adminURL == "" {
		return s, err
	}
	url := adminURL
	var problem error
	s.Joined = member != nil
	if s.Joined {
		link := fleet.Dial(fleet.System)
		defer link.Close()
		link.Wait = 2 * contactTime
		_, problem = link.Ask(fleet.Request{Operation: fleet.Sync})
		waiting, _ := fleet.System.Journal().Index() // The sync has reported one that cannot be read.
		s.Machine, s.LastSync, s.Unmerged = member.Machine, fleet.System.Contact().At.Wall, len(waiting)
		url = cmp.Or(url, member.Address())
	}
	db, err := postgres.Open(url)
	if err != nil {
		return s, err
	}
	defer db.Close()
	db.Timeout = contactTime
	roles, err := db.Roles()
	problem = cmp.Or(problem, err)
	if problem != nil {
		s.Problem = problem.Error()
	}
	s.Reachable, s.Machines = problem == nil, describe(roles)
	return s, nil
}

// traits are what the machines of a fleet usually have in common.
var traits = []struct {
	flag string
	of   func(agent.Report) string
}{
	{"version differs", func(r agent.Report) string { return r.Version }},
	{"mode differs", func(r agent.Report) string { return r.Mode }},
	{"services differ", func(r agent.Report) string { return strings.Join(r.Services, " ") }},
}

func describe(roles []postgres.Role) []Member {
	reporting := slices.DeleteFunc(slices.Clone(roles), func(r postgres.Role) bool {
		return r.Revoked || r.Report.Instance == ""
	})
	counts := map[[2]string]int{}
	for _, r := range reporting {
		for _, trait := range traits {
			counts[[2]string{trait.flag, trait.of(r.Report)}]++
		}
	}
	members := []Member{}
	for _, r := range roles {
		services := append([]string{}, r.Report.Services...)
		m := Member{r, r.Report.Version, r.Report.Mode, services, r.Report.Skew, []string{}}
		if !r.Admin && !r.Revoked {
			m.Flags = append(m.Flags, troubles(r)...)
			for _, trait := range traits {
				if r.Report.Instance != "" && 2*counts[[2]string{trait.flag, trait.of(r.Report)}] <= len(reporting) {
					m.Flags = append(m.Flags, trait.flag)
				}
			}
		}
		members = append(members, m)
	}
	return members
}

func troubles(r postgres.Role) (flags []string) {
	const repairShown = 7 * 24 * time.Hour
	switch {
	case r.LastSync == nil:
		return []string{"has not joined"}
	case r.Report.Instance == "":
		return []string{"not upgraded"}
	case r.Silent:
		flags = append(flags, "silent")
	}
	if r.Clone {
		flags = append(flags, "clone")
	}
	if skew := time.Duration(r.Report.Skew) * time.Second; skew > agent.MaxSkew {
		flags = append(flags, fmt.Sprintf("clock %s ahead", skew))
	} else if skew < -agent.MaxSkew {
		flags = append(flags, fmt.Sprintf("clock %s behind", -skew))
	}
	if r.Repaired != nil && time.Since(*r.Repaired) < repairShown {
		flags = append(flags, "repaired the database")
	}
	return flags
}
