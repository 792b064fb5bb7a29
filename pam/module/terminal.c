/* Watches over the terminal while the worker prompts on it. */
#include "keyprint.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

/*
 * These signals end a stock prompt even in a host that blocks or handles them,
 * as sudo does. They stay pending until the terminal has been released.
 */
static void watch_signals(struct worker *w)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
	sigset_t watched;

	sigemptyset(&watched);
	for (size_t i = 0; i < COUNT(endings); i++)
		sigaddset(&watched, endings[i]);
	if ((w->signals = signalfd(-1, &watched, SFD_CLOEXEC)) >= 0)
		pthread_sigmask(SIG_BLOCK, &watched, &w->mask);
}

bool guard_terminal(struct worker *w, const char *path, const char *undo)
{
	release_terminal(w);
	snprintf(w->undo, sizeof(w->undo), "%s", undo);
	if ((w->terminal = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) < 0)
		return false;
	watch_signals(w);
	w->controlling = tcgetpgrp(w->terminal) >= 0;
	if (tcgetattr(w->terminal, &w->modes) != 0)
		release_terminal(w);
	return w->terminal >= 0;
}

/* Even from the background, which would otherwise stop the host. */
void restore_terminal(const struct worker *w)
{
	sigset_t ttou, before;

	sigemptyset(&ttou);
	sigaddset(&ttou, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &ttou, &before);
	/* Half a password must not reach the shell. */
	tcflush(w->terminal, TCIFLUSH);
	tcsetattr(w->terminal, TCSANOW, &w->modes);
	dprintf(w->terminal, "%s\n", w->undo);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void release_terminal(struct worker *w)
{
	if (w->terminal < 0)
		return;
	close(w->terminal);
	w->terminal = -1;
	if (w->signals >= 0) {
		close(w->signals);
		pthread_sigmask(SIG_SETMASK, &w->mask, NULL);
	}
}
