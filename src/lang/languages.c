#include "lang/languages.h"

static const struct language *const languages[] = {
	[LANGUAGE_C] = &c_language,
	[LANGUAGE_GO] = &go_language,
	[LANGUAGE_RUST] = &rust_language,
};

_Static_assert(COUNT_OF(languages) == LANGUAGE_COUNT, "a row for each");

enum language_id language_by_dwarf_code(int code)
{
	for (enum language_id id = 0; id < LANGUAGE_COUNT; id++)
		for (const int *own = languages[id]->dwarf_codes; own && *own; own++)
			if (*own == code)
				return id;
	return LANGUAGE_C;
}

const struct language *language_of_type(const struct type *type)
{
	return languages[type_plain(type)->language];
}

const struct language *language_of_file(struct binary *binary)
{
	for (size_t id = 0; binary && id < LANGUAGE_COUNT; id++)
		if (languages[id]->runtime && languages[id]->runtime->is_in_file(binary))
			return languages[id];
	return &c_language;
}

const struct language *language_at(struct binary *binary, uint64_t address)
{
	const struct language *language = language_of_file(binary);

	return language->runtime && language->runtime->owns_code(binary, address) ? language
										  : &c_language;
}

const struct language_runtime *runtime_at(struct binary *binary, uint64_t address)
{
	return language_at(binary, address)->runtime;
}

bool type_is_duration(const struct type *type)
{
	const char *name = type ? language_of_type(type)->duration_type : NULL;

	return name && type_is_named(type, name);
}
