#include "engine/read/dump.h"

#include <bpf/bpf.h>
#include <errno.h>

#define BATCH_BYTES (1 << 20)

struct bprobe_error *walk_map(int map, bool and_clear, batch_visitor *visit, void *context)
{
	AUTO_BUFFER struct buffer keys = {0}, values = {0};
	struct bpf_map_info info = {0};
	uint32_t info_size = sizeof(info), position, batch;
	int result = 0;

	if (!map)
		return NULL;
	if (bpf_obj_get_info_by_fd(map, &info, &info_size))
		return error_system(errno, "cannot read a BPF map");
	/* A batch has to hold a whole chain of the hash map. */
	batch = BATCH_BYTES / (info.key_size + info.value_size) + 64;
	for (bool is_first = true; !result; is_first = false) {
		uint32_t count = batch;

		result = (and_clear ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
			map, is_first ? NULL : &position, &position,
			buffer_room(&keys, (size_t)batch * info.key_size),
			buffer_room(&values, (size_t)batch * info.value_size), &count, NULL);
		if (result && errno != ENOENT)
			return error_system(errno, "cannot read the BPF map %s", info.name);
		visit(context, &(struct map_dump){.count = count,
						  .key_size = info.key_size,
						  .value_size = info.value_size,
						  .keys = (const uint8_t *)keys.bytes,
						  .values = (const uint8_t *)values.bytes});
	}
	return NULL;
}

struct copying {
	struct map_dump *dump;
	struct buffer keys, values;
};

static void gather(void *context, const struct map_dump *batch)
{
	struct copying *copying = context;

	copying->dump->count += batch->count;
	copying->dump->key_size = batch->key_size;
	copying->dump->value_size = batch->value_size;
	put_bytes(&copying->keys, batch->keys, batch->count * batch->key_size);
	put_bytes(&copying->values, batch->values, batch->count * batch->value_size);
}

struct bprobe_error *dump_map(struct arena *arena, int map, bool and_clear, struct map_dump *dump)
{
	struct copying copying = {.dump = dump};
	struct bprobe_error *error;

	*dump = (struct map_dump){0};
	error = walk_map(map, and_clear, gather, &copying);
	dump->keys = (const uint8_t *)copying.keys.bytes;
	dump->values = (const uint8_t *)copying.values.bytes;
	arena_defer(arena, free, copying.keys.bytes);
	arena_defer(arena, free, copying.values.bytes);
	return error;
}

/*
 * While a system call reads or changes a map's values, the kernel skips the kprobe programs of that
 * CPU, and of all tasks on it if the caller is preempted meanwhile. Asking for keys costs no hit.
 */
void list_keys(int map, size_t key_size, size_t most, struct buffer *keys)
{
	for (size_t count = 0; count < most; count++, keys->length += key_size) {
		char *next = buffer_room(keys, key_size);

		if (bpf_map_get_next_key(map, count ? next - key_size : NULL, next))
			return;
	}
}
