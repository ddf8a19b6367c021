#include "engine/watch/rewrites.h"

#include <stdatomic.h>

/* The bytes at a file's start to compare. They hold the headers and the build id. */
#define HEAD_SIZE 4096

struct head {
	off_t file_size;
	char bytes[HEAD_SIZE];
};

struct probed_file {
	const struct binary *binary;
	struct head head;
	atomic_bool is_rewritten; /* the guard's thread reads it */
};

static struct head head_of(const struct binary *binary)
{
	struct head head = {0};
	struct stat status;

	if (!fstat(binary->fd, &status) && pread(binary->fd, head.bytes, HEAD_SIZE, 0) > 0)
		head.file_size = status.st_size;
	return head;
}

static struct probed_file *find_file(const struct rewrite_watch *watch, const struct binary *binary)
{
	vec_each(file, &watch->files)
		if ((*file)->binary == binary)
			return *file;
	return NULL;
}

void watch_rewrites(struct rewrite_watch *watch, struct arena *arena,
		    const struct compiled *compiled)
{
	vec_each(probe, &compiled->probes)
		if (file_of(probe) && !find_file(watch, file_of(probe)))
			vec_push(arena, &watch->files,
				 NEW(arena, struct probed_file, .binary = file_of(probe),
				     .head = head_of(file_of(probe))));
}

bool is_rewritten(const struct rewrite_watch *watch, const struct binary *file)
{
	const struct probed_file *found = find_file(watch, file);

	return found && found->is_rewritten;
}

/* Compares the bytes too, since `touch` changes only the time. */
static bool has_other_contents(const struct probed_file *file)
{
	struct head now;

	if (contents_are_current(file->binary->contents))
		return false;
	now = head_of(file->binary);
	return now.file_size != file->head.file_size ||
	       memcmp(now.bytes, file->head.bytes, HEAD_SIZE) != 0;
}

const struct binary *next_rewritten(struct rewrite_watch *watch)
{
	vec_each(file, &watch->files) {
		if (!(*file)->is_rewritten && has_other_contents(*file)) {
			(*file)->is_rewritten = true;
			return (*file)->binary;
		}
	}
	return NULL;
}
