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
	printLine := func(line admin.Activity) (err error) {
		if l.asJSON {
			return json.NewEncoder(out).Encode(line)
		}
		_, err = out.WriteString(formatLine(line))
		return err
	}
	if l.follow {
		return ad.FollowLog(ctx, q, func(line admin.Activity) error { return errors.Join(printLine(line), out.Flush()) })
	}
	return errors.Join(ad.ReadLog(q, printLine), out.Flush())
}

// formatLine leaves out the keys that have no value, and quotes a value that is not one plain word.
func formatLine(l admin.Activity) string {
	number := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	yes := map[bool]string{true: "yes"}
	text := l.When.Local().Format(time.DateTime)
	for _, field := range [][2]string{
		{"user", l.User}, {"verdict", string(l.Verdict)}, {"reason", string(l.Reason)},
		{"action", string(l.Action)}, {"detail", l.Detail}, {"by", l.By}, {"left_out", string(l.LeftOut)},
		{"refusals", number(l.Refusals)}, {"code", string(l.Code)}, {"script", yes[l.Script]},
		{"explained", yes[l.Explained]}, {"count", number(l.Count)},
		{"machine", l.Machine}, {"service", l.Service}, {"place", string(l.Place)}, {"address", l.Address},
		{"login", string(l.Login)},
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
