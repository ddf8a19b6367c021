/* C and C++, and any language that has no file of its own. */
#include "lang/cxx/forms.h"
#include "lang/language.h"

/* The strings and vectors of libstdc++. */
static const struct sequence_form sequences[] = {
	{.name = "basic_string<char,*",
	 .start = {"_M_dataplus"},
	 .length = {"_M_string_length"},
	 .is_text = true},
	{.name = "basic_string_view<char,*",
	 .start = {"_M_str"},
	 .length = {"_M_len"},
	 .is_text = true},
	{.name = "vector<*", .start = {"_M_impl", "_M_start"}, .length = {"_M_impl", "_M_finish"}},
	{0},
};

const struct language c_language = {
	.name = "C",
	.sequences = sequences,
	.forms = (const struct view_form *const[]){cxx_sequence_forms, cxx_node_forms,
						   cxx_holder_forms, cxx_derived_forms, NULL},
	.has_empty_classes = true,
};
