// Command module exists so that cgo compiles the C files beside it. The linker
// takes only their objects from the archive: a Go runtime in the host would
// hang sshd, so none is linked into pam_keyprint.so.
//
// Under _GNU_SOURCE or C23, atoi and strtoul would need glibc 2.38.
package main

// #cgo CFLAGS: -Wall -std=gnu11 -D_DEFAULT_SOURCE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
// #cgo CFLAGS: -fPIC -fvisibility=hidden -fstack-protector-strong
// #cgo LDFLAGS: -lpam
import "C"

func main() {}
