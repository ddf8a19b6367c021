/* What `status` shows of one pinned set. There are stats for each event of its model. */
#pragma once

#include "output/printer.h"
#include "pinned/format/manifest.h"

void status_as_text(struct buffer *out, const char *name, const struct manifest *manifest,
		    const struct event_stats *stats);
void status_as_json(struct buffer *out, const char *name, const struct manifest *manifest,
		    const struct event_stats *stats);
