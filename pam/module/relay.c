/* Relays PAM's items and conversation. pam/wire.go lists the messages. */
#include "keyprint.h"

#include <errno.h>
#include <libintl.h>
#include <poll.h>
#include <security/pam_ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define MAX_FIELDS 3
/* A live worker speaks every three seconds. */
#define WAIT_MS 4000
#define STALL_MS (2 * WAIT_MS)

/* What can come of a message, besides a PAM result. */
enum { CARRY_ON = -1, CRASHED = -2, STALLED = -3, GARBLED = -4, INTERRUPTED = -5 };

/* Sends fields, all cut at MAX_ITEM but the last, which may be a secret. */
bool send_fields(const struct worker *w, const char *const *fields, size_t count)
{
	char message[MAX_MESSAGE];
	size_t size = 0;
	ssize_t sent;

	for (size_t i = 0; i < count; i++) {
		const char *field = fields[i] ? fields[i] : "";
		size_t length = strnlen(field, i + 1 < count ? MAX_ITEM : MAX_SECRET);

		memcpy(message + size, field, length);
		size += length;
		message[size++] = '\0';
	}
	sent = send(w->socket, message, size, MSG_NOSIGNAL | MSG_DONTWAIT);
	explicit_bzero(message, size);
	return sent == (ssize_t)size;
}

