package store

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"
	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

const password = "secret"

var (
	alice = account.Owner{UID: 1000, Name: "alice", Home: "/home/alice"}
	bob   = account.Owner{UID: 1001, Name: "bob", Home: "/home/bob"}

	desk   = account.Origin{Service: "sudo", From: "tty1", Place: account.Local, Elevation: true}
	policy = account.Policy{Budget: 3, LongestGrace: time.Hour}

	usual    = typist.New(1, password).Usual()
	impostor = typist.New(1, password).Impostor()
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func diskIn(dir string) Disk {
	in := func(name string) string { return filepath.Join(dir, name) }
	return Disk{Dir: in("store"), Run: in("run"), Etc: in("etc"), LockWait: time.Minute}
}

// path returns that of a file in alice's folder.
func (d Disk) path(name string) string { return filepath.Join(d.folderPath(alice.UID), name) }

// quickKeys has one key for each password whatever the salt, since keys take time.
var quickKeys sync.Map

func keeperOf(home Home, who account.Owner, password string) *Keeper {
	key, _ := quickKeys.LoadOrStore(password, sync.OnceValue(func() seal.Key {
		return seal.DeriveKey([]byte(password), make([]byte, seal.SaltSize))
	}))
	keyFor := func([]byte) seal.Key { return key.(func() seal.Key)() }
	return &Keeper{Home: home, Who: who, Policy: policy, Password: []byte(password), Key: keyFor}
}

func (d Disk) alice() *Keeper { return keeperOf(d, alice, password) }

func rootFor(home Home, who account.Owner) *Keeper {
	return &Keeper{Home: home, Who: who, Policy: policy, Admin: "root"}
}

func (k *Keeper) must(t testing.TB, action account.Action) Result {
	t.Helper()
	r, err := k.Apply(action)
	must(t, err)
	return r
}

func enrolment(sheet recovery.Sheet) account.Enrol {
	return account.Enrol{
		Typings: typist.New(1, password).Take(account.EnrolTypings), Phase: account.Enforced, Held: sheet.ForRoot(),
		Places: []account.Place{account.Local},
	}
}

// enrol enforces the keeper's user, and returns their codes.
func (k *Keeper) enrol(t testing.TB) []string {
	t.Helper()
	sheet := recovery.NewSheet(recovery.Count)
	k.must(t, enrolment(sheet))
	return sheet.Codes()
}

func enrolled(t testing.TB) (Disk, []string) {
	d := diskIn(t.TempDir())
	return d, d.alice().enrol(t)
}

// addApp gives alice an app, and returns its present code.
func (d Disk) addApp(t testing.TB) string {
	app := recovery.NewApp()
	rootFor(d, alice).must(t, account.RenewFallback{Held: app.ForRoot()})
	code, err := totp.GenerateCode(app.Secret(), time.Now())
	must(t, err)
	return code
}

func typed(typing scorer.Typing) account.Begin {
	return account.Begin{Origin: desk, Typed: account.Typed{Typing: typing}}
}

// paste gives a code after a try without timings.
func (k *Keeper) paste(code string) (Result, error) {
	offer, err := k.Apply(typed(nil))
	if err != nil {
		return offer, err
	}
	return k.Apply(account.Code{Login: offer.Login, Typed: code})
}

func (k *Keeper) wantCode(t testing.TB, code string, want account.Verdict) {
	t.Helper()
	if r, err := k.paste(code); err != nil || r.Verdict != want {
		t.Fatalf("the code got %q (%s), want %q: %v, with the outage %v", r.Verdict, r.Reason, want, err, r.Outage)
	}
}

func (k *Keeper) standing(t testing.TB) account.Standing {
	t.Helper()
	a, err := k.Read()
	must(t, err)
	return a.Standing(k.Who, account.Coverage{}, k.Home.Now(), k.Policy)
}

// freeze takes the lock of alice's folder, as a login does that is stopped in
// mid-write. It returns the disk for those who will not wait, and a way to end it.
func (d Disk) freeze() (impatient Disk, thaw func() error, err error) {
	f, err := d.open(alice.UID, true)
	d.LockWait = 0
	if err != nil {
		return d, nil, err
	}
	return d, f.dir.Close, nil
}

func overwrite(t testing.TB, path string, at int64, data string) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte(data), at)
	must(t, errors.Join(err, file.Close()))
}

// hasOwnMounts reports whether the test is in a mount namespace of its own. If it
// is not, this runs it again in one, and the caller has nothing left to do.
func hasOwnMounts(t *testing.T) bool {
	const variable = "KEYPRINT_TEST_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		again.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	if out, err := again.CombinedOutput(); again.ProcessState == nil && os.Geteuid() != 0 {
		t.Skipf("this needs root, or user namespaces: %v", err)
	} else if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return false
}

// readOnly mounts a directory over itself, and returns a way to undo that.
func readOnly(t testing.TB, dir string) (undo func()) {
	must(t, unix.Mount(dir, dir, "", unix.MS_BIND, ""))
	undo = sync.OnceFunc(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	t.Cleanup(undo)
	must(t, unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	return undo
}

// copyOf returns a disk with a copy of what a directory has. The store refuses
// files that others can write, which the umask may have allowed.
func copyOf(t testing.TB, dir string) Disk {
	top := t.TempDir()
	must(t, os.CopyFS(top, os.DirFS(dir)))
	must(t, filepath.WalkDir(top, func(path string, _ os.DirEntry, err error) error {
		return errors.Join(err, os.Chmod(path, 0o700))
	}))
	return diskIn(top)
}
