/*
 * Rows are stored under the key that BPF itself finds for the file, when bprobe maps it. So they
 * serve only mappings of these very bytes, on any file system, and in processes yet to come.
 */
#include "engine/load/unwind_tables.h"

#include <bpf/bpf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/limits.h"
#include "bpf/abi/state.h"
#include "compile/unwind_rows.h"
#include "engine/read/dump.h"
#include "engine/state.h"
#include "lang/python.h"
#include "process/vdso.h"

static bool find_key(const struct engine *engine, const struct binary *binary, struct file_key *key)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, binary->fd, 0);
	uint64_t address = is_vdso(binary) ? getauxval(AT_SYSINFO_EHDR) : (uintptr_t)page;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	struct mapping_search search;
	bool is_found = !bpf_prog_test_run_opts(engine->maps.identify, &run) && run.retval &&
			!bpf_map_lookup_elem(engine->maps.identity, &(uint32_t){0}, &search);

	munmap(page, 1);
	if (is_found)
		*key = search.found.key;
	/* Another reader of a pinned set can have run the program in between. */
	return is_found && search.found.mapping.start == address &&
	       contents_are_current(binary->contents);
}

static uint32_t store_file(struct engine *engine, struct binary *binary)
{
	struct known_file file = {0};
	struct file_key key;

	if (!find_key(engine, binary, &key))
		return 0;
	if (!bpf_map_lookup_elem(engine->maps.files, &key, &file))
		return file.id;
	if (is_python(binary)) {
		AUTO_ERROR struct bprobe_error *error = read_python_layout(binary, &file.python);

		file.is_python = !error;
		if (error)
			notify(engine->options->notices,
			       "%s, so its stacks have only native frames", error->message);
	}
	file.id = __atomic_add_fetch(&engine->control->last_file, 1, __ATOMIC_RELAXED);
	return bpf_map_update_elem(engine->maps.files, &key, &file, BPF_NOEXIST) ? 0 : file.id;
}

/* 0 if BPF cannot know the file. */
static uint32_t id_of(struct engine *engine, struct binary *binary)
{
	uint32_t **id = (uint32_t **)table_slot(&engine->arena, &engine->unwinding.ids,
						(const void *)&binary, sizeof(void *));

	if (!*id)
		*id = NEW(&engine->arena, uint32_t, store_file(engine, binary));
	return **id;
}

void introduce_file(struct engine *engine, struct binary *binary)
{
	if (engine->maps.identify && !engine->is_detached)
		id_of(engine, binary);
}

/* The directory goes last, since a hit that finds it expects the leaves. */
static void store_region(const struct engine *engine, struct binary *binary, struct node_key key)
{
	AUTO_ARENA struct arena arena = {0};
	struct unwind_node directory = {0}, leaf;
	unwind_row_vec rows;

	if (!bpf_map_lookup_elem(engine->maps.unwind, &key, &leaf))
		return;
	rows = compile_unwind_rows(&arena, binary, key.region);
	if (rows.count > (size_t)NODE_LENGTH * NODE_LENGTH ||
	    !contents_are_intact(binary->contents))
		return;
	for (size_t first = 0; first < rows.count; first += NODE_LENGTH) {
		leaf = (struct unwind_node){.count = MIN(rows.count - first, NODE_LENGTH)};
		for (size_t index = 0; index < leaf.count; index++) {
			leaf.starts[index] = rows.items[first + index].start;
			leaf.rules[index] = rows.items[first + index].rule;
		}
		directory.starts[directory.count++] = leaf.starts[0];
		key.index = directory.count;
		if (bpf_map_update_elem(engine->maps.unwind, &key, &leaf, BPF_ANY))
			return;
	}
	key.index = 0;
	bpf_map_update_elem(engine->maps.unwind, &key, &directory, BPF_NOEXIST);
}

void load_unwind_rows(struct engine *engine, struct binary *binary, uint64_t offset)
{
	const uint64_t region[] = {(uintptr_t)binary, offset >> REGION_BITS};
	void **is_tried;

	if (!engine->maps.identify || engine->is_detached || offset > UINT32_MAX)
		return;
	is_tried = table_slot(&engine->arena, &engine->unwinding.regions, region, sizeof(region));
	if (!*is_tried && id_of(engine, binary) &&
	    (!binary->elf || succeeded(binary_require_elf(binary))))
		store_region(engine, binary,
			     (struct node_key){.file = id_of(engine, binary), .region = region[1]});
	*is_tried = engine;
}

static uint64_t code_size(const struct binary *binary)
{
	uint64_t size = 0;

	vec_each(segment, &binary->segments)
		size += segment->p_flags & PF_X ? segment->p_filesz : 0;
	return size;
}

void preload_unwind_rows(struct engine *engine)
{
	uint64_t budget = engine->mode.outlives_process ? PINNED_PRELOAD_SIZE : PRELOAD_SIZE;

	vec_each(file, &engine->options->stack_files) {
		introduce_file(engine, *file);
		if (code_size(*file) > budget)
			continue;
		budget -= code_size(*file);
		vec_each(segment, &(*file)->segments)
			for (uint64_t offset = segment->p_offset >> REGION_BITS << REGION_BITS;
			     segment->p_flags & PF_X &&
			     offset < segment->p_offset + segment->p_filesz;
			     offset += 1 << REGION_BITS)
				load_unwind_rows(engine, *file, offset);
	}
}

static void keep_texts(void *context, const struct map_dump *batch)
{
	struct engine *engine = context;

	for (size_t index = 0; index < batch->count; index++) {
		void **known =
			table_slot(&engine->arena, &engine->unwinding.texts,
				   batch->values + index * batch->value_size, sizeof(uint32_t));

		*known =
			*known
				?: arena_copy(&engine->arena, batch->keys + index * batch->key_size,
					      sizeof(struct python_text));
	}
}

const struct python_text *python_text_of(struct engine *engine, uint32_t id)
{
	if (id && !table_get(&engine->unwinding.texts, &id, sizeof(id)))
		error_discard(walk_map(engine->maps.python_texts, false, keep_texts, engine));
	return table_get(&engine->unwinding.texts, &id, sizeof(id));
}
