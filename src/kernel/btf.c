#include "kernel/btf.h"

#include <bpf/btf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/table.h"
#include "base/text.h"
#include "ir/namesakes.h"

/* After this many searches for a function, an index is cheaper. */
#define SEARCHES_BEFORE_INDEX 16

struct btf_types {
	struct arena *arena;
	struct btf *btf;
	struct btf_types *base;
	uint32_t first_id, end_id;
	struct table converted;
	struct table functions;
	unsigned searches;
};

static void free_btf(void *btf)
{
	btf__free(btf);
}

struct bprobe_error *btf_types_open(struct arena *arena, const char *path, struct btf_types *base,
				    struct btf_types **types)
{
	struct btf *btf = btf__parse_split(path, base ? base->btf : NULL);

	if (!btf)
		return error_system(errno, "cannot read the BTF in %s", path);
	arena_defer(arena, free_btf, btf);
	*types = NEW(arena, struct btf_types, .arena = arena, .btf = btf, .base = base,
		     .first_id = base ? base->end_id : 1, .end_id = btf__type_cnt(btf));
	return NULL;
}

static const char *name_at(const struct btf_types *types, uint32_t offset)
{
	const char *name = btf__name_by_offset(types->btf, offset);

	return name && *name ? name : NULL;
}

static const struct type *convert(struct btf_types *types, uint32_t id);

static struct member enumerator(const struct btf_types *types, const struct btf_type *raw,
				size_t index)
{
	const struct btf_enum *narrow = btf_enum(raw) + index;
	const struct btf_enum64 *wide = btf_enum64(raw) + index;

	if (btf_is_enum64(raw))
		return (struct member){.name = name_at(types, wide->name_off),
				       .value = btf_enum64_value(wide)};
	return (struct member){.name = name_at(types, narrow->name_off),
			       .value = btf_kflag(raw) ? (uint64_t)narrow->val
						       : (uint32_t)narrow->val};
}

static void load_members(struct type *type)
{
	struct btf_types *types = type->source;
	const struct btf_type *raw = btf__type_by_id(types->btf, type->source_id);

	for (uint32_t index = 0; index < btf_vlen(raw); index++) {
		const struct btf_member *member = btf_members(raw) + index;
		const struct btf_param *parameter = btf_params(raw) + index;

		if (type->kind == TYPE_ENUM)
			vec_push(types->arena, &type->members, enumerator(types, raw, index));
		else if (type->kind != TYPE_FUNCTION)
			vec_push(types->arena, &type->members,
				 {.name = name_at(types, member->name_off),
				  .type = convert(types, member->type),
				  .bit_offset = btf_member_bit_offset(raw, index),
				  .bits = btf_member_bitfield_size(raw, index)});
		else if (parameter->type)
			vec_push(types->arena, &type->members,
				 {.name = name_at(types, parameter->name_off),
				  .type = convert(types, parameter->type)});
		else
			type->is_variadic = true;
	}
}

/* A declaration stands for the definition of the same name, if there is one. */
static void complete(struct type *type)
{
	const struct type *defined = btf_types_named(type->source, type->kind, type->name);

	if (defined) {
		type_members(defined);
		*type = *defined;
	}
}

static void describe(struct btf_types *types, const struct btf_type *raw, struct type *type)
{
	switch (btf_kind(raw)) {
	case BTF_KIND_INT:
		type->kind = TYPE_INTEGER;
		type->is_signed = btf_int_encoding(raw) & BTF_INT_SIGNED;
		type->is_character = same(type->name, "char");
		type->size = raw->size;
		return;
	case BTF_KIND_FLOAT:
		type->kind = TYPE_FLOAT;
		type->size = raw->size;
		return;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		type->kind = btf_is_any_enum(raw) ? TYPE_ENUM
			     : btf_is_struct(raw) ? TYPE_STRUCT
						  : TYPE_UNION;
		type->is_signed = type->kind == TYPE_ENUM && btf_kflag(raw);
		type->size = raw->size;
		type->load_members = load_members;
		return;
	case BTF_KIND_FWD:
		type->kind = btf_kflag(raw) ? TYPE_UNION : TYPE_STRUCT;
		type->is_incomplete = true;
		type->load_members = complete;
		return;
	case BTF_KIND_ARRAY:
		type->kind = TYPE_ARRAY;
		type->count = btf_array(raw)->nelems;
		type->target = convert(types, btf_array(raw)->type);
		return;
	case BTF_KIND_PTR:
		type->kind = TYPE_POINTER;
		type->size = sizeof(void *);
		break;
	case BTF_KIND_FUNC_PROTO:
		type->kind = TYPE_FUNCTION;
		type->load_members = load_members;
		break;
	case BTF_KIND_TYPEDEF:
		type->kind = TYPE_TYPEDEF;
		break;
	case BTF_KIND_CONST:
	case BTF_KIND_VOLATILE:
		type->kind = TYPE_QUALIFIED;
		type->name = btf_is_const(raw) ? "const" : "volatile";
		break;
	default:
		return;
	}
	type->target = convert(types, raw->type);
}

