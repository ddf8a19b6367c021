#include "engine/load/typed_maps.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#include "engine/attach/refusal.h"
#include "engine/load/preallocation.h"
#include "engine/read/lanes.h"
#include "engine/state.h"
#include "spec/names.h"

#define NAME_SIZE_MAX 64

struct map_types {
	struct btf *btf;
	int index, word, byte, character;
	int key, value;
};

static void free_types(struct map_types *types)
{
	btf__free(types->btf);
}

static struct map_types basic_types(void)
{
	struct map_types types = {.btf = btf__new_empty()};

	types.index = btf__add_int(types.btf, "int", 4, BTF_INT_SIGNED);
	types.word = btf__add_int(types.btf, "u64", 8, 0);
	types.byte = btf__add_int(types.btf, "u8", 1, 0);
	types.character = btf__add_int(types.btf, "char", 1, BTF_INT_SIGNED);
	return types;
}

static int array_of(const struct map_types *types, int element, size_t count)
{
	return btf__add_array(types->btf, types->index, element, count);
}

static FALLIBLE create(struct engine *engine, const struct map_types *types, int type,
		       const char *name, size_t entries, shared_map *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .btf_key_type_id = types->key,
		    .btf_value_type_id = types->value);
	size_t key_size = btf__resolve_size(types->btf, types->key),
	       value_size = btf__resolve_size(types->btf, types->value);
	int fd;

	if (type == BPF_MAP_TYPE_HASH)
		options.map_flags = map_flags_for(engine, key_size + value_size, entries);
	if (btf__load_into_kernel(types->btf))
		return explain_load_failure(errno);
	options.btf_fd = btf__fd(types->btf);
	fd = bpf_map_create(type, name, key_size, value_size, entries, &options);
	if (fd < 0)
		return explain_load_failure(errno);
	*map = arena_own_descriptor(&engine->arena, fd);
	return NULL;
}

struct bprobe_error *create_map(struct engine *engine, int type, const char *name, size_t key_size,
				size_t value_size, size_t entries, shared_map *map)
{
	GUARD(free_types) struct map_types types = basic_types();

	types.key = key_size == 4 ? types.index : array_of(&types, types.word, key_size / 8);
	types.value = array_of(&types, types.word, value_size / 8);
	return create(engine, &types, type, name, entries, map);
}

static void add_member(const struct map_types *types, const char *name, int type, size_t offset)
{
	AUTO_ARENA struct arena arena = {0};
	bool starts_with_digit = *name >= '0' && *name <= '9';

	btf__add_field(
		types->btf,
		as_identifier(arena_printf(&arena, "%s%.*s", starts_with_digit || !*name ? "_" : "",
					   NAME_SIZE_MAX, name)),
		type, (int)offset * 8, 0);
}

/* For text, a key holds only the first chunk. */
static int fetch_type(const struct map_types *types, const struct field *field,
		      const struct fetch *fetch)
{
	size_t size = fetch_is_span(fetch)	    ? TEXT_CHUNK_SIZE
		      : fetch->kind == FETCH_NUMBER ? 8
						    : fetch->size;

	if (field->display.kind == DISPLAY_TEXT)
		return array_of(types, types->character, size);
	if (size == 8)
		return types->word;
	return size % 8 ? array_of(types, types->byte, size)
			: array_of(types, types->word, size / 8);
}

static int key_type(const struct map_types *types, const field_vec *fields,
		    const struct layout *layout)
{
	AUTO_ARENA struct arena arena = {0};
	int *fetch_types = NEW_ARRAY(&arena, int, layout->fetches.count), key;
	size_t index = 0;

	vec_each(field, fields)
		vec_each(fetch, &field->fetches)
			fetch_types[index++] = fetch_type(types, field, fetch);
	key = btf__add_struct(types->btf, "key", layout->fixed_size);
	add_member(types, "event", types->index, offsetof(struct key_header, event));
	index = 0;
	vec_each(field, fields)
		for (size_t part = 0; part < field->fetches.count; part++, index++)
			add_member(types,
				   part ? arena_printf(&arena, "%.32s_%zu", field->name, part)
					: field->name,
				   fetch_types[index], layout->offsets[index]);
	return key;
}

static int row_type(const struct map_types *types, const struct aggregation *aggregation)
{
	int accumulator =
		    btf__add_struct(types->btf, "accumulator", sizeof(struct accumulator_value)),
	    row;

	add_member(types, "count", types->word, offsetof(struct accumulator_value, count));
	add_member(types, "low", types->word, offsetof(struct accumulator_value, low));
	add_member(types, "high", types->word, offsetof(struct accumulator_value, high));
	row = btf__add_struct(types->btf, "row", heat_offset(aggregation) + sizeof(struct heat));
	add_member(types, "id", types->word, offsetof(struct row, id));
	for (size_t index = 0; index < aggregation->accumulators.count; index++) {
		const struct aggregate *first = aggregation->aggregates.items;

		while (first->accumulator != index)
			first++;
		add_member(types, first->name,
			   first->kind == AGGREGATE_COUNT_HITS ? types->word : accumulator,
			   offsetof(struct row, accumulators) +
				   index * sizeof(struct accumulator_value));
	}
	add_member(types, "_lane", types->index, heat_offset(aggregation));
	return row;
}

struct bprobe_error *create_rows(struct engine *engine, const struct aggregation *aggregation,
				 size_t entries, shared_map *map)
{
	GUARD(free_types) struct map_types types = basic_types();

	types.key = key_type(&types,
			     &aggregating_action(aggregation->events.items[0], aggregation)->fields,
			     layout_of_key(engine->compiled, aggregation));
	types.value = row_type(&types, aggregation);
	return create(engine, &types, BPF_MAP_TYPE_HASH, "bprobe_rows", entries, map);
}
