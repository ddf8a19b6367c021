/* Which function a row of the line table belongs to, and how control flows between rows. */
#pragma once

#include "dwarf/function.h"

const struct copy *row_owner(struct debug *debug, Dwarf_Die *function, const struct line_row *row);

/* Among the rows of one line in one copy, those that start a pass through the line. */
row_vec rows_starting_passes(struct debug *debug, Dwarf_Die *function, const row_vec *rows);
bool is_jump_target(struct debug *debug, Dwarf_Die *function, uint64_t address);
bool instruction_at(struct debug *debug, uint64_t address, struct instruction *instruction);
