package rig

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// User is a local account.
type User struct {
	Name, Home, Shell string
	UID, GID          uint32
	Groups            []uint32
}

// AddUser makes an account with a home, bash and these extra groups, such as "sudo".
func (s *System) AddUser(name, password string, groups ...string) User {
	s.t.Helper()
	s.Must(Command("useradd", "--create-home", "--shell=/bin/bash", "--groups="+strings.Join(groups, ","), "--", name))
	s.SetPassword(name, password)
	return s.User(name)
}

// SetPassword changes a password, as root would. A test gets yescrypt at its lowest
// cost, since it checks thousands of passwords. Benchmarks and the demo get Debian's.
func (s *System) SetPassword(name, password string) {
	s.t.Helper()
	args := []string{"chpasswd"}
	if _, isTest := s.t.(*testing.T); isTest {
		args = append(args, "--crypt-method=YESCRYPT", "--sha-rounds=1")
	}
	s.Must(Command(args...).WithStdin(name + ":" + password + "\n"))
}

// User looks an account up in /etc/passwd and /etc/group.
func (s *System) User(name string) User {
	s.t.Helper()
	accounts := s.table("/etc/passwd")
	i := slices.IndexFunc(accounts, func(row []string) bool { return row[0] == name })
	if i < 0 {
		s.t.Fatalf("rig: there is no user %q", name)
	}
	row := accounts[i]
	user := User{Name: name, UID: s.id(row[2]), GID: s.id(row[3]), Home: row[5], Shell: row[6]}
	user.Groups = []uint32{user.GID}
	for _, group := range s.table("/etc/group") {
		if slices.Contains(strings.Split(group[3], ","), name) {
			user.Groups = append(user.Groups, s.id(group[2]))
		}
	}
	return user
}

func (s *System) table(path string) (rows [][]string) {
	s.t.Helper()
	for line := range strings.Lines(s.ReadFile(path)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), ":"))
	}
	return rows
}

func (s *System) id(field string) uint32 {
	s.t.Helper()
	id, err := strconv.ParseUint(field, 10, 32)
	check(s.t, err)
	return uint32(id)
}
