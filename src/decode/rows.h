/* The rows of an aggregation: read from the kernel's maps, merged, and reduced to their results. */
#pragma once

#include "decode/value.h"
#include "engine/engine.h"
#include "engine/read/maps.h"

struct bucket {
	uint32_t index;
	uint64_t count;
};

struct merged_accumulator {
	uint64_t count;
	unsigned __int128 sum __attribute__((packed, aligned(8)));
	uint64_t extreme;	    /* as BPF keeps it: larger is further out */
	VEC(struct bucket) buckets; /* in order */
};

struct aggregation_row {
	const struct event *event;
	struct record key;
	struct merged_accumulator *merged; /* one for each accumulator */
	long double rank;
};

/* Rows whose keys read the same are one, as equal stacks of different processes are. */
struct row_set {
	struct arena *arena;
	const struct aggregation *aggregation;
	VEC(struct aggregation_row *) rows;
	struct table by_key;
	struct arena *key_arena; /* for `by_key`, if that is to go sooner than the rows */
	size_t most_rows;	 /* 0 for no limit */
	bool ignores_offsets;	 /* so the frames of one function read the same */
};

/* One for each aggregation. */
struct row_set *new_row_sets(struct arena *arena, const struct model *model);

/* The key is copied. */
struct aggregation_row *add_row(struct row_set *set, const struct event *event,
				const struct record *key);
/* False if the set has no room for it. */
bool merge_row(struct decoder *decoder, struct row_set *set, const struct aggregation_row *from);
/* Finds or adds the row. NULL if the set has no room for it. */
struct aggregation_row *row_for(struct decoder *decoder, struct row_set *set,
				const struct event *event, const struct record *key);

/* The rows by the numbers that BPF gave them, in order. */
struct numbered_rows {
	struct row_set *set;
	struct lane_dump lanes;
	VEC(struct numbered_row {
		uint64_t id;
		struct aggregation_row *row;
	})
	all;
};

/* Adds all but the buckets. The result is in `arena`. */
struct numbered_rows add_dump(struct arena *arena, struct decoder *decoder, struct row_set *set,
			      const struct aggregation_dump *dump);
/* A batch_visitor for the buckets of those rows. */
void add_buckets(void *numbered_rows, const struct map_dump *batch);
/* Adds a value to an accumulator as BPF does, for rows that are made in user space. */
void add_value(struct row_set *set, struct aggregation_row *row, size_t index, uint64_t value);
/* An undercount if every aggregate of the row has skipped a value that could not be read. */
uint64_t hits_in_row(const struct aggregation *aggregation, const struct aggregation_row *row);
/* Sorts by the first aggregate, largest first. */
void sort_rows(struct row_set *set);

/* Whether the rows have an aggregate or a key of that name. */
bool can_sort_by(const struct aggregation *aggregation, const field_vec *keys, const char *name);
/* Orders sorted rows anew: by an aggregate from the largest down, or by a key from the smallest up.
 */
void sort_rows_by(struct decoder *decoder, struct row_set *set, const char *name);

struct bucket_range {
	__int128 min, max;
	bool has_min, has_max;
};

struct bucket_range range_of_bucket(const struct accumulator *accumulator, uint32_t index);

struct aggregate_result {
	bool is_known;
	bool is_whole;
	__int128 whole;
	long double value;
};

/* For a histogram, how many values it holds. */
struct aggregate_result aggregate_result(const struct aggregation *aggregation,
					 const struct aggregation_row *row,
					 const struct aggregate *aggregate);

static inline bool is_histogram(const struct aggregate *aggregate)
{
	return aggregate->kind == AGGREGATE_HIST || aggregate->kind == AGGREGATE_LHIST;
}
