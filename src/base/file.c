#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/buffer.h"

#define READ_SIZE 65536
#define LARGEST_FILE ((size_t)256 << 20)

char *read_descriptor(struct arena *arena, int fd, size_t *length)
{
	AUTO_BUFFER struct buffer text = {0};
	ssize_t got;
	char *kept;

	while ((got = TEMP_FAILURE_RETRY(read(fd, buffer_room(&text, READ_SIZE), READ_SIZE))) > 0) {
		text.length += got;
		if (text.length > LARGEST_FILE) {
			errno = EFBIG;
			return NULL;
		}
	}
	if (got < 0)
		return NULL;
	if (length)
		*length = text.length;
	buffer_text(&text);
	kept = checked_realloc(text.bytes, text.length + 1);
	text.bytes = NULL;
	arena_defer(arena, free, kept);
	return kept;
}

char *read_file_at(struct arena *arena, int directory, const char *path, size_t *length)
{
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : read_descriptor(arena, fd, length);
}

char *read_file(struct arena *arena, const char *path)
{
	return read_file_at(arena, AT_FDCWD, path, NULL);
}

long read_number_at(int directory, const char *path)
{
	AUTO_ARENA struct arena arena = {0};
	const char *text = read_file_at(&arena, directory, path, NULL);

	return text ? strtol(text, NULL, 10) : -1;
}

long read_number(const char *path)
{
	return read_number_at(AT_FDCWD, path);
}

int write_fully(int fd, const void *bytes, size_t length)
{
	while (length) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, length));

		/* Another process may have made a shared terminal or pipe non-blocking. */
		if (written < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
			continue;
		}
		if (written < 0)
			return -1;
		bytes = (const char *)bytes + written;
		length -= written;
	}
	return 0;
}
