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
	int cpu;   /* of a sampling event; -1 for a thread's */
	int event; /* a thread's perf event, kept for its count; or 0 */
};

/* Hands over the descriptors that keep the attachment alive. */
static inline void take_descriptors(struct arena *arena, struct attachment *attachment,
				    descriptor_vec *descriptors)
{
	if (attachment->fd >= 0)
		vec_push(arena, descriptors, take_descriptor(&attachment->fd));
	if (attachment->event)
		vec_push(arena, descriptors, attachment->event);
	attachment->event = 0;
}
