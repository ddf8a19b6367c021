#include "process/mapped_files.h"

#include <errno.h>

#include "process/dynamic_linker.h"
#include "process/files.h"
#include "process/programs.h"

const binary_vec *files_mapped(struct files *files)
{
	if (files->has_mapped)
		return &files->mapped;
	files->has_mapped = true;
	if (files->command)
		files->mapped = files_loaded_by(
			files, program_of(files, files_try_open(files, "", files->command)));
	vec_each(pid, &files->pids)
		add_process(files, &files->mapped, *pid, NULL);
	return &files->mapped;
}

const binary_vec *files_beside(struct files *files, struct binary *binary)
{
	binary_vec **known = (binary_vec **)table_slot(files->arena, &files->beside,
						       (const void *)&binary, sizeof(void *));
	binary_vec *beside = *known;
	pid_vec processes = {0};

	if (holds_file(files_mapped(files), binary))
		return &files->mapped;
	if (beside)
		return beside;
	beside = *known = NEW_ARRAY(files->arena, binary_vec, 1);
	vec_push(files->arena, beside, binary);
	if (!binary->in_container)
		add_needed_files(files, beside);
	vec_each(each, &files->mapped)
		add_file_once(files, beside, *each);
	if (!files->mapped.count && binary_is_library(binary))
		processes = numbered_entries(files->arena, "/proc");
	vec_each(pid, &processes)
		if (*pid != getpid())
			add_process(files, beside, *pid, binary);
	return beside;
}
