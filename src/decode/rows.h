/* The rows of a summary: read from the kernel's tables, merged, and reduced to their results. */
#pragma once

#include "decode/value.h"
#include "engine/engine.h"

struct bucket {
	uint32_t index;
	uint64_t count;
};

struct total {
	uint64_t count;
	unsigned __int128 sum;
	uint64_t extreme;	    /* as BPF keeps it: larger is further out */
	VEC(struct bucket) buckets; /* in order */
};

struct summary_row {
	const struct event *event;
	struct record key;
	struct total *totals; /* one for each tally */
	long double rank;
};

/* Rows whose keys read the same are one, as equal stacks of different processes are. */
struct row_set {
	struct arena *arena;
	const struct summary *summary;
	VEC(struct summary_row *) rows;
	struct table by_key;
};

/* The key is copied. */
struct summary_row *add_row(struct row_set *set, const struct event *event,
			    const struct record *key);
void merge_row(struct decoder *decoder, struct row_set *set, const struct summary_row *from);
/* Finds or adds the row. */
struct summary_row *row_for(struct decoder *decoder, struct row_set *set, const struct event *event,
			    const struct record *key);
void add_dump(struct decoder *decoder, struct row_set *set, const struct summary_dump *dump);
/* What BPF does with one value, for rows that are made here. */
void add_value(struct row_set *set, struct summary_row *row, size_t index, uint64_t value);
/* Too few if each of its aggregates has skipped a value that could not be read. */
uint64_t hits_in_row(const struct summary *summary, const struct summary_row *row);
/* By the first aggregate, largest first. */
void sort_rows(struct row_set *set);

struct bucket_range {
	__int128 min, max;
	bool has_min, has_max;
};

struct bucket_range range_of_bucket(const struct tally *tally, uint32_t index);

struct figure {
	bool is_known;
	bool is_whole;
	__int128 whole;
	long double value;
};

/* For a histogram, how many values it holds. */
struct figure figure_of(const struct summary *summary, const struct summary_row *row,
			const struct aggregate *aggregate);

static inline bool is_histogram(const struct aggregate *aggregate)
{
	return aggregate->kind == AGGREGATE_HIST || aggregate->kind == AGGREGATE_LHIST;
}
