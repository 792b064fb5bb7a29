// Package places tests that a rhythm is scored only at a familiar place, and that
// a typist cannot choose the place, against the real sshd, sudo, su and gate.
//
// The tests that are tagged slow also run the real logind and pam_systemd. Only
// the service manager behind logind is a stand-in, since a test's system has no
// control groups of its own.
package places
