package account

import (
	"errors"
	"fmt"
	"strings"

	"keyprint/account/recovery"
)

// lastImport remembers the last import, so that repeating it changes nothing.
type lastImport struct {
	Digest     string `json:"imported,omitempty"`
	ImportedAs Phase  `json:"imported_as,omitempty"`
}

// ErrAnotherUsersModel stops an import that names the wrong user or file.
var ErrAnotherUsersModel = errors.New("the file was exported for another user")

// Import makes a sealed model from another machine the account's, unless it was
// the last one imported. The phase changes only if the import asks for another
// than the last did, so a nightly import undoes nothing that root has done since.
type Import struct {
	// From is the name that the model was exported under.
	From   string
	Digest string
	Rhythm Rhythm
	Places []FamiliarPlace
	Phase  Phase
	// Force takes another user's model, or the same one again.
	Force bool
	// Mend says that the account's own model is beyond reading.
	Mend bool
	// Held may be empty unless the import fails with ErrNoFallback.
	Held recovery.Held
}

func (i Import) apply(s *step) error {
	if err := s.takeOver(); err != nil {
		return err
	}
	f := &s.facts
	if !i.Force && !strings.EqualFold(i.From, s.event.Who.Name) && !s.Named(i.From) && f.Digest != i.Digest {
		return fmt.Errorf("%w, %q", ErrAnotherUsersModel, i.From)
	}
	phase, repeated := i.Phase, f.Digest != "" && (f.ImportedAs == NoAccount || f.ImportedAs == i.Phase)
	if repeated && f.Phase.Enrolled() {
		phase = f.Phase
	}
	if f.Digest != i.Digest || i.Force || i.Mend {
		i.Rhythm.Used = s.now().Wall
		f.Rhythms, f.Grace = []Rhythm{i.Rhythm}, grace{}
		s.markEnrolled()
		s.secrets, s.out.TookRhythms = Secrets{}, true
		s.importPlaces(i.Places)
	} else if repeated {
		return nil
	}
	f.lastImport = lastImport{i.Digest, i.Phase}
	s.hold(i.Held)
	s.recordChange("import")
	return s.setPhase(phase)
}

// importPlaces takes no place that root may have forgotten here.
func (s *step) importPlaces(places []FamiliarPlace) {
	for _, p := range places {
		since := min(stamp(p.Since.UnixMicro()), s.stamp)
		if p.Place != Nowhere && since > s.facts.Forgot && !s.familiar(p.Place, s.now()) {
			s.keepPlace(familiarPlace{Place: p.Place, Since: since, Used: p.Used, Signal: p.Signal, Plain: p.Used})
		}
	}
}

// Exportable returns the rhythm that an export of the user carries.
func (a Account) Exportable(who Owner) (Rhythm, error) {
	if err := a.ownedBy(who); err != nil && !errors.Is(err, ErrMoved) {
		return Rhythm{}, err
	}
	if len(a.facts.Rhythms) == 0 {
		return Rhythm{}, errors.New("no typing has been learned yet")
	}
	return a.Rhythm(), nil
}
