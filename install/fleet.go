package install

// This file sets up, starts and stops the agent of a machine in a fleet.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/trusted"
	"keyprint/account/users"
)

const (
	agentUnit     = fleet.AgentName + ".service"
	agentUnitFile = "/etc/systemd/system/" + agentUnit
	agentUnitLink = "/etc/systemd/system/multi-user.target.wants/" + agentUnit
	agentCronFile = "/etc/cron.d/keyprint-sync"

	agentHeader = `# Written by "keyprint fleet join"; removed by "keyprint fleet leave".` + "\n"

	agentUnitText = agentHeader + `[Unit]
Description=Share keyprint's accounts with the fleet
Documentation=man:keyprint(8)
ConditionFileIsExecutable=%[1]s
After=network.target
Before=systemd-user-sessions.service
StartLimitIntervalSec=0

[Service]
ExecStart=%[1]q
Restart=always
RestartSec=2
RestartPreventExitStatus=%[2]d
User=keyprint-fleet
StandardInput=file:/etc/keyprint/fleet.json
StandardOutput=null
StandardError=journal
StateDirectory=keyprint-fleet
StateDirectoryMode=0700
RuntimeDirectory=keyprint-fleet
RuntimeDirectoryMode=0700
RuntimeDirectoryPreserve=yes
ReadWritePaths=/etc/keyprint/fleet
UMask=0077
OOMScoreAdjust=-500
Nice=-10

CapabilityBoundingSet=
LockPersonality=yes
MemoryDenyWriteExecute=yes
NoNewPrivileges=yes
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHome=read-only
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
ProtectSystem=strict
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallErrorNumber=EPERM
SystemCallFilter=@system-service

[Install]
WantedBy=multi-user.target
`
	// Doctor reports a sync that keeps failing, which cron would mail every minute.
	agentCronText = agentHeader + `* * * * * root '%s' fleet sync >/dev/null 2>&1
`
)

func hasSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// FleetAgent manages this machine's agent, through systemd where there is one.
type FleetAgent struct{}

// User returns the user that the agent runs as, and makes it if need be.
func (FleetAgent) User() (users.User, error) {
	u, err := users.Find(fleet.AgentName)
	if errors.Is(err, users.ErrUnknown) {
		err = command("/usr/sbin/useradd", "--system", "--user-group", "--no-create-home", "--home-dir", "/nonexistent",
			"--shell", "/usr/sbin/nologin", fleet.AgentName)
		if err == nil {
			u, err = users.Find(fleet.AgentName)
		}
	}
	if err == nil && (u.UID == 0 || u.GID == 0) {
		err = fmt.Errorf("the user %s must not have root's uid or group", fleet.AgentName)
	}
	return u, err
}

// agentCommand runs the agent with neither root's rights nor root's environment.
func agentCommand(m fleet.Member, membership io.Reader, args ...string) (*exec.Cmd, error) {
	p, err := findParts()
	cmd := exec.Command(path.Join(path.Dir(p.worker), fleet.AgentName), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = "/", []string{"PATH=/usr/bin:/bin"}, membership
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{Uid: m.UID, Gid: m.GID}}
	return cmd, err
}

// Try says why the agent could not reach the database as this member, if it could not.
func (FleetAgent) Try(m fleet.Member) error {
	text, _ := json.Marshal(m) // It has nothing that JSON cannot hold.
	cmd, err := agentCommand(m, bytes.NewReader(text), agent.CheckOnly)
	if err != nil {
		return err
	}
	out, err := cmd.CombinedOutput()
	if err != nil && len(out) > 0 {
		return errors.New(strings.TrimSpace(string(out)))
	}
	return err
}

// Running reports whether an agent listens.
func (FleetAgent) Running() bool {
	link := fleet.Dial(fleet.System)
	defer link.Close()
	return link.Broken() == nil
}

