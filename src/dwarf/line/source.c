#include "dwarf/line/source.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

/* The tree may have been built elsewhere, so drop leading directories until the file is found. */
static char *read_below(struct arena *arena, const char *directory, const char *path)
{
	char *text = NULL;

	for (; !text && path && *path; path = strchr(path + 1, '/'))
		text = read_regular(arena, "", arena_printf(arena, "%s/%s", directory, path), NULL);
	return text;
}

static char *find_text(const struct binary *binary, const char *path)
{
	char *text = NULL;

	if (binary->paths)
		vec_each(directory, &binary->paths->source_directories)
			text = text ?: read_below(binary->arena, *directory, path);
	/* A container's binary can name any path, so read nothing outside its root. */
	return text
		       ?: read_regular(binary->arena, binary->in_container ? binary->root : "",
				       path, NULL);
}

struct bprobe_error *source_read(struct binary *binary, const char *path, string_vec *lines)
{
	void **known = table_name_slot(binary->arena, &binary->cache.sources, path);
	char *text = *known ? NULL : find_text(binary, path), *line;
	string_vec *read = *known = *known ?: NEW(binary->arena, string_vec, .items = 0);

	while ((line = strsep(&text, "\n")) && (text || *line)) {
		line[strcspn(line, "\r")] = '\0';
		vec_push(binary->arena, read, line);
	}
	*lines = *read;
	if (lines->count)
		return NULL;
	return error_hint(error_input("cannot find the source file %s", path),
			  "give the top of its tree with --source-dir");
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
	/* Brackets and stars occur in C too, so try the pattern as plain text first. */
	return same(pattern, line) || glob_matches(pattern, line);
}

void keep_code(char *text, const char **closer)
{
	for (size_t length; *text; text += length) {
		const char *opened = *closer;

		length = 1 + (*text == '\\' && text[1]);
		if (opened && starts_with(text, opened)) {
			length = strlen(opened);
			*closer = NULL;
		} else if (!opened && starts_with(text, "//")) {
			*text = '\0';
			return;
		} else if (!opened && starts_with(text, "/*")) {
			length = 2;
			*closer = "*/";
		} else if (!opened && (*text == '"' || *text == '\'')) {
			*closer = *text == '"' ? "\"" : "'";
		}
		if (opened || *closer)
			memset(text, ' ', length);
	}
}
