#include "resolve/fields/syscall_abi.h"

#include "resolve/fields/declared.h"

/* The kernel notes the ABI for each call, since a 64-bit process can make 32-bit calls too. */
static const struct expr *is_in_compat_call(struct evaluation *evaluation)
{
	struct arena *arena = evaluation->arena;
	const struct type *task = NULL;
	struct member thread, word;
	struct btf_types *types;
	const struct expr *address;

	if (succeeded(kernel_types(&evaluation->resolver->kernel, NULL, &types)))
		task = btf_types_named(types, TYPE_STRUCT, "task_struct");
	if (!task || !type_find_member(task, "thread_info", &thread) ||
	    !type_find_member(thread.type, COMPAT_CALL_MEMBER, &word))
		return expr_unavailable(arena, "the kernel's BTF does not describe thread_info");
	address = expr_offset(arena, expr_builtin(arena, BUILTIN_TASK),
			      (thread.bit_offset + word.bit_offset) / 8);
	return expr_bits(arena, expr_load(arena, address, type_size(word.type), SPACE_KERNEL),
			 COMPAT_CALL_BIT, 1, false);
}

void add_abi_fetch(struct evaluation *evaluation, const struct result *source, struct field *field)
{
	const struct site *site = evaluation->site;
	struct fetch fetch = {.kind = FETCH_NUMBER};

	if (evaluation->resolver->omits_abi_fetches)
		return;
	if (source->field && has_abi_fetch(source->field))
		fetch = source->field->fetches.items[source->field->fetches.count - 1];
	else if (is_user_site(site))
		fetch.expr = expr_constant(
			evaluation->arena,
			binary_code(site->target.binary, site->target.address).is_32_bit);
	else if (evaluation->has_no_hit)
		fetch.expr = expr_constant(evaluation->arena, false);
	else
		fetch.expr = is_in_compat_call(evaluation);
	add_fetch(evaluation->arena, field, fetch);
}

bool lacks_abi_fetches(const struct model *model)
{
	vec_each(site, &model->sites)
		each_field(field, &(*site)->ir)
			if (shows_syscalls(&field->display) && !has_abi_fetch(field))
				return true;
	return false;
}
