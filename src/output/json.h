/* A streaming JSON writer. It puts in the commas, by looking at what came last. */
#pragma once

#include "base/buffer.h"

/* A comma, unless this is the first of its object or array, or follows its key. */
void json_next(struct buffer *out);
void json_key(struct buffer *out, const char *key);
void json_open(struct buffer *out, char bracket);
/* Bytes that are not UTF-8 become the text \xNN, so the result is always valid. */
void json_bytes(struct buffer *out, const char *text, size_t length);
/* NULL gives null. */
void json_text(struct buffer *out, const char *text);

void json_text_member(struct buffer *out, const char *key, const char *text);
void json_number_member(struct buffer *out, const char *key, uint64_t number);
void json_hex_member(struct buffer *out, const char *key, uint64_t number);
void json_bool_member(struct buffer *out, const char *key, bool value);
void json_open_member(struct buffer *out, const char *key, char bracket);
/* Each line is an object with a type. */
void json_begin_line(struct buffer *out, const char *type);
void json_end_line(struct buffer *out);
