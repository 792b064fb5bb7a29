// Package sshd is all that keyprint does with the OpenSSH server: it edits the
// config and takes the edits back, checks that they hold, and reloads sshd.
//
// # Ways in by password
//
// The keyboard-interactive method always goes through PAM, and is the only one
// that can carry timings. The rest, from OpenSSH 9.2 and 10.0:
//
//	password, KerberosAuthentication yes  asks the KDC before PAM     auth-passwd.c
//	password, UsePAM no                   reads /etc/shadow           auth-passwd.c
//	gssapi-with-mic, gssapi-keyex         take a ticket from kinit    auth2-gss.c
//	another PAM service                   PAMServiceName, or before   auth-pam.c
//	                                      that existed, argv[0]
//
// GSSAPIAuthentication switches both GSSAPI methods. Kerberos and GSSAPI cannot
// be closed for enforced users alone without a list of them in sshd's config, so
// they are reported, and the admin closes them.
//
// # Why the admin's lines are edited in place
//
// In sshd's config the first value wins, so a file of keyprint's that said "yes"
// would beat a "no" that the admin writes later. Instead, Enable comments out
// the "no" that is there today, and leaves sshd's default of "yes". Any later
// "no" then wins, wherever it is written.
//
// No setting makes keyboard-interactive follow PasswordAuthentication, so keyprint
// adds a line of the one beside each line of the other. FollowPasswords renews
// those lines whenever systemd starts or reloads sshd. Until then, or without
// systemd, Health reports a later "PasswordAuthentication no" as a fault.
package sshd
