/* A flame graph: one SVG that shows without its script, which adds zoom and search. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "decode/styles.h"
#include "output/call_paths.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 17
#define TOP 56
#define BOTTOM 34
#define CHARACTER_WIDTH 7.25
/* A box below this share of the whole is left out, and only widens its caller. */
#define SHARE_MIN 0.00002

__asm__(".pushsection .rodata; flamegraph_script: .incbin \"src/output/flamegraph.js\"; .byte 0; "
	".popsection");
extern const char flamegraph_script[] __attribute__((visibility("hidden")));

struct box {
	const char *name; /* without control characters */
	enum frame_origin origin;
	bool is_frame;
	long double weight;
	VEC(struct box *) callees;
};

struct flames {
	struct arena arena;
	struct box root;
	struct table boxes; /* by caller and name */
	const struct aggregation *aggregation;
	unsigned depth;
	size_t rows_left_out;
};

static struct box *callee_named(struct flames *flames, struct buffer *key, struct box *caller,
				const struct path_step *step)
{
	const char *file = step->frame.origin == FRAME_OF_PYTHON ? step->frame.source_file : NULL;
	struct box **box;

	key->length = 0;
	put_bytes(key, (const void *)&caller, sizeof(void *));
	put_escaped(key, step->name, step->length, 0);
	if (file) {
		put_text(key, " (");
		put_escaped(key, file_name_of(file), strlen(file_name_of(file)), 0);
		put_char(key, ')');
	}
	box = (struct box **)table_slot(&flames->arena, &flames->boxes, key->bytes, key->length);
	if (!*box)
		*box = *vec_push(
			&flames->arena, &caller->callees,
			NEW(&flames->arena, struct box,
			    .name = arena_strdup(&flames->arena, buffer_text(key) + sizeof(void *)),
			    .origin = step->frame.origin,
			    .is_frame = step->frame.function || step->frame.address));
	return *box;
}

static void release_flames(void *flames)
{
	arena_release(&((struct flames *)flames)->arena);
}

static struct flames *flames_of(struct printer *printer)
{
	if (!printer->document) {
		printer->document = NEW(&printer->arena, struct flames, .root.name = "all");
		arena_defer(&printer->arena, release_flames, printer->document);
	}
	return printer->document;
}

static void add_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	struct flames *flames = flames_of(printer);

	for (const struct row_set *set = sets; set < sets + count; set++) {
		flames->aggregation = flames->aggregation ?: set->aggregation;
		flames->rows_left_out += set->rows.count - rows_shown(printer, set);
		for (size_t index = 0; index < rows_shown(printer, set); index++) {
			AUTO_ARENA struct arena arena = {0};
			const struct aggregation_row *row = set->rows.items[index];
			long double weight = aggregate_result(set->aggregation, row,
							      set->aggregation->aggregates.items)
						     .value;
			call_path path =
				path_of_row(printer, &arena, row, has_several_events(sets, count));
			struct box *box = &flames->root;

			flames->rows_left_out += weight < 0;
			if (weight <= 0)
				continue;
			box->weight += weight;
			vec_each(step, &path)
				(box = callee_named(flames, &printer->scratch, box, step))
					->weight += weight;
			flames->depth = MAX(flames->depth, path.count);
		}
	}
}

/* Takes at most `most` characters. XML has no U+FFFE or U+FFFF, even escaped. */
static void put_xml(struct buffer *out, const char *text, size_t most)
{
	for (; *text && most; most--) {
		uint32_t character = (uint8_t)*text;
		size_t length =
			utf8_sequence((const uint8_t *)text, strnlen(text, 4), &character) ?: 1;

		if (length == 1 && strchr("<>&\"'", *text))
			put_format(out, "&#%u;", character);
		else if ((character | 1) == 0xffff)
			put_format(out, "\\u%x", character);
		else
			put_bytes(out, text, length);
		text += length;
	}
}

static void put_weight(struct buffer *out, const struct flames *flames, long double weight)
{
	const struct aggregate *aggregate = flames->aggregation->aggregates.items;
	const char *name = name_of_weight(flames->aggregation, aggregate);
	AUTO_BUFFER struct buffer unit = {0};

	if (aggregate->is_time || aggregate->is_size) {
		(aggregate->is_time ? put_duration : put_size)(out, weight);
		return;
	}
	put_format(out, "%.0Lf", weight);
	if (same(name, "sum"))
		return;
	name = same(name, "count") ? "hits" : name;
	put_char(&unit, ' ');
	put_escaped(&unit, name, strlen(name), 0);
	put_xml(out, buffer_text(&unit), SIZE_MAX);
}

/* The hue tells the kind of code. Its shade follows the name, so a function is easy to spot again.
 */
static void put_colour(struct buffer *out, const struct box *box)
{
	static const unsigned hues[] = {[FRAME_OF_FILE] = 14,
					[FRAME_OF_KERNEL] = 200,
					[FRAME_OF_JIT] = 270,
					[FRAME_OF_PYTHON] = 95};
	unsigned hash = 0;

	for (const char *at = box->name; *at; at++)
		hash = (hash + (uint8_t)*at) * 2654435761u;
	put_format(out, "hsl(%u,%u%%,%u%%)", hues[box->origin] + (hash >> 8) % 30,
		   box->is_frame ? 75 : 0, (box->is_frame ? 64 : 76) + (hash >> 20) % 12);
}

