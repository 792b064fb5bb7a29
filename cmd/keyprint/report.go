package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"keyprint/admin"
	"keyprint/capture/screen"
)

type reporting struct {
	asJSON, all bool
	since       period
}

func init() {
	r := reporting{since: period{7 * admin.Day}}
	cmd := &cobra.Command{
		Use:   "report [USER...]",
		Short: "Count logins over a period, and say who is ready to be enforced",
		Long: `Count the logins of enrolled users. For audited ones, say who would have needed
a code, how often and why, and who is not ready to be enforced. Those who fare
worst come first. The others are added up, unless you name them or give --all.`,
		Example: "  keyprint report --since 30d",
		PreRunE: needRoot,
		RunE:    func(_ *cobra.Command, names []string) error { return r.run(names) },
	}
	cmd.Flags().Var(&r.since, "since", "go back this far")
	cmd.Flags().BoolVar(&r.all, "all", false, "show every user, every service and a chart of the days")
	addJSONFlag(cmd, &r.asJSON)
	root.AddCommand(cmd)
}

func (r *reporting) run(names []string) error {
	ad, err := accounts()
	if err != nil {
		return err
	}
	if names, err = ad.HistoryNames(names); err != nil {
		return err
	}
	report, err := ad.Report(ad.Ago(r.since.Period), names)
	if err != nil {
		return err
	} else if r.asJSON {
		users := report.Users
		report.Users = nil
		return printJSONWithUsers(report, users)
	}
	out := bufio.NewWriter(os.Stdout)
	reportPage{out, report, r.all || len(names) > 0}.print()
	return out.Flush()
}

// reportPage prints a report. Unless whole is set, a week of audit fits one screen.
type reportPage struct {
	out io.Writer
	admin.Report
	whole bool
}

// most returns how many of something are shown.
func (p reportPage) most(onOneScreen int) int {
	if p.whole {
		return math.MaxInt
	}
	return onOneScreen
}

// rows returns how many of so many things get a row, if the rest are added up in one more.
func (p reportPage) rows(things, onOneScreen int) int {
	if things <= p.most(onOneScreen) {
		return things
	}
	return onOneScreen - 1
}

func (p reportPage) say(text string) { _, _ = fmt.Fprintln(p.out, screen.Fill(text, 0, 2)) }

func (p reportPage) print() {
	t := p.Total
	if len(p.Users) == 0 {
		p.say("No enrolled user has logged in since " + clockTime(p.Since) + ".")
	} else {
		p.say("Logins since " + clockTime(p.Since))
	}
	if p.whole && len(p.Days) > 0 {
		printDays(p.out, p.Days)
	}
	if t.FirstTry+t.Retried+t.Fallbacks+t.Graced+t.Unexplained > 0 || t.Audited == 0 && t.Logins > 0 {
		p.printLogins()
	}
	if t.Audited > 0 {
		p.printAudit()
	}
	_, _ = fmt.Fprintln(p.out)
	p.printReadiness()
	if t.Scripted > 0 {
		p.say(fmt.Sprintf(`Tries by users' own tools that lacked a "keyprint me --grace": %d`, t.Scripted))
	}
	if t.Barred > 0 {
		p.say(fmt.Sprintf("Logins refused because the time to enrol had passed: %d", t.Barred))
	}
	list(p.out, "Should change their password: ", some(p.ChangePassword, p.most(10)))
	printExposure(p.out, p.Exposure, p.most(2))
}

// printTable gives the users who fare worst a row each, and adds up the others.
func (p reportPage) printTable(heads []string, numbers func(*admin.Counts) []int, worse func(x, y *admin.Counts) int) {
	users := slices.DeleteFunc(slices.Clone(p.Users), func(u *admin.UserReport) bool {
		return slices.Max(numbers(&u.Counts)) == 0
	})
	slices.SortStableFunc(users, func(x, y *admin.UserReport) int { return worse(&y.Counts, &x.Counts) })
	var t table
	t.add(heads...)
	add := func(name string, numbers []int, causes []admin.Cause) {
		cells := []string{name}
		for _, n := range numbers {
			cells = append(cells, strconv.Itoa(n))
		}
		if sums := admin.ByReason(causes); len(heads) > len(cells) && len(sums) > 0 {
			cells = append(cells, string(sums[0].Reason))
		}
		t.add(cells...)
	}
	shown, others := p.rows(len(users), 5), numbers(&p.Total)
	for _, u := range users[:shown] {
		add(u.User, numbers(&u.Counts), u.WouldFallBy)
		for i, n := range numbers(&u.Counts) {
			others[i] -= n
		}
	}
	if shown < len(users) {
		add(fmt.Sprintf("(%d others)", len(users)-shown), others, nil)
	}
	add("(all)", numbers(&p.Total), nil)
	t.print(p.out)
}

const loginsLegend = `LOGINS: all that got in, by the rhythm (FIRST TRY, or RETRIED), by a code
(FALLBACK), or on the password alone (UNCHECKED: enrolling, audit or a grace).
UNEXPLAINED: tries with the right password that were not the owner's login.
`

