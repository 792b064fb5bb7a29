package pamstack

import "slices"

// A virtual user is one whom a password module knows, but who has no account on
// the machine. keyprint refuses every name that NSS does not know, since an
// enforced user looks just the same while the directory server is down.

var (
	// listModules check passwords in a list of their own.
	listModules = []string{"userdb", "pwdfile", "mysql", "pgsql"}
	// directoryModules check passwords at a server whose users NSS may or may not know.
	directoryModules = []string{"ldap", "krb5", "winbind"}
)

// AdmitsVirtualUsers returns a line by which a virtual user would get in, were
// keyprint's lines not there. directoryInNSS says whether NSS gets users from a
// directory server.
func (s Stack) AdmitsVirtualUsers(directoryInNSS bool) (admitter Line, found bool) {
	knowsThem := func(l Line) bool {
		return slices.Contains(listModules, l.name()) || !directoryInNSS && slices.Contains(directoryModules, l.name())
	}
	type login struct {
		run
		passedAt int // This is the index of the line that accepted the password, or -1.
	}
	seen := map[login]bool{}
	for queue := []login{{s.start(), -1}}; len(queue) > 0; queue = queue[1:] {
		now := queue[0]
		switch {
		case seen[now]:
			continue
		case now.next == len(s) && now.result() == Success && now.passedAt >= 0:
			return s[now.passedAt].Line, true
		case now.next == len(s):
			continue
		}
		seen[now] = true
		l := s[now.next].Line
		for _, code := range l.virtualOutcomes(knowsThem(l)) {
			next := login{s.advance(now.run, code), now.passedAt}
			if knowsThem(l) && code == Success {
				next.passedAt = now.next
			}
			queue = append(queue, next)
		}
	}
	return Line{}, false
}

// virtualOutcomes returns what the line's module can answer for a virtual user.
func (l Line) virtualOutcomes(knowsThem bool) []Code {
	switch {
	case l.role() == keyprint:
		return []Code{Ignore}
	case l.role() == password && !knowsThem, l.name() == "succeed_if" && l.has("uid") && !l.has("use_uid"):
		return []Code{userUnknown}
	}
	return l.outcomes(false)
}
