package dialogue

import (
	"bytes"
	"fmt"

	"keyprint/capture"
	"keyprint/scorer"
)

// maxUnusable is how many typings in a row may be of no use.
const maxUnusable = 10

// Practice collects clean typings of one password.
type Practice struct {
	Person   Person
	Password []byte
	// Typings are those kept so far.
	Typings []scorer.Typing

	unusable int // This counts the typings since the last one that was kept.
}

// Flaw says why a typing must be asked for again, if it must.
func (p *Practice) Flaw(entry capture.Entry) string {
	switch {
	case !bytes.Equal(entry.Password, p.Password):
		return "That was not the same password. Once more."
	case entry.Bunched:
		return "The keys arrived in bunches, as they do inside mosh or over a slow link, so\n" +
			"their rhythm was lost. Use plain ssh, or a faster link."
	case entry.Typing == nil:
		return "That could not be timed. Type it in one go, without pasting."
	case entry.Typing.Mechanical():
		return "That was as even as a password manager's auto-type, which has no rhythm.\nType it by hand."
	case p.unusable == 0 && scorer.Fumbled(entry.Typing, p.Typings):
		// A second stumble in a row is kept, since it is a habit.
		return "That one stumbled. Once more, as you usually type it."
	}
	return ""
}

// Take keeps an entry's typing, or says why not.
func (p *Practice) Take(entry capture.Entry) (flaw string) {
	flaw = p.Flaw(entry)
	if flaw == "" {
		p.Typings, p.unusable = append(p.Typings, entry.Typing), 0
	} else {
		p.unusable++
	}
	return flaw
}

// Next asks until it has one more typing, which it keeps and returns.
func (p *Practice) Next(reason, label string) (scorer.Typing, error) {
	for p.unusable < maxUnusable {
		entry, err := p.Person.Password(reason, label)
		if err != nil {
			return nil, err
		} else if len(entry.Password) == 0 {
			return nil, ErrDeclined
		}
		reason = p.Take(entry)
		if reason == "" {
			return entry.Typing, nil
		}
	}
	return nil, fmt.Errorf("%d typings in a row were of no use", maxUnusable)
}
