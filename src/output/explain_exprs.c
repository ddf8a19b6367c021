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

static const char *alu_spelling(enum alu alu)
{
	switch (alu) {
	case ALU_ADD:
		return "+";
	case ALU_SUBTRACT:
		return "-";
	case ALU_MULTIPLY:
		return "*";
	case ALU_DIVIDE:
	case ALU_DIVIDE_SIGNED:
		return "/";
	case ALU_REMAINDER:
	case ALU_REMAINDER_SIGNED:
		return "%";
	case ALU_AND:
		return "&";
	case ALU_OR:
		return "|";
	case ALU_XOR:
		return "^";
	case ALU_SHIFT_LEFT:
		return "<<";
	case ALU_SHIFT_RIGHT:
	case ALU_SHIFT_RIGHT_SIGNED:
		return ">>";
	case ALU_SWAP_BYTES:
		return "byte-swapped in";
	case ALU_EQUAL:
		return "==";
	case ALU_NOT_EQUAL:
		return "!=";
	case ALU_LESS:
	case ALU_LESS_SIGNED:
		return "<";
	case ALU_GREATER:
	case ALU_GREATER_SIGNED:
		return ">";
	case ALU_BOTH:
		return "&&";
	case ALU_EITHER:
		return "||";
	}
	return "?";
}

static const char *builtin_spelling(enum builtin builtin)
{
	switch (builtin) {
	case BUILTIN_PID:
		return "$pid";
	case BUILTIN_TID:
		return "$tid";
	case BUILTIN_PPID:
		return "$ppid";
	case BUILTIN_UID:
		return "$uid";
	case BUILTIN_CPU:
		return "$cpu";
	case BUILTIN_CGROUP:
		return "$cgroup";
	case BUILTIN_UNDER_CGROUP:
		return "--cgroup";
	case BUILTIN_TASK:
		return "$current";
	case BUILTIN_COMM_ADDRESS:
		return "$comm";
	case BUILTIN_IMAGE:
		return "$pid";
	case BUILTIN_TIME:
		return "now";
	case BUILTIN_SITE:
		return "$func";
	case BUILTIN_SITE_ADDRESS:
		return "%ip";
	case BUILTIN_CONTEXT_ADDRESS:
		return "record";
	case BUILTIN_ADDRESS_SPACE:
		return "mm";
	case BUILTIN_CALLER:
		return "caller";
	}
	return "?";
}

static void put_alu(struct buffer *out, const struct site *site, const struct term *term)
{
	put_char(out, '(');
	put_term(out, site, term->left);
	put_format(out, " %s ", alu_spelling(term->alu));
	put_term(out, site, term->right);
	put_char(out, ')');
}

void put_term(struct buffer *out, const struct site *site, const struct term *term)
{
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
		put_text(out, builtin_spelling(term->builtin));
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
