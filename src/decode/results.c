/* Computes an aggregate's result from its accumulator. */
#include "decode/rows.h"

#include <sys/param.h>

#include "bpf/abi/buckets.h"

static __int128 widened(uint64_t value, bool is_signed)
{
	return is_signed ? (__int128)(int64_t)value : (__int128)value;
}

static struct bucket_range linear_range(const struct accumulator *accumulator, uint32_t index)
{
	__int128 low = widened(accumulator->low, accumulator->is_signed),
		 high = widened(accumulator->high, accumulator->is_signed);
	__int128 end = low + (__int128)index * accumulator->step;

	if (index > accumulator->step_count)
		return (struct bucket_range){.min = high, .has_min = true};
	return (struct bucket_range){.min = end - accumulator->step,
				     .max = (end < high ? end : high) - 1,
				     .has_min = index > 0,
				     .has_max = true};
}

struct bucket_range range_of_bucket(const struct accumulator *accumulator, uint32_t index)
{
	uint32_t distance = index < BUCKET_ZERO ? BUCKET_ZERO - index : index - BUCKET_ZERO;
	__int128 first = distance, width = 1;

	if (accumulator->kind == ACCUMULATOR_LINEAR)
		return linear_range(accumulator, index);
	if (accumulator->kind == ACCUMULATOR_POWERS && distance) {
		first = width = (__int128)1 << (distance - 1);
	} else if (distance >> (SKETCH_BITS + 1)) {
		uint32_t dropped = (distance >> SKETCH_BITS) - 1;

		width <<= dropped;
		first = (distance - (dropped << SKETCH_BITS)) * width;
	}
	if (index < BUCKET_ZERO)
		return (struct bucket_range){.min = -(first + width - 1),
					     .max = -first,
					     .has_min = true,
					     .has_max = true};
	return (struct bucket_range){
		.min = first, .max = first + width - 1, .has_min = true, .has_max = true};
}

static struct aggregate_result whole(__int128 value)
{
	return (struct aggregate_result){
		.is_known = true, .is_whole = true, .whole = value, .value = (long double)value};
}

/* The smallest value that at least this share of all values does not exceed. */
static struct aggregate_result percentile(const struct accumulator *accumulator,
					  const struct merged_accumulator *merged, double percent)
{
	struct bucket_range range = {0};
	uint64_t seen = 0, total = 0;
	long double wanted;

	/* A pinned set goes on counting between the reads of a row and of its buckets. */
	vec_each(bucket, &merged->buckets)
		total += bucket->count;
	/* 99.9 is a hair more in binary, which must not move the rank on by one. */
	wanted = (long double)total * percent / 100 * (1 - 1e-15L);
	vec_each(bucket, &merged->buckets) {
		range = range_of_bucket(accumulator, bucket->index);
		seen += bucket->count;
		if (seen >= wanted)
			break;
	}
	/* The lowest bucket reaches below any value. */
	return whole(MAX((range.min + range.max) / 2, INT64_MIN));
}

/* The sum can have more digits than a long double. */
static struct aggregate_result average(__int128 sum, uint64_t count)
{
	__int128 quotient = sum / count;

	return (struct aggregate_result){.is_known = true,
					 .value = (long double)quotient +
						  (long double)(sum % count) / count};
}

struct aggregate_result aggregate_result(const struct aggregation *aggregation,
					 const struct aggregation_row *row,
					 const struct aggregate *aggregate)
{
	const struct accumulator *accumulator =
		&aggregation->accumulators.items[aggregate->accumulator];
	const struct merged_accumulator *merged = &row->merged[aggregate->accumulator];

	if (aggregate->kind == AGGREGATE_COUNT_HITS || is_histogram(aggregate))
		return whole(merged->count);
	if (!merged->count)
		return (struct aggregate_result){0};
	if (aggregate->kind == AGGREGATE_SUM)
		return whole((__int128)merged->sum);
	if (aggregate->kind == AGGREGATE_AVG)
		return average((__int128)merged->sum, merged->count);
	if (aggregate->kind == AGGREGATE_PERCENTILE)
		return percentile(accumulator, merged, aggregate->percentile);
	return whole(widened(
		ordered(aggregate->kind == AGGREGATE_MIN ? ~merged->extreme : merged->extreme,
			accumulator->is_signed),
		accumulator->is_signed));
}
