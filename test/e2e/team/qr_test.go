//go:build slow

package team

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/test/rig"
)

// background runs a program on this machine until the test ends, and returns its first line.
func background(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	return strings.TrimSpace(line)
}

func TestTheQRCodeScansOnLightAndDarkTerminals(t *testing.T) {
	m := newTeam(t)
	m.Sh(`keyprint enroll --invite alice`)
	overSSH := m.typed(ssh("keyprint-ssh"), m.alice.Next())
	practise(overSSH, password, m.alice.Next, `no app: `)
	m.AddUser("bob", password)
	m.Seed("bob", password, m.alice.Take(account.EnrolTypings))
	local := m.Spawn(rig.Command("keyprint", "recovery", "bob", "--authenticator"))
	local.Expect("no app: ")

	for user, term := range map[string]*rig.Terminal{"alice": overSSH, "bob": local} {
		secret := strings.ReplaceAll(appKey.FindStringSubmatch(term.Text())[1], " ", "")
		for _, colours := range [][2]string{{"black", "white"}, {"white", "black"}} {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "shown"), []byte(term.Raw()), 0o600); err != nil {
				t.Fatal(err)
			}
			display := background(t, exec.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp",
				"-screen", "0", "800x500x24", "-fbdir", dir))
			xterm := exec.Command("sh", "-c",
				`echo; exec xterm -u8 -geometry 80x24 -fn "$1" -fg "$2" -bg "$3" -hold -e cat shown`, "sh",
				"-misc-fixed-medium-r-normal--18-120-100-100-c-90-iso10646-1", colours[0], colours[1])
			xterm.Dir, xterm.Env = dir, append(os.Environ(), "DISPLAY=:"+display, "LC_ALL=C.UTF-8")
			background(t, xterm)
			m.Eventually("a screenshot to scan, in "+colours[0]+" on "+colours[1], func() bool {
				screenshot := "xwd:" + filepath.Join(dir, "Xvfb_screen0")
				scanned, _ := exec.Command("zbarimg", "--quiet", "--nodbus", screenshot).Output()
				return strings.HasPrefix(string(scanned), "QR-Code:otpauth://totp/"+user+"@rig?secret="+secret+"&")
			})
		}
	}
}
