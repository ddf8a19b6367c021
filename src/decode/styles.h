/* Numbers that stand for something else, as text. */
#pragma once

#include "base/buffer.h"
#include "ir/type.h"

void put_wide(struct buffer *buffer, unsigned __int128 value, bool is_signed);
/* With the fewest digits that read back the same. False for an infinity or a NaN. */
bool put_float(struct buffer *buffer, long double value, unsigned bits);
/* These return false, and add nothing, for a number that has no name. */
bool put_errno(struct buffer *buffer, uint64_t value);
bool put_enumerator(struct buffer *buffer, const struct type *enumeration, uint64_t value);
void put_address(struct buffer *buffer, const void *bytes, size_t size);
void put_device(struct buffer *buffer, uint64_t device);
/* O_WRONLY|O_CREAT, with the bits that have no name in hexadecimal. */
void put_flags(struct buffer *buffer, const struct type *flags, uint64_t value);
/* With three digits and a unit: 1.50 ms, 4.88 KiB. */
void put_duration(struct buffer *buffer, long double nanoseconds);
void put_size(struct buffer *buffer, long double bytes);
