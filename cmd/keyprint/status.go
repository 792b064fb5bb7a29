package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/capture/screen"
	"keyprint/config"
	"keyprint/install"
)

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [USER...]",
		Short: "Show who is enrolled and which services are guarded",
		Long: `Show the enrolled users, the groups that enrol, who can still get in on a
password alone, and which services are guarded. For the users that you name,
also list their familiar places.`,
		PreRunE: needRoot,
		RunE: func(_ *cobra.Command, users []string) error {
			report, err := gatherStatus(users)
			if err != nil {
				return err
			}
			if asJSON {
				users := report.Users
				report.Users = nil
				return printJSONWithUsers(report, users)
			}
			return report.print(len(users) > 0)
		},
	}
	addJSONFlag(cmd, &asJSON)
	root.AddCommand(cmd)
}

type statusReport struct {
	Mode          config.Mode `json:"mode"`
	AuditServices []string    `json:"audit_services,omitempty"`
	Budget        int         `json:"budget"`
	ConfigProblem string      `json:"config_problem,omitempty"`
	admin.Overview
	Services []install.Service `json:"services"`
}

func gatherStatus(names []string) (statusReport, error) {
	c, err := config.Current()
	r := statusReport{Mode: c.Mode, AuditServices: c.AuditServices, Budget: c.Budget}
	if err != nil {
		r.ConfigProblem = err.Error()
	}
	ad, err := accounts()
	if err != nil {
		return r, err
	}
	owners, err := ad.FindAll(names)
	if err != nil {
		return r, err
	}
	var usersErr, servicesErr error
	if len(names) == 0 {
		r.Overview, usersErr = ad.StatusOfAll()
	} else {
		r.Overview, usersErr = ad.StatusOf(owners)
	}
	r.Services, servicesErr = install.Services()
	return r, errors.Join(usersErr, servicesErr)
}

func (r statusReport) print(named bool) error {
	out := bufio.NewWriter(os.Stdout)
	if r.ConfigProblem != "" {
		note(out, "config", "the last good one holds until this is mended: "+r.ConfigProblem)
		_, _ = fmt.Fprintln(out)
	}
	if r.CutOff != "" {
		note(out, "fleet", "this is what the machine last heard, and may be out of date: "+r.CutOff)
		_, _ = fmt.Fprintln(out)
	}
	if r.Mode == config.Audit {
		_, _ = fmt.Fprint(out, "This machine is in audit mode: it refuses no one who is not locked.\n\n")
	}
	r.printUsers(out)
	if named {
		r.printPlaces(out)
	}
	r.printGroups(out)
	if !named {
		_, _ = fmt.Fprintln(out)
		printExposure(out, r.Exposure, namesInStatus)
	}
	r.printServices(out)
	list(out, "Services that only audit: ", r.AuditServices)
	return out.Flush()
}

// namesInStatus is how many names a list has before the rest are only counted.
const namesInStatus = 50

const usersLegend = `STATE: only "enforced" needs the rhythm. "invited", "learning" and "audited" get
in on the password, and "overdue" is refused for not having enrolled in time.
TYPINGS: how many the model has learned. SIGNAL: "full" if it has the times of
key releases too. ERROR, WORST: an estimate of the logins in which a practised
thief, and the worst one, would pass at a familiar place. REFUSALS: how much of
the budget is spent. CODES: recovery codes left. APP: has an authenticator.
`

func (r statusReport) printUsers(out io.Writer) {
	if len(r.Users) == 0 {
		_, _ = fmt.Fprintln(out, `No one is enrolled. Start with "keyprint enroll USER".`)
		return
	}
	var t table
	t.add("USER", "STATE", "TYPINGS", "SIGNAL", "ERROR", "WORST", "REFUSALS", "CODES", "APP")
	for _, u := range r.Users {
		if u.State == admin.NotEnrolled || u.State == admin.Unreadable {
			t.add(u.User, string(u.State), "-", "-", "-", "-", "-", "-", "-")
			continue
		}
		expected, worst, app := "-", "-", "no"
		// A profile of format 1 has neither figure until its next login.
		if u.WorstError > 0 {
			expected, worst = percent(u.ExpectedError), percent(u.WorstError)
		}
		if u.Authenticator {
			app = "yes"
		}
		t.add(u.User, string(u.Shown()), strconv.Itoa(u.Typings), cmp.Or(string(u.Signal), "-"), expected, worst,
			fmt.Sprintf("%d of %d", len(u.Refusals), r.Budget), strconv.Itoa(u.CodesLeft), app)
	}
	t.print(out)
	_, _ = fmt.Fprint(out, usersLegend)
	for _, u := range r.Users {
		r.printRemarks(out, u)
	}
}

func percent(share float64) string { return strconv.Itoa(int(math.Round(100*share))) + "%" }

