#include "engine/read/dump.h"

#include <bpf/bpf.h>
#include <errno.h>

#define BATCH_BYTES (1 << 20)

struct bprobe_error *dump_map(struct arena *arena, int map, bool and_clear, struct map_dump *dump)
{
	AUTO_BUFFER struct buffer keys = {0}, values = {0};
	struct bpf_map_info info = {0};
	uint32_t info_size = sizeof(info), position, batch;
	int result = 0;

	*dump = (struct map_dump){0};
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
		keys.length += (size_t)count * info.key_size;
		values.length += (size_t)count * info.value_size;
	}
	*dump = (struct map_dump){.count = keys.length / info.key_size,
				  .key_size = info.key_size,
				  .value_size = info.value_size,
				  .keys = arena_copy(arena, keys.bytes, keys.length),
				  .values = arena_copy(arena, values.bytes, values.length)};
	return NULL;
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