static int by_name(const void *left, const void *right)
{
	return strcmp((*(struct box *const *)left)->name, (*(struct box *const *)right)->name);
}

static void put_box(struct buffer *out, const struct flames *flames, struct box *box,
		    long double start, unsigned level)
{
	long double total = flames->root.weight;
	double x = MARGIN + (double)(start / total) * (WIDTH - 2 * MARGIN);
	double width = (double)(box->weight / total) * (WIDTH - 2 * MARGIN);
	size_t fits = width > 4 * CHARACTER_WIDTH ? (size_t)(width / CHARACTER_WIDTH) - 1 : 0;
	bool is_cut = display_width(box->name, strlen(box->name)) > fits;
	unsigned y = TOP + (flames->depth - level) * ROW_HEIGHT;

	if (box->weight / total < SHARE_MIN)
		return;
	put_format(out, "<g data-start=\"%.0Lf\" data-weight=\"%.0Lf\" data-level=\"%u\"><title>",
		   start, box->weight, level);
	put_xml(out, box->name, SIZE_MAX);
	put_text(out, " (");
	put_weight(out, flames, box->weight);
	put_format(
		out,
		", %.2Lf%%)</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"",
		100 * box->weight / total, x, y, width, ROW_HEIGHT - 1);
	put_colour(out, box);
	put_format(out, "\"/><text x=\"%.2f\" y=\"%u\">", x + 3, y + 12);
	put_xml(out, box->name, is_cut && fits ? fits - 2 : fits);
	put_text(out, is_cut && fits ? "..</text></g>\n" : "</text></g>\n");
	vec_sort(&box->callees, by_name);
	vec_each(callee, &box->callees) {
		put_box(out, flames, *callee, start, level + 1);
		start += (*callee)->weight;
	}
}

static void put_heading(struct buffer *out, const struct flames *flames, uint64_t lost)
{
	put_format(out, "<text id=\"title\" x=\"%d\" y=\"24\">Flame graph: ", WIDTH / 2);
	if (flames->root.weight > 0)
		put_weight(out, flames, flames->root.weight);
	else
		put_text(out, "no hits");
	if (flames->rows_left_out)
		put_format(out, "; rows that are negative or below --top, and not shown: %zu",
			   flames->rows_left_out);
	if (lost)
		put_format(out, "; %" PRIu64 " hits were lost, and are not shown", lost);
	put_format(out,
		   "</text>\n<text id=\"unzoom\" class=\"button hidden\" x=\"%d\" y=\"24\">Reset "
		   "zoom</text>\n"
		   "<text id=\"search\" class=\"button right\" x=\"%d\" y=\"24\">Search</text>\n",
		   MARGIN, WIDTH - MARGIN);
}

static void put_graph(struct printer *printer, const struct event_stats *stats, size_t count)
{
	struct flames *flames = flames_of(printer);
	unsigned height = TOP + (flames->depth + 1) * ROW_HEIGHT + BOTTOM;
	struct buffer *out = &printer->out;

	put_format(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %u\" width=\"%d\" "
		   "height=\"%u\">\n"
		   "<style>text{font:12px monospace;white-space:pre}"
		   "#title{font-size:16px;text-anchor:middle}.right{text-anchor:end}"
		   ".button,#frames g{cursor:pointer}.button{fill:#036}"
		   ".hidden{display:none}.caller{opacity:.55}.found rect{fill:#e6e}"
		   "rect{stroke:#fafaf7;stroke-width:.5}g:hover>rect{stroke:#000}</style>\n"
		   "<rect width=\"100%%\" height=\"100%%\" fill=\"#fafaf7\"/>\n",
		   WIDTH, height, WIDTH, height);
	put_heading(out, flames, count_lost(stats, count));
	put_format(out,
		   "<text id=\"details\" x=\"%d\" y=\"%u\"/><text id=\"matched\" class=\"right\" "
		   "x=\"%d\" y=\"44\"/>\n"
		   "<g id=\"frames\" data-left=\"%d\" data-width=\"%d\" data-character=\"%.2f\">\n",
		   MARGIN, height - 12, WIDTH - MARGIN, MARGIN, WIDTH - 2 * MARGIN,
		   CHARACTER_WIDTH);
	if (flames->root.weight > 0)
		put_box(out, flames, &flames->root, 0, 0);
	put_format(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
	release_flames(flames);
	*flames = (struct flames){.root.name = "all"};
}

static const char *unit_of(const struct aggregation *aggregation)
{
	const struct aggregate *aggregate = aggregation->aggregates.items;

	if (aggregate->is_time || aggregate->is_size)
		return aggregate->is_time ? "time" : "bytes";
	if (aggregate->kind != AGGREGATE_COUNT_HITS)
		return "a sum";
	return counts_samples(aggregation) ? "samples" : "hits";
}

static FALLIBLE require_one_unit(const struct model *model)
{
	TRY(require_sums(model));
	vec_each(each, &model->aggregations)
		if (!same(unit_of(*each), unit_of(model->aggregations.items[0])))
			return error_hint(error_input("a flame graph cannot add %s to %s",
						      unit_of(*each),
						      unit_of(model->aggregations.items[0])),
					  "make a graph for each spec, or use --format pprof");
	return NULL;
}

const struct format flamegraph_format = {.check = require_one_unit,
					 .rows = add_rows,
					 .end = put_graph,
					 .is_cumulative = true,
					 .is_document = true,
					 .shows_only_functions = true};
