package sshd

import (
	"os"
	"slices"
	"strings"
)

// Status is what sshd's config allows today.
type Status struct {
	// UsePAM is false if sshd checks passwords itself, past any guarded stack.
	UsePAM bool `json:"use_pam"`
	// Passwords is whether anyone may log in with a password, by either method.
	Passwords bool `json:"passwords"`
	// Prompts is whether anyone may use keyboard-interactive, which timings need.
	Prompts bool `json:"prompts"`
	// GateGroup is the group behind the gate, if there is one.
	GateGroup string `json:"gate_group,omitempty"`
	// Problems are faults in keyprint's part of the config, each with its fix.
	Problems []string `json:"problems,omitempty"`
}

// Status reads the config in effect. It needs root, as sshd -T does.
func (s Server) Status() (Status, error) {
	e, err := s.effective(s.Config, "")
	if err != nil {
		return Status{}, err
	}
	c, err := s.readConfig()
	if err != nil {
		return Status{}, err
	}
	anyone := func(keyword string) bool {
		return e.get(keyword) == "yes" ||
			slices.ContainsFunc(c.all(keyword), func(d directive) bool { return d.match != "" && d.yes() })
	}
	st := Status{UsePAM: e.get(keyUsePAM) == "yes"}
	st.Prompts = st.UsePAM && (anyone(keyPrompts) || strings.Contains(s.read(promptsFile), "\t"+promptsLine(true)))
	st.Passwords = st.Prompts || anyone(keyPassword)

	if s.has(promptsFile) {
		plan, err := s.PlanPrompts()
		st.note(plan, err, "keyprint enable sshd")
	}
	if group, program := s.gate(); group != "" {
		st.GateGroup = group
		plan, err := s.PlanGate(group, program)
		st.note(plan, err, "keyprint enable sshd --gate "+group)
	}
	return st, nil
}

// note records a problem if planning again fails, or has something to change.
func (st *Status) note(plan Plan, err error, command string) {
	switch {
	case err != nil:
		st.Problems = append(st.Problems, err.Error())
	case len(plan.Edits) > 0:
		st.Problems = append(st.Problems, "keyprint's settings no longer fit sshd's config; run `"+command+"` again")
	}
}

// gate returns the group and the program that gateFile names.
func (s Server) gate() (group, program string) {
	for line := range strings.Lines(s.read(gateFile)) {
		switch keyword, value := splitLine(line); keyword {
		case "match":
			group = strings.TrimPrefix(value, "Group ")
		case keyCommand:
			program = strings.TrimSuffix(value, " gate")
		}
	}
	return group, program
}

func (s Server) has(name string) bool { return s.read(name) != "" }

// read returns one of keyprint's files from either of its places, or "".
func (s Server) read(name string) string {
	beside, dropIn := s.places(name)
	text, err := os.ReadFile(beside)
	if err != nil {
		text, _ = os.ReadFile(dropIn)
	}
	return string(text)
}
