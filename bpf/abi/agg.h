/* The keys and values of an aggregation's maps. */
#pragma once

#include "bpf/abi/record.h"

#define AGGREGATE_COUNT 16
/* A program has this many slots for the maps of aggregations. */
#define AGGREGATION_SLOT_COUNT 4

enum ONE_BYTE accumulator_kind {
	ACCUMULATOR_COUNT = 0,
	ACCUMULATOR_SUM = 1,
	ACCUMULATOR_MIN = 2,
	ACCUMULATOR_MAX = 3,
	ACCUMULATOR_POWERS = 4, /* buckets by power of two */
	ACCUMULATOR_LINEAR = 5, /* buckets of `step` from `low` */
	ACCUMULATOR_SKETCH = 6, /* buckets narrow enough for percentiles */
};

/* Accumulator N takes its value from vreg N. */
struct accumulator {
	enum accumulator_kind kind;
	__u8 is_signed;
	__u32 step_count;
	__u64 low;
	__u64 high;
	__u64 step;
};

/* The start of the key of an aggregation's row. */
struct key_header {
	__u32 event;
};

/* Text in a key is a chain of chunks, so short text is cheap and equal text is the same chain. */
#define TEXT_CHUNK_SIZE 48
struct chunk {
	char bytes[TEXT_CHUNK_SIZE];
	__u64 length; /* from here to the end of the chain */
	__u64 next;
};

/*
 * A sum is `low` plus `high` times 2^64. In a signed one `low` is signed too, so that crossing zero
 * changes one word only: a pinned set is read while it adds. A minimum or maximum is kept so that 0
 * means none yet.
 */
struct accumulator_value {
	__u64 count;
	__u64 low;
	__u64 high;
};

/*
 * Follows the words of a row or of a group of buckets. Once those are hot, they get a lane: the
 * same words again for each CPU. The first release's pinned maps end before it.
 */
struct heat {
	__u32 lane; /* where it starts among a CPU's lanes; 0 for none */
	__u16 hits, lap_time;
};

/* Hot is a lap of so many hits within so many ticks of about a millisecond: 10,000 a second. */
#define LAP_HITS 256
#define HOT_LAP_TICKS 24
#define TICK_SHIFT 20

/* What one CPU has for one buffer, shared by all aggregations. */
#define LANE_WORD_COUNT 4096
#define LANE_START_MAX (LANE_WORD_COUNT - AGGREGATE_COUNT * sizeof(struct accumulator_value) / 8)
struct lanes {
	__u64 words[LANE_WORD_COUNT];
};

/* No lane starts at this word. It counts how often the reader has taken all lanes back. */
#define EPOCH_WORD 0

/* In the map, the heat comes right after the last accumulator in use. */
struct row {
	__u64 id;
	__u64 first_time;
	struct accumulator_value accumulators[AGGREGATE_COUNT];
	struct heat room_for_heat;
};

#define BUCKET_GROUP_SIZE 16
#define SKETCH_BITS 5
/* Buckets of negative values mirror the others, below this one. */
#define BUCKET_ZERO 4096

struct bucket_key {
	__u64 row;
	__u32 accumulator;
	__u32 group;
};

struct bucket_group {
	__u64 counts[BUCKET_GROUP_SIZE];
	struct heat heat;
};

/*
 * A hit is spilled to the reader if only that can make its key, or if the maps have no room. The
 * key follows, with its spans.
 */
struct spill {
	struct record_header header;
	__u64 values[AGGREGATE_COUNT];
	__u8 states[AGGREGATE_COUNT];
};
