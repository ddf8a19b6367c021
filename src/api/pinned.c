/* Makes, reads, switches and removes pinned sets. */
#include "api/pinned.h"

#include "api/common.h"
#include "api/events.h"
#include "base/suggest.h"
#include <inttypes.h>

#include "base/limits.h"
#include "base/text.h"
#include "output/status.h"
#include "pinned/targets.h"
#include "resolve/fields/syscall_abi.h"

/* A pid above every limit on process ids, which no process can have. */
#define NO_PROCESS INT32_MAX

static bool names_file(const char *setting)
{
	return same(setting, "vmlinux") || same(setting, "debug-dir") ||
	       same(setting, "source-dir");
}

void remember_setting(struct bprobe_session *session, const char *name, const char *value)
{
	AUTO_FREE char *path = NULL;

	if (!names_file(name))
		return;
	path = realpath(value, NULL);
	vec_push(&session->arena, &session->manifest.settings,
		 {.name = arena_strdup(&session->arena, name),
		  .value = arena_strdup(&session->arena, path ?: value)});
}

struct bprobe_error *create_pinned(struct bprobe_session *session)
{
	struct manifest *manifest = &session->manifest;

	if (session->resolver.is_pretty)
		vec_push(&session->arena, &manifest->settings, {.name = "pretty", .value = ""});
	if (session->resolver.is_exact)
		vec_push(&session->arena, &manifest->settings, {.name = "exact", .value = ""});
	if (session->resolver.max_items != ITEM_COUNT_DEFAULT)
		vec_push(&session->arena, &manifest->settings,
			 {.name = "max-items",
			  .value = arena_printf(&session->arena, "%" PRIu64,
						session->resolver.max_items)});
	manifest->scope = session->resolver.scope;
	manifest->max_keys = session->engine_options.max_keys;
	manifest->max_string = session->max_string;
	vec_each(target, &session->engine_options.targets)
		vec_push(&session->arena, &manifest->targets, target->pid);
	TRY(pinned_create(session->pin_name, manifest, &session->engine_options, &session->engine));
	session->delivered = pinned_delivered(session->engine);
	return NULL;
}

/* Skips settings whose file is gone: only a spec that needs that debug file misses it. */
static void take_over_settings(struct bprobe_session *session)
{
	struct manifest *manifest = &session->manifest;
	__auto_type settings = manifest->settings;

	manifest->settings = (__typeof__(settings)){0};
	vec_each(setting, &settings)
		if (!names_file(setting->name) || !access(setting->value, F_OK))
			error_discard(bprobe_set(session, setting->name,
						 *setting->value ? setting->value : NULL));
	manifest->settings = settings;
	/* Earlier releases did not store it. */
	session->resolver.is_exact |= session->engine->has_old_maps;
	session->resolver.scope = manifest->scope;
	session->engine_options.max_keys = manifest->max_keys;
	session->max_string = manifest->max_string;
}

/*
 * A target that has ended still keeps the set scoped. A process that reuses its pid must get no
 * breakpoint.
 */
static void take_over_targets(struct bprobe_session *session, bool for_change)
{
	vec_each(pid, &session->manifest.targets) {
		bool lives = pinned_target_lives(session->engine, *pid);

		vec_push(&session->arena, &session->engine_options.targets,
			 {.pid = lives ? *pid : NO_PROCESS});
		if (lives)
			vec_push(&session->arena, &session->resolver.files.pids, *pid);
	}
	if (for_change && session->manifest.targets.count && !session->resolver.files.pids.count)
		notify(&session->notices, "the processes that the set '%s' is for have ended",
		       session->pin_name);
}

struct bprobe_error *open_pinned(struct bprobe_session *session, const char *name, bool for_change)
{
	if (session->is_resolved || session->engine_options.targets.count)
		return error_input(
			"a pinned set is opened in a new session, and has its own scope");
	session->pin_name = arena_strdup(&session->arena, name);
	session->compiled.mode = session->resolver.mode = PINNED_MODE;
	TRY(pinned_open(name, &session->manifest, &session->engine_options, for_change,
			&session->engine));
	take_over_settings(session);
	take_over_targets(session, for_change);
	session->resolver.omits_abi_fetches = lacks_abi_fetches(&session->model);
	session->is_resolved = true;
	session->delivered = pinned_delivered(session->engine);
	return NULL;
}

