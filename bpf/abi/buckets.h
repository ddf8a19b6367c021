/* Which bucket a value falls in, and which values a bucket holds. The reader shares this. */
#pragma once

#include "bpf/abi/agg.h"
#include "bpf/abi/alu.h"

#define SIGN_BIT (1ull << 63)

/* Maps a value so that an unsigned comparison orders it, whether it is signed or not. */
ALWAYS_INLINE __u64 ordered(__u64 value, bool is_signed)
{
	return is_signed ? value ^ SIGN_BIT : value;
}

ALWAYS_INLINE bool has_buckets(enum accumulator_kind kind)
{
	switch (kind) {
	case ACCUMULATOR_POWERS:
	case ACCUMULATOR_LINEAR:
	case ACCUMULATOR_SKETCH:
		return true;
	case ACCUMULATOR_COUNT:
	case ACCUMULATOR_SUM:
	case ACCUMULATOR_MIN:
	case ACCUMULATOR_MAX:
		break;
	}
	return false;
}

/* BPF cannot count leading zeros. This avoids branches, which multiply the verifier's paths. */
ALWAYS_INLINE __u32 bit_length(__u64 value)
{
	value |= value >> 1;
	value |= value >> 2;
	value |= value >> 4;
	value |= value >> 8;
	value |= value >> 16;
	value |= value >> 32;
	return (__u32)__builtin_popcountll(value);
}

/* A sketch splits each power of two into 32, so a bucket's middle is within 1/64 of its values. */
ALWAYS_INLINE __u32 sketch_bucket(__u64 size)
{
	__u32 dropped = bit_length(size >> (SKETCH_BITS + 1));

	return (dropped << SKETCH_BITS) + (__u32)(size >> dropped);
}

ALWAYS_INLINE __u32 bucket_of(const volatile struct accumulator *accumulator, __u64 value)
{
	bool is_signed = accumulator->is_signed, negative = is_signed && (__s64)value < 0;
	__u64 size = negative ? -value : value;
	__u32 distance;

	if (accumulator->kind == ACCUMULATOR_LINEAR) {
		if (ordered(value, is_signed) < ordered(accumulator->low, is_signed))
			return 0;
		if (ordered(value, is_signed) >= ordered(accumulator->high, is_signed))
			return accumulator->step_count + 1;
		return (__u32)((value - accumulator->low) / accumulator->step) + 1;
	}
	distance = accumulator->kind == ACCUMULATOR_POWERS ? bit_length(size) : sketch_bucket(size);
	return negative ? BUCKET_ZERO - distance : BUCKET_ZERO + distance;
}
