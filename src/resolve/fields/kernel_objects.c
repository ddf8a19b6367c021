#include "resolve/fields/kernel_objects.h"

#include "kernel/paths.h"

const struct expr *member_address(struct evaluation *evaluation, const struct expr *object,
				  const char *type, const char *members)
{
	struct member member;

	if (!kernel_member(&evaluation->resolver->kernel, type, members, &member))
		return expr_unavailable(evaluation->arena,
					arena_printf(evaluation->arena,
						     "the kernel's BTF has no %s.%s", type,
						     members));
	return expr_offset(evaluation->arena, object, member.bit_offset / 8);
}

const struct expr *member_value(struct evaluation *evaluation, const struct expr *object,
				const char *type, const char *members)
{
	struct member member;
	bool is_known = kernel_member(&evaluation->resolver->kernel, type, members, &member);

	return expr_load(evaluation->arena, member_address(evaluation, object, type, members),
			 is_known ? type_size(member.type) : WORD_SIZE, SPACE_KERNEL);
}

const struct type *kernel_object(struct evaluation *evaluation, const struct result *result,
				 const struct expr **address)
{
	const struct value *value = &result->value;
	bool is_pointer = type_is(value->type, TYPE_POINTER);
	const struct type *type = is_pointer ? type_plain(value->type)->target : value->type;

	/* A program's pointer must never make bprobe show the kernel's memory. */
	if (!type_is(type, TYPE_STRUCT) ||
	    (reads_program(evaluation->site) &&
	     (is_pointer ? result->pointee_space : value->space) != SPACE_KERNEL))
		return NULL;
	*address = is_pointer ? value_number(evaluation->arena, value)
		   : value->place == VALUE_IN_MEMORY
			   ? value->expr
			   : expr_unavailable(evaluation->arena, "it is not in memory");
	return type_plain(type);
}
