/* The kernel's lockdown, which Secure Boot turns on: kernel_lockdown(7). */
#pragma once

#include "base/error.h"

enum lockdown {
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

#define LOCKDOWN_REMEDY "boot with lockdown=integrity; a running kernel cannot lift its lockdown"

enum lockdown kernel_lockdown(void);
/* For LOCKDOWN_CONFIDENTIALITY. `what` follows "refuses to". */
NEVER_NULL FALLIBLE explain_lockdown(const char *what);
