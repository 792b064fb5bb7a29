/*
 * The launcher stands between the host and the worker, for two reasons.
 *
 * A child that has run a program always sends SIGCHLD and shows in wait(2). The
 * launcher is a copy of the host that runs none, so it can do neither. An orphan
 * would not do: it comes back to a host that is process 1, as vsftpd's are.
 *
 * And the Go runtime needs its limits before main starts, so they are set here.
 *
 * The host may have threads, whose locks this copy will never see released. So
 * nothing here allocates, and ids change by raw system calls, since glibc's
 * would wait for those threads.
 */
#define _GNU_SOURCE 1
#include "keyprint.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKER_SOCKET 3
#define MIB ((rlim_t)1 << 20)

/* A 64-bit Go program reserves over a gigabyte of addresses before it starts. */
#define WIDE_ADDRESSES (2000 * MIB)
#define WIDE_DATA (250 * MIB)
/* A 32-bit one reserves 128 MiB or more only if it can, and then may lack the rest. */
#define NARROW_ADDRESSES (120 * MIB)

/* Returns the limit that it got. Raising a hard one takes a capability that containers lack. */
static rlim_t set_limit(int resource, rlim_t wanted)
{
	struct rlimit limit = {wanted, wanted};

	if (setrlimit(resource, &limit) != 0 && getrlimit(resource, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
	return limit.rlim_cur;
}

/* Returns whether there is room for a 64-bit worker. */
static bool reset_limits(void)
{
	static const int unlimited[] = {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_NPROC, RLIMIT_RTTIME, RLIMIT_SIGPENDING};
	rlim_t addresses = set_limit(RLIMIT_AS, RLIM_INFINITY), data = set_limit(RLIMIT_DATA, RLIM_INFINITY);

	for (size_t i = 0; i < COUNT(unlimited); i++)
		set_limit(unlimited[i], RLIM_INFINITY);
	set_limit(RLIMIT_NOFILE, 1024);
	set_limit(RLIMIT_STACK, 8 * MIB);
	return addresses >= WIDE_ADDRESSES && data >= WIDE_DATA;
}

/* Whatever the kernel refuses here only makes the worker slower, or its timings noisier. */
static void reset_scheduling(void)
{
	enum { IOPRIO_WHO_PROCESS = 1, USUAL_SLACK_NS = 50000 };
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
	setpriority(PRIO_PROCESS, 0, 0);
	syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
	prctl(PR_SET_TIMERSLACK, USUAL_SLACK_NS, 0, 0, 0);
}

/* The terminal signals the host's whole job. The host acts on that, and the worker must not. */
static void reset_signals(void)
{
	for (int number = 1; number < NSIG; number++) {
		bool of_job = number == SIGHUP || number == SIGINT || number == SIGQUIT ||
			      number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;

		sigaction(number, &(struct sigaction){.sa_handler = of_job ? SIG_IGN : SIG_DFL}, NULL);
	}
}

/* The worker opens it anew, as root, and must not read what its caller cannot. */
static bool stdin_is_keyboard(void)
{
	return isatty(STDIN_FILENO) && (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

/* Leaves the socket, the host's stdin if that is a terminal, and /dev/null. */
static bool reset_descriptors(int socket)
{
	int first = stdin_is_keyboard() ? STDOUT_FILENO : STDIN_FILENO;

	if (dup2(socket, WORKER_SOCKET) < 0 || fcntl(WORKER_SOCKET, F_SETFD, 0) != 0)
		return false;
	closefrom(WORKER_SOCKET + 1);
	for (int fd = first; fd <= STDERR_FILENO; fd++) {
		close(fd);
		if (open("/dev/null", O_RDWR) != fd)
			return false;
	}
	return fcntl(STDIN_FILENO, F_SETFD, 0) == 0;
}

/*
 * Returns 0 or an error number. posix_spawn would not do: it maps a stack, and
 * this copy of a large host may already be over its limit of addresses.
 */
static int spawn(pid_t *pid, const char *program, const char *host)
{
	char *const argv[] = {"keyprint-worker", (char *)host, NULL}, *const environment[] = {NULL};
	volatile int err = 0;
	sigset_t none;
	pid_t child;

	sigemptyset(&none);
	if ((child = vfork()) == 0) {
		sigprocmask(SIG_SETMASK, &none, NULL);
		execve(program, argv, environment);
		err = errno;
		_exit(1);
	}
	if (child < 0)
		return errno;
	if (err != 0)
		waitpid(child, NULL, 0);
	*pid = child;
	return err;
}

static void wait_for_worker(pid_t worker)
{
	sigset_t events;

	sigemptyset(&events);
	sigaddset(&events, SIGCHLD);
	sigaddset(&events, LAUNCHER_STOP);
	while (waitpid(worker, NULL, WNOHANG) == 0)
		if (sigwaitinfo(&events, NULL) == LAUNCHER_STOP)
			kill(worker, SIGKILL);
}

/* Returns 0 once the worker has ended, or the error number that kept it from starting. */
static int launch(int socket, const char *host)
{
	const char *program = KEYPRINT_WORKER;
	pid_t worker;
	int err;

	/* Under su and sudo the real ids are the caller's, who could signal both processes. */
	syscall(SYS_setgroups, 0, NULL);
	syscall(SYS_setresgid, 0, 0, 0);
	syscall(SYS_setresuid, 0, 0, 0);
	prctl(PR_SET_NAME, "keyprint-launch", 0, 0, 0);
	reset_signals();
	reset_scheduling();
	if (!reset_limits() && access(KEYPRINT_WORKER_32, X_OK) == 0) {
		program = KEYPRINT_WORKER_32;
		set_limit(RLIMIT_AS, NARROW_ADDRESSES);
	}
	if (!reset_descriptors(socket) || chdir("/") != 0)
		return errno;
	if ((err = spawn(&worker, program, host)) != 0)
		return err;
	closefrom(0);
	wait_for_worker(worker);
	return 0;
}

pid_t start_launcher(int socket)
{
	char host[16] = "";
	sigset_t all, before;
	pid_t pid;

	/* Not getpid: a host in a pid namespace of its own may see the machine's /proc. */
	if (readlink("/proc/self", host, sizeof(host) - 1) < 0)
		snprintf(host, sizeof(host), "%d", (int)getpid());
	/* They stay blocked in the launcher, where no handler of the host's may run. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	/* With no flags, this is a fork whose end signals no one. */
	if ((pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL)) == 0)
		_exit(launch(socket, host));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return pid;
}
