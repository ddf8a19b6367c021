#include "resolve/sites/builds.h"

#include <fcntl.h>

#include "base/file.h"

/* After the note's header and its name, "GNU". */
#define ID_OFFSET (sizeof(Elf64_Nhdr) + 4)

static uint64_t start_of(struct build_id id)
{
	uint64_t start = 0;

	if (id.size >= sizeof(start))
		memcpy(&start, id.bytes, sizeof(start));
	return start;
}

static uint64_t loaded_build(const char *module)
{
	AUTO_ARENA struct arena arena = {0};
	const char *path = arena_printf(&arena, "/sys/module/%s/notes/.note.gnu.build-id", module);
	size_t size = 0;
	const uint8_t *note = (const uint8_t *)read_file_at(&arena, AT_FDCWD, path, &size);

	return size > ID_OFFSET ? start_of((struct build_id){.bytes = note + ID_OFFSET,
							     .size = size - ID_OFFSET})
				: 0;
}

static bool reads_values(const struct probe_ir *ir)
{
	AUTO_ARENA struct arena arena = {0};

	each_field(field, ir)
		return true;
	return exprs_of(&arena, ir).count;
}

uint64_t build_needed_by(const struct kernel *kernel, const struct site *site)
{
	if (!is_kernel_code(site) || !site->target.module ||
	    (site->target.at_entry && !reads_values(&site->ir)))
		return 0;
	if (site->target.image)
		return start_of(binary_build_id(site->target.image));
	if (site->target.at_entry && !table_get_name(&kernel->module_types, site->target.module))
		return 0;
	return loaded_build(site->target.module);
}
