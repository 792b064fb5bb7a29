// Package scorer turns typings into scores. It is pure: no I/O, no clock and
// no unseeded randomness.
//
// A [Model] is the owner's latest typings, and which sitting each came from. All
// else is worked out at a login, for the signal that the try and the model share:
//
//   - features.go turns a typing into logarithms of times.
//   - fit.go finds the owner's centre and fluent times, and a scale and a weight for each feature.
//   - keys.go and crowd.go predict how everyone types the password's keys. A thief
//     can predict that too, so matching it proves nothing.
//   - score.go adds weighted, scaled Manhattan distances from the owner's typings
//     to a correction for how common the try is.
//   - calibrate.go places the threshold from the owner's typings alone. It is
//     widest while only one sitting has been seen, since tomorrow will differ.
//   - judge.go lowers the threshold for each unforgiven refusal.
//   - mechanical.go and bunched.go recognise times that a program or a network made, and no person.
//
// The threshold less the score is roughly the log-odds that the owner is typing.
// That is why one typing cannot open many accounts: a typing that is near many
// owners is common, and the correction takes back what its nearness gained.
//
// tuning.go names the fitted numbers, fitted.go holds them, and eval/fit writes it.
package scorer
