/* The input is a pinned set's description. One that is accepted must be safe to use. */
#include "tests/fuzz/fuzz.h"

#include "output/status.h"

static void print_status(struct arena *arena, const struct description *description)
{
	const struct model *model = description->model;
	struct account *accounts = NEW_ARRAY(arena, struct account, model->events.count);
	AUTO_BUFFER struct buffer out = {0};

	for (size_t index = 0; index < model->events.count; index++)
		accounts[index].event = model->events.items[index];
	status_as_text(&out, "set", description, accounts);
	status_as_json(&out, "set", description, accounts);
	MUST(is_harmless(out.bytes, out.length));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct bprobe_session *for_symbols;
	AUTO_ARENA struct arena arena = {0};
	struct archive reading = {.arena = &arena, .at = data, .end = data + size}, storing = {0};
	struct model model = {0};
	struct compiled compiled = {0};
	struct description description = {.model = &model, .compiled = &compiled};

	archive_description(&reading, &description);
	if (reading.is_damaged)
		return 0;
	MUST(for_symbols || !bprobe_create(NULL, &for_symbols));
	for_symbols->decoder.model = &model;
	for_symbols->decoder.compiled = &compiled;
	print_status(&arena, &description);
	vec_each(site, &model.sites) {
		decode_at(&for_symbols->decoder, *site, data, 0);
		decode_at(&for_symbols->decoder, *site, data, size);
	}
	archive_description(&storing, &description);
	buffer_release(&storing.stored);
	return 0;
}
