#ifndef KEYPRINT_H
#define KEYPRINT_H

#include <pwd.h>
#include <security/pam_modules.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

#ifndef KEYPRINT_WORKER
#define KEYPRINT_WORKER "/usr/local/libexec/keyprint/keyprint-worker"
#endif
#define KEYPRINT_WORKER_32 KEYPRINT_WORKER "32"
#define KEYPRINT_STORE "/var/lib/keyprint"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The wire's limits, as in pam/wire.go. */
#define MAX_MESSAGE 10240
#define MAX_SECRET 4096
#define MAX_ITEM 255

/* The result of a call that the worker did not see through. */
#define WORKER_FAILED (-1)

/* user.c: who is logging in, and whether the store knows them. */

struct user {
	const struct passwd *pw;
	bool absent; /* They are proven to have no account. */
	bool exempt; /* They are proven not to be enforced, without the worker's help. */
	/* The gids of the groups that enrol them, each with a space after it. */
	char groups[MAX_ITEM - 2];
	bool unsure;      /* A required group could not be looked up. */
	bool passed_over; /* There may be a required group in which they were not found. */
};

int find_user(pam_handle_t *pamh, struct user *user);

/* worker.c, launcher.c: the worker process. */

/* The unix signal on which the launcher kills the worker. */
#define LAUNCHER_STOP SIGUSR1

struct worker {
	pid_t launcher; /* It is 0 if there is none to wait for. */
	pid_t parent;   /* Hosts fork, and only the parent may stop the worker. */
	int socket;     /* It is -1 once the worker is dismissed. */
	uid_t user;     /* The worker may serve no one else. */

	int terminal;     /* It is -1 unless the worker has borrowed one. */
	bool controlling; /* That terminal is the host's controlling one. */
	bool entered;     /* The line is complete, and the worker waits for keys to come up. */
	struct termios modes;
	char undo[64];
	int signals;   /* It is readable once the host is told to end, and -1 once the line is complete. */
	sigset_t mask; /* This is the host's own signal mask. */
};

/* These two return 0, or the error number that kept the worker from starting. */
int start_worker(struct worker *w);
int reap_worker(struct worker *w);
bool has_worker(const struct worker *w);
/* Does not wait for the end, so it is only for a worker that has no terminal. */
void dismiss_worker(struct worker *w);
/* Leaves no process, and the terminal as it was found. */
void stop_worker(struct worker *w);
pid_t start_launcher(int socket);

/* terminal.c: the terminal that the worker borrows. */

bool lend_terminal(struct worker *w, const char *path, const char *undo);
void line_entered(struct worker *w);
void swallow_line(struct worker *w);
void restore_terminal(const struct worker *w);
void release_terminal(struct worker *w);

/* relay.c: one PAM line's exchange with the worker. */

int call_worker(pam_handle_t *pamh, struct worker *w, const char *line, const struct user *user);
/* Waits for a worker that has answered capture to give the terminal back. */
void await_terminal(struct worker *w);
bool send_fields(const struct worker *w, const char *const *fields, size_t count);

/* call.c: the message that opens an exchange. */

bool send_call(pam_handle_t *pamh, const struct worker *w, const char *line, const struct user *user);
/* What `keyprint me` asks of the user's own account, or NULL. */
const char *own_request(const struct user *user);

/* conversation.c: what other modules say between keyprint's lines. */

struct conversation {
	struct pam_conv host;
	struct worker *worker; /* It may still have the terminal. */
	bool asked;            /* A question has been answered since the watch began. */
};

bool watch_conversation(pam_handle_t *pamh, struct conversation *c, struct worker *w);
void unwatch_conversation(pam_handle_t *pamh, const struct conversation *c);

#endif
