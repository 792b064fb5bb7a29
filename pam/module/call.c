/* Tells the worker which line calls, and how things stand in the host. */
#include "keyprint.h"

#include <security/pam_modutil.h>
#include <shadow.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const char *item(pam_handle_t *pamh, int type)
{
	const void *value = NULL;

	return pam_get_item(pamh, type, &value) == PAM_SUCCESS ? value : NULL;
}

/* The environment is the caller's, who may ask things only of their own account. */
const char *own_request(const struct user *user)
{
	const char *request = getuid() == user->pw->pw_uid ? getenv("KEYPRINT_ME") : NULL;

	return request != NULL && request[0] != '\0' ? request : NULL;
}

/* Whether the host will demand a new password once this one has passed. */
static bool has_expired(pam_handle_t *pamh, const struct user *user)
{
	const struct spwd *shadow = pam_modutil_getspnam(pamh, user->pw->pw_name);
	long today = (long)(time(NULL) / (24 * 60 * 60));

	if (shadow == NULL || shadow->sp_lstchg < 0)
		return false;
	return shadow->sp_lstchg == 0 || (shadow->sp_max >= 0 && today - shadow->sp_lstchg > shadow->sp_max);
}

/* login gives up when its alarm rings. A timer that repeats is for something else. */
static long long ms_until_alarm(void)
{
	struct itimerval timer;

	if (getitimer(ITIMER_REAL, &timer) != 0 || timerisset(&timer.it_interval))
		return 0;
	return timer.it_value.tv_sec * 1000LL + timer.it_value.tv_usec / 1000;
}

bool send_call(pam_handle_t *pamh, const struct worker *w, const char *line, const struct user *user)
{
	bool deciding = strcmp(line, "capture") != 0 && strcmp(line, "probe") != 0;
	/* su, sudo, doas and passwd all keep their caller's uid until they have authenticated. */
	uid_t caller = getuid();
	const struct passwd *named = pam_modutil_getpwuid(pamh, caller);
	char uid[16], caller_uid[16], groups[sizeof(user->groups) + 2], alarm[24];
	const char *fields[] = {
		line,
		item(pamh, PAM_SERVICE),
		user->pw->pw_name,
		uid,
		user->pw->pw_dir,
		groups,
		caller_uid,
		named != NULL ? named->pw_name : NULL,
		getenv("KEYPRINT_GATE"),
		item(pamh, PAM_TTY),
		item(pamh, PAM_RHOST),
		item(pamh, PAM_RUSER),
		pam_getenv(pamh, "SSH_CONNECTION"),
		pam_getenv(pamh, "XDG_SEAT"),
		own_request(user),
		deciding && has_expired(pamh, user) ? "expired" : NULL,
		alarm,
		item(pamh, PAM_AUTHTOK),
	};

	_Static_assert(COUNT(fields) * (MAX_ITEM + 1) + MAX_SECRET <= MAX_MESSAGE, "a call fits a message");
	snprintf(uid, sizeof(uid), "%u", (unsigned)user->pw->pw_uid);
	snprintf(caller_uid, sizeof(caller_uid), "%u", (unsigned)caller);
	snprintf(groups, sizeof(groups), "%s%s", user->unsure ? "? " : "", user->groups);
	snprintf(alarm, sizeof(alarm), "%lld", ms_until_alarm());
	return send_fields(w, fields, COUNT(fields));
}
