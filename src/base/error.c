#include "base/error.h"

#include <errno.h>

#include "base/buffer.h"

static struct bprobe_error *create(enum error_kind kind, int code, char *message)
{
	struct bprobe_error *error = checked_realloc(NULL, sizeof(*error));

	*error = (struct bprobe_error){.kind = kind, .code = code, .message = message};
	if (code) {
		if (asprintf(&error->message, "%s: %s", message, strerror(code)) < 0)
			abort();
		free(message);
	}
	return error;
}

struct bprobe_error *error_input(const char *format, ...)
{
	return create(ERROR_INPUT, 0, FORMATTED(format));
}

struct bprobe_error *error_at(struct span span, const char *format, ...)
{
	return error_locate(create(ERROR_INPUT, 0, FORMATTED(format)), span);
}

struct bprobe_error *error_system(int code, const char *format, ...)
{
	return create(ERROR_SYSTEM, code, FORMATTED(format));
}

struct bprobe_error *error_path(int code, const char *format, ...)
{
	bool is_absent = code == ENOENT || code == ENOTDIR || code == EISDIR || code == ELOOP ||
			 code == ENAMETOOLONG;

	return create(is_absent ? ERROR_INPUT : ERROR_SYSTEM, code, FORMATTED(format));
}

struct bprobe_error *error_hint(struct bprobe_error *error, const char *format, ...)
{
	free(error->hint);
	error->hint = FORMATTED(format);
	return error;
}

struct bprobe_error *error_of_absence(struct bprobe_error *error)
{
	error->is_absence = true;
	return error;
}

struct bprobe_error *error_locate(struct bprobe_error *error, struct span span)
{
	if (error && !error->has_span) {
		error->span = span;
		error->has_span = true;
	}
	return error;
}

struct bprobe_error *error_in_source(struct bprobe_error *error, const char *source,
				     const char *origin)
{
	for (struct bprobe_error *each = error; each; each = each->also) {
		if (each->source)
			continue;
		each->source = strdup(source);
		each->origin = origin ? strdup(origin) : NULL;
	}
	return error;
}

void error_discard(struct bprobe_error *error)
{
	while (error) {
		struct bprobe_error *also = error->also;

		free(error->message);
		free(error->hint);
		free(error->origin);
		free(error->source);
		free(error);
		error = also;
	}
}

void error_discard_pointer(struct bprobe_error **error)
{
	error_discard(take_error(error));
}

bool succeeded(struct bprobe_error *error)
{
	bool is_success = !error;

	error_discard(error);
	return is_success;
}

void notify(const struct notices *notices, const char *format, ...)
{
	AUTO_FREE char *message = FORMATTED(format);

	if (notices->deliver)
		notices->deliver(notices->context, message);
}
