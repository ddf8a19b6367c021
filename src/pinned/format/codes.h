/*
 * The number under which a pinned set stores each value of an enum. The enums themselves are free
 * to change. A new value does not compile until it has a number in codes.c, and a number that has
 * been released never changes its meaning.
 */
#pragma once

#include "base/archive.h"
#include "compile/mechanism.h"
#include "resolve/model.h"

/* Each stores the value, or reads it. A number that is not known marks the archive as damaged. */
void archive_style(struct archive *archive, enum style *value);
void archive_display_kind(struct archive *archive, enum display_kind *value);
void archive_notation(struct archive *archive, enum notation *value);
void archive_fetch_kind(struct archive *archive, enum fetch_kind *value);
void archive_aggregate_kind(struct archive *archive, enum aggregate_kind *value);
void archive_site_kind(struct archive *archive, enum site_kind *value);
void archive_return_method(struct archive *archive, enum return_method *value);
void archive_head_form(struct archive *archive, enum head_form *value);
void archive_mechanism(struct archive *archive, enum mechanism *value);
void archive_verb(struct archive *archive, enum verb *value);
