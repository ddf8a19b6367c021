/* What the library's calls on pinned sets share. */
#pragma once

#include "api/handles.h"

/* Makes the session the set's: its model, its scope and its settings. */
FALLIBLE open_pinned(struct bprobe_session *session, const char *name, bool for_change);
/* Opens NAME or NAME/EVENT for a change, and gives the event; NULL stands for all. */
FALLIBLE open_pinned_event(struct bprobe_session *session, const char *path, struct event **event);
FALLIBLE create_pinned(struct bprobe_session *session);
/* What a reader does after each wait. */
FALLIBLE refresh_pinned(struct bprobe_session *session);
/* Keeps a setting that later commands need to resolve as this one does. */
void remember_setting(struct bprobe_session *session, const char *name, const char *value);
