#include "cli/child.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/descriptors.h"

#define SIGNAL_STATUS_BASE 128

static bool become(const char *name)
{
	const struct passwd *user = getpwnam(name);

	return user && !setenv("HOME", user->pw_dir, true) && !setenv("USER", name, true) &&
	       !setenv("LOGNAME", name, true) && !initgroups(name, user->pw_gid) &&
	       !setgid(user->pw_gid) && !setuid(user->pw_uid);
}

/* If bprobe dies first, the gate closes and the command never runs untraced. */
static void wait_and_run(int gate, char **command, const char *user)
{
	int code;

	if (TEMP_FAILURE_RETRY(read(gate, &code, 1)) == 1) {
		restore_descriptor_limit();
		if (!user || become(user))
			execvp(command[0], command);
		code = errno ?: EPERM;
		send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

bool child_prepare(struct child *child, char **command, const char *user)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (child->pid = fork()) < 0) {
		say("cannot start %s: %s", command[0], strerror(errno));
		return false;
	}
	close(ends[!child->pid]);
	if (!child->pid)
		wait_and_run(ends[0], command, user);
	child->gate = ends[1];
	return true;
}

bool child_release(struct child *child, const char *name)
{
	int code = 0;

	/* A successful exec closes the other end. */
	if (send(child->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(child->gate, &code, sizeof(code))) > 0)
		say("cannot run %s: %s", name, strerror(code));
	close(child->gate);
	return !code;
}

void child_cancel(struct child *child)
{
	if (!child->pid)
		return;
	close(child->gate);
	child_status(child, true);
}

int child_status(struct child *child, bool may_block)
{
	int status;

	if (waitpid(child->pid, &status, may_block ? 0 : WNOHANG) != child->pid)
		return -1;
	child->pid = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}
