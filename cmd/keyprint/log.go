package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keyprint/account/registry"
	"keyprint/admin"
)

type logging struct {
	asJSON, follow bool
	since          periodOrNone
}

func init() {
	l := logging{since: periodOrNone{period{7 * admin.Day}}}
	cmd := &cobra.Command{
		Use:   "log [USER...]",
		Short: "List each login and each change, oldest first",
		Long: `Print one line for each login of an enrolled user in which the password was
right, and one for each change, with who made it. In a fleet they are those of
every machine. A user's lines stay after the user is removed.`,
		Example: `  keyprint log alice --since 30d
  keyprint log --follow --since 0 --json`,
		PreRunE: needRoot,
		RunE:    func(cmd *cobra.Command, names []string) error { return l.run(cmd.Context(), names) },
	}
	cmd.Flags().Var(&l.since, "since", "go back this far")
	cmd.Flags().BoolVarP(&l.follow, "follow", "f", false, "go on printing new lines, until interrupted")
	cmd.Flags().BoolVar(&l.asJSON, "json", false, "print one JSON object to a line")
	root.AddCommand(cmd)
}

func (l *logging) run(ctx context.Context, names []string) error {
	ad, err := accounts()
	if err != nil {
		return err
	}
	q := registry.Query{Since: ad.Ago(l.since.Period)}
	if q.Users, err = ad.HistoryNames(names); err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	printActivity := func(a admin.Activity) (err error) {
		if l.asJSON {
			return json.NewEncoder(out).Encode(a)
		}
		_, err = out.WriteString(formatActivity(a))
		return err
	}
	if l.follow {
		return ad.FollowLog(ctx, q, func(a admin.Activity) error { return errors.Join(printActivity(a), out.Flush()) })
	}
	return errors.Join(ad.ReadLog(q, printActivity), out.Flush())
}

// formatActivity returns an activity as a line of key=value pairs after its time. It leaves out the
// keys that have no value, and quotes a value that is not one plain word.
func formatActivity(a admin.Activity) string {
	number := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	yes := map[bool]string{true: "yes"}
	text := a.When.Local().Format(time.DateTime)
	for _, field := range [][2]string{
		{"user", a.User}, {"verdict", string(a.Verdict)}, {"reason", string(a.Reason)},
		{"action", string(a.Action)}, {"detail", a.Detail}, {"by", a.By}, {"left_out", string(a.LeftOut)},
		{"refusals", number(a.Refusals)}, {"code", string(a.Code)}, {"script", yes[a.Script]},
		{"explained", yes[a.Explained]}, {"count", number(a.Count)},
		{"machine", a.Machine}, {"service", a.Service}, {"place", string(a.Place)}, {"address", a.Address},
		{"login", string(a.Login)},
	} {
		key, value := field[0], field[1]
		unplain := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"=\`, r) }
		if strings.ContainsFunc(value, unplain) {
			value = strconv.QuoteToASCII(value)
		}
		if value != "" {
			text += " " + key + "=" + value
		}
	}
	return text + "\n"
}
