package login

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// guide steps through the scripts of docs/guide.md.
type guide struct {
	*desk
	rest string
}

var (
	scriptAndOutput = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// variable matches what differs from one run to the next: codes, times and other numbers.
	variable = regexp.MustCompile(`\w{4}(-\w{4}){3}|login=\w+|[0-9]+|\s+`)
)

// skipTo goes on after a heading.
func (g *guide) skipTo(heading string) {
	g.t.Helper()
	var found bool
	if _, g.rest, found = strings.Cut(g.rest, "## "+heading+"\n"); !found {
		g.t.Fatalf("the guide has no heading %q", heading)
	}
}

// follow runs the next script, which must print each line that the guide shows after it.
func (g *guide) follow() (printed string) {
	g.t.Helper()
	at := scriptAndOutput.FindStringSubmatch(g.rest)
	_, g.rest, _ = strings.Cut(g.rest, at[0])
	printed = g.Sh("exec 2>&1; " + at[1])
	for line := range strings.Lines(at[2]) {
		if line != "...\n" &&
			!strings.Contains(variable.ReplaceAllString(printed, ""), variable.ReplaceAllString(line, "")) {
			g.t.Errorf("%sdid not print %q, but:\n%s", at[1], line, printed)
		}
	}
	return printed
}

func TestTheGuideOnOneMachine(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(rig.Repo(t), "docs/guide.md"))
	if err != nil {
		t.Fatal(err)
	}
	d := &desk{System: rig.New(t, rig.Options{}), t: t, owner: typist.New(1, password)}
	g := guide{d, string(text)}
	d.NoFailDelay()
	d.AddUser("alice", password, "staff", "sudo")
	d.AddUser("bob", password, "staff", "sudo")
	sudo := func(t try) try {
		t.cmd = rig.Command("sudo", "-k", "-p", "Password: ", "true").As("alice")
		return t
	}

	g.skipTo("The first month")
	g.follow()
	d.codes = d.Seed("alice", password, d.owner.Take(account.EnrolTypings))
	d.Sh("keyprint recovery --yes --authenticator alice")
	d.expect(in, sudo(d.asOwner()))
	d.expect(in, sudo(d.asOwner()))
	d.expect(in, sudo(try{}))
	g.follow()
	g.follow()

	g.skipTo("Monitoring")
	d.Sh("mkdir -p /var/lib/prometheus/node-exporter")
	g.follow()
	d.wantIn(d.ReadFile("/var/lib/prometheus/node-exporter/keyprint.prom"), "# TYPE keyprint_")

	g.skipTo("Backup and restore")
	g.follow()
	d.Sh("keyprint remove --yes alice")
	g.follow()
	d.expect(in, sudo(d.asOwner()))

	g.skipTo("A stolen password")
	d.Guard("su")
	d.expect(out, try{cmd: rig.Command("su", "alice").As("bob"), typing: d.owner.Usual(), code: "123456"})
	g.follow()
	g.follow()
	if alice := d.status("alice"); alice.ChangePassword || len(alice.Places) > 0 {
		t.Errorf("after the alarm was settled: %+v", alice)
	}

	g.skipTo("A lost phone")
	g.follow()
	rescue := rig.Codes(g.follow())
	term := d.start(sudo(d.asOwner()))
	answer(term, codePrompt, rescue[0])
	term.KeepCodes()
	if term.Wait() != 0 {
		t.Error("the rescue code was refused")
	}

	g.skipTo("A leaver")
	g.follow()
	d.wantIn(d.Sh("keyprint log alice"), "rescue", "remove")
}
