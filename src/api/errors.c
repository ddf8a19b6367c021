/* Errors as the user sees them. */
#include <sys/param.h>

#include "api/handles.h"
#include "base/text.h"

/* How much of a long spec is shown on either side of the caret. */
#define CONTEXT_BYTES 120

const char *bprobe_error_message(const struct bprobe_error *error)
{
	return error->message;
}

bool bprobe_error_is_input(const struct bprobe_error *error)
{
	return error->kind == ERROR_INPUT;
}

int bprobe_error_code(const struct bprobe_error *error)
{
	return error->code;
}

void bprobe_error_free(struct bprobe_error *error)
{
	error_discard(error);
}

/* Returns the columns that it took. */
static size_t put_stretch(struct buffer *out, const char *text, size_t start, size_t end)
{
	size_t before = out->length;

	for (size_t run; start < end; start += run + 1) {
		run = MIN(strcspn(text + start, "\t\n\r"), end - start);
		put_escaped(out, text + start, run, 0);
		put_text(out, start + run < end ? " " : "");
	}
	buffer_text(out);
	return display_width(out->bytes + before, out->length - before);
}

static void put_caret(struct buffer *out, const struct bprobe_error *error)
{
	size_t length = strlen(error->source), start = MIN(error->span.start, length);
	size_t end = MIN(MIN(MAX(error->span.end, start), length), start + CONTEXT_BYTES);
	size_t first = start > CONTEXT_BYTES ? start - CONTEXT_BYTES : 0,
	       last = MIN(end + CONTEXT_BYTES, length);
	size_t column, width;

	put_text(out, first ? "\n  ..." : "\n  ");
	column = (first ? 5 : 2) + put_stretch(out, error->source, first, start);
	width = put_stretch(out, error->source, start, end);
	put_stretch(out, error->source, end, last);
	put_text(out, last < length ? "...\n" : "\n");
	put_repeated(out, ' ', column);
	put_char(out, '^');
	put_repeated(out, '~', width ? width - 1 : 0);
}

char *bprobe_error_report(const struct bprobe_error *error)
{
	struct buffer out = {0};

	for (; error; error = error->also) {
		bool has_caret = error->source && error->has_span;

		put_separator(&out, "\n");
		if (error->origin) {
			put_escaped_lines(&out, error->origin);
			put_text(&out, ": ");
		}
		put_escaped_lines(&out, error->message);
		if (has_caret)
			put_caret(&out, error);
		if (error->hint) {
			put_text(&out, has_caret ? " " : "\n  ");
			put_escaped_lines(&out, error->hint);
		}
	}
	return (char *)buffer_text(&out);
}

char *bprobe_escape(const char *text)
{
	struct buffer out = {0};

	put_escaped(&out, text, strlen(text), 0);
	return (char *)buffer_text(&out);
}
