#pragma once

#include "compile/mechanism.h"
#include "compile/plan.h"

typedef VEC(const struct probe *) probe_vec;
typedef VEC(int) descriptor_vec;

/* One link, and the probes that it carries. */
struct attachment {
	int fd;
	enum mechanism mechanism;
	probe_vec probes;
	pid_t pid;
	const char *dynamic_event; /* its event in tracefs */
	long trace_event;	   /* and the id of that */
	uint64_t missed_before;
	int program;
};
