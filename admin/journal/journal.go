// Package journal logs who did what to whom, in the auth log.
package journal

import (
	"fmt"
	"log/syslog"
	"os"
	"strconv"
	"strings"

	"keyprint/account/users"
)

// Record logs a change that a command has made. A machine without a log still
// has to be managed, so it never fails.
func Record(action, subject string) {
	log, err := syslog.New(syslog.LOG_AUTHPRIV|syslog.LOG_NOTICE, "keyprint")
	if err != nil {
		return
	}
	defer log.Close()
	_ = log.Notice(fmt.Sprintf("action=%s subject=%+q by=%+q login=%+q", action, subject, Actor(), loginUser()))
}

// Actor returns who ran the command. Only root can set what sudo and doas set.
func Actor() string {
	for _, variable := range []string{"SUDO_USER", "DOAS_USER"} {
		if name := os.Getenv(variable); name != "" {
			return name
		}
	}
	if name := loginUser(); name != "" {
		return name
	}
	return nameOf(uint32(os.Getuid()))
}

// loginUser is who began the session, which no su or sudo changes. It is empty
// for a process that no login started.
func loginUser() string {
	text, _ := os.ReadFile("/proc/self/loginuid")
	uid, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
	if err != nil || uint32(uid) == ^uint32(0) {
		return ""
	}
	return nameOf(uint32(uid))
}

func nameOf(uid uint32) string {
	if u, err := users.FindID(uid); err == nil {
		return u.Name
	}
	return fmt.Sprint(uid)
}
