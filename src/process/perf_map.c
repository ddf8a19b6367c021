/*
 * A line is "START SIZE NAME". A JIT only appends, also when it reuses an address, and a line has
 * no time. So each look at the file bounds the time of the lines that came since the last.
 */
#include "process/perf_map.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "process/proc.h"

#define BLOCK_BITS 14
#define SYMBOL_SIZE_MAX (1 << 28)
#define TAIL_SIZE 64
/* A file's time comes from a clock that only advances at each tick. */
#define TICK_MAX 10000000
/* Nanoseconds between checks whether a process has ended, after which its file stays as it is. */
#define LIFE_CHECK_INTERVAL 2000000000
#define START_TIME_FIELD 22

struct period {
	uint64_t after, by;
};

struct growth {
	off_t size;
	struct period written;
	uint64_t last_write; /* the last line came no earlier */
};

struct line {
	struct jit_symbol symbol;
	struct period written;
};

typedef VEC(const struct line *) line_vec;

struct perf_map {
	pid_t pid;
	int directory, file; /* -1 until they are found */
	char name[sizeof("perf-2147483647.map")];
	uid_t owner;
	bool has_ended;
	bool has_new_code;	  /* since the last look */
	struct perf_map *earlier; /* of the process that had the number before */
	uint64_t born, looked_at, checked_at, modified;
	VEC(struct growth) growths;
	size_t growths_read;
	off_t read_to;
	char tail[TAIL_SIZE]; /* the bytes before that, to notice a file that was written anew */
	struct table blocks;
};

static uint64_t monotonic_of(clockid_t clock, struct timespec time)
{
	struct timespec now;
	int64_t age;

	clock_gettime(clock, &now);
	age = (now.tv_sec - time.tv_sec) * 1000000000 + now.tv_nsec - time.tv_nsec;
	return MAX((int64_t)monotonic_time() - age, 1);
}

/* 0 if the process has gone. */
static uint64_t birth_of(pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	const char *field = task_stat_field(&arena, pid, START_TIME_FIELD);
	long ticks = field ? strtol(field, NULL, 10) : 0, rate = sysconf(_SC_CLK_TCK);

	return field ? monotonic_of(
			       CLOCK_BOOTTIME,
			       (struct timespec){.tv_sec = ticks / rate,
						 .tv_nsec = ticks % rate * (1000000000 / rate)})
		     : 0;
}

/* The last number of NSpid is the one that the process knows itself by. */
static pid_t own_number(pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	char *status = read_file(&arena, arena_printf(&arena, "/proc/%d/status", pid));
	char *line = status ? strstr(status, "\nNSpid:") : NULL;

	if (!line)
		return pid;
	line[strcspn(line + 1, "\n") + 1] = '\0';
	return (pid_t)strtol(strrchr(line, '\t') ?: "", NULL, 10);
}

/* A process can enter a container, or become another user, before it generates code. */
static void find_directory(struct perf_map *map, bool is_alive)
{
	AUTO_ARENA struct arena arena = {0};

	close_descriptor(&map->directory);
	map->directory = locate_file(
		is_alive ? arena_printf(&arena, "/proc/%d/root", process_live_thread(map->pid))
			 : "",
		"/tmp");
	snprintf(map->name, sizeof(map->name), "perf-%d.map", own_number(map->pid));
	map->owner = task_status_number(map->pid, "Uid", 10, 0);
}

