// Package seat decides when root may read a desktop's keyboards for a prompt.
// It opens no device: package capture does, for as long as a [Seat] agrees.
//
// A seat is logind's name for a screen and its keyboards. Of the sessions on a
// seat, one is in front and gets the keys. A prompt may listen only if it
// belongs to that session:
//
//	prompt            its program                          the session in front
//	in a terminal     was started by that user, or root,   is local
//	                  in that session or by their systemd
//	at a greeter      is root's: a system service, or the  is a greeter on the
//	                  only prompt, in a session to resume  prompt's own screen
//	at GNOME's lock   is root's, in that session           is local, and that of
//	                                                       the user who is asked
//
// The evidence is what only root and the kernel can write: a process's real uid,
// the top of its cgroup's path, and the files of logind and udev. Those files are
// no stable interface, so anything unexpected in them is a refusal. That costs the
// release times, and at a greeter all times, which leaves the fallback.
//
// This proves whose prompt it is, but not that it has the focus. A user's systemd
// runs GNOME Terminal, and also whatever they ask of it over SSH. So capture gives
// a terminal the keyboard's times only if its bytes kept step with the keys.
// GNOME's lock has no bytes to compare, and logind's files do not say when it
// shows. A program of the session's own user that asks gdm to check the password
// can therefore pass on a line that they entered in the last two seconds. That
// gains it no privilege, but it takes the alarms that were waiting for them.
package seat
