#include "engine/watch/rewrites.h"

#include "engine/internal.h"

/* The headers and the build id are in there. */
#define HEAD_SIZE 4096

struct head {
	off_t file_size;
	char bytes[HEAD_SIZE];
};

struct probed_file {
	const struct binary *binary;
	struct head head;
	bool is_rewritten;
};

static struct head head_of(const struct binary *binary)
{
	struct head head = {0};
	struct stat status;

	if (!fstat(binary->fd, &status) && pread(binary->fd, head.bytes, HEAD_SIZE, 0) > 0)
		head.file_size = status.st_size;
	return head;
}

static struct probed_file *find_file(const struct engine *engine, const struct binary *binary)
{
	vec_each(file, &engine->probed_files)
		if ((*file)->binary == binary)
			return *file;
	return NULL;
}

void watch_rewrites(struct engine *engine)
{
	vec_each(probe, &engine->compiled->probes)
		if (file_of(probe) && !find_file(engine, file_of(probe)))
			vec_push(&engine->arena, &engine->probed_files,
				 NEW(&engine->arena, struct probed_file, .binary = file_of(probe),
				     .head = head_of(file_of(probe))));
}

bool is_rewritten(const struct engine *engine, const struct binary *file)
{
	const struct probed_file *found = find_file(engine, file);

	return found && found->is_rewritten;
}

/* `touch` changes the time alone. */
static bool has_other_contents(const struct probed_file *file)
{
	struct head now;

	if (contents_are_current(file->binary->contents))
		return false;
	now = head_of(file->binary);
	return now.file_size != file->head.file_size ||
	       memcmp(now.bytes, file->head.bytes, HEAD_SIZE) != 0;
}

void follow_rewrites(struct engine *engine)
{
	vec_each(file, &engine->probed_files) {
		if ((*file)->is_rewritten || !has_other_contents(*file))
			continue;
		pthread_mutex_lock(&engine->links_lock);
		(*file)->is_rewritten = true;
		pthread_mutex_unlock(&engine->links_lock);
		remove_stopped(engine);
		notify(engine->options->notices,
		       "%s was overwritten, so its probes are removed; attach again to trace the "
		       "new code",
		       (*file)->binary->path);
	}
}
