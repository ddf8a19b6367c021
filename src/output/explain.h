/* What `explain` prints: the model, without attaching anything. */
#pragma once

#include "resolve/resolver.h"

void explain_as_text(struct buffer *out, struct resolver *resolver, const struct model *model);
void explain_as_json(struct buffer *out, struct resolver *resolver, const struct model *model);

/* Where a field is read from, in the kernel's fetcharg syntax as far as that reaches. */
void put_field_location(struct buffer *out, const struct site *site, const struct field *field);
void put_expr(struct buffer *out, const struct site *site, const struct expr *expr);
/* Where in the source that is. These take NULL too. */
void put_origin(struct buffer *out, const struct point *point);
void put_json_origin(struct buffer *out, const struct point *point);
/* Moves the line to the output. Names come from files that anybody can write. */
void end_escaped_line(struct buffer *out, struct buffer *line);
