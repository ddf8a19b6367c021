#include "api/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

#define STALL_NANOSECONDS 1000000000

struct bprobe_error *open_destination(struct arena *arena, const char *path, bool is_replaced,
				      struct destination *destination)
{
	struct stat status;

	destination->fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : STDOUT_FILENO;
	if (destination->fd < 0)
		return error_system(errno, "cannot write to %s", path);
	if (!path)
		return NULL;
	arena_own_descriptor(arena, destination->fd);
	/* For a symbolic link, replace the file that it leads to, and keep the link. */
	if (is_replaced && !fstat(destination->fd, &status) && S_ISREG(status.st_mode) &&
	    status.st_nlink)
		destination->replaced_path =
			read_link(arena, arena_printf(arena, "/proc/self/fd/%d", destination->fd));
	return NULL;
}

/*
 * Replaces the file by a rename, so that a collector never sees half of it. The new file keeps the
 * old one's owner and mode.
 */
static FALLIBLE replace_file(const char *path, const struct buffer *text)
{
	AUTO_ARENA struct arena arena = {0};
	char *draft = arena_printf(&arena, "%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
	struct bprobe_error *error = NULL;
	struct stat old;

	if (fd < 0)
		return error_system(errno, "cannot create %s", draft);
	if (!stat(path, &old) && !fchown(fd, old.st_uid, old.st_gid))
		fchmod(fd, old.st_mode & 0777);
	if (write_fully(fd, text->bytes, text->length) || rename(draft, path)) {
		error = error_system(errno, "cannot replace %s", path);
		unlink(draft);
	}
	return error;
}

/* The first signal to stop still drains everything. A later one gives up on a stalled reader. */
static FALLIBLE write_stream(const struct destination *destination, const struct buffer *text,
			     size_t *written)
{
	while (*written < text->length) {
		bool was_stopping = *destination->is_stopping;
		uint64_t start = monotonic_time();
		ssize_t more = write_some(destination->fd, text->bytes + *written,
					  text->length - *written);

		if (more >= 0)
			*written += more;
		else if (errno != EINTR)
			return error_system(errno, "cannot write the output");
		else if (was_stopping && monotonic_time() - start > STALL_NANOSECONDS)
			return error_system(0, "gave up on the output, which nobody is reading");
	}
	return NULL;
}

struct bprobe_error *write_destination(const struct destination *destination, struct buffer *text,
				       size_t *written)
{
	struct bprobe_error *error;

	*written = 0;
	error = destination->replaced_path ? replace_file(destination->replaced_path, text)
					   : write_stream(destination, text, written);
	text->length = 0;
	return error;
}
