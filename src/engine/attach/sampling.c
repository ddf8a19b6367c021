/*
 * With a scope, each traced thread has its own event, which new threads inherit with its program.
 * No other task is then interrupted.
 */
#include "engine/attach/sampling.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "engine/attach/perf.h"
#include "engine/attach/provider.h"
#include "engine/attach/refusal.h"
#include "engine/read/counts.h"
#include "engine/targets.h"
#include "engine/watch/hotplug.h"
#include "engine/watch/stopped.h"

#define RATE_LIMIT_PATH "/proc/sys/kernel/perf_event_max_sample_rate"
#define ROUND_COUNT 16
#define JUDGED_SAMPLES_MIN 20
#define SAMPLED_SHARE_MIN 0.8

static int open_event(const struct engine *engine, const struct sampler *sampler, pid_t thread,
		      int cpu)
{
	const struct sampling *sampling = &sampler->probe->site->target.sampling;
	struct perf_event_attr attributes = {
		.type = sampling->type,
		.config = sampling->config,
		.sample_period = sampling->period,
		.disabled = true,
		.exclude_idle = is_timer(sampling) && !engine->options->samples_idle,
		.inherit = thread > 0,
		.inherit_thread =
			thread > 0 && engine->options->targets.count && !engine->options->follows,
	};

	if (sampling->watched) {
		attributes.bp_type = sampling->watches_reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
		attributes.bp_addr = sampler->address;
		attributes.bp_len = type_size(sampling->watched);
		attributes.remove_on_exec = sampling->is_in_program;
	}
	return open_perf_event(&attributes, thread, cpu);
}

/* Returns an errno. */
static int link_event(struct engine *engine, const struct sampler *sampler, pid_t thread, int cpu)
{
	AUTO_CLOSE int event = open_event(engine, sampler, thread, cpu);
	struct attachment attachment = {.mechanism = MECHANISM_SAMPLING,
					.program = sampler->program};

	if (event < 0)
		return errno;
	attachment.fd = link_perf_event(fcntl(event, F_DUPFD_CLOEXEC, 0), sampler->program, 0);
	if (attachment.fd < 0)
		return errno;
	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	attachment.cpu = cpu;
	if (thread > 0 && !engine->mode.outlives_process && !sampler->address)
		attachment.event = take_descriptor(&event);
	vec_push(&engine->arena, &attachment.probes, sampler->probe);
	vec_push(&engine->arena, &engine->attachments, attachment);
	return 0;
}

static FALLIBLE explain(int code, const struct site *site)
{
	if (code == EPERM || code == EACCES)
		return explain_denial(site->target.sampling.watched ? "set watchpoints"
								    : "take samples");
	if (code == EMFILE)
		return error_hint(error_system(code, "%s needs descriptors for each thread or CPU",
					       site->label),
				  "raise the limit with ulimit -n");
	if (site->target.sampling.watched && code == ENOSPC)
		return error_hint(error_system(0,
					       "no watchpoint is free for %s: the processor has %d",
					       site->label, WATCHPOINT_COUNT),
				  "a debugger or another tracer holds the others");
	if (site->target.sampling.watched && code == EINVAL && WATCHES_KERNEL_PER_CPU &&
	    !site->target.sampling.is_in_program)
		return error_hint(
			error_input("the kernel does not let %s be watched", site->label),
			"on " ARCH_NAME
			", its variables take no -p and no command; filter by $pid or $comm");
	if (site->target.sampling.watched && code == EINVAL)
		return error_input("the kernel does not let %s be watched", site->label);
	if (!IS_ONE_OF(code, ENOENT, ENODEV, EOPNOTSUPP, EINVAL))
		return error_system(code, "cannot attach to %s", site->label);
	if (site->target.sampling.watched)
		return error_system(0, "this machine has no hardware watchpoints");
	return error_hint(
		error_system(0, "this machine has no counter for %s that can take samples",
			     site->function),
		"most virtual machines have no hardware counters; profile:99 samples on a timer");
}

struct bprobe_error *try_sampler(const struct engine *engine, const struct sampler *sampler)
{
	const struct sampling *sampling = &sampler->probe->site->target.sampling;
	bool is_for_cpu = WATCHES_KERNEL_PER_CPU && sampling->watched && !sampling->is_in_program &&
			  !engine->options->targets.count;
	AUTO_CLOSE int event = is_for_cpu ? open_event(engine, sampler, -1, sched_getcpu())
					  : open_event(engine, sampler, 0, -1);

	return event < 0 ? explain(errno, sampler->probe->site) : NULL;
}

static void close_attachment(struct attachment *attachment)
{
	AUTO_ARENA struct arena arena = {0};
	descriptor_vec descriptors = {0};

	take_descriptors(&arena, attachment, &descriptors);
	vec_each(fd, &descriptors)
		close(*fd);
}

static pid_vec list_threads(const struct engine *engine, struct arena *arena, pid_t pid)
{
	pid_vec processes =
		pid ? (pid_vec){.items = &pid, .count = 1} : traced_processes(engine, arena);
	pid_vec threads = {0};

	vec_each(process, &processes) {
		pid_vec own = process_threads(arena, *process);

		vec_each(thread, &own)
			vec_push(arena, &threads, *thread);
	}
	return threads;
}

