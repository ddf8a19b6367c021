/* Finds the files behind the user addresses of one value, as they were mapped at its hit. */
#pragma once

#include "elf/cfi.h"
#include "stack/symbolizer.h"

struct locator {
	struct address_spaces *spaces;
	pid_t pid;
	uint64_t time, last_time;
	uint64_t doubtful_until; /* for a row whose hits may have had different files; else 0 */
	struct mapped_address last;
	uint64_t last_address;
};

struct locator locator_for(const struct symbolizer *symbolizer, const struct item *item);
/* Valid until the next call. It has no path if the file is not known. */
const struct mapped_address *locate_address(struct locator *locator, uint64_t address);
/* Never NULL. */
const struct unwind_rule *locate_rule(struct locator *locator, uint64_t address);
/* What a JIT calls the code there; or NULL. See perf_maps_find. */
const struct jit_symbol *locate_generated(const struct locator *locator, uint64_t address);
bool is_frameless(const struct mapped_address *found);
