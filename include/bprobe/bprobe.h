/*
 * libbprobe: probes for the kernel, programs and USDT points, from one-line specs.
 *
 * Create a session, add specs, resolve, attach, then wait and read until you detach. A function
 * that can fail returns NULL, or an error that the caller frees. A session is for one thread at a
 * time, and threads can each have their own. The library prints nothing by itself, unless memory
 * runs out: that ends the process.
 */
#ifndef BPROBE_BPROBE_H
#define BPROBE_BPROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bprobe_error;
struct bprobe_session;
struct bprobe_event;
struct bprobe_row;
struct bprobe_output;

/* Of this header, and of the library in use. */
#define BPROBE_VERSION "0.1.0"
const char *bprobe_version(void);

const char *bprobe_error_message(const struct bprobe_error *error);
/* Whether a spec or an option was wrong, as opposed to the system failing or refusing. */
bool bprobe_error_is_input(const struct bprobe_error *error);
/* The errno behind it, or 0. */
int bprobe_error_code(const struct bprobe_error *error);
/* The whole report, with the spec, a caret and a hint. Safe for a terminal. The caller frees it. */
char *bprobe_error_report(const struct bprobe_error *error);
void bprobe_error_free(struct bprobe_error *error);

/* Makes a name or a text from a traced program safe for a terminal. The caller frees it. */
char *bprobe_escape(const char *text);

enum bprobe_format {
	BPROBE_FORMAT_TEXT,
	BPROBE_FORMAT_JSON,
	BPROBE_FORMAT_FOLDED,
	BPROBE_FORMAT_PERFETTO,
	BPROBE_FORMAT_PROMETHEUS,
	BPROBE_FORMAT_KERNEL,
	BPROBE_FORMAT_FLAMEGRAPH,
	BPROBE_FORMAT_PPROF, /* binary */
};

/* Set `size` to the struct's size, and zero the rest for the defaults. */
struct bprobe_options {
	size_t size;
	/* Gets what is worth telling the user, and stops nothing. Safe for a terminal. */
	void (*notice)(void *context, const char *text);
	void *notice_context;
	/* Called as long work such as "attaching" goes on, and last with `done` at `total`. */
	void (*progress)(void *context, const char *work, size_t done, size_t total);
};

struct bprobe_error *bprobe_create(const struct bprobe_options *options,
				   struct bprobe_session **session);
/* Detaches, if need be. */
void bprobe_destroy(struct bprobe_session *session);

/*
 * Takes a setting as the command's long option of that name does: "pid", "tid", "comm", "uid",
 * "follow", "cgroup", "exclude", "buffer", "max-keys", "max-string", "driver" and so on. A flag's
 * value is NULL. "intervals" is a flag that lets aggregates be printed while attached, and
 * "pretty" one that shows containers by their contents. "command" names a program that is going to
 * be run. "graph" gives the root of a call graph, which takes the place of specs. Settings come
 * before bprobe_resolve.
 */
struct bprobe_error *bprobe_set(struct bprobe_session *session, const char *name,
				const char *value);

/* Specs come before bprobe_resolve too; afterwards, adding one is an error. */
struct bprobe_error *bprobe_add_spec(struct bprobe_session *session, const char *spec);
/* "-" is standard input. */
struct bprobe_error *bprobe_add_spec_file(struct bprobe_session *session, const char *path);
/* The contents of a spec file. `name` stands for the file in errors. */
struct bprobe_error *bprobe_add_spec_text(struct bprobe_session *session, const char *text,
					  size_t length, const char *name);
/* The specs as they were added, each on one line and counted from 0; NULL past the last. */
const char *bprobe_list_spec(const struct bprobe_session *session, size_t index);
/* Finds the sites and compiles the plans. Needs no privilege. */
struct bprobe_error *bprobe_resolve(struct bprobe_session *session);
size_t bprobe_event_count(const struct bprobe_session *session);
/* Once attached, without those that the kernel refused. */
size_t bprobe_site_count(const struct bprobe_session *session);

