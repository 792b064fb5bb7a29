package worker

// The worker's half of `keyprint me`.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/capture/dialogue"
	"keyprint/pam"
)

func (s *session) reply(failure error) pam.Result {
	var reply pam.Reply
	if err := cmp.Or(failure, s.readAccount()); err != nil {
		reply.Error = err.Error()
	} else {
		reply.Card = s.standing().Card(s.keeper.Policy)
	}
	if card := &reply.Card; s.mayBeNamesake() {
		card.Refusals, card.Places, card.Grace.Place = card.Refusals[:0], card.Places[:0], account.Nowhere
	}
	text, _ := json.Marshal(reply) // It has nothing that JSON cannot hold.
	for part := range slices.Chunk(text, pam.ReplyPart) {
		_ = s.host.Tell(pam.ReplyPrefix + string(part)) // The command says if it has no whole reply.
	}
	return pam.Cancel
}

// serveRequest makes a change that the owner asks for.
func (s *session) serveRequest(request pam.Request) error {
	var err error
	switch name, argument := request.Split(); name {
	case pam.AskCard:
		return nil
	case pam.AskGrace:
		err = s.setGrace(argument)
	case pam.AskForget:
		if err = s.prove(account.CheckVisit{Purpose: account.ProveSelf}); err == nil {
			err = s.apply(account.ForgetOwn{Login: s.last.Login, Place: account.Place(argument)})
		}
	case pam.AskCodes:
		err = s.renew(dialogue.SetUpCodes)
	case pam.AskApp:
		err = s.renew(dialogue.SetUpApp)
	case pam.AskEnrolment:
		err = s.retrain()
	default:
		err = fmt.Errorf("there is no request %q", request)
	}
	if err == nil {
		name, _ := request.Split()
		s.logLine(pam.LogNotice, "action=me-"+string(name), account.Upkeep, "")
	}
	return err
}

var errNotYou = errors.New("the password or the code was wrong; if your password is new, log in with it first")

// failDelay is pam_unix's.
const failDelay = 2 * time.Second

// prove has the owner give her password, and then whatever the purpose needs.
func (s *session) prove(check account.CheckVisit) error {
	if err := s.apply(check); err != nil {
		return err
	} else if !s.person.present() {
		return errors.New("a change needs a terminal")
	}
	typed, err := s.person.password("", "Password")
	if err != nil {
		return err
	}
	typed.Password = pam.AsItem(typed.Password)
	s.usePassword(typed, nil)
	if err := s.askUntilDecided(account.Begin{Origin: s.originFor(check.Purpose), Typed: typedOf(typed)}); err != nil {
		return err
	}
	if verdict := s.last.Login.Verdict(); verdict != account.Pass && verdict != account.Recovered {
		s.tell(whyRefused(s.last.Reason, s.call.User))
		time.Sleep(failDelay)
		return errNotYou
	}
	s.tell(alarmNotice(s.last.Alarms, s.home.Now()))
	return nil
}

func (s *session) setGrace(argument string) error {
	length, err := time.ParseDuration(argument)
	if err != nil {
		return err
	} else if length == 0 {
		return s.apply(account.EndGrace{})
	}
	if err := s.keeper.Policy.CheckGrace(length); err != nil {
		return err
	}
	if err := s.prove(account.CheckVisit{Purpose: account.ProveSelf}); err != nil {
		return err
	}
	return s.apply(account.Grace{Login: s.last.Login, Length: length})
}

// unfinished is for a change that fails after the owner has given a code for it.
func unfinished(err error) error {
	if err == nil {
		return nil
	} else if errors.Is(err, account.ErrOutage) {
		return fmt.Errorf("%w\n%s", err, maybeStoredNotice)
	}
	return fmt.Errorf("%w; the code that you gave is used, and nothing else has changed", err)
}

func (s *session) renew(setUp func(dialogue.Person, dialogue.Holder, string) (recovery.Held, error)) error {
	if err := s.prove(account.CheckVisit{Purpose: account.ProveFallback, RenewsFallback: true}); err != nil {
		return err
	}
	held, err := setUp(asker{s.person}, dialogue.Here(s.call.User), "")
	if err == nil {
		err = s.apply(account.Renew{Login: s.last.Login, Held: held})
	}
	return unfinished(err)
}

func (s *session) retrain() error {
	if err := s.prove(account.CheckVisit{Purpose: account.ProveFallback}); err != nil {
		return err
	}
	const goal = account.EnrolTypings
	practice := dialogue.Practice{Person: asker{s.person}, Password: s.typed.Password}
	reason := fmt.Sprintf("Type your password %d times, at your everyday pace. An empty line stops.", goal)
	for ; len(practice.Typings) < goal; reason = "" {
		label := fmt.Sprintf("Password (%d of %d)", len(practice.Typings)+1, goal)
		if _, err := practice.Next(reason, label); err != nil {
			return unfinished(err)
		}
	}
	return unfinished(s.apply(account.Retrain{Login: s.last.Login, Typings: practice.Typings}))
}