static int reply(const struct worker *w, bool ok, const char *text)
{
	const char *fields[] = {ok ? "ok" : "failed", text};

	return send_fields(w, fields, COUNT(fields)) ? CARRY_ON : CRASHED;
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Returns the next message's size, or a fault. */
static ssize_t receive(const struct worker *w, char *message)
{
	struct pollfd watched[] = {
		{.fd = w->socket, .events = POLLIN},
		{.fd = w->terminal >= 0 ? w->signals : -1, .events = POLLIN},
	};

	for (long long silent = 0; silent < STALL_MS;) {
		long long start = now_ms(), waited;
		int ready = poll(watched, COUNT(watched), WAIT_MS);

		if (ready > 0 && watched[1].revents != 0)
			return INTERRUPTED;
		if (ready > 0) {
			ssize_t size = recv(w->socket, message, MAX_MESSAGE, MSG_TRUNC | MSG_DONTWAIT);

			return size > 0 ? size : CRASHED;
		}
		if (ready < 0 && errno != EINTR)
			break;
		/* Signals cut a wait short, and Ctrl-Z stretches it. */
		waited = now_ms() - start;
		silent += MIN(waited, WAIT_MS);
	}
	return STALLED;
}

/* Returns the number of fields, or 0 for a malformed message. */
static size_t split(const char *message, size_t size, const char **fields)
{
	size_t count = 0;

	if (size > MAX_MESSAGE || message[size - 1] != '\0')
		return 0;
	for (size_t at = 0; at < size; at += strlen(message + at) + 1) {
		if (count == MAX_FIELDS)
			return 0;
		fields[count++] = message + at;
	}
	return count;
}

static int ask(pam_handle_t *pamh, const struct worker *w, const char *prompt)
{
	char *answer = NULL;
	bool ok = pam_prompt(pamh, PAM_PROMPT_ECHO_OFF, &answer, "%s", prompt) == PAM_SUCCESS;
	int result = reply(w, ok && answer != NULL, answer);

	if (answer != NULL)
		explicit_bzero(answer, strlen(answer));
	free(answer);
	return result;
}

/*
 * Does what the terminal would have done, had the worker not been reading it.
 * Only the controlling terminal may reach the rest of the host's job.
 */
static int signal_job(const struct worker *w, int number)
{
	if (number != SIGINT && number != SIGQUIT && number != SIGTSTP && number != SIGTTOU)
		return GARBLED;
	return reply(w, kill(w->controlling ? 0 : getpid(), number) == 0, NULL);
}

static int result_named(const char *name, const char *line)
{
	if (strcmp(line, "probe") == 0 && strcmp(name, "refuse") != 0)
		return strcmp(name, "sound") == 0 ? PAM_CRED_INSUFFICIENT : GARBLED;
	if (strcmp(name, "success") == 0 && strcmp(line, "capture") != 0)
		return PAM_SUCCESS;
	if (strcmp(name, "fallback") == 0 && strcmp(line, "verify-pam") == 0)
		return PAM_AUTHINFO_UNAVAIL;
	if (strcmp(name, "ignore") == 0)
		return PAM_IGNORE;
	if (strcmp(name, "cancel") == 0)
		return PAM_CONV_ERR;
	if (strcmp(name, "abort") == 0)
		return PAM_ABORT;
	return strcmp(name, "refuse") == 0 ? PAM_AUTH_ERR : GARBLED;
}

static int serve(pam_handle_t *pamh, struct worker *w, const char *line, const char **fields, size_t count)
{
#define IS(verb, arguments) (count == 1 + (arguments) && strcmp(fields[0], verb) == 0)
	if (IS("alive", 0))
		return CARRY_ON;
	if (IS("log", 2)) {
		pam_syslog(pamh, LOG_PRI(atoi(fields[1])), "%s", fields[2]);
		return CARRY_ON;
	}
	if (IS("ask", 1))
		return ask(pamh, w, fields[1]);
	if (IS("tell", 1))
		return reply(w, pam_info(pamh, "%s", fields[1]) == PAM_SUCCESS, NULL);
	if (IS("authtok", 1))
		return pam_set_item(pamh, PAM_AUTHTOK, fields[1]) == PAM_SUCCESS ? CARRY_ON : GARBLED;
	if (IS("guard", 2))
		return reply(w, lend_terminal(w, fields[1], fields[2]), NULL);
	if (IS("entered", 0) && w->terminal >= 0 && strcmp(line, "capture") == 0) {
		line_entered(w);
		return CARRY_ON;
	}
	if (IS("translate", 2))
		return reply(w, true, dgettext(fields[1], fields[2]));
	if (IS("release", 0)) {
		release_terminal(w);
		return CARRY_ON;
	}
	if (IS("signal", 1))
		return signal_job(w, atoi(fields[1]));
	if (IS("result", 1) && (w->terminal < 0 || (w->entered && strcmp(line, "capture") == 0)))
		return result_named(fields[1], line);
	return GARBLED;
#undef IS
}

static bool is_word(const char *message, ssize_t size, const char *word)
{
	return size == (ssize_t)strlen(word) + 1 && memcmp(message, word, (size_t)size) == 0;
}

void await_terminal(struct worker *w)
{
	char message[MAX_MESSAGE];
	ssize_t size;

	if (!w->entered || !has_worker(w))
		return;
	do
		size = receive(w, message);
	while (is_word(message, size, "alive"));
	if (!is_word(message, size, "release")) {
		reap_worker(w);
		restore_terminal(w);
	}
	release_terminal(w);
}

/* Returns a PAM result, or a fault. */
static int exchange(pam_handle_t *pamh, struct worker *w, const char *line, const struct user *user)
{
	char message[MAX_MESSAGE];
	const char *fields[MAX_FIELDS];
	int result = send_call(pamh, w, line, user) ? CARRY_ON : CRASHED;

	while (result == CARRY_ON) {
		ssize_t size = receive(w, message);

		result = size < 0 ? (int)size : serve(pamh, w, line, fields, split(message, (size_t)size, fields));
	}
	explicit_bzero(message, sizeof(message));
	return result;
}

/* Only probe's caller is told: at a login, a fault looks like any other failure. */
static void report(pam_handle_t *pamh, const char *line, const struct user *user, int fault, int err)
{
	const char *failure = fault == CRASHED ? "crashed" : fault == STALLED ? "stalled" : "garbled";
	const char *reason = err != 0 ? "missing" : failure;
	char cause[sizeof(KEYPRINT_WORKER) + 128];

	snprintf(cause, sizeof(cause), "%s: %s", KEYPRINT_WORKER, err != 0 ? strerror(err) : reason);
	pam_syslog(pamh, LOG_ERR, "verdict=error reason=worker-%s uid=%u cause=\"%s\" cure=\"run keyprint doctor\"",
		   reason, (unsigned)user->pw->pw_uid, cause);
	if (strcmp(line, "probe") == 0)
		pam_error(pamh, "%s", cause);
}

int call_worker(pam_handle_t *pamh, struct worker *w, const char *line, const struct user *user)
{
	int result = CRASHED, err = 0;

	/* A module in between may have changed the user, whose home and place a worker finds only once. */
	if (!has_worker(w) || w->user != user->pw->pw_uid) {
		stop_worker(w);
		err = start_worker(w);
		w->user = user->pw->pw_uid;
	}
	if (err == 0) {
		if ((result = exchange(pamh, w, line, user)) >= 0)
			return result;
		err = reap_worker(w);
	}
	if (result != INTERRUPTED) {
		report(pamh, line, user, result, err);
		swallow_line(w);
	}
	stop_worker(w);
	return result == INTERRUPTED ? PAM_CONV_ERR : WORKER_FAILED;
}
