/*
 * With a link register, Go before 1.21 leaves its saved frame pointers as they are when it moves a
 * stack (golang/go#58432), so they lead into freed memory. Its frame sizes give unwind rules
 * instead.
 */
#pragma once

#include "elf/cfi.h"

struct go_rule {
	struct extent code;
	const struct unwind_rule *rule;
};

typedef VEC(struct go_rule) go_rule_vec;

bool has_stale_frame_pointers(struct binary *binary);
/* In order, and none for code whose frame pointers can be trusted. */
go_rule_vec binary_go_rules(struct arena *arena, struct binary *binary, struct extent within);
/* NULL if the address has none. Each address is looked up once. */
const struct unwind_rule *binary_go_rule(struct binary *binary, uint64_t address);
