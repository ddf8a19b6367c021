#include "output/json.h"

#include "base/text.h"

void json_next(struct buffer *out)
{
	char last = out->length ? out->bytes[out->length - 1] : '\n';

	if (last != '{' && last != '[' && last != ':' && last != ',' && last != '\n')
		put_char(out, ',');
}

static void put_code_point(struct buffer *out, uint32_t code_point)
{
	if (code_point == '"' || code_point == '\\' || code_point == '\n' || code_point == '\t') {
		put_char(out, '\\');
		put_char(out, (char)(code_point == '\n'	  ? 'n'
				     : code_point == '\t' ? 't'
							  : code_point));
		return;
	}
	put_text(out, "\\u");
	put_hex_byte(out, code_point >> 8);
	put_hex_byte(out, code_point);
}

static __attribute__((noinline)) void put_any_bytes(struct buffer *out, const char *text,
						    size_t length)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length, *plain = at;

	while (at < end) {
		uint32_t code_point = *at;
		size_t size = *at < 0x80 ? 1 : utf8_sequence(at, end - at, &code_point);

		if (size == 1 ? *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\'
			      : size && !is_invisible_control(code_point)) {
			at += size;
			continue;
		}
		put_bytes(out, plain, at - plain);
		if (size) {
			put_code_point(out, code_point);
		} else {
			put_text(out, "\\\\x");
			put_hex_byte(out, *at);
		}
		plain = at += size ?: 1;
	}
	put_bytes(out, plain, at - plain);
}

void json_bytes(struct buffer *out, const char *text, size_t length)
{
	size_t plain;

	json_next(out);
	put_char(out, '"');
	plain = put_plain_start(out, text, length);
	if (plain < length)
		put_any_bytes(out, text + plain, length - plain);
	put_char(out, '"');
}

void json_text(struct buffer *out, const char *text)
{
	if (text) {
		json_bytes(out, text, strlen(text));
		return;
	}
	json_next(out);
	put_text(out, "null");
}

void json_key(struct buffer *out, const char *key)
{
	json_text(out, key);
	put_char(out, ':');
}

void json_open(struct buffer *out, char bracket)
{
	json_next(out);
	put_char(out, bracket);
}

void json_text_member(struct buffer *out, const char *key, const char *text)
{
	json_key(out, key);
	json_text(out, text);
}

void json_number_member(struct buffer *out, const char *key, uint64_t number)
{
	json_key(out, key);
	put_unsigned(out, number);
}

void json_hex_member(struct buffer *out, const char *key, uint64_t number)
{
	json_key(out, key);
	put_char(out, '"');
	put_hex(out, number);
	put_char(out, '"');
}

void json_bool_member(struct buffer *out, const char *key, bool value)
{
	json_key(out, key);
	put_text(out, value ? "true" : "false");
}

void json_open_member(struct buffer *out, const char *key, char bracket)
{
	json_key(out, key);
	put_char(out, bracket);
}

void json_begin_line(struct buffer *out, const char *type)
{
	put_char(out, '{');
	json_text_member(out, "type", type);
}

void json_end_line(struct buffer *out)
{
	put_text(out, "}\n");
}
