package host

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// process is a process id.
type process int

func (p process) path(name string) string { return "/" + procPath(int(p), name) }

func (p process) read(name string) string { return readProc(os.DirFS("/"), int(p), name) }

func procPath(pid int, name string) string { return fmt.Sprintf("proc/%d/%s", pid, name) }

// readProc returns "" for a file that is hidden, as some are from a container's root.
func readProc(root fs.FS, pid int, name string) string {
	content, _ := fs.ReadFile(root, procPath(pid, name))
	return string(content)
}

// These are numbers of fields in proc_pid_stat(5).
const (
	statState     = 3
	statTerminal  = 7
	statStartTime = 22
)

// statField counts from the last parenthesis, since a process chooses the name
// that stands before it.
func statField(root fs.FS, pid, number int) (value int64, known bool) {
	stat := readProc(root, pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if number-statState >= len(fields) {
		return 0, false
	}
	value, err := strconv.ParseInt(fields[number-statState], 10, 64)
	return value, err == nil
}

func (p process) words(name string) []string {
	return strings.Split(strings.TrimSuffix(p.read(name), "\x00"), "\x00")
}

// program returns the file that the process runs, or a guess if that is hidden.
func (p process) program() string {
	if path, err := os.Readlink(p.path("exe")); err == nil {
		return strings.TrimSuffix(path, " (deleted)")
	}
	name := filepath.Join("/usr/bin", filepath.Base(strings.TrimSpace(p.read("comm"))))
	if path, err := filepath.EvalSymlinks(name); err == nil {
		return path
	}
	return name
}

func (p process) environment() environment { return p.words("environ") }

// talksOnStdin reports whether the process's standard input and standard error
// are one terminal.
func (p process) talksOnStdin() bool {
	in, errIn := os.Stat(stdin)
	out, errOut := os.Stat(p.path("fd/2"))
	return errIn == nil && errOut == nil && os.SameFile(in, out) && term.IsTerminal(0)
}

// environment holds NAME=value settings.
type environment []string

func (e environment) lookup(name string) (value string, found bool) {
	for _, setting := range e {
		if value, found := strings.CutPrefix(setting, name+"="); found {
			return value, true
		}
	}
	return "", false
}
