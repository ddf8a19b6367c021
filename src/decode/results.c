/* What an aggregate comes to, from its tally. */
#include "decode/rows.h"

#include "bpf/abi/buckets.h"

static __int128 widened(uint64_t value, bool is_signed)
{
	return is_signed ? (__int128)(int64_t)value : (__int128)value;
}

static struct bucket_range linear_range(const struct tally *tally, uint32_t index)
{
	__int128 low = widened(tally->low, tally->is_signed),
		 high = widened(tally->high, tally->is_signed);
	__int128 end = low + (__int128)index * tally->step;

	if (index > tally->step_count)
		return (struct bucket_range){.min = high, .has_min = true};
	return (struct bucket_range){.min = end - tally->step,
				     .max = (end < high ? end : high) - 1,
				     .has_min = index > 0,
				     .has_max = true};
}

struct bucket_range range_of_bucket(const struct tally *tally, uint32_t index)
{
	uint32_t distance = index < BUCKET_ZERO ? BUCKET_ZERO - index : index - BUCKET_ZERO;
	__int128 first = distance, width = 1;

	if (tally->kind == TALLY_LINEAR)
		return linear_range(tally, index);
	if (tally->kind == TALLY_POWERS && distance) {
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

static struct figure whole(__int128 value)
{
	return (struct figure){
		.is_known = true, .is_whole = true, .whole = value, .value = (long double)value};
}

/* The smallest value that at least this share of all values does not exceed. */
static struct figure percentile(const struct tally *tally, const struct total *total,
				double percent)
{
	/* 99.9 is a hair more in binary, which must not move the rank on by one. */
	long double wanted = (long double)total->count * percent / 100 * (1 - 1e-15L);
	struct bucket_range range = {0};
	uint64_t seen = 0;

	vec_each(bucket, &total->buckets) {
		range = range_of_bucket(tally, bucket->index);
		seen += bucket->count;
		if (seen >= wanted)
			break;
	}
	return whole((range.min + range.max) / 2);
}

struct figure figure_of(const struct summary *summary, const struct summary_row *row,
			const struct aggregate *aggregate)
{
	const struct tally *tally = &summary->tallies.items[aggregate->tally];
	const struct total *total = &row->totals[aggregate->tally];

	if (aggregate->kind == AGGREGATE_COUNT_HITS || is_histogram(aggregate))
		return whole(total->count);
	if (!total->count)
		return (struct figure){0};
	if (aggregate->kind == AGGREGATE_SUM)
		return whole((__int128)total->sum);
	if (aggregate->kind == AGGREGATE_AVG)
		return (struct figure){.is_known = true,
				       .value = (long double)(__int128)total->sum / total->count};
	if (aggregate->kind == AGGREGATE_PERCENTILE)
		return percentile(tally, total, aggregate->percentile);
	return whole(
		widened(ordered(aggregate->kind == AGGREGATE_MIN ? ~total->extreme : total->extreme,
				tally->is_signed),
			tally->is_signed));
}
