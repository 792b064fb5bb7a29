package seat

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	alice, bob, gdm = 1000, 1001, 110
	pid             = 4242

	alicesDesktop = "/user.slice/user-1000.slice/session-2.scope"
	alicesSSH     = "/user.slice/user-1000.slice/session-7.scope"
	alicesManager = "/user.slice/user-1000.slice/user@1000.service"
	bobsDesktop   = "/user.slice/user-1001.slice/session-3.scope"
	bobsManager   = "/user.slice/user-1001.slice/user@1001.service"

	seat0, console = "run/systemd/seats/seat0", "sys/class/tty/tty0/active"
)

// machine holds files in the form that systemd 257 and Linux 6.12 give them.
type machine struct{ fstest.MapFS }

func (m machine) write(name, format string, args ...any) {
	m.MapFS[name] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
}

func (m machine) replace(name, from, to string) {
	m.write(name, "%s", strings.Replace(string(m.MapFS[name].Data), from, to, 1))
}

// show puts a session in front, on the console of its own number.
func (m machine) show(seat string, id, uid int, class string) {
	consoles, where := 0, ""
	if seat == "seat0" {
		consoles, where = 1, fmt.Sprintf("VTNR=%d\n", id)
		m.write(console, "tty%d\n", id)
	}
	m.write("run/systemd/seats/"+seat, "# This is private data. Do not parse.\nCAN_TTY=%d\nACTIVE=%d\nACTIVE_UID=%d\n",
		consoles, id, uid)
	m.write(fmt.Sprint("run/systemd/sessions/", id),
		"# This is private data. Do not parse.\nUID=%d\nACTIVE=1\nSTATE=active\n"+
			"REMOTE=0\nTYPE=x11\nCLASS=%s\nSEAT=%s\nDISPLAY=:%d\n%s", uid, class, seat, id, where)
}

// newMachine has alice at seat0 and on SSH, and one process that prompts.
func newMachine(uid int, cgroup string) machine {
	m := machine{fstest.MapFS{}}
	m.show("seat0", 2, alice, "user")
	m.write("run/systemd/sessions/7", "UID=1000\nACTIVE=1\nSTATE=active\nREMOTE=1\nTYPE=tty\nCLASS=user\n")
	m.write("proc/4242/status", "Name:\tUid: 1000\nUid:\t%d\t0\t0\t0\nGid:\t1000\t0\t0\t0\n", uid)
	m.write("proc/4242/cgroup", "0::%s\n", cgroup)
	m.write("proc/4242/environ", "LANG=C\x00")
	m.write("proc/4242/cmdline", title)
	m.write("proc/4242/comm", "%s", title[:15])
	return m
}

const title = "gdm-session-worker [pam/gdm-password]\x00"

// run starts another process that looks like the one that prompts.
func (m machine) run(pid, uid int, cgroup string) {
	m.write(fmt.Sprintf("proc/%d/status", pid), "Name:\tUid: 1000\nUid:\t%d\t0\t0\t0\n", uid)
	m.write(fmt.Sprintf("proc/%d/cgroup", pid), "0::%s\n", cgroup)
	m.write(fmt.Sprintf("proc/%d/cmdline", pid), title)
	m.write(fmt.Sprintf("proc/%d/comm", pid), "%s", title[:15])
}

