#include "resolve/fields/syscall_abi.h"

/* The kernel notes this for each call, since a 64-bit process can make 32-bit calls too. */
static const struct term *is_in_compat_call(struct evaluation *evaluation)
{
	struct arena *arena = evaluation->arena;
	const struct type *task = NULL;
	struct member thread, word;
	struct btf_types *types;
	const struct term *address;

	if (succeeded(kernel_types(&evaluation->resolver->kernel, NULL, &types)))
		task = btf_types_named(types, TYPE_STRUCT, "task_struct");
	if (!task || !type_find_member(task, "thread_info", &thread) ||
	    !type_find_member(thread.type, COMPAT_CALL_MEMBER, &word))
		return term_unavailable(arena, "the kernel's BTF does not describe thread_info");
	address = term_offset(arena, term_builtin(arena, BUILTIN_TASK),
			      (thread.bit_offset + word.bit_offset) / 8);
	return term_bits(arena, term_load(arena, address, type_size(word.type), SPACE_KERNEL),
			 COMPAT_CALL_BIT, 1, false);
}

void add_abi_cell(struct evaluation *evaluation, const struct result *source, struct field *field)
{
	const struct site *site = evaluation->site;
	struct cell cell = {.kind = CELL_NUMBER};

	if (evaluation->resolver->omits_abi_cells)
		return;
	if (source->field && has_abi_cell(source->field))
		cell = source->field->cells.items[source->field->cells.count - 1];
	else if (site->kind == SITE_USER)
		cell.term = term_constant(evaluation->arena,
					  binary_code(site->binary, site->address).is_32_bit);
	else if (evaluation->has_no_hit)
		cell.term = term_constant(evaluation->arena, false);
	else
		cell.term = is_in_compat_call(evaluation);
	add_cell(evaluation->arena, field, cell);
}

bool lacks_abi_cells(const struct model *model)
{
	vec_each(site, &model->sites)
		vec_each(field, &(*site)->recipe.fields)
			if (shows_syscalls(&field->shape) && !has_abi_cell(field))
				return true;
	return false;
}
