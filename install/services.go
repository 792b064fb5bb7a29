// Package install edits the machine's PAM stacks and sshd's config, takes the
// edits back, and checks the installation.
package install

import "errors"

// Service is what one PAM service really enforces.
type Service struct {
	Name     string `json:"name"`
	Guarded  bool   `json:"guarded"`
	Fallback string `json:"fallback,omitempty"`
	Problem  string `json:"problem,omitempty"`
}

// Services lists the PAM services that take a password or name keyprint.
func Services() ([]Service, error) {
	return nil, errors.ErrUnsupported
}
