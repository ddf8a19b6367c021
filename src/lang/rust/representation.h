/* How rustc passes a small value: as one scalar, as two, or as its bytes. DWARF does not say. */
#pragma once

#include "ir/type.h"

struct scalar {
	uint64_t offset, size;
	bool is_float, is_signed, is_pointer;
	bool is_one_bit; /* a bool or a tag of two values, whose other bits are junk in a register
			  */
};

struct representation {
	size_t count; /* 0 for bytes */
	struct scalar scalars[2];
	bool is_doubtful; /* it can be bytes too, by the version of rustc or by a #[repr(C)] */
};

struct representation representation_of(const struct type *type);
