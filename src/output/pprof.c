/* pprof's profile.proto, compressed with gzip. Keys that are no stacks become labels. */
#include <sys/param.h>
#include <zlib.h>

#include "base/text.h"
#include "output/call_paths.h"

#define GZIP_WINDOW (15 + 16)
#define ZLIB_MEMORY_LEVEL 8

/* The numbers of the fields, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE,
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL,
	FUNCTION_FILE
};

struct sample_type {
	uint64_t name, unit;
};

struct sample {
	size_t start, end;   /* its locations and labels, in `samples` */
	VEC(int64_t) values; /* by type; those of later types are 0 */
};

struct profile {
	struct arena arena;
	struct buffer message, samples;
	struct table strings, functions, locations;
	uint64_t string_count, function_count, location_count;
	VEC(struct sample_type) types;
	VEC(struct sample) all;
	const struct site *first_site;
	bool is_cut;
};

static void put_varint(struct buffer *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		put_char(out, (char)(number | 0x80));
	put_char(out, (char)number);
}

static void put_number(struct buffer *out, unsigned field, uint64_t number)
{
	put_varint(out, field << 3);
	put_varint(out, number);
}

/* Empties `part`. */
static void put_part(struct buffer *out, unsigned field, struct buffer *part)
{
	put_varint(out, field << 3 | 2);
	put_varint(out, part->length);
	put_bytes(out, buffer_text(part), part->length);
	part->length = 0;
}

/* A type with its unit, a label with its text, or a function with its line. */
static void put_pair(struct buffer *out, unsigned field, uint64_t first, uint64_t second)
{
	AUTO_BUFFER struct buffer pair = {0};

	put_number(&pair, 1, first);
	put_number(&pair, 2, second);
	put_part(out, field, &pair);
}

/* Numbers the distinct keys from `*count` on. Returns whether this one is new. */
static bool number_of(struct profile *profile, struct table *table, uint64_t *count,
		      const void *key, size_t size, uint64_t *number)
{
	uint64_t **known = (uint64_t **)table_slot(&profile->arena, table, key, size);
	bool is_new = !*known;

	*known = *known ?: NEW(&profile->arena, uint64_t, (*count)++);
	*number = **known;
	return is_new;
}

/* A protocol buffer's strings are UTF-8. */
static uint64_t bytes_index(struct profile *profile, const char *text, size_t length)
{
	AUTO_BUFFER struct buffer safe = {0};
	uint64_t index;

	if (number_of(profile, &profile->strings, &profile->string_count, text, length, &index)) {
		put_escaped(&safe, text, length, 0);
		put_part(&profile->message, PROFILE_STRING, &safe);
	}
	return index;
}

static uint64_t string_index(struct profile *profile, const char *text)
{
	return bytes_index(profile, text ?: "", strlen(text ?: ""));
}

static uint64_t location_of(struct profile *profile, const struct path_step *step)
{
	const uint64_t names[] = {bytes_index(profile, step->name, step->length),
				  string_index(profile, step->frame.symbol),
				  string_index(profile, step->frame.source_file)};
	AUTO_BUFFER struct buffer part = {0};
	uint64_t line[2] = {0, step->frame.source_line}, id;

	if (number_of(profile, &profile->functions, &profile->function_count, names, sizeof(names),
		      &line[0])) {
		put_number(&part, FUNCTION_ID, line[0]);
		put_number(&part, FUNCTION_NAME, names[0]);
		put_number(&part, FUNCTION_SYMBOL, names[1]);
		put_number(&part, FUNCTION_FILE, names[2]);
		put_part(&profile->message, PROFILE_FUNCTION, &part);
	}
	if (number_of(profile, &profile->locations, &profile->location_count, line, sizeof(line),
		      &id)) {
		put_number(&part, LOCATION_ID, id);
		put_number(&part, LOCATION_MAPPING, 1);
		put_pair(&part, LOCATION_LINE, line[0], line[1]);
		put_part(&profile->message, PROFILE_LOCATION, &part);
	}
	return id;
}

static void clear_profile(void *argument)
{
	struct profile *profile = argument;

	arena_release(&profile->arena);
	buffer_release(&profile->message);
	buffer_release(&profile->samples);
	*profile = (struct profile){0};
}

static struct profile *profile_of(struct printer *printer)
{
	struct profile *profile = printer->document;

	if (!profile) {
		printer->document = profile = NEW_ARRAY(&printer->arena, struct profile, 1);
		arena_defer(&printer->arena, clear_profile, profile);
	}
	if (!profile->string_count) {
		string_index(profile, "");
		profile->function_count = profile->location_count = 1;
	}
	return profile;
}

static size_t type_of(struct profile *profile, const struct aggregation *aggregation,
		      const struct aggregate *aggregate)
{
	struct sample_type type = {
		.name = string_index(profile, name_of_weight(aggregation, aggregate)),
		.unit = string_index(profile, aggregate->is_time   ? "nanoseconds"
					      : aggregate->is_size ? "bytes"
								   : "count")};

	vec_each(known, &profile->types)
		if (known->name == type.name && known->unit == type.unit)
			return known - profile->types.items;
	vec_push(&profile->arena, &profile->types, type);
	return profile->types.count - 1;
}

