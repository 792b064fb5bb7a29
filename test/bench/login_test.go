package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"keyprint/scorer"
	"keyprint/test/rig"
)

const (
	loginRuns = 21
	// With only loginRuns pairs, a ratio moves by 0.1 from one run to the next.
	headlineRuns  = 61
	authenticated = "successfully authenticated"
)

// way is one kind of try, timed from Enter to the text that ends it.
type way struct {
	cmd      rig.Cmd
	password string
	typing   func() scorer.Typing
	verdict  string
	took     samples
}

func (w *way) run(s *rig.System) {
	term := s.Spawn(w.cmd)
	term.Match(`(?i)password[^\n]*: \z`)
	untilEnter(term, w.password, w.typing())
	w.took.time(func() {
		term.Send(rig.Enter)
		term.Expect(w.verdict)
	})
	term.Wait()
	term.HangUp()
}

// compare takes turns, so that both ways meet the same machine.
func compare(b *testing.B, s *rig.System, runs int, stock, guarded way) {
	for range runs {
		stock.run(s)
		guarded.run(s)
	}
	reportRatio(b, stock.took, guarded.took)
}

// reportRatio takes times that were measured in pairs. The quartiles are those of the pairs' ratios.
func reportRatio(b *testing.B, stock, guarded samples) {
	var ratios []float64
	for i := range stock {
		ratios = append(ratios, float64(guarded[i])/float64(stock[i]))
	}
	slices.Sort(ratios)
	report(b, stock.medianMs(), "stock-ms")
	report(b, guarded.medianMs(), "keyprint-ms")
	report(b, guarded.medianMs()/stock.medianMs(), "ratio")
	report(b, ratios[len(ratios)/4], "lower-quartile")
	report(b, ratios[len(ratios)*3/4], "upper-quartile")
}

func comparePamtester(b *testing.B, s *rig.System, password string, runs int) {
	owner := enforce(s, password)
	compare(b, s, runs,
		way{cmd: rig.Pamtester("stock", "alice"), password: password, typing: owner.Usual, verdict: authenticated},
		way{cmd: rig.Pamtester("guarded", "alice"), password: password, typing: owner.Usual, verdict: authenticated})
}

func BenchmarkPamtester11Keys(b *testing.B) {
	comparePamtester(b, newSystem(b), password, headlineRuns)
}

func BenchmarkPamtester128Keys(b *testing.B) {
	comparePamtester(b, newSystem(b), strings.Repeat("abcdefgh", scorer.MaxKeys/8), 5)
}

// compareHost times a real host for an enforced user and for one who is not enrolled.
// Her first login is not timed: it gives a code, which makes her place familiar.
func compareHost(b *testing.B, s *rig.System, service string, login func(user string) rig.Cmd) {
	owner := enforce(s, password)
	s.AddUser("bob", password, "sudo")
	s.Must(rig.Command("keyprint", "enable", "--yes", service))
	code := rig.Codes(s.Sh("keyprint recovery --yes alice"))[0]
	first := s.Spawn(login("alice")).ExpectPassword()
	first.Paste(password)
	first.Match(`(?i)code[^\n]*: \z`)
	first.Paste(code)
	first.Expect("inside")
	first.Wait()
	compare(b, s, loginRuns,
		way{cmd: login("bob"), password: password, typing: owner.Usual, verdict: "inside"},
		way{cmd: login("alice"), password: password, typing: owner.Usual, verdict: "inside"})
}

func BenchmarkSudo(b *testing.B) {
	compareHost(b, newSystem(b), "sudo", func(user string) rig.Cmd {
		return rig.Command("sudo", "-k", "echo", "inside").As(user)
	})
}

func BenchmarkSu(b *testing.B) {
	compareHost(b, newSystem(b), "su", func(user string) rig.Cmd {
		return rig.Command("su", "-c", "echo inside", user).As("nobody")
	})
}

func newSSHServer(b *testing.B) *rig.System {
	s := newSystem(b)
	s.Sh(`mkdir -p /run/sshd; echo 'KbdInteractiveAuthentication yes' >/etc/ssh/sshd_config.d/bench.conf
		/usr/sbin/sshd -o ListenAddress=127.0.0.1
		until ssh-keyscan 127.0.0.1 >/etc/ssh/ssh_known_hosts 2>/dev/null; do sleep 0.1; done`)
	return s
}

func BenchmarkSSH(b *testing.B) {
	compareHost(b, newSSHServer(b), "sshd", func(user string) rig.Cmd {
		return rig.Command("keyprint-ssh", user+"@127.0.0.1", "echo", "inside")
	})
}

// The time from starting the client to its prompt, for keyprint-ssh against stock ssh.
func BenchmarkSSHClient(b *testing.B) {
	s := newSSHServer(b)
	enforce(s, password)
	s.Sh("keyprint enable --yes sshd")
	var stock, timed samples
	toPrompt := func(took *samples, client string) {
		term := s.Terminal()
		took.time(func() { term.Start(rig.Command(client, "alice@127.0.0.1")).Expect("Password: ") })
		term.HangUp()
		term.Wait()
	}
	for range loginRuns {
		toPrompt(&stock, "ssh")
		toPrompt(&timed, "keyprint-ssh")
	}
	reportRatio(b, stock, timed)
	report(b, timed.medianMs()-stock.medianMs(), "added-ms")
}

