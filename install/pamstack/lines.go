package pamstack

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"keyprint/install/pamstack/support"
)

// Guard writes these lines. Two things hold for all of them. A success of verify or confirm
// is ignored, and capture has none, so keyprint can fail a stack but never make
// one succeed. And deleting every line that says "keyprint" leaves a stack that
// checks the password.
const (
	captureLine = "auth requisite " + ModuleName + " capture"
	abortLine   = "auth substack " + abortFile
	verifyLine  = "auth [success=ignore ignore=ignore default=die] " + ModuleName + " verify"

	abortFile  = support.AbortFile
	failedFile = support.FailedFile

	savedPrefix = "#keyprint# "          // savedPrefix stands before a line of the site's that is replaced.
	madePrefix  = "# made by keyprint, " // madePrefix starts a file that the service lacked in /etc/pam.d.
	ownComment  = "keyprint's fallback"  // ownComment ends the fallback module's line.
)

// movedExt ends the name of a file of moved lines. It lies in /etc/pam.d, so that
// a copy of that directory is whole, yet is no service: libpam lowers the case
// of service names.
const movedExt = ".Substack"

// movedPlaces returns where a service's moved lines go, and where release 0.1.0 put them.
func movedPlaces(service string) []string {
	return []string{movedFile(service), path.Join(support.Dir, service+strings.ToLower(movedExt))}
}

func isMoved(file string) bool {
	return slices.Contains(movedPlaces(strings.TrimSuffix(path.Base(file), path.Ext(file))), file)
}

// IsSupport says whether a file is one that guarded services include. It must
// be written before them and removed after them.
func IsSupport(file string) bool { return file == abortFile || file == failedFile || isMoved(file) }

// own says whether a line is one that Guard adds.
func (l Line) own() bool {
	return l.role() == keyprint || l.Comment == ownComment ||
		l.Target == abortFile || l.Path == abortFile || l.Path == failedFile ||
		l.Fault != nil && strings.Contains(l.Text, ModuleName)
}

// verifyLines returns the end of a guard. With a waiver, the site's own line
// for the fallback module comes next, and only unenforced users reach it.
func verifyLines(service string, o Options) []string {
	line := func(mode, control string) string { return "auth [" + control + "] " + ModuleName + " " + mode }
	fallback := func(otherwise string) string {
		return "auth [success=ignore default=" + otherwise + "] " + o.Fallback + " # " + ownComment
	}
	// passed jumps over n lines, and over a waived factor.
	passed := func(n int) string {
		if o.Waive {
			n++
		}
		if n == 0 {
			return "success=ignore"
		}
		return fmt.Sprint("success=", n)
	}
	// sshd's pam_setcred replays a failed "password" try even after
	// keyboard-interactive has let the owner in, and a replayed "die" is fatal.
	// So there a failure is reset, and deny then fails pam_authenticate alone.
	deny := line("deny", "default=done")
	confirm := "confirm"
	if l, _ := o.FallbackLine(); l.asksOnDevice() {
		confirm = "confirm device"
	}
	switch {
	case service != "sshd" && o.Fallback == "":
		return []string{abortLine, verifyLine}
	case service != "sshd":
		return []string{
			abortLine,
			line("verify fallback=pam", passed(2)+" ignore=2 authinfo_unavail=ignore default=die"),
			fallback("die"),
			line(confirm, passed(0)+" default=die"),
		}
	case o.Fallback == "":
		return []string{abortLine, line("verify", "success=1 ignore=1 default=reset"), deny}
	}
	return []string{
		abortLine,
		line("verify fallback=pam", passed(4)+" ignore=4 authinfo_unavail=ignore default=2"),
		fallback("1"),
		line(confirm, passed(2)+" default=ignore"),
		line("deny", "default=reset"),
		deny,
	}
}

// asSubstack returns the line that replaces an include.
func asSubstack(l Line) string { return "auth substack " + l.Target }

func movedFile(file string) string { return path.Join(Dir, path.Base(file)+movedExt) }

const movedHeader = `# Moved here from /etc/pam.d by keyprint enable.
# Edit these lines here: keyprint disable puts them back.
`

// madeLine identifies the text that a file started with, so that Unguard can
// tell whether the admin has edited it since.
func madeLine(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%swhich removes it again if unedited (%x)", madePrefix, sum[:8])
}

// editor replaces a text's physical lines, which keep their numbers meanwhile.
// A text that lacks its last newline lacks it afterwards too.
type editor struct {
	was []string
	now [][]string
}

func newEditor(text string) *editor {
	e := &editor{was: strings.Split(text, "\n")}
	for _, line := range e.was {
		e.now = append(e.now, []string{line})
	}
	return e
}

func (e *editor) physical(l Line) []string { return e.was[l.First : l.Last+1] }

func (e *editor) insertBefore(l Line, lines ...string) {
	e.now[l.First] = slices.Concat(lines, e.now[l.First])
}

func (e *editor) insertAfter(l Line, lines ...string) {
	e.now[l.Last] = slices.Concat(e.now[l.Last], lines)
}

func (e *editor) replace(l Line, lines ...string) {
	clear(e.now[l.First : l.Last+1])
	e.now[l.Last] = lines
}

// save turns a line into a comment from which it can be restored.
func (e *editor) save(l Line) {
	for i := l.First; i <= l.Last; i++ {
		e.now[i] = []string{savedPrefix + e.was[i]}
	}
}

func (e *editor) String() string { return strings.Join(slices.Concat(e.now...), "\n") }
