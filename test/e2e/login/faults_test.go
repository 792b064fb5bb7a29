package login

import (
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func TestCodesOutliveTheModel(t *testing.T) {
	t.Parallel()
	const model = entry + "/model.a"
	const aside, back = "mv " + model + " /root; ", "mv /root/model.a " + model
	for name, c := range map[string]struct{ spoil, cause, mend string }{
		"damaged model":   {"echo junk | dd of=" + model + " seek=9 conv=notrunc", "model.a is damaged", ""},
		"missing model":   {"rm " + model, "no such file", ""},
		"oversized model": {aside + "truncate -s 1T " + model, "limit of 1 MiB", back},
		"linked model":    {aside + "ln -s /root/model.a " + model, "symbolic links", back},
		"FIFO for model":  {aside + "mkfifo " + model, "not a regular file", back},
		"alice's model":   {"chown alice " + model, "chown it to root", "chown root " + model},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.Sh(c.spoil)
			d.expect(offered, d.asOwner())
			d.wantLog(c.cause, "cure=")
			d.expect(in, try{}.as("bob"))

			term := d.start(d.asOwner())
			answer(term, codePrompt, d.codes[0])
			for term.Next("Password (") == 0 {
				term.Type(password, d.owner.Next())
			}
			if term.Wait() != 0 {
				t.Fatal("the code was refused")
			}
			d.Sh(c.mend)
			d.expect(in, d.asOwner())
			if got := d.status("alice").Typings; c.mend != "" && got <= account.EnrolTypings {
				t.Errorf("a sound model was lost: %d typings", got)
			}
		})
	}
}

func TestABrokenConfigLeavesTheLastGoodOneInForce(t *testing.T) {
	d := newDesk(t)
	d.configure(`mode = "audit"`)
	d.Sh("chown alice /etc/keyprint/config.toml")
	d.expect(offered, try{})
	d.wantLog("reason=config-broken", "chown it to root", "cure=")

	d.Sh("chown root /etc/keyprint/config.toml")
	d.expect(in, try{})
	d.configure("mode = \"audit\"\nbugdet = 4")
	d.expect(in, try{})
	d.wantLog("line 2: unknown key")
}

func TestAnUnreadableRecordFailsItsUserOnly(t *testing.T) {
	t.Parallel()
	const record = entry + "/account"
	for name, c := range map[string]struct{ spoil, cause string }{
		"damaged":         {"head -c 40960 /dev/urandom >" + record, "account is damaged"},
		"missing":         {"rm " + record, "no such file"},
		"oversized":       {"truncate -s 1T " + record, "limit of 1 MiB"},
		"linked":          {"mv " + record + " /root; ln -s /root/account " + record, "symbolic links"},
		"alice's":         {"chown alice " + record, "chown it to root"},
		"open to all":     {"chmod 777 " + entry, "chmod go-w"},
		"a dangling link": {"rm -r " + entry + "; ln -s /nowhere " + entry, "not a directory"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.Sh(c.spoil)
			d.expect(out, d.asOwner())
			d.wantLog("verdict=error reason=profile-unreadable", c.cause, "cure=")
			d.wantIn(d.status("alice").Problem, c.cause)
			d.expect(in, try{}.as("bob"))

			d.enrol()
			if strings.Contains(c.spoil, "rm -r") { // Her marks are gone, so nothing shows that she was not locked.
				d.expect(offered, d.asOwner())
				d.Sh("keyprint unlock alice")
			}
			d.expect(in, d.asOwner())
		})
	}
}

const readOnly = `mount --bind /var/lib/keyprint /var/lib/keyprint; mount -o remount,bind,ro /var/lib/keyprint`

func TestAFullOrReadOnlyStoreKeepsTheBudget(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]string{
		"read-only": readOnly,
		"full": `cp -a /var/lib/keyprint /root; mount -t tmpfs -o size=256k,mode=700 full /var/lib/keyprint
			cp -a --sparse=never /root/keyprint /var/lib; cat /dev/zero >/var/lib/keyprint/filler || true`,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.Sh(spoil)
			d.expect(in, d.asOwner())
			d.wantLog("reason=store-unwritable")
			d.spend()
			d.expect(offered, d.asOwner())
			if name == "full" { // The store has set space aside, so a reboot forgets nothing.
				d.Sh("rm -rf /run/keyprint")
			}
			d.wantRefusals(budget)
			d.expect(in, d.asOwner().with(d.codes[0]))
			d.expect(out, try{code: d.codes[0]})
			d.expect(out, d.asImpostor())
			d.Sh("keyprint unlock alice")
			d.expect(in, try{}.as("bob"))
		})
	}
}

func TestChargesMoveBackWhenTheStoreRecovers(t *testing.T) {
	d := newDesk(t)
	d.Sh(readOnly)
	d.expect(out, d.asImpostor())
	d.Sh("umount /var/lib/keyprint")
	d.expect(in, d.asOwner())
	d.Sh("rm -r /run/keyprint")
	d.wantRefusals(1)
	if got := d.status("alice").Typings; got != account.EnrolTypings+1 {
		t.Errorf("%d typings", got)
	}
}