// From the Enter of a retype to the verdict.
func BenchmarkRetype(b *testing.B) {
	s := newSystem(b)
	owner := enforce(s, password)
	var took samples
	for range loginRuns {
		term := s.Spawn(rig.Pamtester("guarded", "alice")).ExpectPassword()
		term.Type(password, owner.Impostor())
		untilEnter(term.ExpectRetype(), password, owner.Usual())
		took.time(func() {
			term.Send(rig.Enter)
			term.Expect(authenticated)
		})
		term.Wait()
		term.HangUp()
	}
	report(b, took.medianMs(), "ms")
}

// The whole of `sudo -S` within a grace, against the same for a user who is not enrolled.
func BenchmarkGrace(b *testing.B) {
	s := newSystem(b)
	owner := enforce(s, password)
	s.AddUser("bob", password, "sudo")
	s.Sh("keyprint enable --yes sudo")
	term := s.Spawn(rig.Command("keyprint", "me", "--grace", "1h").As("alice")).ExpectPassword()
	term.Type(password, owner.Usual())
	if term.Wait() != 0 {
		b.Fatal("no grace began")
	}
	sudo := rig.Command("sudo", "-kS", "true").WithStdin(password + "\n")
	var stock, guarded samples
	for range headlineRuns {
		stock.time(func() { s.Must(sudo.As("bob")) })
		guarded.time(func() { s.Must(sudo.As("alice")) })
	}
	reportRatio(b, stock, guarded)
}

// pam_permit stands in for pam_unix, whose own jitter would hide the difference.
func BenchmarkNotEnrolled(b *testing.B) {
	s := newSystem(b)
	enforce(s, password)
	s.AddUser("bob", password)
	s.Sh("keyprint enroll --passive --group sudo; sed -i s/pam_unix/pam_permit/ /etc/pam.d/stock /etc/pam.d/guarded")
	var stock, guarded samples
	for range 201 {
		stock.time(func() { s.Must(rig.Pamtester("stock", "bob")) })
		guarded.time(func() { s.Must(rig.Pamtester("guarded", "bob")) })
	}
	report(b, guarded.medianMs()-stock.medianMs(), "added-ms")
}

// The time from starting pamtester to its prompt.
func BenchmarkPrompt(b *testing.B) {
	s := newSystem(b)
	enforce(s, password)
	for _, service := range []string{"stock", "guarded"} {
		var took samples
		for range loginRuns {
			term := s.Terminal()
			took.time(func() { term.Start(rig.Pamtester(service, "alice")).Expect("Password: ") })
			term.Send(rig.CtrlD)
			term.Wait()
		}
		report(b, took.medianMs(), service+"-ms")
	}
}

// The host reaps the worker, so the peak of its children is the worker's.
func BenchmarkMemory(b *testing.B) {
	s := newSystem(b)
	long := strings.Repeat("abcdefgh", scorer.MaxKeys/8)
	owner := enforce(s, long)
	mib := func(kib string) float64 {
		n, err := strconv.ParseFloat(strings.TrimSpace(kib), 64)
		must(b, err)
		return n / 1024
	}
	resident := func(term *rig.Terminal) float64 {
		term.Expect("Password: ")
		return mib(s.Sh(`sed -n 's/^VmRSS:\(.*\)kB/\1/p' /proc/$1/status`, fmt.Sprint(term.Process.PID())))
	}
	report(
		b,
		resident(s.Spawn(rig.Pamtester("guarded", "alice")))-resident(s.Spawn(rig.Pamtester("stock", "alice"))),
		"host-added-MiB",
	)

	// pam_permit stands in for pam_unix, whose own peak would be counted too.
	s.CopyIn("/usr/bin/time", "/usr/bin/time")
	s.Sh("sed -i s/pam_unix/pam_permit/ /etc/pam.d/guarded")
	term := s.Spawn(rig.Command("time", "-f", "peak %M", "pamtester", "guarded", "alice", "authenticate"))
	term.Expect("Password: ")
	term.Type(long, owner.Usual())
	report(b, mib(term.Match(`authenticated\npeak (\d+)\n`)[1]), "worker-MiB")
}

func BenchmarkTenThousandUsers(b *testing.B) {
	const users = 10000
	s := newSystem(b)
	addCrowd(b, s, users)
	comparePamtester(b, s, password, headlineRuns)
	report(b, medianMs(5, func() { s.Sh("keyprint status >/dev/null") }), "status-ms")
	report(b, medianMs(5, func() { s.Sh("keyprint status --json >/dev/null") }), "status-json-ms")
	report(b, medianMs(5, func() { s.Sh("keyprint doctor >/dev/null || true") }), "doctor-ms")
}
