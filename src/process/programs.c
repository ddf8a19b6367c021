#include "process/programs.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "process/files.h"
#include "process/identity.h"

struct binary *program_of(struct files *files, struct binary *command)
{
	char line[256] = "", *rest = line + 2, *word;

	if (!command || command->elf || pread(command->fd, line, sizeof(line) - 1, 0) < 2 ||
	    !starts_with(line, "#!"))
		return command;
	line[strcspn(line, "\n")] = '\0';
	while ((word = strsep(&rest, " \t")))
		if (*word && *word != '-' && !same(file_name_of(word), "env"))
			return files_try_open(
				files, "",
				strchr(word, '/') ? word : find_on_path(files->arena, "", word));
	return command;
}

struct binary *files_program_of(struct files *files, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	pid_t thread = process_live_thread(pid);
	mapping_vec mappings = process_mappings(&arena, thread);
	AUTO_CLOSE int located = locate_file("", arena_printf(&arena, "/proc/%d/exe", thread));
	struct stat program;

	if (located >= 0 && !fstat(located, &program))
		vec_each(mapping, &mappings)
			if (is_mapping_of(mapping, located, &program))
				return files_open_mapping(files, thread, mapping);
	return NULL;
}

const binary_vec *files_programs(struct files *files)
{
	if (files->has_programs)
		return &files->programs;
	files->has_programs = true;
	add_file_once(files, &files->programs,
		      program_of(files, files_try_open(files, "", files->command)));
	vec_each(pid, &files->pids)
		add_file_once(files, &files->programs, files_program_of(files, *pid));
	return &files->programs;
}

void add_process(struct files *files, binary_vec *list, pid_t pid, const struct binary *wanted)
{
	AUTO_ARENA struct arena arena = {0};
	pid_t thread = process_live_thread(pid);
	mapping_vec mappings = process_mappings(&arena, thread);
	bool is_wanted = !wanted;

	vec_each(mapping, &mappings)
		is_wanted = is_wanted || (mapping->inode == wanted->status.st_ino &&
					  files_open_mapping(files, thread, mapping) == wanted);
	vec_each(mapping, &mappings) {
		struct binary *binary =
			is_wanted ? files_open_mapping(files, thread, mapping) : NULL;

		add_file_once(files, list, binary);
		if (binary)
			add_file_once(files, list,
				      files_open_doubtful_layer(files, thread, mapping, binary));
	}
}

binary_vec files_of_process(struct files *files, pid_t pid)
{
	binary_vec list = {0};

	add_process(files, &list, pid, NULL);
	return list;
}
