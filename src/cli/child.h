/* The command after --: forked first, and let go once the probes are armed. */
#pragma once

#include <bprobe/bprobe.h>
#include <pwd.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
	pid_t pid; /* 0 without a command */
	int gate;
};

/* These two print their own error on failure. */
bool child_prepare(struct child *child, char **command, const char *user);
bool child_release(struct child *child, struct bprobe_session *session, const char *name);
/* The child exits without having run anything. */
void child_cancel(struct child *child);
/* Its status as a shell gives it; -1 if it is still running, or a signal ended the wait. */
int child_status(struct child *child, bool may_block);
/* By name or number. */
const struct passwd *find_user(const char *name);
