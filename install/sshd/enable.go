package sshd

import (
	"cmp"
	"errors"
	"slices"

	"keyprint/install/draft"
)

// Enable makes, in d, the edits that a guarded sshd stack needs, and returns what
// the admin should read first. It refuses unless the result is healthy.
func (s Server) Enable(d *draft.Draft) (notes []string, err error) {
	if _, err := s.effective(s.Config, anyUser); err != nil {
		return nil, err
	}
	main := s.mainInstance(d)
	before, err := s.authentication(d, main)
	if err := cmp.Or(err, s.Disable(d)); err != nil {
		return nil, err
	}
	written, err := s.authentication(d, main)
	if err := cmp.Or(err, s.switchOnPrompts(d, main, written)); err != nil {
		return nil, err
	}
	h := s.Health(d)
	if err := errors.Join(h.Bypass, h.Fault); err != nil {
		return nil, err
	}
	if !h.Passwords {
		return []string{"sshd takes no passwords, and that stays so. To ask for a key plus a rhythm, set " +
			`"UsePAM yes", "KbdInteractiveAuthentication yes" and ` +
			`"AuthenticationMethods publickey,keyboard-interactive".`}, nil
	}
	if len(d.Changes()) == 0 {
		return nil, nil
	}
	notes = []string{"Enforced users who log in by password now need keyprint-ssh on their side; " +
		"with plain ssh they need the fallback."}
	if written.needsPrompts() {
		notes = append(notes, `A later "PasswordAuthentication no" turns keyboard-interactive off too, `+
			`when systemd starts or reloads sshd. Without systemd, also set "KbdInteractiveAuthentication no".`)
		if !before.usesPAM() {
			return append(notes, "UsePAM was off. PAM's account and session rules will now apply to every SSH login, "+
				"and a locked password will no longer stop a key: expire accounts with chage -E 0."), checkLocked(d)
		}
	}
	return notes, nil
}

// Disable takes back, in d, what Enable did, in this release or an earlier one.
// It needs no sshd, and no config that sshd accepts.
func (s Server) Disable(d *draft.Draft) error {
	var errs []error
	_, files, _ := s.read(d, s.Config)
	// A drop-in that is no longer included may be included again.
	for _, file := range slices.Concat(files, glob(d, s.Config+".d/*")) {
		if content, _ := d.Read(file); isMarked(content.Text) {
			errs = append(errs, edit(d, file, unmark))
		}
	}
	return errors.Join(append(errs, s.remove(d, oldPromptsFile))...)
}

// Health is what sshd makes of a guarded stack. Each error holds its cure.
type Health struct {
	// Passwords says whether anyone may log in with a password.
	Passwords bool
	// Bypass is set if the password alone gets past the stack, or if that cannot be ruled out.
	Bypass error
	// Fault is set if something else that Enable promised does not hold.
	Fault error
}

// Health checks every way in which sshd is started. It needs root, as sshd -T does.
func (s Server) Health(d *draft.Draft) Health {
	if !s.Installed() {
		return Health{}
	}
	e, err := s.effective(s.Config, anyUser)
	unedited := d.Clone()
	if err := cmp.Or(err, s.Disable(unedited)); err != nil {
		return Health{Passwords: true, Bypass: err}
	}
	var h Health
	for _, in := range s.instances(d) {
		c, err := s.authentication(d, in)
		if err != nil {
			return Health{Passwords: true, Bypass: err}
		}
		if e.get(keyService) == "" { // This sshd is older than PAMServiceName.
			c = append(c, directive{keyword: keyService, value: in.name, file: "the program's name in " + in.origin})
		}
		written, _ := s.authentication(unedited, in)
		h.Bypass = cmp.Or(h.Bypass, s.checkBypass(d, c))
		h.Fault = cmp.Or(h.Fault, written.checkMethods(), c.checkPrompts(written), c.checkUnlockers(d))
		h.Passwords = h.Passwords || h.Bypass != nil || slices.ContainsFunc(c.connections(), c.takesPassword)
	}
	return h
}