func TestWhoseTerminalMayListen(t *testing.T) {
	for name, c := range map[string]struct {
		uid    int
		cgroup string
		want   bool
	}{
		"xterm":                         {alice, alicesDesktop, true},
		"GNOME Terminal":                {alice, alicesManager + "/app.slice/vte-spawn-1.scope", true},
		"a command run with sudo":       {0, alicesDesktop, true},
		"alice over SSH":                {alice, alicesSSH, false},
		"root in alice's SSH session":   {0, alicesSSH, false},
		"a session with a longer id":    {alice, "/user.slice/user-1000.slice/session-22.scope", false},
		"alice's cron job":              {alice, "/system.slice/cron.service", false},
		"bob, in the background":        {bob, bobsDesktop, false},
		"bob, under his systemd":        {bob, bobsManager + "/app.slice/run-1.scope", false},
		"bob, after su on her desktop":  {bob, alicesDesktop, false},
		"alice, after su on bob's":      {alice, bobsDesktop, false},
		"a cgroup named after hers":     {alice, bobsManager + alicesDesktop, false},
		"a unit named after her own":    {alice, alicesManager + "d", false},
		"a container's view of cgroups": {alice, "/", false},
	} {
		if got := ofProcess(newMachine(c.uid, c.cgroup), pid).InFront(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestEverySurpriseIsANo(t *testing.T) {
	const session = "run/systemd/sessions/2"
	surprises := map[string]func(machine){
		"bob comes to the front":          func(m machine) { m.show("seat0", 3, bob, "user") },
		"a greeter comes to the front":    func(m machine) { m.show("seat0", 1, gdm, "greeter") },
		"a switch that logind has missed": func(m machine) { m.write(console, "tty3\n") },
		"no session is in front":          func(m machine) { m.write(seat0, "CAN_TTY=1\n") },
		"the seat names another user":     func(m machine) { m.replace(seat0, "UID=1000", "UID=1001") },
		"the seat names the SSH session":  func(m machine) { m.replace(seat0, "ACTIVE=2", "ACTIVE=7") },
		"the session is remote":           func(m machine) { m.replace(session, "REMOTE=0", "REMOTE=1") },
		"the session is closing":          func(m machine) { m.replace(session, "STATE=active", "STATE=closing") },
		"the session is on another seat":  func(m machine) { m.replace(session, "seat0", "seat1") },
		"the display brings lines":        func(m machine) { m.replace(session, ":2", ":2\nCLASS=greeter") },
		"alice is at two seats":           func(m machine) { m.show("seat1", 9, alice, "user") },
		"alice moves to another seat": func(m machine) {
			m.show("seat1", 9, alice, "user")
			m.show("seat0", 3, bob, "user")
		},
	}
	for _, file := range []string{seat0, session, console} {
		surprises[file+" is gone"] = func(m machine) { delete(m.MapFS, file) }
	}
	for _, field := range []string{"UID", "STATE", "REMOTE", "SEAT", "VTNR"} {
		surprises[field+" is renamed"] = func(m machine) { m.replace(session, "\n"+field+"=", "\nNEW=") }
	}
	for name, surprise := range surprises {
		m := newMachine(alice, alicesManager)
		s := ofProcess(m, pid)
		before := s.InFront()
		surprise(m)
		if !before || s.InFront() {
			t.Errorf("%s: in front: %t, then %t", name, before, s.InFront())
		}
	}
	for _, file := range []string{"proc/4242/status", "proc/4242/cgroup"} {
		m := newMachine(alice, alicesManager)
		delete(m.MapFS, file)
		if ofProcess(m, pid).InFront() {
			t.Errorf("in front without %s", file)
		}
	}
}

func TestOnlyTheSeatsOwnKeyboards(t *testing.T) {
	devices := []string{"I:1\nE:ID_INPUT=1\nG:seat\n", "E:ID_INPUT=1\nE:ID_SEAT=seat1\n",
		"E:ID_INPUT=1\nE:ID_SEAT=seat0\n", ""}
	for cgroup, want := range map[string]string{
		alicesDesktop: "[0 2]",
		"/user.slice/user-1001.slice/session-9.scope": "[1]",
		alicesSSH: "[]",
	} {
		m := newMachine(0, cgroup)
		m.show("seat1", 9, bob, "user")
		s := ofProcess(m, pid)
		s.InFront()
		var got []int
		for i, properties := range devices {
			m.write(fmt.Sprintf("sys/class/input/event%d/dev", i), "13:%d\n", 64+i)
			m.write(fmt.Sprint("run/udev/data/c13:", 64+i), "%s", properties)
			if s.Has(fmt.Sprint("/sys/class/input/event", i)) {
				got = append(got, i)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s has keyboards %v, want %s", cgroup, got, want)
		}
	}
}

func TestWhichGreeterMayListen(t *testing.T) {
	const unit = "/system.slice/display-manager.service"
	lightdm := func(tty, host string) Greeter { return Greeter{Service: "lightdm", TTY: tty, RHost: host, UID: alice} }
	gnome := func(seat string, uid uint32) Greeter {
		return Greeter{Service: "gdm-password", TTY: "/dev/tty1", Seat: seat, UID: uid}
	}
	greeter := func(m machine) { m.show("seat0", 1, gdm, "greeter") }
	desktop := func(machine) {}
	for name, c := range map[string]struct {
		uid    int
		cgroup string
		prompt Greeter
		front  func(machine)
		want   bool
	}{
		"lightdm":                      {0, unit, lightdm(":1", ""), greeter, true},
		"lightdm on Wayland":           {0, unit, lightdm("/dev/tty1", ""), greeter, true},
		"lightdm over VNC":             {0, unit, lightdm(":5", ""), greeter, false},
		"lightdm over XDMCP":           {0, unit, lightdm(":1", "far"), greeter, false},
		"lightdm with no display":      {0, unit, lightdm("", ""), greeter, false},
		"lightdm behind a desktop":     {0, unit, lightdm(":2", ""), desktop, false},
		"a user's program in its name": {bob, unit, lightdm(":1", ""), greeter, false},
		"another service":              {0, unit, Greeter{Service: "sddm", TTY: ":1", UID: alice}, greeter, false},
		"gdm":                          {0, unit, gnome("seat0", alice), greeter, true},
		"gdm on another seat":          {0, unit, gnome("seat1", alice), greeter, false},
		"gdm resuming her session":     {0, alicesDesktop, gnome("seat0", alice), greeter, true},
		"gdm asked by bob's session":   {0, bobsDesktop, gnome("seat0", alice), greeter, false},
		"GNOME's lock":                 {0, alicesDesktop, gnome("seat0", alice), desktop, true},
		"bob's lock, behind her":       {0, bobsDesktop, gnome("seat0", bob), desktop, false},
		"her lock, asking for bob":     {0, alicesDesktop, gnome("seat0", bob), desktop, false},
		"resuming beside her session's leader": {0, alicesDesktop, gnome("seat0", alice), func(m machine) {
			greeter(m)
			m.replace("run/systemd/sessions/2", "TYPE", "LEADER=700\nTYPE")
			m.run(700, 0, alicesDesktop)
			m.run(701, bob, bobsDesktop) // Anyone can take that title.
		}, true},
		"left behind, while another logs in": {0, alicesDesktop, gnome("seat0", alice), func(m machine) {
			greeter(m)
			m.run(700, 0, unit)
		}, false},
		"left behind, while another resumes": {0, alicesDesktop, gnome("seat0", alice), func(m machine) {
			greeter(m)
			m.run(700, 0, bobsDesktop)
		}, false},
		"gdm asked by a console session": {0, unit, gnome("seat0", alice), func(m machine) {
			greeter(m)
			m.write("proc/4242/environ", "LANG=C\x00GDM_SESSION_FOR_REAUTH=1\x00")
		}, false},
	} {
		m := newMachine(c.uid, c.cgroup)
		c.front(m)
		s := ofGreeter(m, pid, c.prompt)
		if got := s.InFront(); got != c.want || got && s.Resumes() != strings.Contains(name, "resuming") {
			t.Errorf("%s: in front: %t, resumes: %t", name, got, s.Resumes())
		}
	}
}

// Users choose their session's display and the cgroups below their systemd.
func FuzzBobNeverListensToAlice(f *testing.F) {
	f.Add(":2\nUID=1001", "x"+alicesDesktop)
	f.Add("\nSEAT=seat0\nCLASS=greeter", "../../user-1000.slice/session-2.scope")
	f.Fuzz(func(t *testing.T, display, cgroup string) {
		for _, uid := range []int{bob, 0} {
			m := newMachine(uid, bobsManager+"/"+strings.ReplaceAll(cgroup, "\n", ""))
			m.replace("run/systemd/sessions/2", ":2", display)
			if ofProcess(m, pid).InFront() ||
				ofGreeter(m, pid, Greeter{Service: "lightdm", TTY: display, UID: bob}).InFront() {
				t.Errorf("uid %d may listen", uid)
			}
		}
	})
}
