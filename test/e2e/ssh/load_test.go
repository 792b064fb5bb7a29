//go:build slow

package ssh

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"keyprint/capture"
	"keyprint/test/rig"
)

const (
	logins  = 500
	atOnce  = 20
	askpass = `#!/bin/sh
# Stands in for a keyboard: twenty busy clients on few cores cannot keep time.
case $KIND in
vanish) kill -KILL $PPID ;;
wrong) echo wrong ;;
*) nonce=${1##* tag }; echo "keyprint2:${nonce%%]*}:$REST" ;;
esac
`
	// A lane is one user's logins in a row. Of each five, one has a wrong
	// password and one vanishes at the prompt.
	lane = `user=$1; shift
for REST; do
	case $((n = ${n:-0} + 1, n % 5)) in 1) KIND=wrong ;; 3) KIND=vanish ;; *) KIND=owner ;; esac
	export KIND REST
	echo "$KIND $(ssh ` + onlyPrompts + ` -oNumberOfPasswordPrompts=1 $user@localhost id -un)"
done`
)

func TestManyLoginsLeaveNothingBehind(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.configure("MaxStartups 100")
		s.guard()
		// The askpass script cannot sign, and so has no place.
		s.WriteFile("/etc/keyprint/config.toml", `new_places = "score"`, 0o644)
		s.WriteFile("/root/askpass", askpass, 0o755)
		for i := range atOnce {
			s.AddUser(fmt.Sprint("user", i), password)
			s.Seed(fmt.Sprint("user", i), password, s.alice.enrolment)
		}
		sshd := s.Start(rig.Command("/usr/sbin/sshd", "-D", "-4", "-o", "ListenAddress=127.0.0.1"))
		s.awaitLog("Server listening on", 1)
		descriptors := func() string { return s.Sh(`ls /proc/$1/fd`, strconv.Itoa(sshd.PID())) }
		before := descriptors()

		var answers []string
		for i := range logins / atOnce {
			entry := capture.Entry{Password: []byte(password), Typing: s.alice.typings[i%len(s.alice.typings)]}
			answers = append(answers, strings.SplitN(string(capture.NewChallenge().Answer(entry, nil)), ":", 3)[2])
		}
		var lanes []*rig.Process
		for i := range atOnce {
			args := append([]string{"bash", "-c", lane, "lane", fmt.Sprint("user", i)}, answers...)
			lanes = append(lanes, s.Start(rig.Command(args...).WithEnv("SSH_ASKPASS=/root/askpass",
				"SSH_ASKPASS_REQUIRE=force")))
		}
		// Each wait is for one more round, so only a hang runs out of patience.
		for done := atOnce; done <= logins*3/5; done += atOnce {
			s.awaitLog("verdict=", done)
		}
		for i, p := range lanes {
			want := strings.Repeat(fmt.Sprintf("wrong \nowner user%d\nvanish \nowner user%[1]d\nowner user%[1]d\n", i),
				logins/atOnce/5)
			if r := p.Wait(); r.Stdout != want {
				t.Errorf("user%d: %+v", i, r)
			}
		}

		s.awaitIdle()
		s.Eventually("sshd to close the logins' descriptors", func() bool { return descriptors() == before })
		// Nor does a session inherit any. The fourth is ls's own.
		term := s.spawn("keyprint-ssh", "alice@localhost", `echo open: $(ls /proc/self/fd)`)
		s.owner(term, timedPrompt)
		term.Expect("open: 0 1 2 3\n")
	})
}
