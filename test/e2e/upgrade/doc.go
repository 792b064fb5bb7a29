// Package upgrade sets a system up with the .deb of each earlier release, upgrades
// it to the present build, and checks that nothing was lost. Its tests have the
// build tag "slow", and need a clone with the project's history.
package upgrade