/* Traces a child that has been forked and is waiting to exec, from that exec on. */
void bprobe_trace_child(struct bprobe_session *session, pid_t pid);
/* Arms every site, or none. */
struct bprobe_error *bprobe_attach(struct bprobe_session *session);
/*
 * After bprobe_attach: calls `release`, which lets that child go on and must not wait for it. Where
 * the kernel would raise a USDT semaphore in the wrong page, this keeps the child under ptrace
 * until its files are mapped, and raises the right one.
 */
void bprobe_release_child(struct bprobe_session *session, pid_t pid, void (*release)(void *context),
			  void *context);
/* No hit counts from now on. Safe in a signal handler. */
void bprobe_disarm(struct bprobe_session *session);
/* Removes the probes. What they produced can still be read. A notice tells if that is nothing. */
void bprobe_detach(struct bprobe_session *session);

/* Sleeps until a batch of events is ready, a traced process ends or a signal comes: up to 50 ms. */
void bprobe_wait(struct bprobe_session *session, int milliseconds);
/*
 * For a loop of your own, after bprobe_attach or bprobe_pinned_read. The descriptor becomes
 * readable when bprobe_wait would return. Then call bprobe_tend, and read the events. It is the
 * session's, so do not read or close it.
 */
struct bprobe_error *bprobe_descriptor(struct bprobe_session *session, int *fd);
/* Does what bprobe_wait does beside sleeping, such as following new threads and mappings. */
void bprobe_tend(struct bprobe_session *session);
/*
 * Whether there were traced processes, and all have ended; or a hit has run the action `exit`; or
 * "max-overhead" has left no probe.
 */
bool bprobe_targets_ended(const struct bprobe_session *session);

/* Which call gives a value. bprobe_event_text and bprobe_row_key_text work for any field. */
enum bprobe_type {
	BPROBE_TYPE_UNSIGNED, /* bprobe_event_number, bprobe_row_unsigned */
	BPROBE_TYPE_SIGNED,   /* the same cast to int64_t, bprobe_row_signed */
	BPROBE_TYPE_REAL,     /* bprobe_event_real, bprobe_row_real */
	BPROBE_TYPE_TEXT,     /* also what is shown by name, as an enum is, or wider than 64 bits */
	BPROBE_TYPE_STACK,
	BPROBE_TYPE_ARRAY,
	BPROBE_TYPE_STRUCT,
	BPROBE_TYPE_HISTOGRAM, /* bprobe_row_histogram */
};

/* Set `size` to the struct's size. The texts last as long as the session. */
struct bprobe_field {
	size_t size;
	const char *name;
	const char *type_name; /* as `explain` shows it; NULL for an aggregate */
	enum bprobe_type type;
	bool is_key;	   /* of a row */
	bool is_aggregate; /* likewise */
};

/* After bprobe_resolve: the name of an event, counted from 0; or NULL past the last. */
const char *bprobe_list_event(const struct bprobe_session *session, size_t event);
/*
 * One of its fields, counted from 0; false past the last. An event with aggregates has its keys and
 * then those; one with several actions has its own fields first. Where its sites differ, each name
 * comes once, with the type at the first that has it.
 */
bool bprobe_list_field(const struct bprobe_session *session, size_t event, size_t index,
		       struct bprobe_field *field);

/* The event is valid during the call. Returning false leaves it unread, and stops. */
typedef bool bprobe_event_handler(void *context, const struct bprobe_event *event);
/* Hands over the events that are waiting, and returns how many. */
size_t bprobe_read_events(struct bprobe_session *session, bprobe_event_handler *handler,
			  void *context);

