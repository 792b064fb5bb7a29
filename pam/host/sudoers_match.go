package host

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"keyprint/account/users"
)

// scope is what a Defaults line can be bound to.
type scope struct{ caller, machine, target, command string }

// membership is what a list says of someone. It negates by its sign.
type membership int

const (
	excluded membership = iota - 1
	unnamed
	included
)

// match lets the last member that names the run decide.
func (s *sudoers) match(in scope, kind binding, members []string) membership {
	for _, text := range slices.Backward(members) {
		name, negated := cutNegation(text)
		found := unnamed
		if list, isAlias := s.aliases[alias{kind, name}]; isAlias {
			delete(s.aliases, alias{kind, name}) // An alias may name itself.
			found = s.match(in, kind, list)
			s.aliases[alias{kind, name}] = list
		} else if in.is(kind, unquote(name)) {
			found = included
		}
		if negated {
			found = -found
		}
		if found != unnamed {
			return found
		}
	}
	return unnamed
}

// is knows no netgroups or addresses, and tells commands by their names alone.
func (in scope) is(kind binding, name string) bool {
	matches := func(pattern, text string) bool {
		matched, _ := path.Match(pattern, text)
		return matched
	}
	switch {
	case name == "ALL":
		return true
	case kind == toHost:
		short, _, _ := strings.Cut(in.machine, ".")
		name = strings.ToLower(name)
		return matches(name, strings.ToLower(short)) || matches(name, strings.ToLower(in.machine))
	case kind == toCommand:
		return in.command != "" && matches(path.Base(name), path.Base(in.command))
	case kind == toTarget:
		return isUser(in.target, name)
	}
	return isUser(in.caller, name)
}

// isUser takes NAME, #UID, %GROUP or %#GID.
func isUser(user, name string) bool {
	if !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, "%") {
		return strings.EqualFold(user, name)
	}
	who, unknown := users.Find(user) // Without cgo, os/user knows only /etc/passwd.
	if key, isGroup := strings.CutPrefix(name, "%"); isGroup {
		group, err := users.FindGroup(strings.TrimPrefix(key, "#"))
		return err == nil && (slices.Contains(group.Listed, user) || unknown == nil && group.GID == who.GID)
	}
	return unknown == nil && name == fmt.Sprint("#", who.UID)
}
