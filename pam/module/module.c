/* The entry points. Each result starts as a failure and must be earned. */
#include "keyprint.h"

#include <security/pam_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define STATE_NAME "pam_keyprint"

/* The descriptors that the module wants room for, beside the host's own. */
#define FEW_FILES 64
/* No stack takes this many seconds to check a password, unless it asks for more or is stopped. */
#define CHECK_SECONDS 3

/* What one try's lines share. */
struct state {
	struct worker worker;
	struct conversation conversation;
	bool broken;  /* The worker failed at capture. */
	bool aborted; /* The stack failed before verify. */
	bool passed;  /* Either verify or confirm has let this try in. */
	int verified; /* This is the result of verify. */
	time_t typed; /* This is when capture had the password of a user who was not exempt, or 0. */
};

static void end_try(pam_handle_t *pamh, struct state *state)
{
	if (state == NULL)
		return;
	stop_worker(&state->worker);
	unwatch_conversation(pamh, &state->conversation);
}

static void free_state(pam_handle_t *pamh, void *state, int status)
{
	(void)status;
	end_try(pamh, state);
	free(state);
}

static struct state *known_state(pam_handle_t *pamh)
{
	const void *state;

	return pam_get_data(pamh, STATE_NAME, &state) == PAM_SUCCESS ? (struct state *)state : NULL;
}

static struct state *get_state(pam_handle_t *pamh)
{
	struct state *state = known_state(pamh);

	if (state != NULL || (state = calloc(1, sizeof(*state))) == NULL)
		return state;
	state->worker.terminal = -1;
	state->verified = PAM_AUTH_ERR;
	if (pam_set_data(pamh, STATE_NAME, state, free_state) == PAM_SUCCESS)
		return state;
	free(state);
	return NULL;
}

static bool is_stranger(const struct user *user)
{
	return user->absent && user->groups[0] == '\0';
}

/* The one decision made in C: a fault fails only users who may be enforced. */
static int failure(const struct user *user)
{
	return user->exempt ? PAM_IGNORE : PAM_AUTH_ERR;
}

/* capture never succeeds: it has checked nothing. */
static int capture(pam_handle_t *pamh, struct state *state, const struct user *user)
{
	int result;

	if (is_stranger(user))
		return PAM_IGNORE;
	result = call_worker(pamh, &state->worker, "capture", user);
	if (result == PAM_IGNORE) {
		state->typed = user->exempt ? 0 : time(NULL);
		/* The password is checked while Enter is still down, but nothing may prompt until it is up. */
		if (state->worker.entered && !watch_conversation(pamh, &state->conversation, &state->worker))
			await_terminal(&state->worker);
		return result;
	}
	stop_worker(&state->worker);
	state->broken = result == WORKER_FAILED;
	return result == PAM_CONV_ERR || result == PAM_ABORT ? result : failure(user);
}

/* su's caller can stop it after the password's check, until root has changed that and let the user off. */
static bool was_let_off_meanwhile(const struct state *state, const struct user *user)
{
	return state->typed != 0 && user->exempt && state->worker.user == user->pw->pw_uid &&
	       time(NULL) - state->typed > CHECK_SECONDS;
}

static int verify(pam_handle_t *pamh, struct state *state, const struct user *user, bool hand_over)
{
	int result = WORKER_FAILED;

	unwatch_conversation(pamh, &state->conversation);
	/* Only capture's worker knows how old the password is, so no new one may take its place. */
	state->broken |= state->typed != 0 && !has_worker(&state->worker);
	if (was_let_off_meanwhile(state, user))
		result = PAM_AUTH_ERR;
	else if (!state->aborted && !state->broken && !is_stranger(user))
		result = call_worker(pamh, &state->worker, hand_over ? "verify-pam" : "verify", user);
	if (result == WORKER_FAILED)
		result = failure(user);
	if (result == PAM_AUTHINFO_UNAVAIL) /* The worker waits for confirm. */
		watch_conversation(pamh, &state->conversation, &state->worker);
	else
		dismiss_worker(&state->worker);
	state->aborted = state->broken = false;
	state->typed = 0;
	state->passed = result == PAM_SUCCESS;
	return state->verified = result;
}

/*
 * A module that says yes without asking has proved nothing: pam_duo does so for
 * users outside its groups, and when it cannot reach its server. The worker then
 * asks for a code. on_device is for a module that asks by other means.
 */
static int confirm(pam_handle_t *pamh, struct state *state, const struct user *user, bool on_device)
{
	const char *line = on_device || state->conversation.asked ? "confirm" : "unasked";
	int result = WORKER_FAILED, verified = state->verified;

	state->verified = PAM_AUTH_ERR;
	unwatch_conversation(pamh, &state->conversation);
	if (verified == PAM_SUCCESS || verified == PAM_IGNORE)
		return PAM_IGNORE; /* The site runs the factor for everyone. */
	if (verified == PAM_AUTHINFO_UNAVAIL && !state->aborted)
		result = call_worker(pamh, &state->worker, line, user);
	stop_worker(&state->worker);
	state->passed = result == PAM_SUCCESS;
	if (state->passed)
		return result;
	/* A try that needed the fallback fails without it, even if root has let the user off since. */
	return verified == PAM_AUTHINFO_UNAVAIL ? PAM_AUTH_ERR : failure(user);
}