const char *bprobe_event_name(const struct bprobe_event *event);
/* On CLOCK_MONOTONIC, in nanoseconds. */
uint64_t bprobe_event_time(const struct bprobe_event *event);
pid_t bprobe_event_pid(const struct bprobe_event *event);
pid_t bprobe_event_tid(const struct bprobe_event *event);
/* False if there is no such field, if it is no integer, or if it could not be read. */
bool bprobe_event_number(const struct bprobe_event *event, const char *field, uint64_t *number);
/* The same for a float or a double. */
bool bprobe_event_real(const struct bprobe_event *event, const char *field, double *number);
/* As bprobe_list_field, for the fields that this very hit has. */
bool bprobe_event_field(const struct bprobe_event *event, size_t index, struct bprobe_field *field);
/*
 * Any field as text, valid until the next call; NULL if there is none or it could not be read.
 * The text is as the traced program had it, so pass it through bprobe_escape for a terminal.
 */
const char *bprobe_event_text(const struct bprobe_event *event, const char *field);

/* The row is valid during the call. */
typedef void bprobe_row_handler(void *context, const struct bprobe_row *row);
/*
 * Hands over each spec's rows, largest first, and starts them afresh, unless they are a pinned
 * set's. Before bprobe_detach that takes the flag "intervals". Samples, and hits whose key is a
 * $ustack, can reach their rows through bprobe_read_events.
 */
struct bprobe_error *bprobe_read_aggregates(struct bprobe_session *session,
					    bprobe_row_handler *handler, void *context);

const char *bprobe_row_event(const struct bprobe_row *row);
/* As bprobe_list_field, for this row's event. */
bool bprobe_row_field(const struct bprobe_row *row, size_t index, struct bprobe_field *field);
/* As for an event's fields. */
bool bprobe_row_key_number(const struct bprobe_row *row, const char *key, uint64_t *number);
const char *bprobe_row_key_text(const struct bprobe_row *row, const char *key);
bool bprobe_row_key_real(const struct bprobe_row *row, const char *key, double *number);
/*
 * An aggregate's value; that of a histogram is its count. False if there is no such aggregate, if
 * it has had no value, or if the integer type cannot hold it exactly.
 */
bool bprobe_row_unsigned(const struct bprobe_row *row, const char *name, uint64_t *value);
bool bprobe_row_signed(const struct bprobe_row *row, const char *name, int64_t *value);
bool bprobe_row_real(const struct bprobe_row *row, const char *name, double *value);

/* Set `size` to the struct's size. */
struct bprobe_bucket {
	size_t size;
	uint64_t count;
	uint64_t min, max; /* both within the bucket; cast them to int64_t if `is_signed` */
	bool is_signed;
	bool has_min, has_max; /* false at an open end */
};

/* One of the buckets that are in use, from the lowest; false past the last. */
bool bprobe_row_histogram(const struct bprobe_row *row, const char *name, size_t index,
			  struct bprobe_bucket *bucket);

/* As bprobe_row_real, and exact for any 64-bit integer. */
bool bprobe_row_value(const struct bprobe_row *row, const char *name, long double *value);
/* The count of a histogram's bucket, or 0 past the last in use. An open end is infinite. */
uint64_t bprobe_row_bucket(const struct bprobe_row *row, const char *name, size_t index,
			   long double *min, long double *max);

/* hits = filtered + delivered + unread + lost_ring + lost_table. */
struct bprobe_counts {
	size_t size;
	const char *event;
	uint64_t sites, hits, filtered, delivered, unread, unknown, lost_ring, lost_table;
	int64_t missed; /* -1 where the kernel cannot tell */
};

/* Fills in bprobe_event_count structs, each of the size that the first one states. */
struct bprobe_error *bprobe_read_counts(struct bprobe_session *session,
					struct bprobe_counts *counts);

/*
 * Why that event's probes were removed early, or NULL: "overhead" by the setting "max-overhead",
 * or "exclusive", for a watchpoint that would have held a thread.
 */
const char *bprobe_stop_reason(const struct bprobe_session *session, size_t event);

