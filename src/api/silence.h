/* What to tell a user whose probes stay silent, during the run and at its end. */
#pragma once

#include "api/handles.h"

/* Checks now and then whether the traced processes use other files than the probed ones. */
void watch_for_other_files(struct bprobe_session *session);
/* After the detach. Says nothing if any event was hit. */
void report_silence(struct bprobe_session *session);
