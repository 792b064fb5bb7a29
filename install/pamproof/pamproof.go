// Package pamproof runs stacks through the machine's own libpam, in a private
// directory, so that nothing rests on the model in pamstack alone.
package pamproof

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/msteinert/pam/v2"

	"keyprint/install/pamstack"
)

// name is the service and the user that a proof shows in the audit log.
const name = "keyprint-proof"

// Prove checks the comparison in the model, then has libpam take every branch
// of the new stack, with pam_debug standing in for each module. It returns how
// many attempts it ran.
func Prove(c pamstack.Comparison) (int, error) {
	scenarios, err := c.Check()
	if err != nil {
		return 0, err
	}
	// The zero scenario is pam_setcred with no pam_authenticate before it, as after a public key.
	for _, s := range append(scenarios, pamstack.Scenario{}) {
		authenticate := s.After.Visits != nil
		before, err := replay(c.Before, s.Before, authenticate)
		if err != nil {
			return 0, err
		}
		after, err := replay(c.After, s.After, authenticate)
		if err != nil {
			return 0, err
		}
		if before && !after && s.After.Result == pamstack.Success {
			return 0, errors.New("pam_setcred would fail after a login that succeeded")
		}
	}
	return len(scenarios), nil
}

// replay has libpam repeat a walk, and says whether pam_setcred succeeds after it.
func replay(s pamstack.Stack, want pamstack.Walk, authenticate bool) (credentials bool, err error) {
	err = within(standIns(s, want), func(t *transaction) error {
		if authenticate {
			var codes []string
			for _, v := range want.Visits {
				codes = append(codes, "auth="+v.Code.String())
			}
			if result, said := t.authenticate(); result != want.Result || !slices.Equal(said, codes) {
				return fmt.Errorf("libpam does not run the stack as keyprint expects: "+
					"%s after %v, not %s after %v", result, said, want.Result, codes)
			}
		}
		credentials = t.pam.SetCred(pam.EstablishCred) == nil
		return nil
	})
	return credentials, err
}

// standIns returns the files of a stack whose modules return what they did in
// the walk. "$DIR" stands for their directory.
func standIns(s pamstack.Stack, w pamstack.Walk) map[string]string {
	files := map[string]string{name: ""}
	open := []string{name}
	for i, line := range s {
		open = open[:line.Depth+1]
		if line.Kind == pamstack.Substack {
			file := fmt.Sprint("substack", i)
			files[open[line.Depth]] += "auth substack $DIR/" + file + "\n"
			files[file], open = "", append(open, file)
			continue
		}
		code, cred := pamstack.AuthErr, "success"
		if v := slices.IndexFunc(w.Visits, func(v pamstack.Visit) bool { return v.Index == i }); v >= 0 {
			code = w.Visits[v].Code
		}
		if filepath.Base(line.Target) == "pam_deny.so" {
			cred = "cred_err"
		}
		files[open[line.Depth]] += fmt.Sprintf("auth [%s] pam_debug.so auth=%s cred=%s\n", line.ControlText, code, cred)
	}
	return files
}

// within starts a transaction on files of its own.
func within(files map[string]string, use func(*transaction) error) (err error) {
	dir, err := os.MkdirTemp("", fmt.Sprintf("%s-%d-", name, os.Getpid()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	files["other"] = "" // Without this file, libpam logs that it is missing.
	for file, text := range files {
		err := os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(text, "$DIR", dir)), 0o600)
		if err != nil {
			return err
		}
	}
	t, err := start(dir, name)
	if err != nil {
		return err
	}
	return errors.Join(use(t), t.pam.End())
}

// RemoveAbandoned removes the directories of this user's proofs whose process was killed.
func RemoveAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		var pid int
		_, err := fmt.Sscanf(entry.Name(), name+"-%d-", &pid)
		if err != nil || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			continue
		}
		if info, err := entry.Info(); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name())) // The next call tries again.
		}
	}
}

// transaction is a libpam handle whose modules can talk but not ask.
type transaction struct {
	pam  *pam.Transaction
	said []string
}

// start opens a service in dir. Debian's libpam looks for includes in
// /etc/pam.d all the same, unless their paths are absolute.
func start(dir, service string) (*transaction, error) {
	t := &transaction{}
	var err error
	t.pam, err = pam.StartConfDir(service, name, pam.ConversationFunc(func(_ pam.Style, text string) (string, error) {
		t.said = append(t.said, text)
		return "", nil
	}), dir)
	if err != nil {
		return nil, fmt.Errorf("libpam cannot start: %w", err)
	}
	return t, nil
}

// authenticate returns pam_authenticate's result, and what the modules said.
func (t *transaction) authenticate() (pamstack.Code, []string) {
	code, _ := errors.AsType[pam.Error](t.pam.Authenticate(0))
	return pamstack.Code(code), t.said
}
