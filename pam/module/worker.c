/* Starts and stops the worker, by way of its launcher. */
#include "keyprint.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int start_worker(struct worker *w)
{
	int pair[2], err;
	pid_t launcher = -1;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
		return errno;
	/* In the place of a closed stdout or stderr, it would get the host's prompts. */
	if (pair[0] <= STDERR_FILENO) {
		int low = pair[0];

		pair[0] = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	if (pair[0] >= 0)
		launcher = start_launcher(pair[1]);
	err = launcher < 0 ? errno : 0;
	close(pair[1]);
	if (launcher > 0)
		*w = (struct worker){.launcher = launcher, .parent = getpid(), .socket = pair[0], .terminal = -1};
	else if (pair[0] >= 0)
		close(pair[0]);
	return err;
}

bool has_worker(const struct worker *w)
{
	return w->launcher != 0 && w->parent == getpid() && w->socket >= 0;
}

/* Killing is safe at any moment, since the store's writes are atomic. */
void dismiss_worker(struct worker *w)
{
	siginfo_t ended = {0};

	if (w->launcher == 0 || w->socket < 0)
		return;
	/* If the host reaped it after all, the pid may be another process's by now. */
	if (w->parent == getpid() &&
	    (waitid(P_PID, (id_t)w->launcher, &ended, WEXITED | WNOHANG | WNOWAIT | __WCLONE) != 0 ||
	     kill(w->launcher, LAUNCHER_STOP) != 0))
		w->launcher = 0; /* A worker that is still there ends with its socket. */
	close(w->socket);
	w->socket = -1;
}

int reap_worker(struct worker *w)
{
	int status = 0;

	dismiss_worker(w);
	if (w->launcher != 0 && w->parent == getpid())
		while (waitpid(w->launcher, &status, __WCLONE) < 0 && errno == EINTR)
			;
	w->launcher = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

void stop_worker(struct worker *w)
{
	await_terminal(w);
	reap_worker(w);
	if (w->terminal >= 0 && w->parent == getpid())
		restore_terminal(w);
	release_terminal(w);
}