static FALLIBLE find_event(struct bprobe_session *session, const char *name, struct event **found)
{
	struct suggestion suggestion = {.typed = name};

	vec_each(each, &session->model.events) {
		struct event *event = *each;

		if (event->is_detached)
			continue;
		suggest_consider(&suggestion, event->name);
		if (same(name,
			 arena_printf(&session->arena, "%s/%s", event->group ?: "", event->name))) {
			*found = event;
			return NULL;
		}
		if (same(name, event->name) && *found)
			return error_hint(error_input("several events are named '%s'", name),
					  "write %s/GROUP/%s", session->pin_name, name);
		*found = same(name, event->name) ? event : *found;
	}
	if (*found)
		return NULL;
	return error_suggest(
		error_hint(error_input("the set '%s' has no event '%s'", session->pin_name, name),
			   "`bprobe status %s` lists its events", session->pin_name),
		&suggestion);
}

struct bprobe_error *open_pinned_event(struct bprobe_session *session, const char *path,
				       struct event **event)
{
	char *rest = arena_strdup(&session->arena, path);

	*event = NULL;
	TRY(open_pinned(session, strsep(&rest, "/"), true));
	return rest ? find_event(session, rest, event) : NULL;
}

struct bprobe_error *refresh_pinned(struct bprobe_session *session)
{
	TRY(pinned_refresh(session->engine));
	if (!needs_user_symbols(&session->model) || session->engine_options.spaces)
		return NULL;
	session->engine_options.spaces = &session->spaces;
	return pinned_refresh(session->engine);
}

struct bprobe_error *bprobe_pinned_read(struct bprobe_session *session, const char *name)
{
	TRY(open_pinned(session, name, false));
	TRY(pinned_start_reading(session->engine));
	return refresh_pinned(session);
}

bool bprobe_has_events(const struct bprobe_session *session)
{
	vec_each(event, &session->model.events)
		if (is_printed(*event) && !(*event)->is_detached)
			return true;
	return false;
}

struct bprobe_error *bprobe_pinned_enable(struct bprobe_session *session, const char *path,
					  bool is_enabled)
{
	struct event *chosen;

	TRY(open_pinned_event(session, path, &chosen));
	vec_each(event, &session->model.events)
		if (!chosen || *event == chosen)
			(*event)->is_disabled = !is_enabled;
	return pinned_commit(session->engine);
}

struct bprobe_error *bprobe_pinned_detach(struct bprobe_session *session, const char *path)
{
	struct event *event;

	if (!strchr(path, '/'))
		return pinned_remove(path, &session->notices);
	TRY(open_pinned_event(session, path, &event));
	if (event)
		event->is_detached = true;
	return pinned_commit(session->engine);
}

static FALLIBLE put_set(struct bprobe_session *session, const char *name, enum bprobe_format format,
			struct buffer *out)
{
	struct event_stats *stats;

	TRY(open_pinned(session, name, false));
	stats = NEW_ARRAY(&session->arena, struct event_stats, session->model.events.count);
	TRY(read_stats(session, stats));
	(format == BPROBE_FORMAT_JSON ? status_as_json : status_as_text)(out, name,
									 &session->manifest, stats);
	return NULL;
}

/* One set that cannot be read does not hide the others. */
static FALLIBLE put_all_sets(struct bprobe_session *session, enum bprobe_format format,
			     struct buffer *out)
{
	string_vec names = {0};

	TRY(pinned_names(&session->arena, &names));
	if (!names.count)
		notify(&session->notices, "there are no pinned sets");
	vec_each(name, &names) {
		AUTO_ERROR struct bprobe_error *error = NULL;
		struct bprobe_session *own;

		TRY(bprobe_create(&session->options, &own));
		error = put_set(own, *name, format, out);
		bprobe_destroy(own);
		if (error && error->kind == ERROR_SYSTEM)
			notify(&session->notices, "%s; %s", error->message,
			       error->hint ?: "it is left out");
	}
	return NULL;
}

struct bprobe_error *bprobe_pinned_status(struct bprobe_session *session, const char *name,
					  enum bprobe_format format, int fd)
{
	AUTO_BUFFER struct buffer out = {0};

	TRY(require_text_or_json(format));
	TRY(name ? put_set(session, name, format, &out) : put_all_sets(session, format, &out));
	return write_buffer(fd, &out);
}
