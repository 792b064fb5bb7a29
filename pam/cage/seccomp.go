package cage

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidden lists what needs no capability and yet reaches beyond the worker.
// A list of allowed calls would be tighter, but the day a new Go runtime needed
// one more, it would lock every owner out.
var forbidden = []uint32{
	unix.SYS_EXECVE, unix.SYS_EXECVEAT,
	unix.SYS_SOCKET, unix.SYS_SOCKETPAIR, unix.SYS_CONNECT, unix.SYS_IO_URING_SETUP,
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
	unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
	// Landlock does not cover these, and uid 0 owns the system's files.
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	unix.SYS_UTIMENSAT, unix.SYS_FILE_SETATTR,
	// Before Linux 6.2 it does not cover truncation either.
	unix.SYS_TRUNCATE,
	unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	// A filter cannot see their flags, and Go uses clone and openat.
	unix.SYS_CLONE3, unix.SYS_OPENAT2,
}

const (
	// Offsets in struct seccomp_data. Each argument's low half comes first on
	// these processors, and the kernel reads no more of the ones that are tested.
	numberAt, archAt, firstAt, secondAt, thirdAt = 0, 4, 16, 24, 32
	// x32 marks a second numbering of amd64's calls.
	x32 = 0x40000000
	// fiosetown is FIOSETOWN, which package unix lacks.
	fiosetown = 0x8901

	equals  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	hasBits = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
)

type program = []unix.SockFilter

var (
	allow = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	deny  = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
)

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func mask(bits uint32) program {
	return program{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}}
}

func denyIf(test uint16, value uint32) program { return program{{Code: test, K: value, Jf: 1}, deny} }

func denyUnless(test uint16, value uint32) program {
	return program{{Code: test, K: value, Jt: 1}, deny}
}

// only allows a call if it gets through the tests of its arguments.
func only(call uint32, tests ...program) program {
	body := append(slices.Concat(tests...), allow)
	return append(program{{Code: equals, K: call, Jf: uint8(len(body))}}, body...)
}

func filterCalls() error {
	if auditArch == 0 {
		return nil
	}
	p := slices.Concat(load(archAt), denyUnless(equals, auditArch), load(numberAt), denyIf(hasBits, x32))
	for _, number := range slices.Concat(forbidden, forbiddenHere) {
		p = append(p, denyIf(equals, number)...)
	}
	// The kernel signals whichever process is named as a descriptor's owner.
	noOwner := slices.Concat(load(secondAt), denyIf(equals, unix.F_SETOWN), denyIf(equals, unix.F_SETOWN_EX))
	p = slices.Concat(p,
		// The runtime signals its own threads, and starts more of them.
		only(unix.SYS_TGKILL, load(firstAt), denyUnless(equals, uint32(unix.Getpid()))),
		only(unix.SYS_CLONE, load(firstAt), denyUnless(hasBits, unix.CLONE_THREAD)),
		only(unix.SYS_PRLIMIT64, load(firstAt), denyUnless(equals, 0)),
		// O_TRUNC empties a file even without the write access that Landlock checks.
		only(unix.SYS_OPENAT, load(thirdAt), mask(unix.O_TRUNC|unix.O_ACCMODE),
			denyIf(equals, unix.O_TRUNC|unix.O_RDONLY), denyIf(equals, unix.O_TRUNC|unix.O_ACCMODE)),
		only(unix.SYS_FCNTL, noOwner), only(fcntl64, noOwner),
		only(unix.SYS_IOCTL, load(secondAt), denyIf(equals, fiosetown), denyIf(equals, unix.SIOCSPGRP),
			// These two would type at the caller's shell.
			denyIf(equals, unix.TIOCSTI), denyIf(equals, unix.TIOCLINUX)),
		program{allow})
	filter := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	// The flag also gives every thread this one's no_new_privs.
	behind, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&filter)))
	if errno == 0 && behind != 0 {
		return fmt.Errorf("thread %d has a filter of its own", behind)
	}
	return asError(errno)
}
