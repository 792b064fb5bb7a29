package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account/fleet"
)

const (
	// PollEvery is how often an agent asks the database what has changed.
	PollEvery = 5 * time.Second
	// answerTime leaves a login time to hear why its request has failed.
	answerTime = fleet.Patience * 9 / 10
	// maxQueue bounds the requests that wait for their turn. A prompt that waits is not among them.
	maxQueue = 256
)

const (
	// CheckOnly is the argument with which the agent's program only tries to reach the database.
	CheckOnly = "--check"
	// ExitRemoved is that program's exit status once it has been uninstalled.
	ExitRemoved = 3
)

// ErrRunning means that another agent uses the cache.
var ErrRunning = errors.New(fleet.AgentName + " runs already")

// Claim makes this process the cache's only agent, until it ends or closes the file.
func Claim(c fleet.Cache) (*os.File, error) {
	dir, err := os.Open(c.Run)
	if err == nil && unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil, errors.Join(ErrRunning, dir.Close())
	}
	return dir, err
}

// Listen opens the agent's socket, in the place of any that a killed one has left.
func Listen(c fleet.Cache) (*net.UnixListener, error) {
	if err := removeFiles([]string{c.Socket()}); err != nil {
		return nil, err
	}
	return net.ListenUnix("unix", &net.UnixAddr{Name: c.Socket()})
}

// Peer returns the process at the other end of a connection.
func Peer(conn *net.UnixConn) (peer *unix.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	failed := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	return peer, errors.Join(err, failed)
}

// server takes requests for an agent.
type server struct {
	*Agent
	queue      chan struct{}
	newRecords chan struct{}
}

// Serve answers root's requests, and syncs in the background for as long as goOn says.
func (a *Agent) Serve(listener *net.UnixListener, goOn func() bool) {
	s := server{a, make(chan struct{}, maxQueue), make(chan struct{}, 1)}
	go s.accept(listener)
	last := ""
	for next := time.After(0); ; {
		select {
		case <-s.newRecords:
			_ = a.AfterLogin() // The next sync tries again, and logs the fault.
		case <-next:
			if !goOn() {
				return
			}
			_, err := a.Sync(false)
			if outcome := fmt.Sprint(err); outcome != last && err != nil {
				a.Log.Print(err)
			} else if outcome != last {
				a.Log.Print("this machine is in step with the fleet")
			}
			last, next = fmt.Sprint(err), time.After(PollEvery)
		}
	}
}

func (s server) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(fleet.Patience / 10) // There is no descriptor free.
			continue
		}
		go s.converse(conn)
	}
}

// converse holds nothing but its own connection while it reads or writes.
func (s server) converse(conn *net.UnixConn) {
	defer conn.Close()
	if peer, err := Peer(conn); err != nil || peer.Uid != 0 {
		return
	}
	for in := bufio.NewReader(conn); ; {
		var r fleet.Request
		if fleet.Receive(in, &r) != nil {
			return
		}
		if r.Operation == fleet.SendHistory {
			if len(r.Records) > 0 {
				_ = s.Cache.Append(s.Clock(), r.Records) // The auth log has them too.
			}
			select {
			case s.newRecords <- struct{}{}:
			default:
			}
		} else if fleet.Send(conn, new(s.reply(r))) != nil {
			return
		}
	}
}

func (s server) reply(r fleet.Request) fleet.Reply {
	reply := fleet.Reply{Number: r.Number}
	select {
	case s.queue <- struct{}{}:
		defer func() { <-s.queue }()
	default:
		reply.Fault = fleet.ErrUnreachable.Error() + ": too many logins are waiting for it"
		return reply
	}
	if r.Operation == fleet.Sync {
		var err error
		if reply.Synced, err = s.Sync(true); err != nil {
			reply.Fault = err.Error()
		}
		return reply
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	return s.Answer(ctx, r)
}
