/* Decimal digits, eight at a time. Every event has numbers, and printf would take most of its time.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* These functions can write this many bytes, however few they count. */
#define DIGITS_ROOM 24
#define EIGHT_DIGITS 100000000
#define ZERO_CHARACTERS 0x3030303030303030

/* One digit in each byte, the first in the lowest. Each step halves all the word's lanes at once.
 */
static inline uint64_t digits_of(uint32_t below_eight_digits)
{
	uint64_t fours = below_eight_digits / 10000 | (uint64_t)(below_eight_digits % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - tens * 10) << 8;
}

/* Writes the last `count` of those eight digits, and returns their end. */
static inline char *write_digits(char *to, uint64_t digits, unsigned count)
{
	uint64_t text = htole64((digits | ZERO_CHARACTERS) >> 8 * (8 - count));

	memcpy(to, &text, sizeof(text));
	return to + count;
}

static inline char *write_short(char *to, uint32_t below_eight_digits)
{
	uint64_t digits = digits_of(below_eight_digits);

	return write_digits(to, digits, 8 - __builtin_ctzll(digits | 1ull << 56) / 8);
}

static inline char *write_unsigned(char *to, uint64_t value)
{
	uint64_t upper = value / EIGHT_DIGITS;

	if (!upper)
		return write_short(to, value);
	to = upper < EIGHT_DIGITS ? write_short(to, upper)
				  : write_digits(write_short(to, upper / EIGHT_DIGITS),
						 digits_of(upper % EIGHT_DIGITS), 8);
	return write_digits(to, digits_of(value % EIGHT_DIGITS), 8);
}
