package sshclient

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"keyprint/capture"
	"keyprint/capture/screen"
)

// ErrDeclined reports a question that was left unanswered, which needs no message.
var ErrDeclined = errors.New("declined")

// Askpass answers one of ssh's questions on standard output. Only a prompt
// that asks for timings gets them; the others go where plain ssh would send them.
func Askpass(prompt string) error {
	hint := os.Getenv("SSH_ASKPASS_PROMPT")
	challenge, shown, timed := capture.FindChallenge(prompt)
	notice, isNotice := capture.FindNotice(prompt)
	if timed || isNotice {
		hint = "" // On Windows, ssh leaves the hint of an earlier question in place.
	}
	usual, preferred := usualAskpass()

	tty, err := capture.OpenOwn()
	if err == nil {
		defer func() { _ = tty.Close() }() // Nothing is buffered.
	}
	switch {
	case usual != "" && (err != nil || hint != "" || (preferred && !timed && !isNotice)):
		return become(usual, prompt)
	case hint == "confirm":
		// This is never asked on the terminal: a session is reading it, and a stray Enter would mean yes.
		return ErrDeclined
	case err != nil:
		return fmt.Errorf("no terminal to ask on; run ssh from one: %w", err)
	case hint == "none" || isNotice:
		_, err := io.WriteString(tty, "\r"+screen.InertLines(notice)+"\r\n")
		return err
	case isEchoed(prompt):
		return askEchoed(tty, prompt)
	}

	ctx, cancel := whileParentLives()
	defer cancel()
	shown = screen.InertLines(screen.WithoutEscapedQR(shown))
	if tty.HasColours() {
		shown = screen.Paint(shown)
	}
	entry, err := tty.Ask(ctx, "\r"+shown)
	defer clear(entry.Password)
	if errors.Is(err, capture.ErrEOF) || errors.Is(err, context.Canceled) || errors.As(err, new(capture.Signalled)) {
		return ErrDeclined
	} else if err != nil {
		return err
	}
	answer := entry.Password
	if timed {
		answer = challenge.Answer(entry, deviceKey(tty))
		defer clear(answer)
	}
	_, err = os.Stdout.Write(answer)
	return err
}

// isEchoed recognises the questions that ssh itself asks with echo, since it
// does not tell an askpass program. A server's are all hidden.
func isEchoed(prompt string) bool {
	ends := []string{
		"(yes/no/[fingerprint])? ", "(yes/no)? ", "(yes/no): ", "or the fingerprint: ", "'yes' or 'no': ", "\nssh> ",
	}
	return !strings.HasPrefix(prompt, "(") &&
		slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(prompt, end) })
}

func askEchoed(tty io.Writer, prompt string) error {
	keys, err := os.OpenFile(capture.OwnInput, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = keys.Close() }() // It is only read.
	if _, err := io.WriteString(tty, "\r"+screen.InertLines(prompt)); err != nil {
		return err
	}
	line, err := bufio.NewReader(keys).ReadString('\n')
	if err != nil {
		return ErrDeclined
	}
	_, err = os.Stdout.WriteString(line)
	return err
}

// whileParentLives ends when ssh does, so that a prompt left behind by a
// killed ssh does not take the shell's input.
func whileParentLives() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	parent := os.Getppid()
	go func() {
		awaitEnd(parent)
		cancel()
	}()
	return ctx, cancel
}