// Start starts the agent unless it runs, and has it started at each boot.
func (a FleetAgent) Start(m fleet.Member) error {
	membership, err := os.Open(fleet.MemberPath)
	if err != nil {
		return err
	}
	defer membership.Close()
	cmd, err := agentCommand(m, membership)
	if err != nil || a.Running() {
		return err
	}
	// An agent that cannot write to the disk still works, from memory.
	unprepared := errors.Join(handOverCache(m), startAtBoot(cmd.Path))
	// A package manager waits for whoever keeps its pipes open.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if hasSystemd() {
		// This may run inside a unit that the agent's is ordered after.
		err = command("systemctl", "start", "--no-block", agentUnit)
	} else if err = cmd.Start(); err == nil {
		// As in the unit, a user who keeps the machine busy cannot so cause an outage.
		_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, -10)
		go func() { _ = cmd.Wait() }() // The socket shows whether it runs.
	}
	for start := time.Now(); err == nil && !a.Running(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 15*time.Second {
			err = fmt.Errorf("%s has not started: the system's log says why", fleet.AgentName)
		}
	}
	return errors.Join(err, unprepared)
}

// handOverCache makes the cache's directories, and gives the agent all that root has put there.
func handOverCache(m fleet.Member) error {
	err := errors.Join(os.MkdirAll(path.Dir(fleet.MemberPath), 0o755), agent.Prepare(fleet.System))
	for _, dir := range append(fleet.System.Paths(), string(fleet.System.Markers)) {
		root, failed := os.OpenRoot(dir) // No link that the agent has made leads out of it.
		err = errors.Join(err, failed)
		if failed != nil {
			continue
		}
		err = errors.Join(err, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if info, err := entry.Info(); err != nil || info.Sys().(*syscall.Stat_t).Uid == m.UID {
				return nil
			}
			return root.Lchown(name, int(m.UID), int(m.GID))
		}), root.Close())
	}
	return err
}

// startAtBoot writes the agent's unit, or else has cron start it.
func startAtBoot(program string) error {
	file, text := agentUnitFile, fmt.Sprintf(agentUnitText, program, agent.ExitRemoved)
	if !hasSystemd() {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		file, text = agentCronFile, fmt.Sprintf(agentCronText, self)
	}
	if old, _ := os.ReadFile(file); string(old) == text {
		return nil
	}
	err := errors.Join(removeBootFiles(), os.MkdirAll(path.Dir(file), 0o755), trusted.Edit(file, []byte(text), 0o644))
	if err != nil || !hasSystemd() {
		return err
	}
	return errors.Join(os.MkdirAll(path.Dir(agentUnitLink), 0o755), os.Symlink(agentUnitFile, agentUnitLink),
		command("systemctl", "daemon-reload"))
}

// removeBootFiles also removes the timer with which release 0.2.0 synced.
func removeBootFiles() error {
	const timer = "keyprint-sync.timer"
	const units = "/etc/systemd/system/"
	if _, err := os.Stat(units + timer); err == nil && hasSystemd() {
		_ = command("systemctl", "stop", "--no-block", timer) // Without its files it cannot start anything.
	}
	return removeIfThere(agentUnitLink, agentUnitFile, agentCronFile,
		units+"timers.target.wants/"+timer, units+timer, units+"keyprint-sync.service")
}

// Stop ends the agent, if it runs.
func (FleetAgent) Stop() error {
	if _, err := os.Stat(agentUnitFile); err == nil && hasSystemd() {
		if err := command("systemctl", "stop", agentUnit); err != nil {
			return err
		}
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: fleet.System.Socket()})
	if err != nil {
		return nil // It does not run.
	}
	defer conn.Close()
	peer, err := agent.Peer(conn)
	if err == nil && peer.Pid <= 0 {
		err = fmt.Errorf("%s runs in another namespace: stop it there", fleet.AgentName)
	} else if err == nil {
		err = syscall.Kill(int(peer.Pid), syscall.SIGKILL)
	}
	for start := time.Now(); err == nil; time.Sleep(10 * time.Millisecond) {
		if claim, err := agent.Claim(fleet.System); err == nil {
			return claim.Close()
		} else if time.Since(start) > 10*time.Second {
			return err
		}
	}
	return err
}

// Remove stops the agent for good, and deletes its cache.
func (a FleetAgent) Remove() error {
	if err := errors.Join(a.Stop(), removeBootFiles(), os.RemoveAll(string(fleet.System.Markers))); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(fleet.System.Dir), os.RemoveAll(fleet.System.Run))
}

// StartsAtBoot reports whether the machine has systemd or cron, one of which must start the agent at boot.
func (FleetAgent) StartsAtBoot() bool {
	crons, _ := filepath.Glob("/usr/sbin/cron*")
	return hasSystemd() || len(crons) > 0
}
