/*
 * A process's threads and forks inherit its events, and an exec removes them. The events stay open
 * while any process has them, since closing one also removes those that were inherited from it.
 */
#include "engine/attach/watchpoint.h"

#include "engine/attach/provider.h"
#include "engine/attach/sampling.h"
#include "engine/features.h"
#include "engine/targets.h"
#include "engine/watch/stopped.h"
#include "process/identity.h"

#define ACCESS_SIZE_MAX 64

struct lineage {
	size_t first, end; /* among the attachments */
	size_t members;
	uint64_t address;
};

struct watched_process {
	struct lineage *lineage; /* NULL if it has no events now */
	uint64_t since;
};

struct watchpoint {
	struct sampler sampler;
	struct table processes;
};

struct noted {
	pid_t pid;
	struct space_change change;
};

struct watchpoints {
	VEC(struct watchpoint) all;
	VEC(struct noted) changes;
};

static struct watched_process *process_of(struct engine *engine, struct watchpoint *watchpoint,
					  pid_t pid)
{
	void **known = table_slot(&engine->arena, &watchpoint->processes, &pid, sizeof(pid));

	return *known = *known ?: NEW_ARRAY(&engine->arena, struct watched_process, 1);
}

/* 0 if the process does not map the file. */
static uint64_t address_in(const struct site_target *target, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings;
	uint64_t linked;

	if (!target->binary)
		return target->address;
	mappings = process_mappings(&arena, process_live_thread(pid));
	vec_each(mapping, &mappings)
		if (is_mapping_of(mapping, target->binary->fd, &target->binary->status) &&
		    binary_address_of_code_page(target->binary, mapping->offset, &linked))
			return mapping->start - linked + target->address;
	return 0;
}

static void leave_lineage(struct engine *engine, struct watched_process *process)
{
	struct lineage *lineage = process->lineage;

	process->lineage = NULL;
	if (lineage && !--lineage->members)
		for (size_t index = lineage->first; index < lineage->end; index++)
			close_descriptor(&engine->attachments.items[index].fd);
}

static FALLIBLE arm_process(struct engine *engine, struct watchpoint *watchpoint, pid_t pid)
{
	struct sampler sampler = watchpoint->sampler;
	struct watched_process *process;
	struct bprobe_error *error;

	sampler.address = address_in(&sampler.probe->site->target, pid);
	if (!sampler.address || pid == getpid() || is_stopped(engine, sampler.probe))
		return NULL;
	process = process_of(engine, watchpoint, pid);
	if (process->lineage && process->lineage->address == sampler.address)
		return NULL;
	leave_lineage(engine, process);
	process->lineage = NEW(&engine->arena, struct lineage, .first = engine->attachments.count,
			       .members = 1, .address = sampler.address);
	error = link_in_process(engine, &sampler, pid);
	process->lineage->end = engine->attachments.count;
	process->since = monotonic_time();
	return error;
}

/* Returns whether the process has new events. */
static bool arm_later(struct engine *engine, struct watchpoint *watchpoint, pid_t pid)
{
	size_t count = engine->attachments.count;
	AUTO_ERROR struct bprobe_error *error = arm_process(engine, watchpoint, pid);

	if (error)
		note_gap(engine, error->message);
	return engine->attachments.count > count;
}

void close_watchpoints(struct engine *engine)
{
	vec_each(attachment, &engine->attachments)
		if (attachment->mechanism == MECHANISM_SAMPLING &&
		    attachment->probes.items[0]->site->target.sampling.watched)
			close_descriptor(&attachment->fd);
}

bool has_program_watchpoints(const struct engine *engine)
{
	vec_each(site, &engine->model->sites)
		if ((*site)->target.sampling.watched && reads_program(*site))
			return true;
	return false;
}

bool arm_stopped_command(struct engine *engine, pid_t pid)
{
	bool is_pending = false;

	if (!engine->watchpoints)
		return false;
	pthread_mutex_lock(&engine->links_lock);
	vec_each(watchpoint, &engine->watchpoints->all) {
		arm_later(engine, watchpoint, pid);
		is_pending |= !process_of(engine, watchpoint, pid)->lineage;
	}
	pthread_mutex_unlock(&engine->links_lock);
	return is_pending;
}

static bool is_of_file(const struct watchpoint *watchpoint, const struct mapping *mapping)
{
	const struct binary *binary = watchpoint->sampler.probe->site->target.binary;

	return binary && fits_mapping(&binary->status, mapping);
}

void note_for_watchpoints(struct engine *engine, pid_t pid, const struct space_change *change)
{
	if (engine->watchpoints && (change->kind != CHANGE_MAPPED || change->mapping.inode))
		vec_push(&engine->arena, &engine->watchpoints->changes,
			 {.pid = pid, .change = *change});
}

static bool is_in_scope(const struct engine *engine, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	pid_vec traced = traced_processes(engine, &arena);

	vec_each(each, &traced)
		if (*each == pid)
			return true;
	return !traced.count;
}

