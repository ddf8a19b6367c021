/* Tells the user, on standard error, of hits that are not in the output. */
#pragma once

#include <bprobe/bprobe.h>

/* While running: says once that losses have begun. */
void warn_of_first_loss(struct bprobe_session *session);
void report_losses(struct bprobe_session *session, bool loses_unread);
