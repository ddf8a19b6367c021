/* Sessions for the unit tests. Specs name the fixtures as `./orders`, from the fixtures' folder. */
#pragma once

#include "tests/unit/unit.h"

#include "api/handles.h"
#include "base/text.h"

/* Each argument is a spec, or a setting such as "--exact" or "--max-string=4". */
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* The session lasts until the next one is made. */
#define RESOLVED(...) resolved(ARGUMENTS(__VA_ARGS__))

static struct bprobe_session *last_session;

__attribute__((constructor)) static void enter_fixtures(void)
{
	if (chdir(getenv("BUILD") ?: "build") || chdir("fixtures"))
		abort();
}

__attribute__((destructor)) static void destroy_last_session(void)
{
	bprobe_destroy(last_session);
	last_session = NULL;
}

static inline FALLIBLE take_argument(struct bprobe_session *session, const char *argument)
{
	AUTO_FREE char *name = strdup(argument + 2);
	char *value = name;

	if (!starts_with(argument, "--"))
		return bprobe_add_spec(session, argument);
	strsep(&value, "=");
	return bprobe_set(session, name, value);
}

static inline FALLIBLE try_to_resolve(const char *const *arguments)
{
	destroy_last_session();
	TRY(bprobe_create(NULL, &last_session));
	for (; *arguments; arguments++)
		TRY(take_argument(last_session, *arguments));
	return bprobe_resolve(last_session);
}

static inline struct bprobe_session *resolved(const char *const *arguments)
{
	assert_succeeds(try_to_resolve(arguments));
	return last_session;
}

static inline const struct site *site_at(const struct bprobe_session *session, size_t index)
{
	assert_true(index < session->model.sites.count);
	return session->model.sites.items[index];
}

/* A copy that lasts as long as the last session. */
static inline const char *kept_text(struct buffer *buffer)
{
	return arena_strdup(&last_session->arena, buffer_text(buffer));
}
