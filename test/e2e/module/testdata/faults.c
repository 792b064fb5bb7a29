/*
 * Stand-ins for the calls of a module linked with --wrap. They are part of the
 * host, whose sweep step chooses the one that fails.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

extern const char *failing;
extern int countdown;

static pid_t host;

__attribute__((constructor)) static void remember_host(void)
{
	host = getpid();
}

/* The launcher has a copy of the countdown, which the host would not see run out. */
static bool fails(const char *call)
{
	if (getpid() != host || strcmp(call, failing) != 0 || --countdown != 0)
		return false;
	errno = ENOMEM;
	return true;
}

#define WRAP(type, call, failure, parameters, ...) \
	type __wrap_##call parameters { return fails(#call) ? (failure) : call(__VA_ARGS__); }

WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(int, lstat, -1, (const char *path, struct stat *st), path, st)
WRAP(int, stat, -1, (const char *path, struct stat *st), path, st)
WRAP(int, scandir, -1,
     (const char *path, struct dirent ***names, int (*keep)(const struct dirent *),
      int (*compare)(const struct dirent **, const struct dirent **)),
     path, names, keep, compare)
WRAP(int, open, -1, (const char *path, int flags), path, flags)
WRAP(int, fcntl, -1, (int fd, int command, int value), fd, command, value)
/* It releases what it is given even when it fails. */
WRAP(int, close, (close(fd), -1), (int fd), fd)

WRAP(int, socketpair, -1, (int domain, int type, int protocol, int pair[2]), domain, type, protocol, pair)
WRAP(int, poll, -1, (struct pollfd *fds, nfds_t count, int ms), fds, count, ms)
WRAP(ssize_t, send, -1, (int fd, const void *data, size_t size, int flags), fd, data, size, flags)
WRAP(ssize_t, recv, -1, (int fd, void *data, size_t size, int flags), fd, data, size, flags)

WRAP(long, syscall, -1, (long number, long a, long b, long c, long d, long e), number, a, b, c, d, e)
WRAP(ssize_t, readlink, -1, (const char *path, char *text, size_t size), path, text, size)
WRAP(int, getrlimit, -1, (int resource, struct rlimit *limit), resource, limit)
WRAP(int, getitimer, -1, (int which, struct itimerval *timer), which, timer)
WRAP(int, waitid, -1, (idtype_t type, id_t id, siginfo_t *info, int flags), type, id, info, flags)
WRAP(ssize_t, read, -1, (int fd, void *data, size_t size), fd, data, size)
WRAP(int, kill, -1, (pid_t pid, int number), pid, number)
WRAP(int, signalfd, -1, (int fd, const sigset_t *set, int flags), fd, set, flags)
WRAP(pid_t, waitpid, -1, (pid_t pid, int *status, int flags), pid, status, flags)

WRAP(pid_t, tcgetpgrp, -1, (int fd), fd)
WRAP(int, tcgetattr, -1, (int fd, struct termios *modes), fd, modes)
WRAP(int, tcsetattr, -1, (int fd, int when, const struct termios *modes), fd, when, modes)
WRAP(int, tcflush, -1, (int fd, int queue), fd, queue)
WRAP(int, dprintf, -1, (int fd, const char *format, const char *text), fd, format, text)

WRAP(int, pam_get_user, PAM_BUF_ERR, (pam_handle_t *pamh, const char **user, const char *prompt), pamh, user, prompt)
WRAP(int, pam_get_item, PAM_SYSTEM_ERR, (pam_handle_t *pamh, int type, const void **item), pamh, type, item)
WRAP(int, pam_set_item, PAM_BUF_ERR, (pam_handle_t *pamh, int type, const void *item), pamh, type, item)
WRAP(int, pam_get_data, PAM_SYSTEM_ERR, (pam_handle_t *pamh, const char *name, const void **data), pamh, name, data)
WRAP(int, pam_set_data, PAM_BUF_ERR,
     (pam_handle_t *pamh, const char *name, void *data, void (*cleanup)(pam_handle_t *, void *, int)),
     pamh, name, data, cleanup)
WRAP(const char *, pam_getenv, NULL, (pam_handle_t *pamh, const char *name), pamh, name)
WRAP(int, pam_prompt, PAM_BUF_ERR, (pam_handle_t *pamh, int style, char **answer, const char *format, const char *text),
     pamh, style, answer, format, text)
WRAP(struct spwd *, pam_modutil_getspnam, NULL, (pam_handle_t *pamh, const char *name), pamh, name)
WRAP(struct passwd *, pam_modutil_getpwnam, NULL, (pam_handle_t *pamh, const char *name), pamh, name)
WRAP(int, pam_modutil_user_in_group_nam_gid, 0, (pam_handle_t *pamh, const char *name, gid_t gid), pamh, name, gid)
WRAP(struct passwd *, pam_modutil_getpwuid, NULL, (pam_handle_t *pamh, uid_t uid), pamh, uid)
WRAP(struct group *, pam_modutil_getgrgid, NULL, (pam_handle_t *pamh, gid_t gid), pamh, gid)
