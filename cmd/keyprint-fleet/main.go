// Command keyprint-fleet is the agent of a machine in a fleet. It runs as a user of
// its own, and reads the machine's membership from standard input. It sees sealed
// timings only, and no password but the machine's.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/syslog"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/clock"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/fleet/postgres"
	"keyprint/account/store"
	"keyprint/account/users"
	"keyprint/config"
	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

// version is set by the build.
var version = "unreleased"

func main() {
	log.SetFlags(0)
	if err := run(); errors.Is(err, errRemoved) {
		os.Exit(agent.ExitRemoved)
	} else if err != nil {
		log.Fatal(err)
	}
}

var errRemoved = errors.New("keyprint has been removed")

func run() error {
	// The machine's password is read only once no one can trace this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	var member fleet.Member
	if os.Geteuid() == 0 || json.NewDecoder(os.Stdin).Decode(&member) != nil {
		return errors.New(`"keyprint fleet join" and "keyprint fleet sync" start this program`)
	}
	db, err := postgres.Open(member.Address())
	if err != nil {
		return err
	}
	if len(os.Args) > 1 && os.Args[1] == agent.CheckOnly {
		_, err := db.Caller()
		return err
	}
	return serve(db, member.Machine)
}

// serve returns when the program's file is gone, and starts afresh when an upgrade has replaced it.
func serve(db *postgres.DB, machine string) error {
	claim, err := agent.Claim(fleet.System)
	if err != nil {
		return err
	}
	defer claim.Close()
	listener, err := agent.Listen(fleet.System)
	if err != nil {
		return err
	}
	a := &agent.Agent{
		DB: db, Cache: fleet.System, Machine: machine, Clock: clock.Now,
		Describe: describer(), Users: userLister(), Log: log.Default(),
	}
	if system, err := syslog.New(syslog.LOG_AUTHPRIV|syslog.LOG_NOTICE, fleet.AgentName); err == nil {
		a.Log.SetOutput(system)
	}
	if err := a.Start(); err != nil {
		return err
	}
	program := watched{path: os.Args[0]}
	program.changed()
	a.Serve(listener, func() bool { return !program.changed() })
	if program.last == nil {
		return errRemoved
	}
	if _, err := os.Stdin.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unix.Exec(program.path, os.Args, nil)
}

// watched is a file or a directory, as it was when it was last looked at.
type watched struct {
	path string
	last os.FileInfo
}

func (w *watched) changed() bool {
	earlier := w.last
	w.last, _ = os.Stat(w.path)
	if w.last == nil || earlier == nil {
		return true
	}
	return !os.SameFile(earlier, w.last) || !earlier.ModTime().Equal(w.last.ModTime())
}

func describer() func() agent.Report {
	stacks, services := watched{path: "/etc/pam.d"}, []string{}
	return func() agent.Report {
		if stacks.changed() {
			services = guardedServices(stacks.path)
		}
		r := agent.Report{Version: version, Services: services}
		if c, err := config.Load(config.Path); err == nil {
			r.Mode = string(c.Mode)
		}
		return r
	}
}

// guardedServices names the PAM files that hold a sound guard. One that cannot be read has none.
func guardedServices(dir string) []string {
	machine, names := draft.New(os.DirFS("/")), []string{}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		stack, err := pamstack.LoadService(machine, file.Name(), "auth")
		if err == nil && path.Base(stack.KeyprintFile()) == file.Name() && stack.Check() == nil {
			names = append(names, file.Name())
		}
	}
	return names
}

func userLister() func() ([]account.Owner, error) {
	passwd := watched{path: "/etc/passwd"}
	return func() (owners []account.Owner, err error) {
		if !passwd.changed() {
			return nil, nil
		}
		all, err := users.AllInFiles()
		if err != nil {
			passwd.last = nil
			return nil, err
		}
		for _, u := range all {
			owner := store.NewOwner(u.UID, u.Name, u.Home)
			owner.Source = account.Files
			owners = append(owners, owner)
		}
		return owners, nil
	}
}
