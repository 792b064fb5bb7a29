// Ssh stands in for Windows' ssh.exe, which Debian does not have. Like it, it
// puts every question to the program in SSH_ASKPASS, whose first line of output
// is the answer, and gives keyboard-interactive three tries.
//
//	ssh [-ask] USER@HOST:PORT COMMAND
//
// With -ask it first asks whether to trust the host's key. With -V it only claims
// to be the version that $VERSION names.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"golang.org/x/crypto/ssh"
)

func main() {
	askKey := flag.Bool("ask", false, "ask about the host's key")
	version := flag.Bool("V", false, "show the version")
	flag.Parse()
	if *version {
		fmt.Fprintln(os.Stderr, "OpenSSH_for_Windows_"+cmp.Or(os.Getenv("VERSION"), "9.5")+"p1")
		return
	}
	// Wine would end the process with status 0.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() { <-interrupts; os.Exit(255) }()
	err := run(flag.Arg(0), flag.Arg(1), *askKey)
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		os.Exit(exit.ExitStatus())
	} else if err != nil {
		log.Print(err)
		os.Exit(255)
	}
}

func run(destination, command string, askKey bool) error {
	if os.Getenv("SSH_ASKPASS_REQUIRE") != "force" {
		return errors.New("ssh.exe would have asked by itself")
	}
	user, address, _ := strings.Cut(destination, "@")
	answer := func(_, _ string, questions []string, _ []bool) (answers []string, _ error) {
		for _, question := range questions {
			answers = append(answers, ask(fmt.Sprintf("(%s@host) %s", user, question)))
		}
		return answers, nil
	}
	client, err := ssh.Dial("tcp", address, &ssh.ClientConfig{
		User: user,
		Auth: []ssh.AuthMethod{ssh.RetryableAuthMethod(ssh.KeyboardInteractive(answer), 3)},
		HostKeyCallback: func(string, net.Addr, ssh.PublicKey) error {
			const question = "Are you sure you want to continue connecting (yes/no/[fingerprint])? "
			if askKey && ask("This key is not known.\n"+question) != "yes" {
				return errors.New("the host's key was not accepted")
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	session.Stdin, session.Stdout, session.Stderr = os.Stdin, os.Stdout, os.Stderr
	return session.Run(command)
}

// ask takes a failure for an empty answer, as ssh does.
func ask(prompt string) string {
	cmd := exec.Command(os.Getenv("SSH_ASKPASS"), prompt)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	answer := string(out) + "\n"
	return answer[:strings.IndexAny(answer, "\r\n")]
}
