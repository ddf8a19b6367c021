/* Arithmetic on vregs. The loader folds constants with this same code. */
#pragma once

#include <stdbool.h>

#include "bpf/abi/insn.h"

ALWAYS_INLINE __u64 magnitude(__u64 value)
{
	return (__s64)value < 0 ? -value : value;
}

ALWAYS_INLINE bool alu_divides(enum alu alu)
{
	return alu == ALU_DIVIDE || alu == ALU_DIVIDE_SIGNED || alu == ALU_REMAINDER ||
	       alu == ALU_REMAINDER_SIGNED;
}

/* Whether the operator's result is always 0 or 1. */
ALWAYS_INLINE bool alu_gives_truth(enum alu alu)
{
	switch (alu) {
	case ALU_EQUAL:
	case ALU_NOT_EQUAL:
	case ALU_LESS:
	case ALU_LESS_SIGNED:
	case ALU_GREATER:
	case ALU_GREATER_SIGNED:
	case ALU_BOTH:
	case ALU_EITHER:
		return true;
	case ALU_ADD:
	case ALU_SUBTRACT:
	case ALU_MULTIPLY:
	case ALU_DIVIDE:
	case ALU_DIVIDE_SIGNED:
	case ALU_REMAINDER:
	case ALU_REMAINDER_SIGNED:
	case ALU_AND:
	case ALU_OR:
	case ALU_XOR:
	case ALU_SHIFT_LEFT:
	case ALU_SHIFT_RIGHT:
	case ALU_SHIFT_RIGHT_SIGNED:
	case ALU_SWAP_BYTES:
	case ALU_FLOAT_ORDER:
		break;
	}
	return false;
}

ALWAYS_INLINE __u64 extract_bits(__u64 value, __u32 first, __u32 count, bool is_signed)
{
	__u64 top = value << ((64 - first - count) & 63);
	__u32 rest = (64 - count) & 63;

	return is_signed ? (__u64)((__s64)top >> rest) : top >> rest;
}

/* The divisor must not be 0. BPF on 6.1 has no signed division. */
ALWAYS_INLINE __u64 alu_result(enum alu alu, __u64 left, __u64 right)
{
	__u64 unsigned_result;

	switch (alu) {
	case ALU_ADD:
		return left + right;
	case ALU_SUBTRACT:
		return left - right;
	case ALU_MULTIPLY:
		return left * right;
	case ALU_DIVIDE:
		return left / right;
	case ALU_DIVIDE_SIGNED:
		unsigned_result = magnitude(left) / magnitude(right);
		return (__s64)(left ^ right) < 0 ? -unsigned_result : unsigned_result;
	case ALU_REMAINDER:
		return left % right;
	case ALU_REMAINDER_SIGNED:
		unsigned_result = magnitude(left) % magnitude(right);
		return (__s64)left < 0 ? -unsigned_result : unsigned_result;
	case ALU_AND:
		return left & right;
	case ALU_OR:
		return left | right;
	case ALU_XOR:
		return left ^ right;
	case ALU_SHIFT_LEFT:
		return right < 64 ? left << right : 0;
	case ALU_SHIFT_RIGHT:
		return right < 64 ? left >> right : 0;
	case ALU_SHIFT_RIGHT_SIGNED:
		return (__u64)((__s64)left >> (right < 64 ? right : 63));
	case ALU_SWAP_BYTES:
		return __builtin_bswap64(left) >> ((64 - right) & 63);
	case ALU_EQUAL:
		return left == right;
	case ALU_NOT_EQUAL:
		return left != right;
	case ALU_LESS:
		return left < right;
	case ALU_LESS_SIGNED:
		return (__s64)left < (__s64)right;
	case ALU_GREATER:
		return left > right;
	case ALU_GREATER_SIGNED:
		return (__s64)left > (__s64)right;
	case ALU_BOTH:
		return left && right;
	case ALU_EITHER:
		return left || right;
	case ALU_FLOAT_ORDER:
		unsigned_result = extract_bits(left, 0, right - 1, false);
		return left >> ((right - 1) & 63) & 1 ? -unsigned_result : unsigned_result;
	}
	return 0;
}
