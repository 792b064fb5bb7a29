/* Starts and stops the worker. */
#define _GNU_SOURCE 1 /* for closefrom in posix_spawn */
#include "keyprint.h"

#include <errno.h>
#include <fcntl.h>
#include <security/pam_ext.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#define WORKER_SOCKET 3

/* The worker opens it anew, as root, and must not read what its caller cannot. */
static bool stdin_is_keyboard(void)
{
	return isatty(STDIN_FILENO) && (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

/* The worker inherits the socket, and the host's stdin if that is a terminal. */
static int plan_descriptors(posix_spawn_file_actions_t *plan, int socket)
{
	int err = posix_spawn_file_actions_adddup2(plan, socket, WORKER_SOCKET);

	if (err == 0 && !stdin_is_keyboard())
		err = posix_spawn_file_actions_addopen(plan, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	for (int fd = STDOUT_FILENO; err == 0 && fd <= STDERR_FILENO; fd++)
		err = posix_spawn_file_actions_addopen(plan, fd, "/dev/null", O_RDWR, 0);
	return err ? err : posix_spawn_file_actions_addclosefrom_np(plan, WORKER_SOCKET + 1);
}

static int spawn(pid_t *pid, int socket)
{
	static char *const argv[] = {"keyprint-worker", NULL}, *const environment[] = {NULL};
	posix_spawn_file_actions_t plan;
	int err = posix_spawn_file_actions_init(&plan);

	if (err != 0)
		return err;
	if ((err = plan_descriptors(&plan, socket)) == 0)
		err = posix_spawn(pid, KEYPRINT_WORKER, &plan, NULL, argv, environment);
	posix_spawn_file_actions_destroy(&plan);
	return err;
}

/* Returns 0 or an error number. */
static int launch(struct worker *w)
{
	int pair[2], ours, err;
	pid_t pid = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
		return errno;
	/* In the place of a closed stdout or stderr, it would get the host's prompts. */
	ours = fcntl(pair[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	err = ours < 0 ? errno : spawn(&pid, pair[1]);
	close(pair[0]);
	close(pair[1]);
	if (err == 0)
		*w = (struct worker){.pid = pid, .parent = getpid(), .socket = ours, .terminal = -1};
	else if (ours >= 0)
		close(ours);
	return err;
}

bool start_worker(pam_handle_t *pamh, struct worker *w)
{
	int err = launch(w);

	if (err != 0)
		pam_syslog(pamh, LOG_ERR, "verdict=error reason=worker-missing cause=\"%s: %s\" "
			   "cure=\"run keyprint doctor\"", KEYPRINT_WORKER, strerror(err));
	return err == 0;
}

/* Killing is safe at any moment, since the store's writes are atomic. */
void stop_worker(struct worker *w)
{
	if (w->pid == 0)
		return;
	if (w->parent == getpid()) {
		/* If the host reaped it, the pid may be another process's by now. */
		if (waitpid(w->pid, NULL, WNOHANG) == 0 && kill(w->pid, SIGKILL) == 0)
			while (waitpid(w->pid, NULL, 0) < 0 && errno == EINTR)
				;
		if (w->terminal >= 0)
			restore_terminal(w);
	}
	release_terminal(w);
	close(w->socket);
	w->pid = 0;
}