/* A row without a stack has its keys for frames too, or pprof would show nothing of it. */
static void add_sample(struct profile *profile, const call_path *path, const struct row_set *set,
		       const struct aggregation_row *row)
{
	struct sample sample = {.start = profile->samples.length};
	bool has_frames = !path->items[path->count - 1].key;

	for (const struct path_step *step = vec_end(path); step-- > path->items;) {
		if (step->key)
			put_pair(&profile->samples, SAMPLE_LABEL, string_index(profile, step->key),
				 bytes_index(profile, step->name, step->length));
		if (!step->key || !has_frames)
			put_number(&profile->samples, SAMPLE_LOCATION, location_of(profile, step));
	}
	sample.end = profile->samples.length;
	vec_each(aggregate, &set->aggregation->aggregates) {
		__int128 value = aggregate_result(set->aggregation, row, aggregate).whole;
		size_t type;

		if (!adds_up(aggregate))
			continue;
		type = type_of(profile, set->aggregation, aggregate);
		while (sample.values.count <= type)
			vec_push(&profile->arena, &sample.values, 0);
		sample.values.items[type] = (int64_t)MAX(MIN(value, INT64_MAX), INT64_MIN);
	}
	vec_push(&profile->arena, &profile->all, sample);
}

static void add_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	struct profile *profile = profile_of(printer);

	for (const struct row_set *set = sets; set < sets + count; set++) {
		profile->first_site =
			profile->first_site ?: set->aggregation->events.items[0]->sites.items[0];
		type_of(profile, set->aggregation, set->aggregation->aggregates.items);
		profile->is_cut |= rows_shown(printer, set) < set->rows.count;
		for (size_t index = 0; index < rows_shown(printer, set); index++) {
			AUTO_ARENA struct arena arena = {0};
			call_path path = path_of_row(printer, &arena, set->rows.items[index],
						     has_several_events(sets, count));

			add_sample(profile, &path, set, set->rows.items[index]);
		}
	}
}

static void put_description(struct profile *profile, const struct printer *printer, uint64_t lost)
{
	const struct sampling *sampling =
		profile->first_site ? &profile->first_site->target.sampling : NULL;
	uint64_t duration = printer->time - printer->start_time;
	struct buffer *out = &profile->message;
	AUTO_BUFFER struct buffer part = {0};
	struct timespec now;

	vec_each(type, &profile->types)
		put_pair(out, PROFILE_SAMPLE_TYPE, type->name, type->unit);
	if (profile->types.count)
		put_number(out, PROFILE_DEFAULT_TYPE, profile->types.items->name);
	/* Without such a mapping, pprof would look for the programs to name the frames. */
	put_number(&part, MAPPING_ID, 1);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		put_number(&part, field, true);
	put_part(out, PROFILE_MAPPING, &part);
	clock_gettime(CLOCK_REALTIME, &now);
	put_number(out, PROFILE_TIME, now.tv_sec * 1000000000 + now.tv_nsec - duration);
	put_number(out, PROFILE_DURATION, duration);
	if (sampling && sampling->period && !sampling->watched) {
		put_pair(out, PROFILE_PERIOD_TYPE,
			 string_index(profile,
				      is_timer(sampling) ? "cpu" : profile->first_site->function),
			 string_index(profile, is_timer(sampling) ? "nanoseconds" : "count"));
		put_number(out, PROFILE_PERIOD, sampling->period);
	}
	if (profile->is_cut)
		put_number(out, PROFILE_COMMENT, string_index(profile, "--top has left rows out"));
	if (lost)
		put_number(
			out, PROFILE_COMMENT,
			string_index(profile, arena_printf(&profile->arena,
							   "%llu hits were lost, and are not shown",
							   (unsigned long long)lost)));
}

static void put_gzip(struct buffer *out, const struct buffer *bytes)
{
	z_stream stream = {.next_in = (Bytef *)bytes->bytes, .avail_in = bytes->length};

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = deflateBound(&stream, bytes->length);
	stream.next_out = (Bytef *)buffer_room(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	out->length += stream.total_out;
	deflateEnd(&stream);
}

static void put_profile(struct printer *printer, const struct event_stats *stats, size_t count)
{
	struct profile *profile = profile_of(printer);
	AUTO_BUFFER struct buffer part = {0};

	vec_each(sample, &profile->all) {
		put_bytes(&part, profile->samples.bytes + sample->start,
			  sample->end - sample->start);
		for (size_t type = 0; type < profile->types.count; type++)
			put_number(&part, SAMPLE_VALUE,
				   type < sample->values.count ? sample->values.items[type] : 0);
		put_part(&profile->message, PROFILE_SAMPLE, &part);
	}
	put_description(profile, printer, count_lost(stats, count));
	put_gzip(&printer->out, &profile->message);
	clear_profile(profile);
}

const struct format pprof_format = {.check = require_sums,
				    .rows = add_rows,
				    .end = put_profile,
				    .is_cumulative = true,
				    .is_document = true};
