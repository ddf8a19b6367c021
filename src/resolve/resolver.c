#include "resolve/resolver.h"

void notify_once(struct resolver *resolver, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);
	void **is_told = table_name_slot(resolver->arena, &resolver->told, text);

	if (!*is_told)
		notify(resolver->notices, "%s", text);
	*is_told = resolver;
}
