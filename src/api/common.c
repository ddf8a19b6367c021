#include "api/common.h"

#include <errno.h>
#include <sys/param.h>

#include "api/handles.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/dynamic_linker.h"
#include "process/mapped_files.h"
#include "process/programs.h"
#include "process/vdso.h"

struct bprobe_error *copy_sized(void *ours, size_t size, const void *theirs)
{
	size_t given = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, size);
	for (size_t at = size; at < given; at++)
		if (((const char *)theirs)[at])
			return error_input(
				"an option is set that this version of libbprobe does not have");
	if (theirs)
		memcpy(ours, theirs, MIN(size, given));
	return NULL;
}

bool needs_user_symbols(const struct model *model)
{
	vec_each(site, &model->sites) {
		/* A watchpoint follows its file into new processes. */
		if ((*site)->target.sampling.watched && (*site)->target.binary)
			return true;
		each_field(field, &(*site)->ir)
			if (field->display.has_exec_id)
				return true;
	}
	return false;
}

void prepare_for_user_symbols(struct bprobe_session *session)
{
	session->engine_options.spaces = &session->spaces;
	files_mapped(&session->resolver.files);
	vec_each(site, &session->model.sites) {
		if ((*site)->target.binary)
			binary_keep((*site)->target.binary);
		vec_each(action, &(*site)->ir.actions)
			if (unwinds_stack(&action->fields) && action->verb == VERB_PRINT &&
			    !session->pin_name && !session->has_ring_size)
				session->engine_options.ring_size = RING_SIZE_FOR_STACKS;
	}
}

static bool has_unwound_stacks(const struct model *model)
{
	vec_each(site, &model->sites)
		vec_each(action, &(*site)->ir.actions)
			if (unwinds_stack(&action->fields))
				return true;
	return false;
}

/* A pinned set has no reader to give it the rows of other files, so it gets all that it could meet.
 */
static void add_files_of_all(struct files *files, const struct model *model, binary_vec *list)
{
	pid_vec processes = numbered_entries(files->arena, "/proc");
	struct table seen = {0};

	vec_each(site, &model->sites) {
		const struct binary *probed = is_user_site(*site) ? (*site)->target.binary : NULL;
		void **is_seen =
			table_slot(files->arena, &seen, (const void *)&probed, sizeof(void *));

		if (!*is_seen)
			vec_each(pid, &processes)
				add_process(files, list, *pid, probed);
		*is_seen = *site;
	}
}

void list_stack_files(struct bprobe_session *session)
{
	binary_vec *list = &session->engine_options.stack_files;
	struct files *files = &session->resolver.files;

	if (!has_unwound_stacks(&session->model))
		return;
	vec_each(site, &session->model.sites)
		add_file_once(files, list, (*site)->target.binary);
	if (list->count && !list->items[0]->in_container &&
	    !holds_file(files_mapped(files), list->items[0]))
		add_needed_files(files, list);
	/* Every stack ends in the C library. */
	vec_each(file, files_mapped(files))
		if (starts_with(file_name_of((*file)->path), "libc.so"))
			add_file_once(files, list, *file);
	vec_each(file, files_mapped(files))
		add_file_once(files, list, *file);
	add_file_once(files, list, files_vdso(files));
	if (session->pin_name && !files_mapped(files)->count)
		add_files_of_all(files, &session->model, list);
}

struct bprobe_error *require_running_kernel(const struct bprobe_session *session)
{
	return images_require_running(&session->resolver.images);
}

struct bprobe_error *write_buffer(int fd, struct buffer *buffer)
{
	size_t length = buffer->length;

	buffer->length = 0;
	return write_fully(fd, buffer->bytes, length)
		       ? error_system(errno, "cannot write the output")
		       : NULL;
}

struct bprobe_error *require_text_or_json(enum bprobe_format format)
{
	return IS_ONE_OF(format, BPROBE_FORMAT_TEXT, BPROBE_FORMAT_JSON)
		       ? NULL
		       : error_input("this command prints text or json");
}

void give_sized(void *theirs, const void *ours, size_t size)
{
	size_t given = *(const size_t *)theirs;

	if (given > sizeof(given))
		memcpy((char *)theirs + sizeof(given), (const char *)ours + sizeof(given),
		       MIN(size, given) - sizeof(given));
}