func TestATryThatCannotBeChargedIsNotScored(t *testing.T) {
	d := newDesk(t)
	d.Sh(readOnly + "; mkdir -p /run/keyprint; mount -t tmpfs -o ro,mode=700 none /run/keyprint")
	d.expect(offered, d.asOwner())
	d.wantLog("verdict=fallback reason=store-unwritable")
	d.wantIn(d.expect(out, try{code: d.codes[0]}), "cannot record")

	// An empty file is enough to strike a code off.
	d.Sh("mount -t tmpfs -o size=4k,mode=700 none /run/keyprint")
	d.expect(in, try{code: d.codes[0]})
	d.expect(out, try{code: d.codes[0]})
}

func TestTheCallersFileLimitBuysNoTry(t *testing.T) {
	d := newDesk(t)
	limited := rig.Shell("ulimit -S -f 0; exec pamtester test alice authenticate")
	d.expect(out, try{cmd: limited, typing: d.owner.Impostor()})
	d.wantRefusals(1)
}

func TestAPasswordPastTheLimitHasNoTimings(t *testing.T) {
	d := newDesk(t)
	long := strings.Repeat("x", scorer.MaxKeys+1)
	d.SetPassword("alice", long)
	d.wantIn(d.expect(in, try{password: long, code: d.codes[0]}), "128 keys at most")
}

func TestAStuckLockIsAnOutage(t *testing.T) {
	d := newDesk(t)
	holder := d.Start(
		rig.Shell(`exec flock -F "$1" sh -c ': >/tmp/held; until [ -e /tmp/go ]; do sleep 0.1; done'`, entry),
	)
	d.Eventually("the lock", func() bool { return d.Exists("/tmp/held") })
	d.expect(out, try{password: "wrong"})
	d.expect(in, d.asOwner())
	d.expect(out, d.asImpostor())
	d.wantLog("fault reason=store-unwritable", "lslocks")
	d.wantRefusals(1)
	d.expect(in, try{code: d.codes[0]})
	d.expect(out, try{code: d.codes[0]})

	d.Sh(": >/tmp/go")
	holder.Wait()
	d.expect(out, try{code: d.codes[0]})
	if left := d.status("alice").CodesLeft; left != len(d.codes)-1 {
		t.Errorf("%d codes are left", left)
	}
}

const worker = "/usr/local/libexec/keyprint/keyprint-worker"

// wantPasswordAlone also works where a user is refused before any prompt.
func (d *desk) wantPasswordAlone(user string, want end) {
	d.t.Helper()
	if got := d.piped("root", password, "pamtester", service, user, "authenticate"); got != (want == in) {
		d.t.Errorf("%s should have been %s", user, want)
	}
}

func TestWithoutTheWorkerOnlyASoundAuditConfigLetsAnEnforcedUserIn(t *testing.T) {
	d := newDesk(t)
	const away, back = "mv " + worker + " /root", "mv /root/keyprint-worker " + worker
	for _, c := range []struct {
		config string
		want   end
	}{{`mode = "audit-only"`, out}, {`mode = "audit"`, in}} {
		d.configure(c.config)
		d.Sh("keyprint tidy || true; " + away)
		d.wantPasswordAlone("alice", c.want)
		d.Sh(back)
	}
	d.Sh(away + "; sed -i s/audit/enforce/ /etc/keyprint/config.toml")
	d.wantPasswordAlone("alice", out)
}

func TestALearnerGetsInWithoutTheStoreOrTheWorker(t *testing.T) {
	d := newDesk(t)
	d.Sh("keyprint enroll --passive bob; " + readOnly)
	d.expect(in, d.asOwner().as("bob"))
	d.Sh("rm " + worker)
	d.wantPasswordAlone("bob", in)
	d.wantPasswordAlone("alice", out)
}

func TestWithoutTheWorkerOnlyARequiredGroupsMembersAreRefused(t *testing.T) {
	d := newDesk(t)
	d.AddUser("carol", password)
	d.AddUser("dave", password, "staff")
	d.Sh("keyprint enroll --invite --group staff --within 7d --required")
	d.Sh("usermod -aG staff carol; gpasswd -d dave staff; rm " + worker)
	d.wantPasswordAlone("carol", out) // She is a new member, whom keyprint has never seen.
	d.wantPasswordAlone("dave", in)
	d.wantPasswordAlone("bob", in)
}

func TestALockInTheJournalHoldsWithoutTheWorker(t *testing.T) {
	d := newDesk(t)
	d.Sh("keyprint audit alice; " + readOnly + "; keyprint lock alice")
	d.expect(offered, d.asOwner())
	d.Sh("rm " + worker)
	d.wantPasswordAlone("alice", out)
}

func TestNothingIsRelearnedThatCannotBeStored(t *testing.T) {
	d := newDesk(t)
	d.SetPassword("alice", "red-plum42")
	d.Sh(readOnly)
	d.expect(in, try{password: "red-plum42", typing: typist.New(2, "red-plum42").Next(), code: d.codes[0]})
}

// strace stops the worker at its first sync, as freezing its cgroup would.
func TestRootGetsPastAFrozenWorker(t *testing.T) {
	d := newDesk(t)
	frozen := rig.Command("strace", "-f", "-o", "/dev/null", "-e", "trace=fdatasync",
		"-e", "inject=fdatasync:signal=STOP", "sh", "-c", `echo $$ >/tmp/host; exec pamtester test alice authenticate`)
	d.start(try{cmd: frozen})
	d.Eventually("the lock", func() bool { return d.Run(rig.Command("flock", "-n", entry, "true")).Code != 0 })
	// The host is stopped too, because otherwise the module would end the worker.
	d.Sh(`kill -STOP $(cat /tmp/host); keyprint lock alice`)
	d.wantIn(d.status("alice").Problem, "locked")
}