static void follow_change(struct engine *engine, struct watchpoint *watchpoint,
			  const struct noted *noted)
{
	const struct space_change *change = &noted->change;
	struct watched_process *process =
		table_get(&watchpoint->processes, &noted->pid, sizeof(pid_t));
	const struct watched_process *parent =
		change->kind == CHANGE_FORKED &&
				(!engine->options->targets.count || engine->followed)
			? table_get(&watchpoint->processes, &change->parent, sizeof(pid_t))
			: NULL;

	if (process && process->since > change->time)
		return;
	if (process && change->kind != CHANGE_MAPPED &&
	    (change->kind != CHANGE_EXITED || !process_is_running(noted->pid)))
		leave_lineage(engine, process);
	if (parent && parent->lineage && parent->since <= change->time) {
		*process_of(engine, watchpoint, noted->pid) =
			(struct watched_process){.lineage = parent->lineage, .since = change->time};
		parent->lineage->members++;
	} else if ((parent && parent->lineage) ||
		   (change->kind == CHANGE_MAPPED && is_of_file(watchpoint, &change->mapping) &&
		    is_in_scope(engine, noted->pid))) {
		if (arm_later(engine, watchpoint, noted->pid) || !process || !process->lineage)
			note_gap(engine,
				 "a watched variable's file was loaded during the run, and is "
				 "watched only from a moment later");
	}
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct noted *)left)->change.time,
		       ((const struct noted *)right)->change.time);
}

void follow_watched_files(struct engine *engine)
{
	struct watchpoints *watchpoints = engine->watchpoints;

	if (!watchpoints || engine->is_detached)
		return;
	vec_sort(&watchpoints->changes, by_time);
	pthread_mutex_lock(&engine->links_lock);
	vec_each(noted, &watchpoints->changes)
		vec_each(watchpoint, &watchpoints->all)
			follow_change(engine, watchpoint, noted);
	pthread_mutex_unlock(&engine->links_lock);
	watchpoints->changes.count = 0;
}

static bool is_command(const struct engine *engine, pid_t pid)
{
	vec_each(target, &engine->options->targets)
		if (target->pid == pid && target->after_exec)
			return true;
	return false;
}

static FALLIBLE check_harmless(const struct engine *engine, const struct site *site)
{
	if (!WATCHES_BEFORE_ACCESS)
		return NULL;
	if (engine->mode.outlives_process)
		return error_hint(error_input("a pinned set cannot have %s", site->label),
				  "on " ARCH_NAME " a watchpoint can hold a thread, and only a "
				  "running bprobe can then remove it");
	if (!site->target.sampling.is_in_program && kernel_uses_exclusives())
		return error_system(0,
				    "%s could hang this machine, whose processor has no atomic "
				    "instructions",
				    site->label);
	return steps_past_watchpoints(engine->options->features)
		       ? NULL
		       : error_system(0, "this kernel would not let a thread go on past %s",
				      site->label);
}

/* With WATCHES_BEFORE_ACCESS. */
static void warn_of_miscounts(const struct engine *engine, const struct site *site)
{
	/* The kernel's single step over the access can end in an interrupt's handler instead. */
	if (!site->target.sampling.is_in_program)
		notify(engine->options->notices,
		       "%s: on " ARCH_NAME
		       ", an interrupt can make the kernel report one access twice",
		       site->label);
	vec_each(other, &engine->model->sites)
		if ((*other)->target.sampling.watched && (*other)->index < site->index &&
		    (*other)->target.binary == site->target.binary &&
		    llabs((long long)((*other)->target.address - site->target.address)) <
			    ACCESS_SIZE_MAX)
			notify(engine->options->notices,
			       "if one instruction accesses both %s and %s, the kernel reports "
			       "only one of them",
			       (*other)->label, site->label);
}

static FALLIBLE link_watchpoint(struct engine *engine, const struct probe *probe, int program)
{
	const struct site *site = probe->site;
	struct sampler sampler = {
		.probe = probe, .program = program, .address = site->target.address};
	AUTO_ARENA struct arena arena = {0};
	struct watchpoint *watchpoint;
	pid_vec processes;

	TRY(try_sampler(engine, &sampler));
	TRY(check_harmless(engine, site));
	if (WATCHES_BEFORE_ACCESS)
		warn_of_miscounts(engine, site);
	if (!reads_program(site))
		return link_in_scope(engine, &sampler);
	engine->watchpoints =
		engine->watchpoints ?: NEW_ARRAY(&engine->arena, struct watchpoints, 1);
	watchpoint = vec_push(&engine->arena, &engine->watchpoints->all, {.sampler = sampler});
	processes = engine->options->targets.count ? traced_processes(engine, &arena)
						   : numbered_entries(&arena, "/proc");
	vec_each(pid, &processes)
		if (!is_command(engine, *pid))
			TRY(arm_process(engine, watchpoint, *pid));
	return NULL;
}

const struct link_provider watchpoint_links = {.action = "set watchpoints",
					       .link_all = link_watchpoint};
