#include "resolve/fields/paths.h"

#include <fcntl.h>

#include "base/text.h"
#include "resolve/fields/kernel_objects.h"

struct bprobe_error *path_fetch(struct evaluation *evaluation, const struct result *result,
				struct span span, struct fetch *fetch)
{
	const struct expr *address = NULL;
	const struct type *type = kernel_object(evaluation, result, &address);
	const char *name = type ? type->name : NULL;

	*fetch = (struct fetch){.kind = FETCH_TEXT,
				.space = SPACE_KERNEL,
				.expr = address,
				.source = same(name, "dentry") ? TEXT_OF_DENTRY : TEXT_OF_PATH};
	if (same(name, "file"))
		fetch->expr = member_address(evaluation, address, "file", "f_path");
	else if (!same(name, "path") && !same(name, "dentry"))
		return error_hint(
			error_at(
				span,
				"the type `path` is for the kernel's struct file, path and dentry"),
			"a name that is text takes `string`, and a descriptor `fd`");
	return NULL;
}

/* If the expression is made only of what an entry saved, what it is at the entry; else NULL. */
static const struct expr *as_entry_sees_it(struct arena *arena, const struct expr *expr)
{
	const struct expr *whole =
		expr->kind == EXPR_BITS ? as_entry_sees_it(arena, expr->left) : NULL;

	if (whole)
		return expr_bits(arena, whole, expr->number, expr->bits, expr->is_signed);
	return expr->kind == EXPR_SAVED && expr->fetch->time == FETCH_AT_ENTRY ? expr->fetch->expr
									       : NULL;
}

static const struct expr *path_behind(struct evaluation *evaluation, const struct expr *descriptor)
{
	struct arena *arena = evaluation->arena;
	const struct expr *task = expr_builtin(arena, BUILTIN_TASK);
	const struct expr *table =
		member_value(evaluation, member_value(evaluation, task, "task_struct", "files"),
			     "files_struct", "fdt");
	const struct expr *file =
		expr_load(arena,
			  expr_alu(arena, ALU_ADD, member_value(evaluation, table, "fdtable", "fd"),
				   expr_alu_constant(arena, ALU_MULTIPLY, descriptor, WORD_SIZE)),
			  WORD_SIZE, SPACE_KERNEL);

	return expr_choice(
		arena,
		expr_alu(arena, ALU_LESS, descriptor,
			 member_value(evaluation, table, "fdtable", "max_fds")),
		expr_choice(arena, file, member_address(evaluation, file, "file", "f_path"),
			    expr_absent(arena)),
		expr_choice(arena, expr_alu_constant(arena, ALU_EQUAL, descriptor, AT_FDCWD),
			    member_address(evaluation,
					   member_value(evaluation, task, "task_struct", "fs"),
					   "fs_struct", "pwd"),
			    expr_absent(arena)));
}

struct bprobe_error *descriptor_fetch(struct evaluation *evaluation, const struct result *result,
				      struct span span, struct fetch *fetch)
{
	struct arena *arena = evaluation->arena;
	const struct expr *descriptor, *earlier;

	if (result->value.type && !type_is(result->value.type, TYPE_INTEGER))
		return error_at(span, "this is %s, not a descriptor",
				type_text(arena, result->value.type));
	descriptor = expr_bits(arena, value_number(arena, &result->value), 0, 32, true);
	/* By the return, an argument can have been closed, and its number given to another file. */
	earlier = as_entry_sees_it(arena, descriptor);
	*fetch = (struct fetch){.kind = FETCH_TEXT,
				.time = earlier ? FETCH_AT_ENTRY : FETCH_NOW,
				.space = SPACE_KERNEL,
				.source = TEXT_OF_PATH,
				.expr = path_behind(evaluation, earlier ?: descriptor)};
	return NULL;
}
