package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/admin/enroll"
	"keyprint/scorer"
)

type rehearsing struct {
	asJSON  bool
	service string
}

func init() {
	var t rehearsing
	cmd := forUser(&cobra.Command{
		Use:   "test USER",
		Short: "Score one typing and chart its keys, changing nothing",
		Long: `Ask for the password, then show which keys were off, and what a login would do
with the typing at a familiar place. It costs no budget and learns nothing. It
exits with 1 unless the login would get in. It is root's alone, since scores
would coach a thief.`,
	}, t.run)
	addJSONFlag(cmd, &t.asJSON)
	cmd.Flags().StringVar(&t.service, "service", "", "as a login through the PAM service `NAME`")
	root.AddCommand(cmd)
}

type testReport struct {
	User      string          `json:"user"`
	Signal    scorer.Signal   `json:"signal"`
	Score     float64         `json:"score"`
	Threshold float64         `json:"threshold"`
	Pass      bool            `json:"pass"`
	Verdict   account.Verdict `json:"verdict"`
	Reason    account.Reason  `json:"reason"`
}

func (t *rehearsing) run(ad admin.Admin, who account.Owner) error {
	if a, err := ad.Read(who); err != nil {
		return err
	} else if !a.Exists() {
		return account.ErrNotEnrolled
	}
	keyboard, err := openKeyboard()
	if err != nil {
		return err
	}
	defer keyboard.Close()
	entry, err := keyboard.Ask(context.Background(), "Password: ")
	if err != nil {
		return err
	}
	ad.Policy = settings().Policy(t.service)
	r, err := ad.Rehearse(who, entry.Password, account.Begin{
		Origin: account.Origin{Service: t.service, Place: admin.Here()},
		Typed:  account.Typed{Typing: entry.Typing, Bunched: entry.Bunched},
	})
	if err != nil {
		return err
	} else if r.MissingModel == account.PasswordChanged {
		const other = "the password is not the one that was enrolled; if it has changed, a login would "
		return errors.New(other + foretold(r))
	}

	j, signal := r.Judgement, entry.Typing.Signal()
	in := r.Verdict == account.Pass || r.Verdict == account.NotEnforced
	if t.asJSON {
		err = printJSON(testReport{who.Name, signal, j.Score, j.Threshold, in, r.Verdict, r.Reason})
	} else {
		if r.Keys != nil {
			fmt.Printf("\n%s\nScore %.2f against a threshold of %.2f (signal: %s).\n",
				enroll.Chart(r.Keys, signal), j.Score, j.Threshold, signal)
		}
		printNotes(keyboard.Reach(&entry).String())
	}
	if !in {
		return errors.New("a login would " + foretold(r))
	} else if !t.asJSON {
		printNotes("A login would " + foretold(r) + ".")
	}
	return err
}

func foretold(r account.Rehearsal) string {
	switch {
	case r.Verdict == account.Pass:
		return "pass this typing"
	case r.Verdict == account.Refuse && r.Reason == account.ByRhythm:
		return "refuse this typing"
	case r.Verdict == account.Refuse || r.Verdict == account.Cancelled:
		return "not take this typing: " + r.Reason.Meaning()
	case r.Verdict == account.NeedsFallback && r.Reason == account.ByRhythm:
		return "refuse this typing, which spends the budget, and need the fallback"
	case r.Verdict == account.NeedsFallback:
		return "need the fallback: " + r.Reason.Meaning()
	case r.Keys == nil:
		return "pass on the password alone, since the user is not enforced"
	case r.Judgement.Pass:
		return "pass on the password alone, since the user is not enforced; the typing is within the threshold"
	}
	return "pass on the password alone, since the user is not enforced; the typing is beyond the threshold"
}
