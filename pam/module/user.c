/*
 * Finds the account behind PAM_USER, and what has been published of it. It reads
 * only the names of files, which account/store and config/current.go write.
 */
#include "keyprint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <security/pam_modutil.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG "/etc/keyprint/config.toml"
#define AUDIT "/etc/keyprint/audit"
#define ROSTER "/etc/keyprint/enforced"
#define GROUPS "/etc/keyprint/groups"
#define FLEET "/etc/keyprint/fleet"
#define LONGEST_NAME 200
/* More descriptors than any directory's NSS module needs. */
#define FILES_FOR_NSS 16

/* These are account.Demand's, from the least to the most. */
enum demand { NO_ACCOUNT = -1, PASSWORD_ONLY, IF_REQUIRED, WHILE_REQUIRED, UNLESS_AUDITED, FALLBACK_ALWAYS };

/* Returns 0 if the path exists, and else the error number. */
__attribute__((format(printf, 1, 2))) static int look(const char *format, ...)
{
	char path[PATH_MAX];
	struct stat st;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return lstat(path, &st) == 0 ? 0 : errno;
}

/* A marker that guards someone is taken to be there unless it is proven not to be. */
static bool may_exist(int looked)
{
	return looked != ENOENT && looked != ENOTDIR;
}

/* A store that cannot be searched proves nothing by itself, and leaves it to the roster. */
static bool has_no_folder(uid_t uid)
{
	struct stat st;
	int err = look(KEYPRINT_STORE "/%u", (unsigned)uid);

	if (err == ENOENT && (stat(KEYPRINT_STORE, &st) == 0 || look(KEYPRINT_STORE) == ENOENT))
		return true;
	return err != 0 && look(ROSTER) == 0;
}

static enum demand disk_demand(const char *name, unsigned uid)
{
	bool enforced = may_exist(look(ROSTER "/%s.uid", name));

	if (!enforced && has_no_folder(uid))
		return NO_ACCOUNT;
	if (look(KEYPRINT_STORE "/journal/%u@.locked", uid) == 0 || look("/run/keyprint/journal/%u@.locked", uid) == 0)
		return FALLBACK_ALWAYS;
	if (!enforced && look(KEYPRINT_STORE "/%u/exempt", uid) == 0)
		return PASSWORD_ONLY;
	if (!enforced && look(KEYPRINT_STORE "/%u/unenrolled", uid) == 0)
		return IF_REQUIRED;
	if (!enforced && look(KEYPRINT_STORE "/%u/unenforced", uid) == 0)
		return WHILE_REQUIRED;
	if (look(KEYPRINT_STORE "/%u/unlocked", uid) == 0 || look(KEYPRINT_STORE "/%u", uid) != 0)
		return UNLESS_AUDITED;
	return FALLBACK_ALWAYS;
}

static enum demand fleet_demand(const char *name, unsigned uid)
{
	static const char *const suffixes[] = {"exempt", "unenrolled", "required", "enforced", "locked"};

	if (uid == 0 || !may_exist(look(FLEET))) /* No fleet has root's account. */
		return NO_ACCOUNT;
	if (look("/var/lib/keyprint-fleet/journal/%s@.locked", name) == 0 ||
	    look("/run/keyprint-fleet/journal/%s@.locked", name) == 0)
		return FALLBACK_ALWAYS;
	for (int demand = FALLBACK_ALWAYS; demand >= PASSWORD_ONLY; demand--)
		if (may_exist(look(FLEET "/%s.%s", name, suffixes[demand])) ||
		    may_exist(look(FLEET "/#%u.%s", uid, suffixes[demand])))
			return demand;
	/* The agent makes a new marker before it removes the old, so a second look finds one that moved up. */
	for (int demand = PASSWORD_ONLY; demand <= FALLBACK_ALWAYS; demand++)
		if (may_exist(look(FLEET "/%s.%s", name, suffixes[demand])))
			return demand;
	return NO_ACCOUNT;
}

static enum demand published_demand(const struct passwd *pw)
{
	char name[LONGEST_NAME + 1];
	enum demand disk, fleet;

