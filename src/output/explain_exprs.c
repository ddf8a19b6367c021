#include "output/explain.h"

#include <inttypes.h>

#include "base/limits.h"

static void put_fetch(struct buffer *out, const struct site *site, const struct fetch *fetch);

static void put_memory(struct buffer *out, const struct site *site, const struct expr *address,
		       enum address_space space)
{
	uint64_t offset;
	const struct expr *base = expr_split_offset(address, &offset);

	if (!base) {
		put_format(out, "@0x%" PRIx64, offset);
	} else if (base->kind == EXPR_UNAVAILABLE) {
		put_expr(out, site, base);
	} else if (base->kind == EXPR_ADDRESS && !base->name) {
		put_format(out, "@0x%" PRIx64, base->number + offset);
	} else if (base->kind == EXPR_ADDRESS) {
		put_format(out, offset ? "@%s%+" PRId64 : "@%s", base->name, offset);
	} else {
		put_format(out, "%c%s%" PRIu64 "(", (int64_t)offset < 0 ? '-' : '+',
			   space == SPACE_USER ? "u" : "", (int64_t)offset < 0 ? -offset : offset);
		put_expr(out, site, base);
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
	case ALU_FLOAT_ORDER:
		return "ordered as a float of";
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
	case BUILTIN_EXEC_ID:
		return "$pid";
	case BUILTIN_TIME:
		return "now";
	case BUILTIN_SITE:
		return "$func";
	case BUILTIN_SITE_ADDRESS:
		return INSTRUCTION_POINTER_NAME;
	case BUILTIN_CONTEXT_ADDRESS:
		return "record";
	case BUILTIN_ADDRESS_SPACE:
		return "mm";
	case BUILTIN_CALLER:
	case BUILTIN_TRUE_RETURN_ADDRESS:
		return "caller";
	case BUILTIN_THREAD_POINTER:
		return "thread pointer";
	}
	return "?";
}

static void put_alu(struct buffer *out, const struct site *site, const struct expr *expr)
{
	put_char(out, '(');
	put_expr(out, site, expr->left);
	put_format(out, " %s ", alu_spelling(expr->alu));
	put_expr(out, site, expr->right);
	put_char(out, ')');
}

void put_expr(struct buffer *out, const struct site *site, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_CONSTANT:
		put_signed(out, (int64_t)expr->number);
		break;
	case EXPR_UNAVAILABLE:
		put_format(out, "unavailable: %s", expr->name);
		break;
	case EXPR_CONTEXT:
		if (!has_registers(site))
			put_format(out, "$arg%" PRIu64, expr->number + 1);
		else
			put_format(out, "%%%s", register_name(expr->number));
		break;
	case EXPR_BUILTIN:
		put_text(out, builtin_spelling(expr->builtin));
		break;
	case EXPR_ADDRESS:
		put_char(out, '&');
		put_memory(out, site, expr, SPACE_BY_ADDRESS);
		break;
	case EXPR_LOAD:
		put_memory(out, site, expr->left, expr->space);
		break;
	case EXPR_BITS:
		put_expr(out, site, expr->left);
		if (expr->number || expr->bits % 8)
			put_format(out, ":b%u@%" PRIu64, expr->bits, expr->number);
		break;
	case EXPR_ALU:
		put_alu(out, site, expr);
		break;
	case EXPR_SAVED_TIME:
		put_text(out, expr->number == SAVED_AT_ENTRY ? "entry time" : "mark time");
		break;
	case EXPR_HAS_MARK:
		put_text(out, "has the mark");
		break;
	case EXPR_ABSENT:
		put_text(out, "none");
		break;
	case EXPR_CHOICE:
	case EXPR_ARMS:
		put_text(out, expr->kind == EXPR_CHOICE ? "(" : "");
		put_expr(out, site, expr->left);
		put_text(out, expr->kind == EXPR_CHOICE ? " ? " : " : ");
		put_expr(out, site, expr->right);
		put_text(out, expr->kind == EXPR_CHOICE ? ")" : "");
		break;
	case EXPR_FRAME:
		put_format(out, "frame %" PRIu64 " by ", expr->number);
		put_fetch(out, site, expr->fetch);
		break;
	case EXPR_LENGTH:
		put_text(out, "the length of ");
		put_fetch(out, site, expr->fetch);
		break;
	case EXPR_WALK:
	case EXPR_LOCAL:
	case EXPR_STEPS:
	case EXPR_SET:
	case EXPR_LABEL:
	case EXPR_JUMP:
	case EXPR_OPEN:
	case EXPR_CLOSE:
	case EXPR_PUT:
		put_text(out, expr->name ?: "a walk");
		break;
	case EXPR_SAVED:
	case EXPR_MATCH:
	case EXPR_SAME_TEXT:
		put_fetch(out, site, expr->fetch);
		if (expr->kind != EXPR_SAVED)
			put_format(out, expr->name ? " ~ \"%s\"" : " == ", expr->name);
		if (expr->other)
			put_fetch(out, site, expr->other);
		break;
	}
}

static void put_fetch(struct buffer *out, const struct site *site, const struct fetch *fetch)
{
	if (fetch->time == FETCH_AT_MARK) {
		put_text(out, "saved by the mark");
		return;
	}
	put_text(out, fetch->time == FETCH_AT_ENTRY ? "$entry(" : "");
	if (IS_ONE_OF(fetch->kind, FETCH_NUMBER, FETCH_STREAM))
		put_expr(out, site, fetch->expr);
	else if (IS_ONE_OF(fetch->source, TEXT_OF_PATH, TEXT_OF_DENTRY)) {
		put_text(out, fetch->source == TEXT_OF_PATH ? "the path at " : "the dentry at ");
		put_expr(out, site, fetch->expr);
	} else if (fetch->expr && fetch->kind != FETCH_USER_STACK)
		put_memory(out, site, fetch->expr, fetch->space);
	else
		put_text(out, fetch->kind == FETCH_COMM		  ? "$comm"
			      : fetch->kind == FETCH_KERNEL_STACK ? "the kernel's unwinder"
								  : "frame pointers");
	put_text(out, fetch->time == FETCH_AT_ENTRY ? ")" : "");
}

static void put_unwinding(struct buffer *out, const struct fetch *fetch)
{
	put_format(out, fetch->time == FETCH_AT_ENTRY ? "$entry(%s)" : "%s",
		   "unwound in the kernel, by .eh_frame");
}

void put_field_location(struct buffer *out, const struct site *site, const struct field *field)
{
	size_t count = field->fetches.count - (field->display.has_exec_id || has_abi_fetch(field));

	if (!count)
		put_text(out, "constant");
	for (size_t index = 0; index < count; index++) {
		const struct fetch *fetch = &field->fetches.items[index];

		put_text(out, index ? ", " : "");
		if (fetch->kind == FETCH_UNWOUND_STACK && fetch->time != FETCH_AT_MARK)
			put_unwinding(out, fetch);
		else
			put_fetch(out, site, fetch);
	}
}
