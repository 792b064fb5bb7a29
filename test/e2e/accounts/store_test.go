//go:build slow

package accounts

import (
	"strings"
	"testing"

	"keyprint/test/rig"
)

const (
	makeReadOnly = `mount --bind /var/lib/keyprint /var/lib/keyprint; mount -o remount,bind,ro /var/lib/keyprint; `
	makeWritable = `umount /var/lib/keyprint; `
	fillDisk     = `cp -a /var/lib/keyprint /srv; mount -t tmpfs -o size=512k,mode=700 full /var/lib/keyprint
		cp -a --sparse=never /srv/keyprint /var/lib; cat /dev/zero >/var/lib/keyprint/.filler 2>/dev/null || true; `
	// The unit keyprint-tidy runs at shutdown and at boot.
	reboot = `keyprint tidy; rm -rf /run/keyprint; keyprint tidy; `
)

func TestWhatHappensWhileTheStoreIsFailingIsKept(t *testing.T) {
	each(t, map[string]struct{ spoil, mend string }{
		"read-only, then a reboot": {makeReadOnly, makeWritable + reboot},
		"read-only, a command, a power cut": {
			makeReadOnly, makeWritable + `keyprint audit alice; keyprint enforce alice; rm -rf /run/keyprint`,
		},
		"read-only, and tidied too early": {makeReadOnly, `keyprint tidy || true; ` + makeWritable + reboot},
		"full, then a reboot":             {fillDisk, `rm /var/lib/keyprint/.filler; ` + reboot},
	}, func(o office, c struct{ spoil, mend string }) {
		o.Sh(c.spoil)
		o.wantSaid(o.fails(`keyprint doctor`), `read-only|full|space`)
		o.wantIn("alice", password, o.codes[0])
		o.wantOut("alice", password, o.codes[0])
		o.wantTyped(refused, suToAlice, impostor)
		o.wantIn("bob", password)
		o.Sh(c.mend)
		if got := o.status("alice"); len(got.Refusals) != 1 || got.CodesLeft != len(o.codes)-1 {
			o.t.Errorf("after one code and one refusal, alice is %+v", got)
		}
		o.wantOut("alice", password, o.codes[0])
		o.wantIn("alice", password, o.codes[1])
	})
}

func TestWhatWasKeptInRunDoesNotUndoALaterChange(t *testing.T) {
	t.Parallel()
	used := func(t *testing.T) office {
		o := newOffice(t)
		o.Sh(`(umask 077; keyprint export alice >/srv/alice); ` + makeReadOnly)
		o.wantIn("alice", password, o.codes[0])
		o.Sh(makeWritable)
		return o
	}
	for name, script := range map[string]string{
		"new codes":   `keyprint recovery --json alice`,
		"new profile": `keyprint remove --yes alice; keyprint import alice /srv/alice`,
	} {
		t.Run(name, func(t *testing.T) {
			o := used(t)
			fresh := rig.Codes(o.Sh(script))
			o.Sh(reboot)
			o.wantOut("alice", password, o.codes[1])
			o.wantIn("alice", password, fresh[0])
		})
	}
	t.Run("removal", func(t *testing.T) {
		o := used(t)
		o.Sh(`keyprint remove --yes alice; ` + reboot)
		o.wantState("alice", "not enrolled", 0)
		o.wantIn("alice", password)
	})
}

func TestACommandOnAReadOnlyStoreWorksOrSaysWhyNot(t *testing.T) {
	each(t, map[string]string{
		"unlock":   `keyprint unlock alice`,
		"recovery": `keyprint recovery --json alice`,
		"audit":    `keyprint audit alice`,
		"remove":   `keyprint remove --yes alice`,
		"passive":  `keyprint enroll --passive bob`,
		"group":    `keyprint enroll --passive --group staff`,
		"import":   `keyprint import --force bob /srv/alice`,
	}, func(o office, command string) {
		o.Sh(`(umask 077; keyprint export alice >/srv/alice); ` + makeReadOnly)
		before := o.contents()
		r := o.Run(rig.Shell(command))
		if r.Code == 0 {
			for _, code := range rig.Codes(r.Stdout) {
				o.wantIn("alice", password, code)
			}
			if strings.Contains(command, "audit") || strings.Contains(command, "remove") {
				o.wantIn("alice", password)
			}
			return
		}
		o.wantSaid(r.Stderr, `read-only.*(mount|writable)`)
		if o.contents() != before {
			o.t.Error("the command failed, but changed something")
		}
		o.wantIn("bob", password)
		o.wantOut("alice", password)
		o.wantIn("alice", password, o.codes[0])
	})
}

func TestBackupsAndRestoresLockNoOneOut(t *testing.T) {
	each(t, map[string]string{
		"cp -al":              `cp -al /var/lib/keyprint /var/lib/backup`,
		"cp -al of /etc":      `cp -al /etc/keyprint /etc/backup`,
		"restored by cp -al":  `mv /var/lib/keyprint /var/lib/backup; cp -al /var/lib/backup /var/lib/keyprint`,
		"restored from tar":   `cd /var/lib; tar -cSf /srv/backup keyprint; rm -r keyprint; tar -xf /srv/backup`,
		"restored with rsync": `rsync -a /var/lib/keyprint /srv; rsync -aI /srv/keyprint /var/lib`,
	}, func(o office, backup string) {
		o.Sh(backup)
		o.wantTyped(refused, login("alice"), impostor)
		o.Sh(`keyprint unlock alice; keyprint doctor`)
		o.wantTyped(in, sudo("alice"), owner)
		o.wantIn("alice", password, o.codes[0])
		o.wantOut("alice", password, o.codes[0])
	})
}

// flipAByte defines `flip FILE PERCENT`, which changes one bit so far into the file.
const flipAByte = `flip() {
		at=$(($(stat -c %s "$1") * $2 / 100))
		byte=$(od -An -tu1 -j $at -N 1 "$1")
		printf "\\$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek=$at conv=notrunc 2>/dev/null
	}; `

func TestDamageToAModelIsReported(t *testing.T) {
	const model = `/var/lib/keyprint/1000/model*`
	each(t, map[string]string{
		"a bit near the start": flipAByte + `flip ` + model + ` 1`,
		"a bit in the middle":  flipAByte + `flip ` + model + ` 50`,
		"a bit near the end":   flipAByte + `flip ` + model + ` 99`,
		"cut short":            `truncate -s -1 ` + model,
		"emptied":              `truncate -s 0 ` + model,
	}, func(o office, damage string) {
		o.Sh(damage)
		o.wantSaid(o.fails(`keyprint doctor`), `alice`)
		o.wantSaid(o.fails(`keyprint export alice >/srv/alice`), `damaged`)
		o.wantSaid(o.status("alice").Problem, `damaged`)
		o.wantOut("alice", password)
		o.wantIn("alice", password, o.codes[0])
	})
}
