package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/admin"
	"keyprint/admin/enroll"
	"keyprint/capture/dialogue"
	"keyprint/capture/screen"
)

// changeReport is the JSON of a command that changes a user.
type changeReport struct {
	User    string   `json:"user"`
	Changed bool     `json:"changed"`
	Codes   []string `json:"codes,omitempty"`
	// URI sets up an authenticator app.
	URI   string    `json:"uri,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Outage says where and how long the change holds, if the profile could not take it.
	Outage string `json:"outage,omitempty"`
}

// handover shows a new fallback: to root, or to the user at root's keyboard.
type handover struct{ yes, asJSON bool }

func (h *handover) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&h.yes, "yes", "y", false, "print any codes, and have none typed back")
	addJSONFlag(cmd, &h.asJSON)
}

func (h handover) toRoot() bool {
	return h.yes || h.asJSON || !isTerminal(os.Stdin) || !isTerminal(os.Stdout)
}

type setUp func(dialogue.Person, dialogue.Holder, string) (recovery.Held, error)

func (handover) typedBack(who account.Owner, lead setUp) (recovery.Held, error) {
	keyboard, err := openKeyboard()
	if err != nil {
		return recovery.Held{}, err
	}
	defer keyboard.Close()
	held, err := lead(enroll.Seated{Keyboard: keyboard}, dialogue.Here(who.Name), "")
	if err != nil {
		return held, fmt.Errorf("%w; nothing was changed, and what was shown is void", err)
	}
	return held, nil
}

// codes hands over new paper codes.
func (h handover) codes(who account.Owner) (recovery.Held, error) {
	if !h.toRoot() {
		return h.typedBack(who, dialogue.SetUpCodes)
	}
	sheet := recovery.NewSheet(recovery.Count)
	report := changeReport{User: who.Name, Changed: true, Codes: sheet.Codes()}
	return sheet.ForRoot(), h.show(report, dialogue.Here(who.Name).Sheet(sheet))
}

// app hands over a new authenticator's secret.
func (h handover) app(who account.Owner) (recovery.Held, error) {
	if !h.toRoot() {
		return h.typedBack(who, dialogue.SetUpApp)
	}
	app, holder := recovery.NewApp(), dialogue.Here(who.Name)
	picture, err := holder.Picture(app)
	if isTerminal(os.Stdout) {
		picture = screen.Paint(picture)
	}
	report := changeReport{User: who.Name, Changed: true, URI: holder.URI(app)}
	return app.ForRoot(), errors.Join(err, h.show(report, picture))
}

// show prints the report as JSON, or else the text. It returns a failure to print, since a fallback
// that no one saw is of no use.
func (h handover) show(report changeReport, text string) (err error) {
	if h.asJSON {
		return printJSON(report)
	}
	_, err = fmt.Println(text)
	return err
}

// say prints the report, or else the text, wrapped.
func (h handover) say(report changeReport, text string) error {
	return h.show(report, screen.Fill(text, 0, 0))
}

// tell says what a change has done, unless its JSON came with the fallback.
func (h handover) tell(who account.Owner, r admin.Result, text string) error {
	outage := r.Held.String()
	if r.HandedOver && h.asJSON {
		if outage != "" {
			printError(errors.New("warning: " + outage))
		}
		return nil
	}
	if outage != "" {
		text += "\n" + outage
	}
	return h.say(changeReport{User: who.Name, Changed: r.Changed, Outage: outage}, text)
}