	snprintf(name, sizeof(name), "%s", pw->pw_name);
	for (char *slash = name; (slash = strchr(slash, '/')) != NULL;)
		*slash = '%';
	disk = disk_demand(name, pw->pw_uid);
	fleet = fleet_demand(name, pw->pw_uid);
	return MAX(disk, fleet);
}

/* The marker is named after the config as Go last read it, so an edit voids it. */
static bool machine_audits(void)
{
	struct stat st;

	return stat(CONFIG, &st) == 0 &&
	       look(AUDIT "/%llu-%lld-%lld-%ld", (unsigned long long)st.st_ino, (long long)st.st_size,
		    (long long)st.st_ctim.tv_sec, st.st_ctim.tv_nsec) == 0;
}

static bool can_open_files(int count)
{
	int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	bool enough = fd >= 0 ? count == 1 || can_open_files(count - 1) : errno != EMFILE;

	if (fd >= 0)
		close(fd);
	return enough;
}

/* Adds a group to the user's if it enrols them, and reports whether it does. */
static bool add_group(pam_handle_t *pamh, struct user *user, unsigned gid, bool required)
{
	size_t used = strlen(user->groups), room = sizeof(user->groups) - used;

	if (look(GROUPS "/%u.%u", gid, (unsigned)user->pw->pw_uid) == 0) /* This member is left out. */
		return false;
	/* This asks getgrouplist too, which is right where a directory lists no members. */
	if (!pam_modutil_user_in_group_nam_gid(pamh, user->pw->pw_name, gid)) {
		user->unsure |= required && pam_modutil_getgrgid(pamh, gid) == NULL;
		user->passed_over |= required;
		return false;
	}
	if ((size_t)snprintf(user->groups + used, room, "%u ", gid) >= room)
		user->groups[used] = '\0';
	return true;
}

static int is_gid(const struct dirent *entry)
{
	return entry->d_name[strspn(entry->d_name, "0123456789")] == '\0';
}

/*
 * Finds the groups that enrol the user, and reports whether one is required.
 * Those come first, so that they fit.
 */
static bool find_groups(pam_handle_t *pamh, struct user *user)
{
	struct dirent **groups = NULL;
	/* No group enrols root. */
	int count = user->pw->pw_uid == 0 ? 0 : scandir(GROUPS, &groups, is_gid, NULL);
	bool member_of_required = false;

	user->passed_over = count < 0 && look(GROUPS) == 0;
	for (int required = true; required >= false; required--)
		for (int i = 0; i < count; i++) {
			unsigned gid = (unsigned)strtoul(groups[i]->d_name, NULL, 10);

			if ((look(GROUPS "/%u.required", gid) == 0) == required && add_group(pamh, user, gid, required))
				member_of_required |= required;
		}
	for (int i = 0; i < count; i++)
		free(groups[i]);
	free(groups);
	return member_of_required;
}

/* Profiles go by uid, so every spelling that NSS accepts meets the same one. */
int find_user(pam_handle_t *pamh, struct user *user)
{
	const char *name = NULL;
	int result = pam_get_user(pamh, &name, NULL);
	enum demand demand;
	bool required;

	*user = (struct user){0};
	if (result != PAM_SUCCESS)
		return result == PAM_CONV_AGAIN ? PAM_INCOMPLETE : result;
	if (name == NULL || (user->pw = pam_modutil_getpwnam(pamh, name)) == NULL)
		return PAM_USER_UNKNOWN;
	demand = published_demand(user->pw);
	required = find_groups(pamh, user) || (demand == WHILE_REQUIRED && user->unsure);
	user->absent = demand == NO_ACCOUNT;
	if (demand == NO_ACCOUNT || demand == IF_REQUIRED || demand == WHILE_REQUIRED) {
		/* Whoever starts su decides how many descriptors are free, and NSS finds no member without them. */
		if (user->passed_over && !can_open_files(FILES_FOR_NSS) && !machine_audits())
			return PAM_BUF_ERR;
		demand = required ? UNLESS_AUDITED : PASSWORD_ONLY;
	}
	user->exempt = demand == PASSWORD_ONLY || (demand == UNLESS_AUDITED && machine_audits());
	return PAM_SUCCESS;
}
