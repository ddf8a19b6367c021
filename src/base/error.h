/* Errors are objects that a function returns; NULL means success. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/guard.h"

/* A stretch of a spec's text, in bytes. */
struct span {
	size_t start, end;
};

enum error_kind {
	ERROR_INPUT, /* the user's: a spec or an option */
	ERROR_SYSTEM,
};

struct bprobe_error {
	enum error_kind kind;
	int code; /* the errno behind it, or 0 */
	char *message;
	char *hint;
	char *origin; /* FILE:LINE of the spec */
	char *source; /* the spec that `span` points into */
	bool has_span;
	bool is_absence; /* the place of a spec does not exist */
	struct span span;
	struct bprobe_error *also; /* another reading of the same input */
};

#define MUST_CHECK __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define FALLIBLE MUST_CHECK struct bprobe_error *
#define AUTO_ERROR GUARD(error_discard_pointer)

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct bprobe_error *error_ = (call);                                              \
		if (error_)                                                                        \
			return error_;                                                             \
	} while (0)

NEVER_NULL FALLIBLE error_input(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL FALLIBLE error_at(struct span span, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends the text of `code`, unless it is 0. */
NEVER_NULL FALLIBLE error_system(int code, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, for a file that the user named: its absence is the user's error. */
NEVER_NULL FALLIBLE error_path(int code, const char *format, ...) PRINTF_LIKE(2, 3);

/* These return the error that they were given. */
NEVER_NULL FALLIBLE error_hint(struct bprobe_error *error, const char *format, ...)
	PRINTF_LIKE(2, 3);
NEVER_NULL FALLIBLE error_of_absence(struct bprobe_error *error);
/* These two take NULL too, and keep what the error already has. */
FALLIBLE error_locate(struct bprobe_error *error, struct span span);
FALLIBLE error_in_source(struct bprobe_error *error, const char *source, const char *origin);

void error_discard(struct bprobe_error *error);
void error_discard_pointer(struct bprobe_error **error);
/* Discards the error, for a caller that only needs to know. */
bool succeeded(struct bprobe_error *error);

static inline struct bprobe_error *take_error(struct bprobe_error **error)
{
	struct bprobe_error *taken = *error;

	*error = NULL;
	return taken;
}

/* Where to tell the user what is worth knowing but stops nothing. */
struct notices {
	void (*deliver)(void *context, const char *text);
	void *context;
	/* Reports the progress of long work; may be NULL. It ends with `done` equal to `total`. */
	void (*progress)(void *context, const char *work, size_t done, size_t total);
};

void notify(const struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
