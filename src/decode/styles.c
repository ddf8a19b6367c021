#include "decode/styles.h"

#include <arpa/inet.h>
#include <float.h>
#include <math.h>

#include "arch/arch.h"
#include "base/libc.h"
#include "kernel/constants.h"

#define ERRNO_LIMIT 4095
#define KERNEL_ERRNO_FIRST 512
#define KERNEL_MINOR_BITS 20

void put_wide(struct buffer *buffer, unsigned __int128 value, bool is_signed)
{
	const uint64_t chunk = 10000000000000000000ull;

	if (is_signed && (__int128)value < 0) {
		put_char(buffer, '-');
		value = -value;
	}
	if (value >= chunk)
		put_wide(buffer, value / chunk, false);
	put_padded(buffer, (uint64_t)(value % chunk), value >= chunk ? 19 : 0, '0');
}

static bool reads_back(const char *text, long double value, unsigned bits)
{
	return value == (bits == 32   ? strtof(text, NULL)
			 : bits == 64 ? strtod(text, NULL)
				      : strtold(text, NULL));
}

bool put_float(struct buffer *buffer, long double value, unsigned bits)
{
	char text[64], *comma;

	for (int digits = bits == 32 ? 6 : 15; digits <= LDBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*Lg", digits, value);
		if (reads_back(text, value, bits))
			break;
	}
	/* A program that links the library may have set a locale with a decimal comma. */
	if ((comma = strchr(text, ',')))
		*comma = '.';
	put_text(buffer, text);
	return isfinite(value);
}

bool put_errno(struct buffer *buffer, uint64_t value)
{
	/* These errnos never reach user space, so the C library has no names for them. */
	static const char *const internal[] = {"ERESTARTSYS",
					       "ERESTARTNOINTR",
					       "ERESTARTNOHAND",
					       "ENOIOCTLCMD",
					       "ERESTART_RESTARTBLOCK",
					       "EPROBE_DEFER",
					       "EOPENSTALE",
					       "ENOPARAM",
					       NULL,
					       "EBADHANDLE",
					       "ENOTSYNC",
					       "EBADCOOKIE",
					       "ENOTSUPP",
					       "ETOOSMALL",
					       "ESERVERFAULT",
					       "EBADTYPE",
					       "EJUKEBOX",
					       "EIOCBQUEUED"};
	uint64_t code = -value;
	const char *name = code - KERNEL_ERRNO_FIRST < COUNT_OF(internal)
				   ? internal[code - KERNEL_ERRNO_FIRST]
			   : code && code <= ERRNO_LIMIT ? errno_name((int)code)
							 : NULL;

	if (name) {
		put_char(buffer, '-');
		put_text(buffer, name);
	}
	return name;
}

bool put_enumerator(struct buffer *buffer, const struct type *enumeration, uint64_t value)
{
	uint64_t mask = enumeration->size >= 8 ? UINT64_MAX : (1ull << enumeration->size * 8) - 1;

	vec_each(constant, type_members(enumeration)) {
		if (constant->name && !((constant->value ^ value) & mask)) {
			put_text(buffer, constant->name);
			return true;
		}
	}
	return false;
}

void put_address(struct buffer *buffer, const void *bytes, size_t size)
{
	char text[INET6_ADDRSTRLEN];

	put_text(buffer, inet_ntop(size == 4 ? AF_INET : AF_INET6, bytes, text, sizeof(text)));
}

void put_device(struct buffer *buffer, uint64_t device)
{
	put_unsigned(buffer, device >> KERNEL_MINOR_BITS);
	put_char(buffer, ':');
	put_unsigned(buffer, device & ((1u << KERNEL_MINOR_BITS) - 1));
}

void put_flags(struct buffer *buffer, const struct type *flags, uint64_t value)
{
	uint64_t mode_mask = mode_mask_of(flags), left = value;
	bool has_mode = false;
	size_t start = buffer->length;

	vec_each(constant, type_members(flags)) {
		uint64_t bits =
			flags->size < WORD_SIZE ? (uint32_t)constant->value : constant->value;
		bool is_mode = !(bits & ~mode_mask);

		if (!constant->name ||
		    (is_mode ? has_mode || bits != (mode_mask ? value & mode_mask : value)
			     : (left & bits) != bits))
			continue;
		put_text(buffer, buffer->length > start ? "|" : "");
		put_text(buffer, constant->name);
		has_mode |= is_mode;
		left &= ~bits;
	}
	if (left || buffer->length == start) {
		put_text(buffer, buffer->length > start ? "|" : "");
		put_hex(buffer, left);
	}
}

static void put_scaled(struct buffer *buffer, long double value, long double step,
		       const char *const *units)
{
	const char *const *unit = units;
	long double size;

	for (; unit[1] && fabsl(value) >= step - 0.5L; unit++)
		value /= step;
	size = fabsl(value);
	put_format(buffer, "%.*Lf %s",
		   unit == units || size >= 99.95L ? 0
		   : size >= 9.995L		   ? 1
						   : 2,
		   value, *unit);
}

void put_duration(struct buffer *buffer, long double nanoseconds)
{
	put_scaled(buffer, nanoseconds, 1000,
		   (const char *const[]){"ns", "\u00b5s", "ms", "s", NULL});
}

void put_size(struct buffer *buffer, long double bytes)
{
	put_scaled(buffer, bytes, 1024,
		   (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL});
}