/* For text only. The command's --raw, --pretty, and its default. */
enum bprobe_look {
	BPROBE_LOOK_RAW,
	BPROBE_LOOK_PRETTY,
	BPROBE_LOOK_PRETTY_ON_TERMINAL,
};

enum bprobe_time {
	BPROBE_TIME_MONOTONIC,
	BPROBE_TIME_ELAPSED,
	BPROBE_TIME_WALL,
};

struct bprobe_output_options {
	size_t size;
	enum bprobe_format format;
	const char *path;      /* created private; NULL for standard output */
	bool may_use_terminal; /* colour, and intervals in place, if the output is one */
	bool has_no_colour;
	size_t top;	     /* rows of each spec; 0 for all */
	const char *pending; /* marks never taken: NULL to leave out, "" to list, or aggregates */
	enum bprobe_look
		look; /* a pretty one names callers only if it is opened before the attach */
	enum bprobe_time time;
	const char
		*sort; /* the aggregate or the key that orders rows; NULL for the first aggregate */
};

/* After bprobe_resolve. The session destroys its outputs. */
struct bprobe_error *bprobe_output_open(struct bprobe_session *session,
					const struct bprobe_output_options *options,
					struct bprobe_output **output);
/* Prints the events that are waiting, `*limit` at most, and takes their number off that. */
struct bprobe_error *bprobe_output_events(struct bprobe_output *output, uint64_t *limit);
/* Prints the aggregates, and starts them afresh; then the pending marks, if they were asked for. */
struct bprobe_error *bprobe_output_interval(struct bprobe_output *output);
/* After bprobe_detach: the last aggregates, the pending marks and the summary. */
struct bprobe_error *bprobe_output_finish(struct bprobe_output *output);

/*
 * Pinned sets. With the setting "pin", bprobe_attach makes a set of that name, which outlives the
 * session. Each call below takes a new session, and uses it up. A path is NAME or NAME/EVENT. A
 * change reaches all sites at one instant, or fails and changes nothing.
 */
/* The session then reads as an attached one does. Its targets end when the set is detached. */
struct bprobe_error *bprobe_pinned_read(struct bprobe_session *session, const char *name);
/* Whether any hits come as single events, and not only as aggregates or marks. */
bool bprobe_has_events(const struct bprobe_session *session);
/* Adds the session's specs. bprobe_site_count then gives the sites that they added. */
struct bprobe_error *bprobe_pinned_append(struct bprobe_session *session, const char *name);
struct bprobe_error *bprobe_pinned_enable(struct bprobe_session *session, const char *path,
					  bool is_enabled);
/* An empty filter passes every hit. */
struct bprobe_error *bprobe_pinned_filter(struct bprobe_session *session, const char *path,
					  const char *filter);
struct bprobe_error *bprobe_pinned_detach(struct bprobe_session *session, const char *path);
/* Prints to a descriptor; all sets if `name` is NULL. */
struct bprobe_error *bprobe_pinned_status(struct bprobe_session *session, const char *name,
					  enum bprobe_format format, int fd);

/* These print to a descriptor. bprobe_explain comes after bprobe_resolve. */
struct bprobe_error *bprobe_explain(struct bprobe_session *session, enum bprobe_format format,
				    int fd);
struct bprobe_error *bprobe_list(struct bprobe_session *session, const char *pattern, bool verbose,
				 enum bprobe_format format, int fd);
/* The source of a place, and the variables there. */
struct bprobe_error *bprobe_lines(struct bprobe_session *session, const char *text,
				  enum bprobe_format format, int fd);
struct bprobe_error *bprobe_vars(struct bprobe_session *session, const char *text,
				 enum bprobe_format format, int fd);
/* After its report, this fails if the kernel is one that bprobe does not support. */
struct bprobe_error *bprobe_doctor(enum bprobe_format format, int fd);

#ifdef __cplusplus
}
#endif

#endif
