package capture

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const askerVariable = "KEYPRINT_TEST_ASKER"

// TestMain turns the test binary into a program that asks for a password.
func TestMain(m *testing.M) {
	if os.Getenv(askerVariable) == "" {
		os.Exit(m.Run())
	}
	fmt.Printf("pid %d.", os.Getpid())
	entry, err := must(Open("/dev/tty")).Ask(context.Background(), testPrompt)
	fmt.Printf("got %q, %v.", entry.Password, err)
	fmt.Printf("timed %s.", must(json.Marshal(entry.Typing)))
}

// shell runs a script under job control, with the asker as $0.
func (d *desk) shell(script string) {
	// dash leaves the terminal's settings alone, so they are the asker's doing.
	cmd := exec.Command("env", "--default-signal", "dash", "-mc", "trap : INT; "+script+"; read _",
		must(os.Executable()))
	cmd.Env = []string{askerVariable + "=1"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = d.slave, d.slave, d.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		d.tb.Fatal(err)
	}
	d.tb.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func TestAskDiesOfCtrlC(t *testing.T) {
	d := newDesk(t)
	d.shell(`"$0"; echo "status $?"`)
	d.until(testPrompt)
	d.send("sec\x03")
	d.until("status 130")
	d.checkRestored()
}

func TestAskRestoresBeforeItIsKilled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
		d := newDesk(t)
		d.shell(`"$0"; echo "status $?"`)
		d.until("pid ")
		pid := must(strconv.Atoi(strings.TrimSuffix(d.until("."), ".")))
		d.until(testPrompt)
		if err := syscall.Kill(pid, signal); err != nil {
			t.Fatal(err)
		}
		d.until(fmt.Sprint("status ", 128+int(signal)))
		d.checkRestored()
	}
}

func TestAskStartsAgainAfterCtrlZ(t *testing.T) {
	d := newDesk(t)
	d.shell(`"$0"; echo "status $?"; read _; fg`)
	d.until(testPrompt)
	d.send("forgotten\x1a")
	d.until("status 148")
	d.checkRestored()
	d.send("\r")
	d.until(testPrompt)
	d.send("secret\r")
	d.until(`got "secret", <nil>.`)
}

func TestAskWaitsForTheForeground(t *testing.T) {
	d := newDesk(t)
	d.shell(`"$0" & until grep -q 'State:.T' /proc/$!/status; do sleep 0.01; done; echo stopped; read _; fg`)
	if shown := d.until("stopped"); strings.Contains(shown, testPrompt) {
		t.Errorf("it prompted from the background: %q", shown)
	}
	d.checkRestored()
	d.send("\r")
	d.until(testPrompt)
	d.send("secret\r")
	d.until(`got "secret", <nil>.`)
}

func TestAskGivesUpIfItCannotStop(t *testing.T) {
	d := newDesk(t)
	d.shell(`(trap '' TTOU; exec "$0") & wait`)
	d.until(`got "", ` + Signalled{syscall.SIGTTOU}.Error())
	d.checkRestored()
}