/* Anyone can write to /tmp, and an earlier process of this number can have left a file. */
static int open_file(const struct perf_map *map)
{
	AUTO_CLOSE int located = openat(map->directory, map->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (located >= 0 && !fstat(located, &status) &&
	    (!status.st_uid || status.st_uid == map->owner) &&
	    monotonic_of(CLOCK_REALTIME, status.st_mtim) + TICK_MAX >= map->born)
		return open_located(located);
	return -1;
}

static void read_new_lines(struct perf_maps *maps, struct perf_map *map);

/* A file that was deleted serves until another has its name. */
static void follow_name(struct perf_maps *maps, struct perf_map *map)
{
	struct stat status;
	int file = map->file < 0 || (!fstat(map->file, &status) && !status.st_nlink)
			   ? open_file(map)
			   : -1;

	if (file < 0)
		return;
	read_new_lines(maps, map);
	close_descriptor(&map->file);
	map->file = file;
	map->modified = map->read_to = 0;
}

static void look_at(struct perf_maps *maps, struct perf_map *map)
{
	uint64_t before = map->looked_at, modified;
	struct stat status;

	map->looked_at = monotonic_time();
	if (map->directory >= 0)
		follow_name(maps, map);
	if (map->file < 0 || fstat(map->file, &status))
		return;
	modified = status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec;
	if (modified == map->modified &&
	    map->growths.items[map->growths.count - 1].size == status.st_size)
		return;
	map->modified = modified;
	modified = monotonic_of(CLOCK_REALTIME, status.st_mtim);
	/* A file's time means nothing if the wall clock was set meanwhile. */
	if (modified + TICK_MAX < before || modified > monotonic_time())
		modified = 0;
	vec_push(&maps->arena, &map->growths,
		 {.size = status.st_size,
		  .written = {.after = before,
			      .by = MIN(monotonic_time(),
					modified ? modified + TICK_MAX : UINT64_MAX)},
		  .last_write = MAX(before, modified)});
}

static void close_map(void *argument)
{
	struct perf_map *map = argument;

	close_descriptor(&map->directory);
	close_descriptor(&map->file);
}

static struct perf_map *add_map(struct perf_maps *maps, pid_t pid)
{
	struct perf_map **map =
		(struct perf_map **)table_slot(&maps->arena, &maps->by_pid, &pid, sizeof(pid));
	uint64_t born = birth_of(pid);

	*map = NEW(&maps->arena, struct perf_map, .pid = pid, .directory = -1, .file = -1,
		   .earlier = *map, .born = born ?: maps->start_time,
		   .checked_at = monotonic_time());
	vec_push(&maps->arena, &(*map)->growths, {0});
	arena_defer(&maps->arena, close_map, *map);
	find_directory(*map, born);
	look_at(maps, *map);
	return *vec_push(&maps->arena, &maps->watched, *map);
}

static bool is_of_later_process(const struct perf_map *map, uint64_t born)
{
	return born > map->born + TICK_MAX;
}

void perf_maps_watch(struct perf_maps *maps, pid_t pid)
{
	struct perf_map *map = table_get(&maps->by_pid, &pid, sizeof(pid));

	if (!map || (!map->has_new_code && is_of_later_process(map, birth_of(pid))))
		add_map(maps, pid);
	else
		map->has_new_code = !map->has_ended;
}

/* Returns whether the file can still grow. */
static bool tend(struct perf_maps *maps, struct perf_map *map, uint64_t now)
{
	bool is_moving = map->has_new_code && map->file < 0;

	if (is_moving || now - map->checked_at > LIFE_CHECK_INTERVAL) {
		uint64_t born = birth_of(map->pid);

		map->checked_at = now;
		map->has_ended = !born || is_of_later_process(map, born);
	}
	if (is_moving && !map->has_ended && process_is_running(map->pid))
		find_directory(map, true);
	map->has_new_code = false;
	look_at(maps, map);
	if (map->has_ended)
		close_descriptor(&map->directory);
	return !map->has_ended;
}

void perf_maps_look(struct perf_maps *maps)
{
	uint64_t now = monotonic_time();
	size_t kept = 0;

	maps->has_open_files = false;
	vec_each(map, &maps->watched) {
		if (!tend(maps, *map, now))
			continue;
		maps->has_open_files |= (*map)->file >= 0;
		maps->watched.items[kept++] = *map;
	}
	maps->watched.count = kept;
}

static void add_line(struct perf_maps *maps, struct perf_map *map, char *text,
		     struct period written)
{
	struct line line = {.written = written};
	const struct line *kept;

	text[strcspn(text, "\r\n")] = '\0';
	line.symbol.start = strtoull(text, &text, 16);
	line.symbol.size = strtoull(text, &text, 16);
	if (*text != ' ' || !text[1] || line.symbol.size - 1 >= SYMBOL_SIZE_MAX ||
	    line.symbol.start >> USER_ADDRESS_BITS)
		return;
	line.symbol.name = arena_strdup(&maps->arena, text + 1);
	kept = arena_copy(&maps->arena, &line, sizeof(line));
	for (uint64_t block = line.symbol.start >> BLOCK_BITS;
	     block <= (line.symbol.start + line.symbol.size - 1) >> BLOCK_BITS; block++) {
		line_vec **lines =
			(line_vec **)table_slot(&maps->arena, &map->blocks, &block, sizeof(block));

		*lines = *lines ?: NEW_ARRAY(&maps->arena, line_vec, 1);
		vec_push(&maps->arena, *lines, kept);
	}
}

static bool read_tail(const struct perf_map *map, char *tail)
{
	size_t size = MIN(map->read_to, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);
	return pread(map->file, tail, size, map->read_to - (off_t)size) == (ssize_t)size;
}

/* The JVM writes the whole file anew at each request. A line that has no end yet waits. */
static void read_new_lines(struct perf_maps *maps, struct perf_map *map)
{
	AUTO_FCLOSE FILE *file = map->growths_read < map->growths.count && map->file >= 0
					 ? fdopen(fcntl(map->file, F_DUPFD_CLOEXEC, 0), "r")
					 : NULL;
	AUTO_FREE char *text = NULL;
	char tail[TAIL_SIZE];
	size_t room = 0;
	ssize_t length;

	if (!file)
		return;
	if (!read_tail(map, tail) || memcmp(tail, map->tail, TAIL_SIZE) != 0)
		map->read_to = 0;
	fseeko(file, map->read_to, SEEK_SET);
	while ((length = getline(&text, &room, file)) > 0 && text[length - 1] == '\n') {
		const struct growth *growth;

		while (map->growths_read < map->growths.count &&
		       map->growths.items[map->growths_read].size < map->read_to + length)
			map->growths_read++;
		if (map->growths_read == map->growths.count)
			break;
		growth = &map->growths.items[map->growths_read];
		map->read_to += length;
		add_line(maps, map, text,
			 (struct period){.after = map->read_to == growth->size
							  ? growth->last_write
							  : growth->written.after,
					 .by = growth->written.by});
	}
	map->growths_read = map->growths.count;
	read_tail(map, map->tail);
}

const struct jit_symbol *perf_maps_find(struct perf_maps *maps, pid_t pid, uint64_t from,
					uint64_t until, uint64_t address)
{
	static const struct jit_symbol either;
	struct perf_map *map = table_get(&maps->by_pid, &pid, sizeof(pid)) ?: add_map(maps, pid);
	const struct jit_symbol *found = NULL, *later = NULL;
	uint64_t block = address >> BLOCK_BITS;
	const line_vec *lines;

	while (map->earlier && from < map->born)
		map = map->earlier;
	read_new_lines(maps, map);
	lines = table_get(&map->blocks, &block, sizeof(block));
	for (size_t index = lines ? lines->count : 0; index-- > 0;) {
		const struct line *line = lines->items[index];

		if (address - line->symbol.start >= line->symbol.size)
			continue;
		if (line->written.after > until) {
			later = &line->symbol;
			continue;
		}
		if (found && !same(found->name, line->symbol.name))
			return &either;
		found = &line->symbol;
		if (line->written.by <= from)
			break;
	}
	/* Some JITs write a line only when they exit, or are asked to. */
	return found ?: later;
}
