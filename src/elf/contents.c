#include "elf/contents.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/limits.h"

struct contents {
	struct contents *prev, *next;
	char *start; /* NULL unless libelf has mapped the file */
	size_t size;
	int fd;
	struct stat status;
	uint64_t written_at, confirmed_at; /* between these the file had these bytes */
	bool is_copy, is_outdated;
	volatile sig_atomic_t has_faulted;
};

/* The SIGBUS handler can take the lock, since no thread touches a file while it holds that. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct contents *watched;
static size_t copied_bytes;
static struct sigaction earlier_action;
/* libelf reads the headers before it tells where it has mapped them. */
static _Thread_local struct contents *volatile being_opened;

static struct contents *owner_of(const char *address)
{
	struct contents *owner;

	pthread_mutex_lock(&lock);
	for (owner = watched; owner; owner = owner->next)
		if ((uintptr_t)address - (uintptr_t)owner->start < owner->size)
			break;
	pthread_mutex_unlock(&lock);
	return owner ?: being_opened;
}

static bool fill_with_zeros(char *address)
{
	struct contents *owner = owner_of(address);
	char *page = address - (uintptr_t)address % getpagesize();

	if (!owner)
		return false;
	owner->has_faulted = true;
	return mmap(page, owner->start ? owner->start + owner->size - page : 1,
		    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
		    -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *details, void *context)
{
	int saved = errno;

	if (details->si_code == BUS_ADRERR && fill_with_zeros(details->si_addr)) {
		errno = saved;
	} else if (earlier_action.sa_handler == SIG_DFL) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (earlier_action.sa_flags & SA_SIGINFO) {
		earlier_action.sa_sigaction(number, details, context);
	} else {
		earlier_action.sa_handler(number);
	}
}

/* An ignored SIGBUS stays ignored, for a command to inherit. */
static void catch_bus_errors(void)
{
	struct sigaction action = {.sa_sigaction = on_bus_error,
				   .sa_flags = SA_SIGINFO | SA_ONSTACK};

	if (!sigaction(SIGBUS, NULL, &earlier_action) && earlier_action.sa_handler != SIG_IGN)
		sigaction(SIGBUS, &action, NULL);
}

static void end_elf(void *elf)
{
	elf_end(elf);
}

static void stop_watching(void *argument)
{
	struct contents *contents = argument;

	pthread_mutex_lock(&lock);
	DL_DELETE(watched, contents);
	copied_bytes -= contents->is_copy ? contents->size : 0;
	pthread_mutex_unlock(&lock);
}

static int64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000ll + time.tv_nsec;
}

/*
 * `cp -p` sets the mtime back, so the ctime counts, unless an unlink explains it. A time that is
 * yet to come is of another clock, and says nothing.
 */
static uint64_t time_of_last_write(const struct stat *status, uint64_t now)
{
	struct timespec wall;
	int64_t age;

	clock_gettime(CLOCK_REALTIME, &wall);
	age = nanoseconds(wall) - nanoseconds(status->st_nlink ? status->st_ctim : status->st_mtim);
	return age < 0 || (uint64_t)age > now ? 0 : now - age;
}

static struct contents *describe(struct arena *arena, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct contents *contents =
		NEW(arena, struct contents, .fd = fd, .confirmed_at = monotonic_time());

	pthread_once(&once, catch_bus_errors);
	if (!fstat(fd, &contents->status))
		contents->written_at =
			time_of_last_write(&contents->status, contents->confirmed_at);
	return contents;
}

/*
 * Watches only a mapped file. libelf keeps one on the heap if it decompressed it or could not map
 * it.
 */
static void watch(struct arena *arena, struct contents *contents, Elf *elf)
{
	size_t size = 0;
	char *start = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : NULL;

	if (!start || (uintptr_t)start % getpagesize())
		return;
	contents->start = start;
	contents->size = size;
	pthread_mutex_lock(&lock);
	DL_PREPEND(watched, contents);
	pthread_mutex_unlock(&lock);
	arena_defer(arena, stop_watching, contents);
}

struct contents *contents_open(struct arena *arena, int fd, Elf **elf)
{
	struct contents *contents = being_opened = describe(arena, fd);

	elf_version(EV_CURRENT);
	*elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	being_opened = NULL;
	arena_defer(arena, end_elf, *elf);
	watch(arena, contents, *elf);
	/* Remap as shared: the kernel writes other tracers' breakpoints into private mappings. */
	if (contents->start)
		(void)mmap(contents->start, contents->size, PROT_READ, MAP_SHARED | MAP_FIXED, fd,
			   0);
	return contents;
}

struct contents *contents_adopt(struct arena *arena, int fd, Elf *elf)
{
	struct contents *contents = describe(arena, fd);

	watch(arena, contents, elf);
	return contents;
}

static bool has_room_for(size_t size)
{
	return size <= FILE_COPY_SIZE_MAX &&
	       __atomic_load_n(&copied_bytes, __ATOMIC_RELAXED) + size <= FILE_COPIES_SIZE_MAX;
}

/* The copy is shared memory, which MADV_DONTNEED leaves intact, as it does a file. */
void contents_keep(struct contents *contents)
{
	size_t size = contents->size;
	void *copy;

	if (!contents->start || contents->is_copy || contents->is_outdated || !has_room_for(size))
		return;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE,
		    -1, 0);
	if (copy == MAP_FAILED)
		return;
	memcpy(copy, contents->start, size);
	if (!contents_are_current(contents) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, contents->start) ==
		    MAP_FAILED) {
		munmap(copy, size);
		return;
	}
	pthread_mutex_lock(&lock);
	contents->is_copy = true;
	copied_bytes += size;
	pthread_mutex_unlock(&lock);
}

bool contents_are_current(struct contents *contents)
{
	uint64_t now = monotonic_time();
	struct stat status;

	contents->is_outdated =
		contents->is_outdated || contents->has_faulted ||
		(contents->fd >= 0 &&
		 (fstat(contents->fd, &status) || status.st_size != contents->status.st_size ||
		  nanoseconds(status.st_mtim) != nanoseconds(contents->status.st_mtim)));
	if (!contents->is_outdated)
		contents->confirmed_at = now;
	return !contents->is_outdated;
}

bool contents_are_intact(struct contents *contents)
{
	return contents->is_copy || contents_are_current(contents);
}

bool contents_were_current(struct contents *contents, uint64_t time)
{
	return time >= contents->written_at &&
	       (time <= contents->confirmed_at || contents_are_current(contents));
}
