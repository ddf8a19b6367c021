#include "process/vdso.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"

struct binary *files_vdso(struct files *files)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings =
		files->vdso ? (mapping_vec){0} : process_address_space(&arena, getpid());

	vec_each(mapping, &mappings) {
		AUTO_CLOSE int copy =
			same(mapping->path, VDSO_PATH) ? memfd_create("vdso", MFD_CLOEXEC) : -1;

		if (copy >= 0 &&
		    !write_fully(copy, (const void *)mapping->start,
				 mapping->end - mapping->start) &&
		    succeeded(binary_open(files->arena, take_descriptor(&copy), VDSO_PATH,
					  &files->vdso)))
			files->vdso->paths = &files->paths;
	}
	return files->vdso;
}

bool is_vdso(const struct binary *binary)
{
	return same(binary->path, VDSO_PATH);
}