func (p reportPage) printLogins() {
	heads := []string{"USER", "LOGINS", "FIRST TRY", "RETRIED", "FALLBACK", "UNCHECKED", "UNEXPLAINED"}
	p.printTable(heads, func(c *admin.Counts) []int {
		return []int{c.Logins, c.FirstTry, c.Retried, c.Fallbacks, c.Graced + c.Audited + c.Learning, c.Unexplained}
	}, func(x, y *admin.Counts) int {
		return cmp.Or(cmp.Compare(x.Unexplained, y.Unexplained), cmp.Compare(x.Fallbacks, y.Fallbacks))
	})
	_, _ = fmt.Fprint(p.out, loginsLegend)
	p.printCauses("Fallbacks:", p.Total.FallbacksBy)
	p.printCauses("Unexplained tries with the right password:", p.Total.UnexplainedBy)
}

const auditLegend = `AUDITED: logins that passed on the password. If enforced, they would PASS at
once, need a RETYPE, or need a CODE. WHY: the commonest reason for the code.
`

func (p reportPage) printAudit() {
	_, _ = fmt.Fprintln(p.out)
	p.printTable([]string{"USER", "AUDITED", "PASS", "RETYPE", "CODE", "WHY"}, func(c *admin.Counts) []int {
		return []int{c.Audited, c.Audited - c.WouldRetry - c.WouldFallBack, c.WouldRetry, c.WouldFallBack}
	}, func(x, y *admin.Counts) int {
		return cmp.Or(cmp.Compare(x.WouldFallBack, y.WouldFallBack), cmp.Compare(x.WouldRetry, y.WouldRetry))
	})
	_, _ = fmt.Fprint(p.out, auditLegend)
	p.say("In audit, " + auditForecast(p.Total.Audited, p.Total.WouldFallBack, p.Total.WouldRetry) + ".")
	p.printCauses("", p.Total.WouldFallBy)
}

func auditForecast(logins, fallbacks, retries int) string {
	return fmt.Sprintf("%d of %d logins would have needed the fallback, and %d another try", fallbacks, logins, retries)
}

func (p reportPage) printCauses(title string, causes []admin.Cause) {
	if len(causes) > 0 && title != "" {
		_, _ = fmt.Fprintln(p.out, "\n"+title)
	}
	if !p.whole {
		causes = admin.ByReason(causes)
	}
	shown, others := p.rows(len(causes), 3), 0
	for _, c := range causes[shown:] {
		others += c.Count
	}
	for _, c := range causes[:shown] {
		text := c.Reason.Meaning()
		if c.Service != "" {
			text = serviceOn(c.Service, c.Machine) + ": " + text
		}
		_, _ = fmt.Fprintf(p.out, "%6d  %s\n", c.Count, screen.Fill(text, 8, 8))
	}
	if others > 0 {
		_, _ = fmt.Fprintf(p.out, "%6d  other reasons, which --all shows\n", others)
	}
}

func (p reportPage) printReadiness() {
	if p.Ready+len(p.NotReady) == 0 {
		return
	}
	p.say(fmt.Sprintf("Ready to be enforced: %d. Not ready: %d.", p.Ready, len(p.NotReady)))
	byHindrance := map[admin.Hindrance][]string{}
	for _, u := range p.NotReady {
		byHindrance[u.Why] = append(byHindrance[u.Why], u.User)
	}
	for _, why := range slices.Sorted(maps.Keys(byHindrance)) {
		names := strings.Join(some(byHindrance[why], p.most(3)), ", ")
		_, _ = fmt.Fprintf(p.out, "%6d  %s\n", len(byHindrance[why]), screen.Fill(why.Meaning()+": "+names, 8, 8))
	}
}

func serviceOn(service, machine string) string {
	if machine == "" {
		return service
	}
	return service + " on " + machine
}

// printDays draws a bar for each day, or for each few days of a long period.
func printDays(out io.Writer, days []admin.DayReport) {
	const rows, width = 14, 50
	type bar struct {
		date  string
		parts [4]int
	}
	var bars []bar
	longest := 1
	for group := range slices.Chunk(days, (len(days)+rows)/rows) {
		b := bar{date: group[0].Date}
		for _, d := range group {
			unchecked := d.Graced + d.Audited + d.Learning
			for i, n := range [...]int{d.FirstTry + d.Retried, unchecked, d.Fallbacks, d.Unexplained} {
				b.parts[i] += n
			}
		}
		bars, longest = append(bars, b), max(longest, b.parts[0]+b.parts[1]+b.parts[2]+b.parts[3])
	}
	for _, b := range bars {
		marks := ""
		for i, n := range b.parts {
			// The length is rounded up, so that even a count of one gets a mark.
			length := (n*min(width, longest) + longest - 1) / longest
			marks += strings.Repeat("=.#!"[i:i+1], length)
		}
		_, _ = fmt.Fprintf(out, "%s  %s\n", b.date, marks)
	}
	_, _ = fmt.Fprintln(out, "            = by rhythm   . unchecked   # fallback   ! unexplained")
}
