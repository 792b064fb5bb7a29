package install

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

// checkBystanders makes sure of the services that include one that d guards
// and original did not. It returns what the admin should know.
func checkBystanders(original, d *draft.Draft, guarding []string) (notes []string, err error) {
	names, err := serviceNames(d)
	if err != nil {
		return nil, err
	}
	var reached, lockers []string
	for _, name := range names {
		before, _ := pamstack.Load(original, name, "auth")
		after, faulty := pamstack.Load(d, name, "auth")
		if before.Same(after) || faulty != nil || !after.NamesKeyprint() || slices.Contains(guarding, name) {
			continue
		}
		inGuardedFile := func(s pamstack.StackedLine) bool { return s.Path == after.KeyprintFile() }
		include := after[slices.IndexFunc(after, inGuardedFile)]
		refuse := func(format string, args ...any) error {
			file, _, _ := pamstack.Find(d, name)
			return fmt.Errorf("%s:%d: %s includes %s, %w", file, include.Top+1, name, path.Base(include.Path),
				fmt.Errorf(format, args...))
		}
		const useShared = "make that line include the shared password stack instead"
		problem, fresh := after.Check(), !before.NamesKeyprint()
		switch {
		case name == ownService:
			return nil, refuse("and enrolment needs it unguarded; %s", useShared)
		case hostOf(name) == oneQuestion && fresh:
			return nil, refuse("but cannot be timed and can ask only one question, "+
				"so enforced users could never give a code; %s", useShared)
		case problem != nil && checkGuard(original, name) == nil:
			return nil, refuse(`and would break (%w); run "keyprint disable %s" first`, problem, name)
		case fresh && (pamstack.Comparison{Before: before, After: after}).Harmless() != nil:
			return nil, refuse(`and would change for users who are not enrolled; ` +
				`make that line an "auth substack" first`)
		case fresh && checkHost(d, name) != nil:
			return nil, refuse("and %w", checkHost(d, name))
		case hostOf(name) == locker:
			lockers = append(lockers, name)
		case problem != nil:
			notes = append(notes, fmt.Sprintf("%s includes what you are guarding, with a flaw: %v.", name, problem))
		default:
			reached = append(reached, name)
		}
	}
	if len(reached) > 0 {
		notes = append(notes, "The guard also reaches these services, by their includes: "+strings.Join(reached, ", ")+
			". Where one gives no timings, enforced users need the fallback.")
	}
	if len(lockers) > 0 {
		notes = append(notes, "Screen lockers run as the user and cannot be timed, "+
			"so the password alone still unlocks "+strings.Join(lockers, ", ")+".")
	}
	return notes, nil
}
