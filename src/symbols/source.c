#include "symbols/source.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

#define SOURCE_SIZE_MAX (256 << 20)

static char *read_regular(struct arena *arena, const char *directory, const char *path)
{
	const char *whole = arena_printf(arena, "%s%s", directory, path);
	struct stat status;

	if (stat(whole, &status) || !S_ISREG(status.st_mode) || status.st_size > SOURCE_SIZE_MAX)
		return NULL;
	return read_file(arena, whole);
}

/* The tree was elsewhere when it was built, so leading directories go until the rest is found. */
static char *read_below(struct arena *arena, const char *directory, const char *path)
{
	const char *prefix = arena_printf(arena, "%s/", directory);
	char *text = read_regular(arena, prefix, path);

	while (!text && (path = strchr(path, '/')))
		text = read_regular(arena, prefix, ++path);
	return text;
}

struct bprobe_error *source_read(const struct binary *binary, const char *path, string_vec *lines)
{
	struct arena *arena = binary->arena;
	char *text = NULL, *line;

	if (binary->paths)
		vec_each(directory, &binary->paths->source_directories)
			text = text ?: read_below(arena, *directory, path);
	if (!text && *path == '/')
		text = read_regular(arena, binary->root, path);
	text = text ?: read_regular(arena, "", path);
	if (!text)
		return error_hint(error_input("cannot find the source file %s", path),
				  "give the top of its tree with --source-dir");
	while ((line = strsep(&text, "\n")) && (text || *line)) {
		line[strcspn(line, "\r")] = '\0';
		vec_push(arena, lines, line);
	}
	return NULL;
}

static const char *without_spaces(struct buffer *buffer, const char *text)
{
	for (; *text; text++)
		if (!isspace((unsigned char)*text))
			put_char(buffer, *text);
	return buffer_text(buffer);
}

bool source_line_matches(const char *pattern, const char *line)
{
	AUTO_BUFFER struct buffer left = {0}, right = {0};

	pattern = without_spaces(&left, pattern);
	line = without_spaces(&right, line);
	/* Brackets and stars are C too. */
	return same(pattern, line) || glob_matches(pattern, line);
}
