//go:build slow

package accounts

import (
	"os/exec"
	"path/filepath"
	"testing"

	"keyprint/test/rig"
)

// loseDirectory has three users of a directory server enrolled, the last by
// logging in as a member of a group, and then takes the server down.
func (o office) loseDirectory() {
	o.t.Helper()
	module := filepath.Join(o.t.TempDir(), "module.so")
	out, err := exec.Command("cc", "-shared", "-fPIC", "-o", module, "testdata/nss_directory.c").CombinedOutput()
	if err != nil {
		o.t.Fatalf("%v\n%s", err, out)
	}
	o.CopyIn(module, "/usr/lib/libnss_directory.so.2")
	o.Sh(`hash=$(getent shadow bob | cut -d: -f2)
		for n in 1 2 3; do echo "user$n:$hash:7000$n:100::/home/user$n:/bin/sh"; done >/srv/directory
		sed -i 's/^passwd:.*/passwd: files directory/' /etc/nsswitch.conf
		keyprint enroll --passive user1 user2; keyprint enroll --passive --group users`)
	o.wantTyped(in, login("user3"), owner)
	o.Sh(`rm /srv/directory`)
}

func TestNothingIsDeletedWhileTheDirectoryIsDown(t *testing.T) {
	o := newOffice(t)
	o.loseDirectory()
	before := o.contents()
	for _, script := range []string{
		`keyprint remove --orphans`,
		`keyprint remove --orphans --yes`,
		`keyprint remove --orphans --yes user1`,
		`keyprint remove --orphans --dry-run`,
		`useradd user1`,
		`keyprint tidy; keyprint status; keyprint doctor`,
	} {
		r := o.Run(rig.Shell(script))
		if o.contents() != before {
			t.Fatalf("%s changed the store:\n%s%s", script, r.Stdout, r.Stderr)
		}
	}
	o.fails(`keyprint remove --orphans --yes`)
}

func TestDeletingWithoutATerminalNeedsYes(t *testing.T) {
	o := newOffice(t)
	o.Sh(noHooks + `useradd gone; keyprint enroll --passive gone; userdel gone`)
	before := o.contents()
	for _, script := range []string{
		`keyprint remove alice`, `keyprint remove --orphans`, `echo y | keyprint remove alice`,
	} {
		if r := o.Run(rig.Shell(script)); r.Code == 0 || o.contents() != before {
			t.Fatalf("%s: exit status %d\n%s%s", script, r.Code, r.Stdout, r.Stderr)
		} else {
			o.wantSaid(r.Stderr, `--yes`)
		}
	}
	o.wantSaid(o.Sh(`keyprint remove --orphans --dry-run`), `gone`)
	o.wantSaid(o.Sh(`keyprint remove --dry-run --yes alice`), `alice`)
	if o.contents() != before {
		t.Fatal("a dry run changed the store")
	}
	o.Sh(`keyprint remove --orphans --yes`)
	if left := o.statuses(); len(left) != 1 || left[0].User != "alice" {
		t.Errorf("the profiles left are %+v", left)
	}
	o.wantSaid(o.Log(), `keyprint.*remove.*gone`)
}

func TestOneWhoseUIDChangedIsNoOrphan(t *testing.T) {
	o := newOffice(t)
	o.Run(rig.Shell(`usermod -u 2000 alice; keyprint remove --orphans --yes`))
	o.wantOut("alice", password)
	o.Sh(`usermod -u 1000 alice`)
	o.wantTyped(in, login("alice"), owner)
}

func TestUserdelDeletesTheProfileEvenBesideADirectory(t *testing.T) {
	o := newOffice(t)
	o.loseDirectory()
	o.Sh(`userdel alice`) // Seed, like release 0.1.0, does not record that she is a local user.
	if left := o.statuses(); len(left) != 3 {
		t.Errorf("the profiles left are %+v", left)
	}
}

func TestAFailingLookUpDeletesNothing(t *testing.T) {
	o := newOffice(t)
	before := o.contents()
	o.Run(rig.Shell(`mount --bind /bin/false /usr/bin/getent; keyprint remove --orphans --yes`))
	if o.contents() != before {
		t.Error("alice's profile was deleted")
	}
}
