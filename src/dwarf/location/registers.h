/* The registers and the frame at a point, and what they held earlier. */
#pragma once

#include "dwarf/reader.h"

const struct expr *cfa_at(const struct point *point);
const struct expr *return_address_of(const struct point *point);
const struct expr *point_register(const struct point *point, enum reg reg);
/* What a register holds in the body of the function, wherever the point is. */
const struct expr *frame_register(const struct point *point, enum reg reg);
/* What the register held when the function was entered. */
const struct expr *register_at_entry(const struct point *point, enum reg reg);
/* Whether the point is at the entry, or only instructions without effect lie between. */
bool is_at_entry(const struct point *point);
/* The address after the instruction at the point, if the entry is as good as there; else 0. */
uint64_t next_entry_address(const struct point *point);
/* The offset from the CFA of reg + offset, and of a value that is in the frame. */
bool slot_of(struct debug *debug, uint64_t address, enum reg reg, uint64_t offset, int64_t *slot);
bool home_of(const struct point *point, const struct value *value, int64_t *home);
bool is_stack_argument(const struct point *point, const struct value *value);
/* Whether the value is among the arguments on the stack, and no instruction refers to it. */
bool is_untouched_argument(const struct point *point, const struct value *value);
/* Whether the function has yet to store to the variable, which is in its frame. */
bool awaits_store(const struct point *point, const struct value *value);

/* At the entry, turns a parameter's place in the frame into the registers that fill it. */
bool find_before_spill(const struct point *point, Dwarf_Die *parameter, struct value *value);
/* Whether a Rust function may leave `reg` unset, where its result or a half of it is due. */
bool may_drop_result(const struct point *point, enum reg reg);
/* Whether the function, or one that it hands the register to, stores to where that points. */
bool stores_through(struct debug *debug, uint64_t entry, enum reg reg);
/* Whether its code, or a caller's, shows that a part of the result is in `reg`. */
bool returns_in_register(const struct point *point, enum reg reg);

/* An argument, by its register or, if the function never got it, by its parameter. */
struct passed {
	enum reg reg;
	Dwarf_Die parameter;
};

/* What the caller passed, by the call sites' DWARF; NULL if none of them says. */
const struct expr *passed_by_caller(const struct point *point, const struct passed *wanted);
