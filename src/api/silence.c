#include "api/silence.h"

#include "api/events.h"
#include "process/programs.h"
#include "resolve/sites/reach.h"

#define PLACES_SHOWN 4
#define TARGETS_WATCHED 4
#define PROCESSES_WATCHED 16 /* with their descendants */
#define FIRST_LOOK_NANOSECONDS 250000000

/* Programs load most of their files early, so the time between checks doubles. */
void watch_for_other_files(struct bprobe_session *session)
{
	const struct engine_options *options = &session->engine_options;
	uint64_t age = monotonic_time() - session->armed_time;
	AUTO_ARENA struct arena arena = {0};
	pid_vec watched = {0};

	if (age < FIRST_LOOK_NANOSECONDS || age < 2 * session->age_at_last_look)
		return;
	session->age_at_last_look = age;
	for (size_t index = 0; index < options->targets.count && index < TARGETS_WATCHED; index++)
		vec_push(&arena, &watched, options->targets.items[index].pid);
	for (size_t next = 0; next < watched.count && next < PROCESSES_WATCHED; next++) {
		pid_vec children = {0};

		warn_of_later_files(&session->resolver, &session->model, watched.items[next]);
		if (session->resolver.files.has_children)
			children = process_children(&arena, watched.items[next]);
		vec_each(child, &children)
			if (*child != getpid())
				vec_push(&arena, &watched, *child);
	}
}

static bool is_silent(struct bprobe_session *session)
{
	AUTO_ARENA struct arena arena = {0};
	size_t count = session->model.events.count;
	struct event_stats *stats = NEW_ARRAY(&arena, struct event_stats, count);

	if (!succeeded(read_stats(session, stats)))
		return false;
	for (size_t index = 0; index < count; index++)
		if (stats[index].hits || stats[index].missed || stats[index].stop_reason)
			return false;
	return true;
}

static const char *place_of(struct arena *arena, const struct site *site)
{
	if (is_sampled(site))
		return site->label;
	if (site->target.binary)
		return site->target.binary->path;
	return site->target.module ? arena_printf(arena, "module %s", site->target.module)
				   : "the kernel";
}

static void put_places(struct buffer *text, const struct model *model)
{
	AUTO_ARENA struct arena arena = {0};
	struct table seen = {0};
	size_t count = 0;

	vec_each(site, &model->sites) {
		const char *place = place_of(&arena, *site);
		void **known = table_name_slot(&arena, &seen, place);

		if (!*known && count++ < PLACES_SHOWN)
			put_format(text, "%s%s", count > 1 ? ", " : "", place);
		*known = *site;
	}
	if (count > PLACES_SHOWN)
		put_format(text, " and %zu more", count - PLACES_SHOWN);
}

struct probed_kinds {
	bool has_files, has_returns, has_absent_module, has_symbols_alone, has_timer;
};

static struct probed_kinds kinds_of(const struct model *model)
{
	struct probed_kinds kinds = {0};

	vec_each(each, &model->sites) {
		const struct site *site = *each;

		kinds.has_files |= site->target.binary != NULL;
		kinds.has_timer |= site->spec->place.kind == PLACE_PROFILE;
		kinds.has_returns |= site->is_return;
		kinds.has_absent_module |=
			site->target.is_deferred && !module_is_loaded(site->target.module);
		kinds.has_symbols_alone |= names_code(site->spec->place.kind) && !site->match.point;
	}
	return kinds;
}

static void put_cause(struct buffer *text, bool is_possible, const char *cause)
{
	if (is_possible)
		put_format(text, "\n  %s", cause);
}

static void put_causes(struct buffer *text, struct resolver *resolver, struct probed_kinds kinds)
{
	struct files *files = &resolver->files;
	const struct task_scope *scope = &resolver->scope;
	bool has_32_bit = false;

	vec_each(program, files_programs(files))
		has_32_bit |= binary_is_32_bit(*program);
	put_cause(text, kinds.has_files && has_32_bit,
		  "the program is a 32-bit one, and uses no 64-bit library");
	put_cause(text, kinds.has_absent_module, "the module is not loaded");
	put_cause(text, (files->command || files->pids.count) && !files->has_children,
		  "a child process did the work: -f traces those too");
	put_cause(text,
		  scope->tids.count || scope->uids.count || scope->cgroups.count ||
			  scope->comms.count,
		  "--tid, --uid, --cgroup or --comm left out the tasks that did the work");
	put_cause(text, kinds.has_files,
		  "the program uses another file: a bundled or static copy, a container's, or one "
		  "since replaced; see /proc/PID/maps");
	put_cause(text, kinds.has_symbols_alone,
		  "the calls were inlined, and only debug information shows where");
	put_cause(text, kinds.has_returns,
		  "the calls began before the attach, or have not returned");
	put_cause(text, kinds.has_timer,
		  "the threads were waiting, and used no CPU: `bprobe run offcputime` shows where");
	put_cause(text, true, "the code did not run");
}

void report_silence(struct bprobe_session *session)
{
	AUTO_BUFFER struct buffer text = {0};

	if (!is_silent(session))
		return;
	put_text(&text, "no hits in ");
	put_places(&text, &session->model);
	put_text(&text, ". Likely causes:");
	put_causes(&text, &session->resolver, kinds_of(&session->model));
	notify(&session->notices, "%s", buffer_text(&text));
}