static bool has_new_thread(const pid_vec *before, const pid_vec *after)
{
	AUTO_ARENA struct arena arena = {0};
	struct table known = {0};

	vec_each(thread, before)
		*table_slot(&arena, &known, thread, sizeof(*thread)) = thread;
	vec_each(thread, after)
		if (!table_get(&known, thread, sizeof(*thread)))
			return true;
	return false;
}

/*
 * A thread that starts meanwhile may have inherited an event or not, and with two it would count
 * twice. So this starts over until no thread has come in between. A pid of 0 means all of the
 * scope.
 */
struct bprobe_error *link_in_process(struct engine *engine, const struct sampler *sampler,
				     pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	size_t first = engine->attachments.count;
	pid_vec threads = list_threads(engine, &arena, pid), later;

	for (int round = 1;; round++, threads = later) {
		vec_each(thread, &threads) {
			int code = link_event(engine, sampler, *thread, -1);

			if (code && code != ESRCH)
				return explain(code, sampler->probe->site);
		}
		later = list_threads(engine, &arena, pid);
		if (!has_new_thread(&threads, &later))
			return NULL;
		if (round == ROUND_COUNT)
			break;
		while (engine->attachments.count > first)
			close_attachment(&engine->attachments.items[--engine->attachments.count]);
	}
	note_gap(engine, "threads kept starting during the attach");
	return NULL;
}

/* A CPU that goes offline ends its events, on some kernels for good. */
static void link_on_new_cpu(void *context, int cpu)
{
	struct engine *engine = context;

	vec_each(attachment, &engine->attachments)
		if (attachment->mechanism == MECHANISM_SAMPLING && attachment->cpu == cpu)
			close_attachment(attachment);
	vec_each(sampler, &engine->cpu_samplers) {
		int code = is_stopped(engine, sampler->probe)
				   ? 0
				   : link_event(engine, sampler, -1, cpu);

		if (code && code != ENODEV)
			note_gap(engine, "a CPU that came online took no perf event");
	}
}

void follow_cpus(struct engine *engine)
{
	if (engine->cpu_news <= 0 || engine->is_detached)
		return;
	pthread_mutex_lock(&engine->links_lock);
	visit_new_cpus(engine->cpu_news, link_on_new_cpu, engine);
	pthread_mutex_unlock(&engine->links_lock);
}

struct bprobe_error *link_in_scope(struct engine *engine, const struct sampler *sampler)
{
	if (engine->options->targets.count)
		return link_in_process(engine, sampler, 0);
	if (!engine->cpu_news &&
	    (engine->cpu_news = arena_own_descriptor(&engine->arena, open_hotplug_news())) > 0)
		TRY(poller_add(&engine->poller, engine->cpu_news));
	vec_push(&engine->arena, &engine->cpu_samplers, *sampler);
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int code = link_event(engine, sampler, -1, cpu);

		if (code && code != ENODEV)
			return explain(code, sampler->probe->site);
	}
	return NULL;
}

void restart_sample_counts(struct engine *engine)
{
	vec_each(attachment, &engine->attachments)
		if (attachment->event)
			ioctl(attachment->event, PERF_EVENT_IOC_RESET, 0);
}

static uint64_t samples_due(const struct engine *engine, const struct event *event)
{
	uint64_t due = 0;

	vec_each(site, &event->sites) {
		uint64_t total = 0, count;

		if (!is_sampled(*site) || (*site)->ir.scope.count)
			return 0;
		vec_each(attachment, &engine->attachments)
			if (attachment->event && attachment->probes.items[0]->site == *site &&
			    read(attachment->event, &count, sizeof(count)) == sizeof(count))
				total += count;
		due += total / (*site)->target.sampling.period;
	}
	return due;
}

void report_unsampled(struct engine *engine)
{
	AUTO_ARENA struct arena arena = {0};
	struct event_counts *counts = NULL;

	vec_each(event, &engine->model->events) {
		uint64_t due = samples_due(engine, *event), hits;
		const struct counters *counters;

		if (due < JUDGED_SAMPLES_MIN || engine->control->has_exited)
			continue;
		if (!counts && !succeeded(engine_read_counts(
				       engine, counts = NEW_ARRAY(&arena, struct event_counts,
								  engine->model->events.count))))
			return;
		counters = &counts[(*event)->index].counters;
		hits = counters->passed + counters->filtered + counters->lost_ring +
		       counters->lost_table;
		if ((double)hits < SAMPLED_SHARE_MIN * (double)due)
			notify(engine->options->notices,
			       "%s took %" PRIu64 " of the %" PRIu64 " samples that were due: "
			       "a thread that ends within one period gets none. Sample more often, "
			       "or choose the tasks with --comm or --cgroup, which sample each CPU",
			       (*event)->name, hits, due);
	}
}

static FALLIBLE link_samples(struct engine *engine, const struct probe *probe, int program)
{
	const struct sampling *sampling = &probe->site->target.sampling;
	struct sampler sampler = {.probe = probe, .program = program};
	long limit = read_number(RATE_LIMIT_PATH);

	if (is_timer(sampling) && limit > 0 && 1000000000 / sampling->period > (uint64_t)limit)
		return error_hint(
			error_input("this kernel allows %ld samples a second, and %s takes more",
				    limit, probe->site->label),
			"the limit is kernel.perf_event_max_sample_rate");
	TRY(try_sampler(engine, &sampler));
	return link_in_scope(engine, &sampler);
}

const struct link_provider sample_links = {.action = "take samples", .link_all = link_samples};
