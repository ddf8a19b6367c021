#include "base/mapping.h"

#include <sys/mman.h>

struct region {
	void *start;
	size_t size;
};

static void unmap(void *region)
{
	munmap(((struct region *)region)->start, ((struct region *)region)->size);
}

void *map_shared(struct arena *arena, int fd, size_t offset, size_t size, bool is_writable)
{
	void *start = mmap(NULL, size, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, fd,
			   (off_t)offset);

	if (start == MAP_FAILED)
		return NULL;
	arena_defer(arena, unmap, NEW(arena, struct region, .start = start, .size = size));
	return start;
}
