package login

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/scorer"
	"keyprint/test/rig"
)

// nss_wrapper stands in for a directory that maps many spellings to an account.
func TestEverySpellingOfADirectoryUserMeetsTheProfile(t *testing.T) {
	d := newDesk(t)
	names := []string{"Carol@Example.COM", "carol@example.com", `EXAMPLE\carol`, "../carol"}
	hash := strings.TrimSpace(d.Sh("getent shadow bob | cut -d: -f2"))
	passwd := "root:x:0:0::/root:/bin/sh\n"
	for _, name := range names {
		passwd += fmt.Sprintf("%s:%s:70001:70001::/home/example/carol:/bin/sh\n", name, hash)
	}
	d.WriteFile("/etc/directory/passwd", passwd, 0o644)
	d.WriteFile("/etc/directory/group", "root:x:0:\n", 0o644)
	nss := []string{
		"LD_PRELOAD=libnss_wrapper.so",
		"NSS_WRAPPER_PASSWD=/etc/directory/passwd",
		"NSS_WRAPPER_GROUP=/etc/directory/group",
	}

	term := d.Spawn(
		rig.Command("keyprint", "enroll", "--yes", "--samples", fmt.Sprint(scorer.MinTypings), names[0]).
			WithEnv(nss...),
	)
	for term.Next("Password: ") == 0 {
		term.Type(password, d.owner.Next())
	}
	if term.Wait() != 0 {
		t.Fatal("enrolment failed")
	}
	for _, name := range names {
		login := rig.Pamtester(service, name).WithEnv(nss...)
		d.expect(out, try{cmd: login, typing: d.owner.Impostor()})
		d.Must(rig.Command("keyprint", "unlock", name).WithEnv(nss...))
		d.expect(in, try{cmd: login, typing: d.owner.Usual()})
	}
}

func TestARenamedAccountStaysGuarded(t *testing.T) {
	d := newDesk(t)
	d.Sh("usermod -l carol -d /home/carol -m alice")
	d.expect(out, d.asImpostor().as("carol"))
	d.expect(in, d.asOwner().as("carol"))

	d.Sh("usermod -l dora -d /home/dora -m carol")
	d.SetPassword("dora", "red-plum42")
	d.expect(offered, try{password: "red-plum42"}.as("dora"))
}

func TestARecreatedAccountInheritsNothing(t *testing.T) {
	d := newDesk(t)
	d.Sh("userdel -r alice; useradd -m -u 1000 alice")
	d.SetPassword("alice", password)
	d.wantState("alice", admin.NotEnrolled)
	d.expect(in, try{})

	// A directory reuses a uid without running userdel's hooks.
	d.enrol()
	d.Sh("rm -r /etc/shadow-maint; userdel -r alice")
	d.wantIn(d.Sh("keyprint status"), "alice: no account has this uid")
	d.Sh("useradd -m -u 1000 carol")
	d.SetPassword("carol", "red-plum42")
	d.expect(in, try{password: "red-plum42"}.as("carol"))
	d.wantLog("reason=another-account")
	d.wantIn(d.status("carol").Problem, `made for "alice"`)
}

func TestEnrollingRootTakesAFlag(t *testing.T) {
	d := newDesk(t)
	d.SetPassword("root", password)
	d.Sh("keyprint export alice >/tmp/export")
	for _, command := range []string{"enroll root", "enroll --passive root", "import root /tmp/export"} {
		d.wantIn(d.Run(rig.Shell("keyprint "+command)).Stderr, "--allow-root")
	}
	d.wantState("root", admin.NotEnrolled)
	d.Sh("keyprint import --force --allow-root root /tmp/export")
	d.wantState("root", account.Enforced)
	d.expect(out, d.asImpostor().as("root"))
}

func TestAnAliasDoesNotTakeOverTheProfile(t *testing.T) {
	d := newDesk(t)
	d.Sh("useradd -m -o -u 1000 admin")
	d.SetPassword("admin", password)
	d.expect(in, d.asOwner().as("admin"))
	d.SetPassword("alice", "red-plum42")
	d.expect(offered, try{password: "red-plum42"})
}