static const struct type *convert(struct btf_types *types, uint32_t id)
{
	const struct btf_type *raw = id ? btf__type_by_id(types->btf, id) : NULL;
	struct type **slot, *type;

	if (!raw)
		return &type_void;
	if (btf_is_restrict(raw) || btf_is_type_tag(raw) || btf_is_func(raw) || btf_is_var(raw))
		return convert(types, raw->type);
	slot = (struct type **)table_slot(types->arena, &types->converted, &id, sizeof(id));
	if (*slot)
		return *slot;
	*slot = type = NEW(types->arena, struct type, .name = name_at(types, raw->name_off),
			   .source = types, .source_id = id);
	describe(types, raw, type);
	return type;
}

static bool is_of_kind(const struct btf_type *raw, enum type_kind kind)
{
	return kind == TYPE_STRUCT     ? btf_is_struct(raw)
	       : kind == TYPE_UNION    ? btf_is_union(raw)
	       : kind == TYPE_ENUM     ? btf_is_any_enum(raw) && btf_vlen(raw)
	       : kind == TYPE_TYPEDEF  ? btf_is_typedef(raw) || btf_is_int(raw)
	       : kind == TYPE_FUNCTION ? btf_is_func(raw)
				       : btf_is_var(raw);
}

/* The next of this file's own types, from `id` on, with that kind and name; 0 if there is none. */
static uint32_t search(const struct btf_types *types, uint32_t id, enum type_kind kind,
		       const char *name)
{
	for (; id < types->end_id; id++) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);

		if (is_of_kind(raw, kind) && same(name_at(types, raw->name_off), name))
			return id;
	}
	return 0;
}

static void add_definitions(struct btf_types *types, uint32_t id, enum type_kind kind,
			    const char *name, namesake_vec *namesakes)
{
	for (; (id = search(types, id, kind, name)); id++) {
		const struct type *type = convert(types, id);
		const member_vec *members = type_members(type);

		add_namesake(types->arena, namesakes, type,
			     arena_printf(types->arena, "of %" PRIu64 " bytes%s%s", type_size(type),
					  members->count ? " that starts with " : "",
					  members->count ? members->items->name ?: "a union" : ""));
		if (kind != TYPE_STRUCT && kind != TYPE_UNION && kind != TYPE_ENUM)
			return;
	}
}

const struct type *btf_types_named(struct btf_types *types, enum type_kind kind, const char *name)
{
	namesake_vec namesakes = {0};

	add_definitions(types, types->first_id, kind, name, &namesakes);
	if (!namesakes.count && types->base)
		add_definitions(types, 1, kind, name, &namesakes);
	return one_of_namesakes(types->arena, &namesakes);
}

static void index_functions(struct btf_types *types)
{
	for (uint32_t id = types->first_id; id < types->end_id; id++) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);

		if (btf_is_func(raw))
			*table_name_slot(types->arena, &types->functions,
					 name_at(types, raw->name_off) ?: "") = (void *)raw;
	}
}

const struct type *btf_types_function(struct btf_types *types, const char *name)
{
	const struct btf_type *raw;

	if (++types->searches < SEARCHES_BEFORE_INDEX) {
		uint32_t id = search(types, types->first_id, TYPE_FUNCTION, name);

		return id ? convert(types, id) : NULL;
	}
	if (!types->functions.entries)
		index_functions(types);
	raw = table_get_name(&types->functions, name);
	return raw ? convert(types, raw->type) : NULL;
}

bool btf_types_enumerator(struct btf_types *types, const char *name, struct member *found)
{
	for (uint32_t id = types->end_id - 1; id; id--) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);

		for (size_t index = 0; btf_is_any_enum(raw) && index < btf_vlen(raw); index++) {
			*found = enumerator(types, raw, index);
			if (same(found->name, name)) {
				found->type = convert(types, id);
				return true;
			}
		}
	}
	return false;
}

void btf_types_suggest(struct btf_types *types, enum type_kind kind, struct suggestion *suggestion)
{
	for (uint32_t id = 1; id < types->end_id; id++) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);

		if (is_of_kind(raw, kind) && raw->name_off)
			suggest_consider(suggestion, name_at(types, raw->name_off));
	}
}
