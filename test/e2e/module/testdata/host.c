/*
 * A PAM host that follows a script and reports on itself:
 *
 *	host REPORT STEP...
 *
 * main lists the steps. Each that calls libpam appends a line of JSON to REPORT.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <security/pam_appl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#define CHALLENGE "[keyprint-ssh tag "
#define NONCE_AT strlen("keyprint2:")
#define NONCE_LENGTH 12

/* The call that faults.c fails, and how many of its uses are left until then. */
const char *failing = "";
int countdown;

static const char *report_path, *service, *user, *password = "", *code = "", *tty, *rhost;
static pam_handle_t *pamh;

/* The password is given once: a retype is declined. */
static const char *text_for(const char *prompt)
{
	static bool retyping;
	bool declined = retyping;

	retyping = strstr(prompt, "give a code instead") != NULL;
	if (declined || strstr(prompt, "Press Enter to continue"))
		return "";
	return strstr(prompt, "code") || strstr(prompt, "OATH") ? code : strstr(prompt, "Password") ? password : "";
}

/* A timed answer gets the nonce of the prompt that it answers. */
static char *answer(const char *prompt)
{
	const char *challenge = strstr(prompt, CHALLENGE);
	char *text = strdup(text_for(prompt));

	if (challenge != NULL && strncmp(text, "keyprint2:", NONCE_AT) == 0)
		memcpy(text + NONCE_AT, challenge + strlen(CHALLENGE), NONCE_LENGTH);
	return text;
}

static int converse(int count, const struct pam_message **messages, struct pam_response **responses, void *data)
{
	(void)data;
	*responses = calloc(count, sizeof(**responses));
	for (int i = 0; i < count; i++) {
		dprintf(STDERR_FILENO, "%s\n", messages[i]->msg);
		if (messages[i]->msg_style == PAM_PROMPT_ECHO_OFF)
			(*responses)[i].resp = answer(messages[i]->msg);
	}
	return PAM_SUCCESS;
}

static pam_handle_t *handle(void)
{
	static const struct pam_conv conversation = {.conv = converse};

	if (pamh == NULL && (pam_start(service, user, &conversation, &pamh) != PAM_SUCCESS ||
			     pam_set_item(pamh, PAM_TTY, tty) != PAM_SUCCESS ||
			     pam_set_item(pamh, PAM_RHOST, rhost) != PAM_SUCCESS))
		errx(2, "cannot start PAM");
	return pamh;
}

static int end(void)
{
	int result = pam_end(pamh, PAM_SUCCESS);

	pamh = NULL;
	return result;
}

static int login(void)
{
	int result = pam_authenticate(handle(), 0);

	if (result == PAM_SUCCESS)
		pam_setcred(pamh, PAM_ESTABLISH_CRED);
	end();
	return result;
}

static int entries(const char *path)
{
	DIR *dir = opendir(path);
	int count = -2; /* . and .. */

	while (readdir(dir) != NULL)
		count++;
	closedir(dir);
	return count;
}

static long kib(const char *path, const char *name)
{
	FILE *file = fopen(path, "r");
	char line[256];
	long size = -1;

	while (fgets(line, sizeof(line), file) != NULL)
		if (strncmp(line, name, strlen(name)) == 0)
			size = atol(line + strlen(name));
	fclose(file);
	return size;
}

static const char *children(void)
{
	siginfo_t child = {0};

	if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
		return "visible";
	return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 ? "hidden" : "none";
}

static void report(const char *step, int result)
{
	int descriptors = entries("/proc/self/fd"), fd = open(report_path, O_WRONLY | O_APPEND | O_CREAT, 0600);

	dprintf(fd, "{\"Step\":\"%s\",\"Result\":%d,\"Children\":\"%s\",\"Threads\":%d,\"Descriptors\":%d,"
		"\"Heap\":%zu,\"Mapped\":%ld,\"Private\":%ld,\"Resident\":%ld}\n",
		step, result, children(), entries("/proc/self/task"), descriptors, mallinfo2().uordblks,
		kib("/proc/self/status", "VmSize:"), kib("/proc/self/smaps_rollup", "Anonymous:"),
		kib("/proc/self/smaps_rollup", "Rss:"));
	close(fd);
}

/* Returns the first result that is a failure. */
static int repeat(int times)
{
	int result = PAM_SUCCESS;

	while (times-- > 0 && result == PAM_SUCCESS)
		result = login();
	return result;
}

/* Logs in once for each use of a call, with that use failing. */
static void sweep(const char *call)
{
	failing = call;
	for (int use = 1;; use++) {
		int result;

		countdown = use;
		result = login();
		if (countdown > 0)
			break;
		report(call, result);
		while (waitpid(-1, NULL, __WALL) > 0)
			;
	}
	failing = "";
}

static void reap(int number)
{
	int saved = errno;

	(void)number;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	errno = saved;
}

static void noticed(int number)
{
	_exit(number);
}

static void nothing(int number)
{
	(void)number;
}

static void start_timer(void)
{
	const struct itimerval often = {{.tv_usec = 10000}, {.tv_usec = 10000}};

	signal(SIGALRM, nothing);
	setitimer(ITIMER_REAL, &often, NULL);
}

static void block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

/* The child takes the steps up to "exit". Returns the step to go on after. */
static char **split_off(char **step)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		return step;
	if (waitpid(child, &status, 0) != child || status != 0)
		errx(2, "the forked host failed");
	while (strcmp(*step, "exit") != 0)
		step++;
	return step;
}

int main(int argc, char **argv)
{
	(void)argc;
	report_path = argv[1];
	openlog(NULL, LOG_NDELAY, LOG_AUTHPRIV); /* or its socket would look like a leak */
	for (char **step = argv + 2; *step != NULL; step++) {
		char *value = *step, *name = strsep(&value, "=");

#define IS(word) (strcmp(name, word) == 0)
		if (IS("service"))
			service = value;
		else if (IS("user"))
			user = value;
		else if (IS("password"))
			password = value;
		else if (IS("code"))
			code = value;
		else if (IS("tty"))
			tty = value;
		else if (IS("rhost"))
			rhost = value;
		else if (IS("report"))
			report(name, PAM_SUCCESS);
		else if (IS("authenticate"))
			report(name, pam_authenticate(handle(), 0));
		else if (IS("setcred"))
			report(name, pam_setcred(handle(), PAM_ESTABLISH_CRED));
		else if (IS("chauthtok"))
			report(name, pam_chauthtok(handle(), value ? PAM_SILENT : 0));
		else if (IS("end"))
			report(name, end());
		else if (IS("login"))
			report(name, repeat(value ? atoi(value) : 1));
		else if (IS("quit"))
			return login();
		else if (IS("wait"))
			wait(NULL);
		else if (IS("fatal-children"))
			signal(SIGCHLD, noticed);
		else if (IS("sweep"))
			sweep(value);
		else if (IS("fork"))
			step = split_off(step);
		else if (IS("exit"))
			_exit(0);
		else if (IS("close"))
			close(atoi(value));
		else if (IS("stdin"))
			dup2(open(value, O_RDONLY), STDIN_FILENO);
		else if (IS("open"))
			for (int count = atoi(value); count > 0 && open("/etc/hostname", O_RDONLY) >= 0; count--)
				;
		else if (IS("ignore-children"))
			signal(SIGCHLD, SIG_IGN);
		else if (IS("reap-children"))
			signal(SIGCHLD, reap);
		else if (IS("block-signals"))
			block_signals();
		else if (IS("timer"))
			start_timer();
		else
			errx(2, "unknown step %s", name);
	}
	return 0;
}
