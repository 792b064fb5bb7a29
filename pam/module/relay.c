/* Relays PAM's items and conversation. pam/wire.go lists the messages. */
#include "keyprint.h"

#include <errno.h>
#include <poll.h>
#include <security/pam_ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MAX_FIELDS 3
/* A live worker speaks every second. */
#define STALL_SECONDS 8
/* serve's result for a request that leaves the call open. */
#define CARRY_ON (-2)

/* Sends fields, all cut at MAX_ITEM but the last, which may be a secret. */
static bool send_fields(const struct worker *w, const char *const *fields, size_t count)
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

static const char *item(pam_handle_t *pamh, int type)
{
	const void *value = NULL;

	return pam_get_item(pamh, type, &value) == PAM_SUCCESS ? value : NULL;
}

static bool send_call(pam_handle_t *pamh, const struct worker *w, const char *line, const struct user *user)
{
	char uid[16];
	const char *fields[] = {
		line, item(pamh, PAM_SERVICE), user->pw->pw_name, uid, user->pw->pw_dir, user->group,
		item(pamh, PAM_TTY), item(pamh, PAM_RHOST), item(pamh, PAM_RUSER),
		pam_getenv(pamh, "SSH_CONNECTION"), item(pamh, PAM_AUTHTOK),
	};

	_Static_assert(COUNT(fields) * (MAX_ITEM + 1) + MAX_SECRET <= MAX_MESSAGE, "a call fits a message");
	snprintf(uid, sizeof(uid), "%u", (unsigned)user->pw->pw_uid);
	return send_fields(w, fields, COUNT(fields));
}

static int reply(const struct worker *w, bool ok, const char *text)
{
	const char *fields[] = {ok ? "ok" : "failed", text};

	return send_fields(w, fields, COUNT(fields)) ? CARRY_ON : WORKER_FAILED;
}

/* Counts seconds of silence, not elapsed time, which Ctrl-Z would use up. */
static ssize_t receive(const struct worker *w, char *message)
{
	struct pollfd socket = {.fd = w->socket, .events = POLLIN};

	for (int silent = 0; silent < STALL_SECONDS;) {
		int ready = poll(&socket, 1, 1000);

		if (ready > 0)
			return recv(w->socket, message, MAX_MESSAGE, MSG_TRUNC | MSG_DONTWAIT);
		if (ready < 0 && errno != EINTR)
			break;
		silent += ready == 0;
	}
	return -1;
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

/* Does what the terminal would have done, had the worker not been reading it. */
static int signal_job(const struct worker *w, int number)
{
	if (number != SIGINT && number != SIGQUIT && number != SIGTSTP && number != SIGTTOU)
		return WORKER_FAILED;
	return reply(w, kill(0, number) == 0, NULL);
}

static int result_named(const char *name)
{
	static const struct {
		const char *name;
		int result;
	} results[] = {
		{"success", PAM_SUCCESS}, {"ignore", PAM_IGNORE}, {"refuse", PAM_AUTH_ERR},
		{"fallback", PAM_AUTHINFO_UNAVAIL}, {"cancel", PAM_CONV_ERR},
	};

	for (size_t i = 0; i < COUNT(results); i++)
		if (strcmp(name, results[i].name) == 0)
			return results[i].result;
	return WORKER_FAILED;
}

static int serve(pam_handle_t *pamh, struct worker *w, const char **fields, size_t count)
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
		return pam_set_item(pamh, PAM_AUTHTOK, fields[1]) == PAM_SUCCESS ? CARRY_ON : WORKER_FAILED;
	if (IS("guard", 2))
		return reply(w, guard_terminal(w, fields[1], fields[2]), NULL);
	if (IS("release", 0)) {
		release_terminal(w);
		return CARRY_ON;
	}
	if (IS("signal", 1))
		return signal_job(w, atoi(fields[1]));
	if (IS("result", 1) && w->terminal < 0)
		return result_named(fields[1]);
	return WORKER_FAILED;
#undef IS
}

int call_worker(pam_handle_t *pamh, struct worker *w, const char *line, const struct user *user)
{
	char message[MAX_MESSAGE];
	const char *fields[MAX_FIELDS], *fault = "crashed";
	int result;

	if (w->pid != 0 && w->parent != getpid())
		stop_worker(w);
	if (w->pid == 0 && !start_worker(pamh, w))
		return WORKER_FAILED;

	result = send_call(pamh, w, line, user) ? CARRY_ON : WORKER_FAILED;
	while (result == CARRY_ON) {
		ssize_t size;

		errno = 0;
		if ((size = receive(w, message)) > 0) {
			result = serve(pamh, w, fields, split(message, (size_t)size, fields));
			fault = "garbled";
		} else {
			result = WORKER_FAILED;
			fault = size == 0 || errno == ECONNRESET ? "crashed" : "stalled";
		}
	}
	explicit_bzero(message, sizeof(message));
	if (result == WORKER_FAILED) {
		stop_worker(w);
		pam_syslog(pamh, LOG_ERR, "verdict=error reason=worker-%s uid=%u cure=\"run keyprint doctor\"",
			   fault, (unsigned)user->pw->pw_uid);
	}
	return result;
}
