package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/admin"
	"keyprint/capture"
	"keyprint/capture/screen"
	"keyprint/capture/seat"
	"keyprint/config"
)

// accounts returns what root's account commands work on.
func accounts() (admin.Admin, error) {
	ad, err := fleetOrDisk(ownDisk())
	c, _ := config.Current() // The status and doctor commands report a broken config.
	ad.Policy = c.Policy("")
	return ad, err
}

// ownDisk returns this machine's store. It first finishes what a failing store
// or a killed command has left undone.
func ownDisk() store.Disk {
	budgetMemory()
	disk := store.System
	disk.Replay()
	disk.Warn = func(err error) { printError(fmt.Errorf("warning: %w", err)) }
	if err := disk.Sweep(); err != nil {
		disk.Warn(err)
	}
	config.Publish()
	return disk
}

// userAction is what a command does to one user.
type userAction func(admin.Admin, account.Owner) error

// forUser makes cmd a command that root runs on the user named first.
func forUser(cmd *cobra.Command, run userAction) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = needsOne("user")
	}
	cmd.PreRunE = needRoot
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ad, err := accounts()
		if err != nil {
			return err
		}
		return withUser(ad, args[0], run)
	}
	return cmd
}

func withUser(ad admin.Admin, name string, run userAction) error {
	who, err := ad.Find(name)
	if err != nil {
		return err
	}
	if err = run(ad, who); errors.Is(err, account.ErrNotEnrolled) {
		return fmt.Errorf("%s is %w", screen.Inert(who.Name), err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", screen.Inert(who.Name), err)
	}
	return nil
}

// rootSafety keeps root, everyone's way back in, from being enrolled by accident.
type rootSafety struct{ allowed bool }

func (s *rootSafety) addFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.allowed, "allow-root", false, "allow USER to be root")
}

func (s *rootSafety) check(who account.Owner) error {
	if who.UID == 0 && !s.allowed {
		return errors.New("this account unlocks everyone else; to enrol it all the same, add --allow-root")
	}
	return nil
}

// openKeyboard opens the terminal that the user is to type on.
func openKeyboard() (*capture.Terminal, error) {
	path := "/dev/tty"
	if isTerminal(os.Stdin) {
		path = "/proc/self/fd/0"
	}
	keyboard, err := capture.Open(path)
	if err != nil {
		return nil, fmt.Errorf("keys can be timed only on a terminal: %w", err)
	}
	keyboard.Term, keyboard.Seat = os.Getenv("TERM"), seat.OfProcess(os.Getpid())
	return keyboard, nil
}

// settings returns the config that logins go by, with a warning if the file is broken.
func settings() config.Config {
	c, err := config.Current()
	if err != nil {
		printError(fmt.Errorf("warning: the last good config holds until this is mended: %w", err))
	}
	return c
}
