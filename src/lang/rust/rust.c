#include <dwarf.h>

#include "lang/language.h"
#include "lang/rust/forms.h"

static const struct sequence_form sequences[] = {
	{.name = "&str", .start = {"data_ptr"}, .length = {"length"}, .is_text = true},
	{.name = "&mut str", .start = {"data_ptr"}, .length = {"length"}, .is_text = true},
	{.name = "*Box<str[,>]*", .start = {"data_ptr"}, .length = {"length"}, .is_text = true},
	{.name = "*", .start = {"data_ptr"}, .length = {"length"}},
	{.name = "String", .start = {"vec", "buf"}, .length = {"vec", "len"}, .is_text = true},
	{.name = "Vec<*", .start = {"buf"}, .length = {"len"}},
	{0},
};

const struct language rust_language = {
	.name = "Rust",
	.dwarf_codes = (const int[]){DW_LANG_Rust, 0},
	.sequences = sequences,
	.forms = (const struct view_form *const[]){rust_holder_forms, rust_collection_forms, NULL},
	.shows_borrowed = true,
	.has_implicit_pointers = true,
	.borrows_strings = true,
	.checks_indexes = true,
	.returns_slices_in_registers = true,
};
