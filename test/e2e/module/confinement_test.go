package module

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// pam/cage tests what the cage forbids. This tests that the worker is in it.
func TestWorkerOwesNothingToItsCaller(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	for service, c := range map[string]struct{ caller, command string }{
		"su":   {stranger, "su " + enforced},
		"sudo": {enforced, "sudo true"},
	} {
		t.Run(service, func(t *testing.T) {
			s := s.with(t)
			s.Guard(service)
			term := s.prompt(rig.Shell(`ulimit -c "$(ulimit -Hc)"; exec ` + c.command + " 3</etc/hostname 4<&3 9<&3").
				As(c.caller).WithEnv("GODEBUG=inittrace=1"))
			worker := s.workerOf(term.Process)
			proc := "/proc/" + worker

			threads := strings.Fields(s.Sh(`ls "/proc/$1/task"`, fmt.Sprint(term.Process.PID())))
			if len(threads) != 1 {
				t.Errorf("the host has threads %v", threads)
			}
			if environment := s.Sh(`cat "$1/environ"`, proc); environment != "" {
				t.Errorf("its environment is %q", environment)
			}
			files := s.Sh(`ls -l "$1/fd"`, proc)
			if strings.Contains(files, "/etc/") || strings.Count(files, "socket:") != 1 {
				t.Errorf("it has descriptors of the host's:\n%s", files)
			}
			limits := s.Sh(`cat "$1/limits"`, proc)
			if !regexp.MustCompile(`core file size +0 +0 `).MatchString(limits) {
				t.Errorf("it can dump core:\n%s", limits)
			}
			for thread := range strings.FieldsSeq(s.Sh(`echo "$1"/task/*`, proc)) {
				status := s.ReadFile(thread + "/status")
				for _, want := range []string{
					"Uid:\t0\t0\t0\t0\n", "Gid:\t0\t0\t0\t0\n", "NoNewPrivs:\t1\n", "Seccomp:\t2\n",
					// The only capability in these masks is CAP_DAC_OVERRIDE.
					"CapPrm:\t0000000000000002\n", "CapEff:\t0000000000000002\n",
				} {
					if !strings.Contains(status, want) {
						t.Errorf("%s lacks %q:\n%s", thread, want, status)
					}
				}
			}
			if s.Run(rig.Command("kill", "-0", worker).As(c.caller)).Code == 0 {
				t.Error("the caller can signal it")
			}
			// With no more capabilities than the worker, root reads it only if it is dumpable.
			equal := rig.Command("setpriv", "--bounding-set=-all,+dac_override", "cat", proc+"/environ")
			if r := s.Run(equal); !strings.Contains(r.Stderr, "environ: Permission denied") {
				t.Errorf("it is dumpable: %+v", r)
			}
			if strings.Contains(s.Log(), "cage-incomplete") {
				t.Error("a part of the cage is missing")
			}
		})
	}
}

// su passes its caller's limits on, so the caller chooses which call fails.
func TestCallersLimitsAdmitNoOne(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, anyPassword, verifyLine)
	limits := []string{"--fsize=0", "--as=30000000", "--data=10000000", "--stack=65536"}
	for files := 5; files <= 12; files++ {
		limits = append(limits, fmt.Sprint("--nofile=", files))
	}
	for _, limit := range limits {
		r := s.Run(
			rig.Command("prlimit", limit, "pamtester", "test", enforced, "authenticate").
				WithStdin(password + "\nwrong-code\n"),
		)
		if r.Code != 1 {
			t.Errorf("%s: want a refusal, got %+v", limit, r)
		}
	}
	s.wantLogin(typed(enforced, s.owner.Usual()), success)
}

func TestAnotherTerminalCannotInterruptTheJob(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	other := s.Spawn(rig.Command("sleep", "1d"))
	job := s.Start(
		rig.Shell(
			`trap 'echo interrupted' INT; pamtester test "$1" authenticate <"$2" || echo "status $?"`,
			enforced,
			other.Path,
		),
	)
	other.Expect("Password: ")
	other.Send(rig.CtrlC)
	if said := job.Wait().Stdout; said != "status 130\n" {
		t.Errorf("want only the host interrupted, but its shell said %q", said)
	}
	other.CheckRestored()
}

func TestWriteOnlyTerminalIsNotRead(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	other := s.Terminal()
	r := s.Run(rig.Shell(`pamtester test "$1" authenticate 0>"$2"`, enforced, other.Path))
	if r.Code != 1 || other.Text() != "" {
		t.Errorf("want a failure and no prompt there, got %+v and %q", r, other.Text())
	}
}