static int call_once(pam_handle_t *pamh, const char *line, const struct user *user)
{
	struct worker worker = {.terminal = -1};
	int result = call_worker(pamh, &worker, line, user);

	stop_worker(&worker);
	return result;
}

/* probe never succeeds either, so that no stack can let anyone in by it. */
static int probe(pam_handle_t *pamh)
{
	const struct passwd nobody = {.pw_name = "", .pw_dir = "", .pw_uid = (uid_t)-1};
	int result = call_once(pamh, "probe", &(struct user){.pw = &nobody});

	return result == PAM_CRED_INSUFFICIENT ? result : PAM_SYSTEM_ERR;
}

static bool is_line(int argc, const char **argv, const char *line)
{
	return argc == 1 && strcmp(argv[0], line) == 0;
}

static bool is_line_with(int argc, const char **argv, const char *line, const char *option)
{
	return argc == 2 && strcmp(argv[0], line) == 0 && strcmp(argv[1], option) == 0;
}

static int authenticate(pam_handle_t *pamh, int argc, const char **argv)
{
	struct state *state = get_state(pamh);
	bool capturing = is_line(argc, argv, "capture");
	struct user user;
	int found;

	if (state != NULL && is_line(argc, argv, "abort")) {
		end_try(pamh, state);
		state->aborted = true;
		return PAM_IGNORE;
	}
	/* The host can be stopped during this wait, so the user is looked up only after it. */
	if (state != NULL)
		await_terminal(&state->worker);
	found = find_user(pamh, &user);
	if (state == NULL)
		return failure(&user);
	if (capturing || found != PAM_SUCCESS) {
		end_try(pamh, state);
		state->verified = PAM_AUTH_ERR;
		state->passed = false;
	}
	if (capturing) {
		state->aborted = state->broken = false;
		state->typed = 0;
	}
	if (found != PAM_SUCCESS) /* An unknown name gets the stock prompt, like any other. */
		return capturing && found == PAM_USER_UNKNOWN ? PAM_IGNORE : found;

	if (capturing)
		return capture(pamh, state, &user);
	if (is_line(argc, argv, "verify") || is_line_with(argc, argv, "verify", "fallback=pam"))
		return verify(pamh, state, &user, argc == 2);
	if (is_line(argc, argv, "confirm") || is_line_with(argc, argv, "confirm", "device"))
		return confirm(pamh, state, &user, argc == 2);
	pam_syslog(pamh, LOG_ERR, "verdict=error reason=bad-line cure=\"an auth line takes "
		   "capture, verify, verify fallback=pam, confirm, confirm device, abort, deny or probe\"");
	return failure(&user);
}

EXPORT int pam_sm_authenticate(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	struct rlimit files;
	bool widened;
	int result;

	(void)flags;
	/* Unlike pam_deny it passes setcred, where sshd retraces a try that failed. */
	if (is_line(argc, argv, "deny")) {
		end_try(pamh, known_state(pamh));
		return PAM_AUTH_ERR;
	}
	if (geteuid() != 0) /* This is a screen locker, which cannot read the store. */
		return PAM_IGNORE;
	widened = getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < FEW_FILES &&
		  setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0;
	result = is_line(argc, argv, "probe") ? probe(pamh) : authenticate(pamh, argc, argv);
	if (widened)
		setrlimit(RLIMIT_NOFILE, &files);
	return result;
}

/* A stack can succeed without reaching verify, and the worker must not outlive it. */
EXPORT int pam_sm_setcred(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	(void)flags, (void)argc, (void)argv;
	end_try(pamh, known_state(pamh));
	return PAM_SUCCESS;
}

/*
 * notice speaks before a password is changed, and changed afterwards. Neither
 * decides a change, unless `keyprint me` ran passwd only to get here as root.
 */
EXPORT int pam_sm_chauthtok(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	const struct state *state = known_state(pamh);
	bool before = (flags & PAM_PRELIM_CHECK) && is_line(argc, argv, "notice") && !(flags & PAM_SILENT);
	bool passed = state != NULL && state->passed;
	bool after = (flags & PAM_UPDATE_AUTHTOK) && is_line(argc, argv, "changed") && passed;
	bool requested;
	struct user user;

	if (!(before || after) || geteuid() != 0 || find_user(pamh, &user) != PAM_SUCCESS)
		return PAM_IGNORE;
	requested = before && own_request(&user) != NULL;
	if (requested || !user.absent)
		call_once(pamh, argv[0], &user);
	return requested ? PAM_ABORT : PAM_IGNORE;
}
