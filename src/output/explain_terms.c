#include "output/explain.h"

#include <inttypes.h>

#include "base/limits.h"

static void put_cell(struct buffer *out, const struct site *site, const struct cell *cell);

static void put_memory(struct buffer *out, const struct site *site, const struct term *address,
		       enum address_space space)
{
	uint64_t offset;
	const struct term *base = term_split_offset(address, &offset);

	if (!base) {
		put_format(out, "@0x%" PRIx64, offset);
	} else if (base->kind == TERM_UNAVAILABLE) {
		put_term(out, site, base);
	} else if (base->kind == TERM_ADDRESS && !base->name) {
		put_format(out, "@0x%" PRIx64, base->number + offset);
	} else if (base->kind == TERM_ADDRESS) {
		put_format(out, offset ? "@%s%+" PRId64 : "@%s", base->name, offset);
	} else {
		put_format(out, "%c%s%" PRIu64 "(", (int64_t)offset < 0 ? '-' : '+',
			   space == SPACE_USER ? "u" : "", (int64_t)offset < 0 ? -offset : offset);
		put_term(out, site, base);
		put_char(out, ')');
	}
}

static void put_alu(struct buffer *out, const struct site *site, const struct term *term)
{
	static const char *const spellings[] = {
		"+",  "-",  "*", "/",  "/",  "%",  "%",
		"&",  "|",  "^", "<<", ">>", ">>", "byte-swapped in",
		"==", "!=", "<", "<",  ">",  ">",  "&&",
		"||"};

	_Static_assert(COUNT_OF(spellings) == ALU_EITHER + 1, "one for each");
	put_char(out, '(');
	put_term(out, site, term->left);
	put_format(out, " %s ", spellings[term->alu]);
	put_term(out, site, term->right);
	put_char(out, ')');
}

void put_term(struct buffer *out, const struct site *site, const struct term *term)
{
	static const char *const builtins[] = {"$pid",	  "$tid",     "$ppid",	  "$uid",   "$cpu",
					       "$cgroup", "--cgroup", "$current", "$comm",  "$pid",
					       "now",	  "$func",    "%ip",	  "record", "mm"};

	_Static_assert(COUNT_OF(builtins) == BUILTIN_ADDRESS_SPACE + 1, "one for each");
	switch (term->kind) {
	case TERM_CONSTANT:
		put_signed(out, (int64_t)term->number);
		break;
	case TERM_UNAVAILABLE:
		put_format(out, "unavailable: %s", term->name);
		break;
	case TERM_CONTEXT:
		if (site->tracepoint)
			put_format(out, "$arg%" PRIu64, term->number + 1);
		else
			put_format(out, "%%%s", register_name(term->number));
		break;
	case TERM_BUILTIN:
		put_text(out, builtins[term->builtin]);
		break;
	case TERM_ADDRESS:
		put_char(out, '&');
		put_memory(out, site, term, SPACE_BY_ADDRESS);
		break;
	case TERM_LOAD:
		put_memory(out, site, term->left, term->space);
		break;
	case TERM_BITS:
		put_term(out, site, term->left);
		if (term->number || term->bits % 8)
			put_format(out, ":b%u@%" PRIu64, term->bits, term->number);
		break;
	case TERM_ALU:
		put_alu(out, site, term);
		break;
	case TERM_SAVED_TIME:
		put_text(out, term->number == SAVED_AT_ENTRY ? "entry time" : "mark time");
		break;
	case TERM_SAVED:
	case TERM_MATCH:
	case TERM_SAME_TEXT:
		put_cell(out, site, term->cell);
		if (term->kind != TERM_SAVED)
			put_format(out, term->name ? " ~ \"%s\"" : " == ", term->name);
		if (term->other)
			put_cell(out, site, term->other);
		break;
	}
}

static void put_cell(struct buffer *out, const struct site *site, const struct cell *cell)
{
	if (cell->time == CELL_AT_MARK) {
		put_text(out, "saved by the mark");
		return;
	}
	put_text(out, cell->time == CELL_AT_ENTRY ? "$entry(" : "");
	if (cell->kind == CELL_NUMBER)
		put_term(out, site, cell->term);
	else if (cell->kind == CELL_STACK_COPY)
		put_format(out, "a copy of up to %d KiB of the stack, unwound%s in user space",
			   (site->recipe.mark || cell->time == CELL_AT_ENTRY ? SAVED_STACK_COPY_SIZE
									     : STACK_COPY_SIZE) >>
				   10,
			   site->event && site->event->summary ? " and aggregated" : "");
	else if (cell->term && cell->kind != CELL_USER_STACK)
		put_memory(out, site, cell->term, cell->space);
	else
		put_text(out, cell->kind == CELL_COMM		? "$comm"
			      : cell->kind == CELL_KERNEL_STACK ? "the kernel's unwinder"
								: "frame pointers");
	put_text(out, cell->time == CELL_AT_ENTRY ? ")" : "");
}

void put_field_location(struct buffer *out, const struct site *site, const struct field *field)
{
	size_t count = field->cells.count - (field->shape.has_image || has_abi_cell(field));

	if (!count)
		put_text(out, "constant");
	for (size_t index = 0; index < count; index++) {
		put_text(out, index ? ", " : "");
		put_cell(out, site, &field->cells.items[index]);
	}
}
