/* The names of events and fields that were given none: the kernel's, or perf probe's. */
#pragma once

#include "spec/syntax.h"

/* `function` is what the place turned out to name, which matters for a glob. */
const char *default_event_name(struct arena *arena, enum head_form form, const struct place *place,
			       const char *function);
/* The group that tracefs would file the spec under. */
const char *default_group_name(const struct spec *spec);
/* NULL where the field is named after its position. */
const char *default_field_name(struct arena *arena, const struct field_syntax *field,
			       enum head_form form);
/* Replaces what cannot be part of an identifier. */
char *as_identifier(char *name);
