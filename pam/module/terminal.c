/* Watches over the terminal while the worker prompts on it. */
#include "keyprint.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Whoever has stopped typing for this long has seen that the prompt is gone. */
#define SWALLOW_MS 30000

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

static void unwatch_signals(struct worker *w)
{
	if (w->signals < 0)
		return;
	close(w->signals);
	w->signals = -1;
	pthread_sigmask(SIG_SETMASK, &w->mask, NULL);
}

bool lend_terminal(struct worker *w, const char *path, const char *undo)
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

/* Other modules run from here on, and must find the host's own signal mask. */
void line_entered(struct worker *w)
{
	w->entered = true;
	unwatch_signals(w);
}

static bool ends_line(const struct termios *modes, cc_t key)
{
	return key == '\r' || key == '\n' ||
	       (key != _POSIX_VDISABLE &&
		(key == modes->c_cc[VINTR] || key == modes->c_cc[VQUIT] || key == modes->c_cc[VEOF]));
}

/* Someone whose worker has died goes on typing the password, which must not reach the shell. */
void swallow_line(struct worker *w)
{
	struct pollfd watched[] = {{.fd = w->terminal, .events = POLLIN}, {.fd = w->signals, .events = POLLIN}};
	struct termios hidden = w->modes;
	cc_t key = 0;

	if (w->terminal < 0 || w->entered || (w->controlling && tcgetpgrp(w->terminal) != getpgrp()))
		return;
	hidden.c_lflag &= ~(tcflag_t)(ECHO | ECHONL | ICANON | ISIG | IEXTEN);
	hidden.c_cc[VMIN] = 1;
	hidden.c_cc[VTIME] = 0;
	tcsetattr(w->terminal, TCSANOW, &hidden);
	dprintf(w->terminal, "%s\nkeyprint: this prompt has failed. Press Enter.", w->undo);
	w->undo[0] = '\0';
	while (!ends_line(&w->modes, key)) {
		int ready = poll(watched, COUNT(watched), SWALLOW_MS);

		if (ready < 0 && errno == EINTR)
			continue;
		if (ready <= 0 || watched[1].revents != 0 || read(w->terminal, &key, 1) != 1)
			break;
	}
	explicit_bzero(&key, sizeof(key));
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
	w->entered = false;
	unwatch_signals(w);
}
