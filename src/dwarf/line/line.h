/* Whose a row of the line table is, and how control flows between rows. */
#pragma once

#include "dwarf/function.h"

const struct copy *row_owner(struct debug *debug, Dwarf_Die *function, const struct line_row *row);

/* Of rows of one line and one copy, those that start a pass through it. */
row_vec rows_starting_passes(struct debug *debug, Dwarf_Die *function, const row_vec *rows);
bool is_jump_target(struct debug *debug, Dwarf_Die *function, uint64_t address);
bool instruction_at(struct debug *debug, uint64_t address, struct instruction *instruction);
