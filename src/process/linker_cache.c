/* /etc/ld.so.cache in glibc's new format, which before 2.32 follows the old one in the file. */
#include "process/linker_cache.h"

#include "arch/arch.h"
#include "base/file.h"
#include "base/text.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define WHEEL_HASH_LENGTH 8

struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count, unused[6];
};

struct cache_entry {
	uint32_t flags, name, path, unused;
	uint64_t capabilities;
};

static bool is_stem_of(const char *name, const char *file_name)
{
	const char *after = file_name + strlen(name);

	if (!starts_with(file_name, name))
		return false;
	if (!*after || (strstr(name, ".so") && *after == '.'))
		return true;
	/* The libraries that a Python wheel bundles have a hash there: libssl-3e69114b.so.3. */
	if (*after == '-' && strspn(after + 1, "0123456789abcdef") == WHEEL_HASH_LENGTH)
		after += 1 + WHEEL_HASH_LENGTH;
	/* A version may come before the suffix, as in libpython3.11.so and libc-2.31.so. */
	if (*after == '-' || *after == '.')
		after += 1 + strspn(after + 1, "0123456789.");
	return after[-1] == '.' && starts_with(after, "so") && (!after[2] || after[2] == '.');
}

bool is_short_for(const char *name, const char *file_name)
{
	return is_stem_of(name, file_name) ||
	       (starts_with(file_name, "lib") && strstr(file_name, ".so") &&
		is_stem_of(name, file_name + 3));
}

cached_library_vec read_linker_cache(struct arena *arena, const char *root)
{
	size_t size = 0;
	const char *file = read_regular(arena, root, "/etc/ld.so.cache", &size);
	const char *cache = file ? memmem(file, size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
	cached_library_vec libraries = {0};
	struct cache_header header;
	struct cache_entry entry;

	if (!cache || (size -= cache - file) < sizeof(header))
		return libraries;
	memcpy(&header, cache, sizeof(header));
	for (size_t at = sizeof(header); header.count-- && at + sizeof(entry) <= size;
	     at += sizeof(entry)) {
		memcpy(&entry, cache + at, sizeof(entry));
		if (entry.flags == ARCH_LINKER_CACHE_FLAGS && !entry.capabilities &&
		    entry.name < size && entry.path < size)
			vec_push(arena, &libraries,
				 {.name = cache + entry.name, .path = cache + entry.path});
	}
	return libraries;
}
