/* The input is a pinned set's manifest. One that is accepted must be safe to use. */
#include "tests/fuzz/fuzz.h"

#include "output/status.h"

static void print_status(struct arena *arena, const struct manifest *manifest)
{
	const struct model *model = manifest->model;
	struct event_stats *stats = NEW_ARRAY(arena, struct event_stats, model->events.count);
	AUTO_BUFFER struct buffer out = {0};

	for (size_t index = 0; index < model->events.count; index++)
		stats[index].event = model->events.items[index];
	status_as_text(&out, "set", manifest, stats);
	status_as_json(&out, "set", manifest, stats);
	MUST(is_harmless(out.bytes, out.length));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct bprobe_session *for_symbols;
	AUTO_ARENA struct arena arena = {0};
	struct archive reading = {.arena = &arena, .at = data, .end = data + size}, storing = {0};
	struct model model = {0};
	struct compiled compiled = {0};
	struct manifest manifest = {.model = &model, .compiled = &compiled};

	archive_manifest(&reading, &manifest);
	if (reading.is_damaged)
		return 0;
	MUST(for_symbols || !bprobe_create(NULL, &for_symbols));
	for_symbols->decoder.model = &model;
	for_symbols->decoder.compiled = &compiled;
	print_status(&arena, &manifest);
	vec_each(site, &model.sites) {
		decode_at(&for_symbols->decoder, *site, data, 0);
		decode_at(&for_symbols->decoder, *site, data, size);
	}
	archive_manifest(&storing, &manifest);
	buffer_release(&storing.stored);
	return 0;
}
