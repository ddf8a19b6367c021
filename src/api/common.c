#include "api/common.h"

#include <errno.h>
#include <sys/param.h>

#include "api/handles.h"
#include "base/file.h"
#include "base/limits.h"
#include "process/mapped_files.h"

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
	vec_each(site, &model->sites)
		each_field(field, &(*site)->ir)
			if (field->display.has_exec_id)
				return true;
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
			if (copies_stack(&action->fields) && uses_ring(action) &&
			    !session->has_ring_size)
				session->engine_options.ring_size = RING_SIZE_FOR_STACKS;
	}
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
