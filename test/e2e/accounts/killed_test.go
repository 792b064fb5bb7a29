//go:build slow

package accounts

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"keyprint/test/rig"
)

// The system calls by which a command can leave a trace.
var changes = []string{
	"mkdirat", "write", "pwrite64", "fsync", "fdatasync", "renameat", "renameat2", "linkat", "unlinkat",
}

const killed = 128 + int(syscall.SIGKILL)

// killedAt returns a command that is killed as it enters its nth call of a kind.
func killedAt(call string, n int, command string) rig.Cmd {
	const strace = "exec strace -f -b execve -o /dev/null -e trace=%s -e inject=%[1]s:signal=KILL:when=%d %s"
	return rig.Shell(fmt.Sprintf(strace, call, n, command))
}

// fileCount leaves out what the test's own logins add.
func (o office) fileCount() string {
	o.t.Helper()
	return o.Sh(`find /var/lib/keyprint /etc/keyprint/enforced -mindepth 1 ! -path '*/history*' | wc -l`)
}

// wantWhole checks that what status says of alice is what a login does, and that
// if she is enforced, she has a model and holds a code that works.
func (o office) wantWhole(shown string) {
	o.t.Helper()
	got, open := o.status("alice"), o.admits("alice", password)
	if got.Problem != "" || open == (got.State == "enforced") {
		o.t.Fatalf("status says %+v, and the password alone gets in: %t", got, open)
	}
	if open {
		return
	}
	works := func(codes []string) bool { return len(codes) > 0 && o.admits("alice", password, codes[0]) }
	if got.Typings == 0 || !works(rig.Codes(shown)) && !works(o.codes) {
		o.t.Fatalf("alice is %+v, and no code that was shown lets her in", got)
	}
}

func TestAKilledCommandDoesAllOrNothing(t *testing.T) {
	const forget = `keyprint remove --yes alice`
	each(t, map[string]struct{ before, command string }{
		"import":           {forget, `keyprint import alice /srv/alice`},
		"import over":      {`keyprint import --force alice /srv/bob`, `keyprint import alice /srv/alice`},
		"import, learning": {forget + `; keyprint enroll --passive alice`, `keyprint import alice /srv/alice`},
		"passive":          {forget, `keyprint enroll --passive alice`},
		"remove":           {`true`, forget},
		"recovery":         {`true`, `keyprint recovery --json alice`},
		"audit":            {`true`, `keyprint audit alice`},
		"enforce":          {`keyprint audit alice`, `keyprint enforce alice`},
	}, func(o office, c struct{ before, command string }) {
		o.Seed("bob", password, rhythm().Take(enrolled/2))
		o.Sh(exportAlice + `keyprint export bob >/srv/bob; ` + c.before + `
			tar -C / -cf /srv/start var/lib/keyprint etc/keyprint/enforced; ` + c.command)
		clean, kills := o.fileCount(), 0
		for _, call := range changes {
			for n := 1; ; n++ {
				o.Sh(`rm -rf /var/lib/keyprint /etc/keyprint/enforced /run/keyprint; tar -C / -xf /srv/start`)
				r := o.Run(killedAt(call, n, c.command))
				if r.Code != killed {
					break
				}
				kills++
				o.t.Logf("killed at %s number %d", call, n)
				o.wantWhole(r.Stdout)
				o.Run(rig.Shell(c.command))
				if got := o.fileCount(); got != clean {
					o.t.Fatalf("the next run left %s files, not %s:\n%s",
						strings.TrimSpace(got), strings.TrimSpace(clean), o.contents())
				}
			}
		}
		if kills == 0 {
			o.t.Error("the command was never killed")
		}
	})
}

func TestAKilledEnrolmentDoesAllOrNothing(t *testing.T) {
	type point struct {
		call string
		n    int
	}
	each(t, map[string]point{
		"first sync": {"fsync", 1}, "third sync": {"fsync", 3}, "last sync": {"fsync", 5},
		"first rename": {"renameat", 1}, "first deletion": {"unlinkat", 1},
	}, func(o office, at point) {
		term := o.Spawn(killedAt(at.call, at.n, `keyprint enroll --yes --samples 5 alice`))
		for typist := rhythm(); term.Match(rig.PasswordPrompt) != nil; {
			term.Type(password, typist.Next())
		}
		term.Wait()
		o.wantWhole(term.Text())
		o.wantOut("alice", password)
	})
}
