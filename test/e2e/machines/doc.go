// Package machines tests keyprint's package on whole machines in qemu: under systemd, under enforcing SELinux, and
// on arm64. Its tests have the build tag "machines", and `make test-machines` runs them.
//
// Each guest has a desk, which is a throwaway system that holds the terminals and the SSH client. The desk's
// loopback is the only network that the guest can reach.
//
// An emulated machine cannot always time keys well, so no result depends on one typing. The owner may try again until
// her rhythm passes, and a thief must stay out every time.
package machines
