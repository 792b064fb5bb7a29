package sshd

import (
	"fmt"
	"slices"
	"strings"

	"keyprint/pam/host/sshdconfig"
)

// forUser returns a config as it is for one user, from any address: without the
// blocks that cannot apply to them, and with "all" for criteria that always do.
func (s Server) forUser(c config, user string) (config, error) {
	// sshd does the matching. AcceptEnv adds up over blocks, so one run tells of all.
	tags := map[string]string{}
	var probe strings.Builder
	for _, d := range c {
		for _, criteria := range d.scope {
			if who, _ := splitCriteria(criteria); who != "" && tags[who] == "" {
				tags[who] = fmt.Sprint("KEYPRINT_", len(tags))
				probe.WriteString("Match " + who + "\nAcceptEnv " + tags[who] + "\n")
			}
		}
	}
	e, err := s.try(probe.String(), user)
	if err != nil {
		return nil, err
	}
	var theirs config
	for _, d := range c {
		applies := true
		d.scope = slices.Clone(d.scope)
		for i, criteria := range d.scope {
			who, more := splitCriteria(criteria)
			applies = applies && (who == "" || slices.Contains(e[keyEnv], tags[who]))
			if !more {
				d.scope[i] = "all"
			}
		}
		if applies {
			theirs = append(theirs, d)
		}
	}
	return theirs, nil
}

// splitCriteria returns the part of a Match line that is about who logs in, and
// whether there is more, such as an address.
func splitCriteria(criteria string) (who string, more bool) {
	var kept []string
	for list := sshdconfig.Words(criteria); len(list) > 0; {
		name, patterns, joined := strings.Cut(list[0], "=")
		name, list = strings.ToLower(name), list[1:]
		if !joined && name != "all" && name != "invalid-user" && len(list) > 0 {
			patterns, list = list[0], list[1:]
		}
		if (name == "user" || name == "group") && patterns != "" {
			kept = append(kept, name+` "`+patterns+`"`)
		} else {
			more = true
		}
	}
	return strings.Join(kept, " "), more
}
