package seat

import (
	"fmt"
	"io/fs"
	"strings"
)

const rootUID = "0"

// process is the program that prompts. What could not be read is "".
type process struct {
	uid    string // This is the real user, who under sudo and su is whoever started them.
	cgroup string // It ends in a slash.
}

func readProcess(root fs.FS, pid int) process {
	status := read(root, fmt.Sprintf("proc/%d/status", pid))
	var p process
	if ids := strings.Fields(lineAfter(status, "Uid:")); len(ids) > 0 {
		p.uid = ids[0]
	}
	if group := lineAfter(read(root, fmt.Sprintf("proc/%d/cgroup", pid)), "0::"); group != "" {
		p.cgroup = group + "/"
	}
	return p
}

// lineAfter returns the rest of the first line that starts with prefix. The
// kernel lets no newline into the name of a process or a cgroup.
func lineAfter(text, prefix string) string {
	for line := range strings.SplitSeq(text, "\n") {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return rest
		}
	}
	return ""
}

// session returns the id of the session that the cgroup is named after, or "".
func (p process) session() string {
	_, scope, _ := strings.Cut(p.cgroup, ".slice/session-")
	id, _, _ := strings.Cut(scope, ".scope/")
	return id
}

// inSliceOf matches from the top of the path, since users name the cgroups
// below their own systemd as they like.
func (p process) inSliceOf(uid, unit string) bool {
	return strings.HasPrefix(p.cgroup, "/user.slice/user-"+uid+".slice/"+unit)
}

func (p process) inSession(s session) bool       { return p.inSliceOf(s.uid, "session-"+s.id+".scope/") }
func (p process) inAnySessionOf(uid string) bool { return p.inSliceOf(uid, "session-") }
func (p process) underManagerOf(uid string) bool { return p.inSliceOf(uid, "user@"+uid+".service/") }
func (p process) isSystemService() bool          { return strings.HasPrefix(p.cgroup, "/system.slice/") }
