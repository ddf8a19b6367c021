/* What `lines`, `vars` and `list 'struct NAME'` print. */
#pragma once

#include "resolve/browse.h"

void listings_as_text(struct buffer *out, const listing_vec *listings);
void listings_as_json(struct buffer *out, const listing_vec *listings);
void scopes_as_text(struct buffer *out, const site_scope_vec *scopes);
void scopes_as_json(struct buffer *out, const site_scope_vec *scopes);
void layout_as_text(struct buffer *out, const struct type *type);
void layout_as_json(struct buffer *out, const struct type *type);