func (r statusReport) printRemarks(out io.Writer, u *admin.Status) {
	for _, refusal := range u.Refusals {
		note(out, u.User, "refused "+visited(refusal))
	}
	if u.ChangePassword {
		note(out, u.User, fmt.Sprintf(`someone else seems to know the password, which should be changed: `+
			`see "keyprint log %s", and then run "keyprint clear %[1]s"`, u.User))
	}
	logins, fallbacks, retries := u.Audit.Count()
	if logins > 0 && (u.Shown() == account.Audited || len(r.AuditServices) > 0) {
		text := "in audit, " + auditForecast(logins, fallbacks, retries)
		for _, row := range u.Audit.Fallbacks {
			text += fmt.Sprintf("\n%d on %s: %s", row.Logins, row.Service, row.Reason.Meaning())
		}
		note(out, u.User, text)
	}
	switch {
	case u.Until.IsZero():
	case u.State != account.Invited || u.Overdue:
		note(out, u.User, "a rescue code works until "+clockTime(u.Until))
	case u.Required:
		note(out, u.User, "the invitation lasts until "+clockTime(u.Until)+", and after that logins are refused")
	default:
		note(out, u.User, "the invitation lasts until "+clockTime(u.Until))
	}
	if u.Grace.Place != account.Nowhere {
		note(out, u.User, fmt.Sprintf("a grace from %s lasts until %s", u.Grace.Place, clockTime(u.Grace.Until)))
	}
	if !u.ClockOff.IsZero() {
		note(out, u.User, "the phone's clock is off, so the app's code was refused at "+clockTime(u.ClockOff)+
			": have the phone set its time itself, and check this machine's clock too")
	}
	if u.Stalled != "" && !u.Overdue {
		note(out, u.User, "learning has stalled: "+u.Stalled)
	}
	note(out, u.User, u.Problem)
}

func (r statusReport) printPlaces(out io.Writer) {
	for _, u := range r.Users {
		if len(u.Places) > 0 {
			_, _ = fmt.Fprintf(out, "\nFamiliar places of %s:\n", screen.Inert(u.User))
		} else if u.State.Enrolled() {
			_, _ = fmt.Fprintf(out, "\n%s has no familiar place yet.\n", screen.Inert(u.User))
		}
		for _, p := range u.Places {
			_, _ = fmt.Fprintln(out, "  "+screen.Fill(describePlace(p), 2, 4))
		}
	}
}

func describePlace(p account.FamiliarPlace) string {
	return fmt.Sprintf("%s, last used %s", p.Place, clockTime(p.Used))
}

func (r statusReport) printGroups(out io.Writer) {
	if len(r.Names) == 0 {
		return
	}
	groups := slices.Clone(r.Names)
	for _, g := range r.Invited {
		terms := " (invited for "
		if g.Required {
			terms = " (required within "
		}
		groups[slices.Index(r.Names, g.Group)] += terms + g.Within.String() + ")"
	}
	_, _ = fmt.Fprintln(out)
	list(out, "Groups that enrol their members: ", groups)
	list(out, "Members who have not logged in yet: ", some(r.Waiting, namesInStatus))
	list(out, "Members who are left out: ", r.LeftOut)
}

// printExposure names at most so many users for each state.
func printExposure(out io.Writer, e admin.Exposure, most int) {
	byState := map[account.Phase][]string{}
	for _, u := range e.PasswordAlone {
		byState[u.Why] = append(byState[u.Why], u.User)
	}
	var states []string
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		states = append(states, fmt.Sprintf("%s: %s", state, strings.Join(some(byState[state], most), ", ")))
	}
	if e.Unlisted {
		states = append(states, "perhaps also users whom the directory does not list")
	}
	text := fmt.Sprintf("Users who can still get in on a password alone: %d", len(e.PasswordAlone))
	if len(states) > 0 {
		text += " (" + strings.Join(states, "; ") + ")"
	}
	_, _ = fmt.Fprintln(out, screen.Fill(text, 0, 2))
}

func visited(v account.Visitor) string {
	from := cmp.Or(v.From, "this machine")
	return fmt.Sprintf("%s on %s from %s", clockTime(v.When), serviceOn(v.Service, v.Machine), from)
}

func (r statusReport) printServices(out io.Writer) {
	var t table
	t.add("SERVICE", "RHYTHM", "FALLBACK")
	for _, s := range r.Services {
		rhythm, fallback := "not guarded", "-"
		if s.Guarded {
			rhythm, fallback = "guarded", cmp.Or(s.Fallback, "app or recovery codes")
		}
		t.add(s.Name, rhythm, fallback)
	}
	_, _ = fmt.Fprintln(out)
	t.print(out)
	_, _ = fmt.Fprintln(out, "RHYTHM: whether keyprint checks there. FALLBACK: what can replace the rhythm.")
	for _, s := range r.Services {
		note(out, s.Name, s.Problem)
	}
}

// note prints a remark below a table, if there is one, wrapped to 80 columns.
func note(out io.Writer, subject, text string) {
	if text != "" {
		_, _ = fmt.Fprintln(out, screen.Fill("! "+subject+": "+text, 0, 2))
	}
}
