/* What to tell a user whose probes stay silent, during the run and at its end. */
#pragma once

#include "api/handles.h"

/* Now and then, looks whether the traced processes have come to use other files than the probed. */
void watch_for_other_files(struct bprobe_session *session);
/* After the detach. Says nothing if any event was hit. */
void report_silence(struct bprobe_session *session);
