#include "base/text.h"

#include <fnmatch.h>
#include <locale.h>
#include <pthread.h>
#include <wchar.h>

const bool is_plain_byte[256] = {
	[' ' ... '!'] = true, ['#' ... '&'] = true, ['(' ... '['] = true, [']' ... '~'] = true};

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), wanted = strlen(suffix);

	return length >= wanted && !strcmp(text + length - wanted, suffix);
}

const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

bool glob_matches(const char *pattern, const char *text)
{
	size_t literal = strcspn(pattern, "*?[\\");

	if (!pattern[literal])
		return !strcmp(pattern, text);
	return !strncmp(pattern, text, literal) && !fnmatch(pattern, text, 0);
}

bool is_symbol_among(const char *name, const char *const *globs)
{
	while (*globs && !glob_matches(*globs, name + strspn(name, "_")))
		globs++;
	return *globs;
}

size_t utf8_sequence(const uint8_t *bytes, size_t length, uint32_t *code_point)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	size_t size = __builtin_clz(~((uint32_t)bytes[0] << 24));
	uint32_t value;

	if (size < 2 || size > 4 || size > length)
		return 0;
	value = bytes[0] & (0x7f >> size);
	for (size_t at = 1; at < size; at++) {
		if ((bytes[at] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[at] & 0x3f);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return size;
}

void put_utf8(struct buffer *buffer, uint32_t code_point)
{
	int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

	put_char(buffer, (char)(more ? 0xff80 >> more | code_point >> 6 * more : code_point));
	while (more--)
		put_char(buffer, (char)(0x80 | (code_point >> 6 * more & 0x3f)));
}

bool is_invisible_control(uint32_t code_point)
{
	return code_point <= 0x9f || (code_point >= 0x2028 && code_point <= 0x202e) ||
	       (code_point >= 0x2066 && code_point <= 0x2069);
}

static void put_escape(struct buffer *buffer, uint8_t byte)
{
	put_char(buffer, '\\');
	if (byte == '\n' || byte == '\t' || byte == '\r') {
		put_text(buffer, byte == '\n' ? "n" : byte == '\t' ? "t" : "r");
	} else if (byte >= ' ' && byte <= '~') {
		put_char(buffer, (char)byte);
	} else {
		put_char(buffer, 'x');
		put_hex_byte(buffer, byte);
	}
}

void put_escaped(struct buffer *buffer, const void *bytes, size_t length, char quote)
{
	const uint8_t *end = (const uint8_t *)bytes + length;
	const uint8_t *at = (const uint8_t *)bytes + put_plain_start(buffer, bytes, length),
		      *plain = at;

	if (at == end)
		return;
	while (at < end) {
		uint32_t code_point;
		size_t size;

		if (*at >= ' ' && *at <= '~' &&
		    (!quote || (*at != (uint8_t)quote && *at != '\\'))) {
			at++;
		} else if ((size = utf8_sequence(at, end - at, &code_point)) &&
			   !is_invisible_control(code_point)) {
			at += size;
		} else {
			put_bytes(buffer, plain, at - plain);
			put_escape(buffer, *at++);
			plain = at;
		}
	}
	put_bytes(buffer, plain, at - plain);
}

void put_escaped_lines(struct buffer *buffer, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		put_escaped(buffer, text, length, 0);
		text += length;
		/* Indented, so that a newline in a name cannot start a message of its own. */
		if (*text && *++text)
			put_text(buffer, *text == ' ' ? "\n" : "\n  ");
	}
}

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* An East Asian character takes two columns, and a combining one none. */
static size_t columns_of(uint32_t code_point)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	locale_t earlier;
	int width;

	pthread_once(&once, open_utf8_locale);
	earlier = uselocale(utf8_locale);
	width = wcwidth((wchar_t)code_point);
	uselocale(earlier);
	return width < 0 ? 1 : width;
}

size_t display_width(const char *text, size_t length)
{
	size_t width = 0;

	for (size_t at = 0, size; at < length; at += size ?: 1) {
		uint32_t code_point;

		size = text[at] & 0x80
			       ? utf8_sequence((const uint8_t *)text + at, length - at, &code_point)
			       : 0;
		width += size ? columns_of(code_point) : 1;
	}
	return width;
}
