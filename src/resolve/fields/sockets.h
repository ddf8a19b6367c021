/* The types `sockaddr` and `sockname`. Both fill the fetches of enum sockaddr_part. */
#pragma once

#include "resolve/expr/evaluate.h"

/* The peer of a socket of the kernel, or its own address. False if the result is no socket. */
bool capture_socket(struct evaluation *evaluation, const struct result *result, bool is_own,
		    struct field *field);
/* `length` may be NULL. */
void capture_sockaddr(struct arena *arena, const struct value *memory, const struct expr *length,
		      struct field *field);
/* `node` is the ==, != or ~ that compares the field with the text. */
FALLIBLE test_sockaddr(struct arena *arena, const struct node *node, const struct field *field,
		       const char *text, const struct expr **test);
