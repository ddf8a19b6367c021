#include "output/kernel_syntax.h"

#include <inttypes.h>

#include "base/text.h"
#include "dwarf/location/addresses.h"
#include "elf/cfi.h"
#include "elf/symtab.h"
#include "resolve/place/hazards.h"

/* The limits of the kernel's parser. */
#define BODY_LENGTH_MAX 63
#define NAME_LENGTH_MAX 32
#define EVENT_LENGTH_MAX 63
#define ELEMENT_COUNT_MAX 64
#define COMPUTED "it has to be computed"

struct writer {
	struct arena *arena;
	const struct site *site;
	const char *obstacle; /* why the field cannot be written */
};

static const char *refuse(struct writer *writer, const char *reason)
{
	writer->obstacle = writer->obstacle ?: reason;
	return "";
}

/* Where a name is not unique, tracefs takes the distance from the start of the kernel. */
static bool text_offset(struct binary *image, uint64_t address, uint64_t *offset)
{
	if (!image || image->kernel.module)
		return false;
	vec_each(symbol, binary_symbols(image)) {
		*offset = address - symbol->address;
		if (same(symbol->name, "_text"))
			return true;
	}
	return false;
}

static bool is_ambiguous(struct binary *image, const char *name)
{
	size_t count = 0;

	if (image)
		vec_each(symbol, binary_symbols(image))
			count += same(symbol->name, name);
	return count > 1;
}

static const char *at_kernel_symbol(struct writer *writer, const struct expr *symbol,
				    uint64_t offset)
{
	struct binary *image = writer->site->target.image;
	uint64_t linked = symbol->number, distance;
	const char *name = symbol->name;

	if (!name || is_ambiguous(image, name)) {
		if (image)
			binary_linked_address(image, symbol->number, &linked);
		if (!text_offset(image, linked, &distance))
			return refuse(writer, "its symbol is not unique");
		name = "_text";
		offset += distance;
	}
	return offset ? arena_printf(writer->arena, "@%s%+" PRId64, name, offset)
		      : arena_printf(writer->arena, "@%s", name);
}

/* @+OFFSET would do for a library, but many kernels add that offset twice. */
static const char *at_user_address(struct writer *writer, uint64_t address)
{
	const struct site *site = writer->site;

	if (site->target.binary->header.e_type == ET_EXEC)
		return arena_printf(writer->arena, "@0x%" PRIx64, address);
	if (site->is_return)
		return arena_printf(writer->arena, "@+0x%" PRIx64,
				    address - site->target.address + site->target.file_offset);
	return arena_printf(writer->arena, "%+" PRId64 "(%s)", address - site->target.address,
			    INSTRUCTION_POINTER_NAME);
}

static const char *word_of(struct writer *writer, const struct expr *expr);

static const char *memory_at(struct writer *writer, const struct expr *address,
			     enum address_space space)
{
	uint64_t offset;
	const struct expr *base = expr_split_offset(address, &offset);

	if (!base)
		return arena_printf(writer->arena, "@0x%" PRIx64, offset);
	if (base->kind == EXPR_ADDRESS)
		return writer->site->target.binary ? at_user_address(writer, base->number + offset)
						   : at_kernel_symbol(writer, base, offset);
	if ((int64_t)offset != (int32_t)offset)
		return refuse(writer, "its offset is too large");
	if (base->kind == EXPR_LOAD && base->bits != 64)
		return refuse(writer, COMPUTED);
	return arena_printf(writer->arena, "%c%s%" PRIu64 "(%s)", (int64_t)offset < 0 ? '-' : '+',
			    space == SPACE_USER ? "u" : "", (int64_t)offset < 0 ? -offset : offset,
			    word_of(writer, base));
}

static const char *word_of(struct writer *writer, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_CONSTANT:
		return arena_printf(writer->arena, "\\%" PRId64, expr->number);
	case EXPR_CONTEXT:
		if (writer->site->is_return && expr->number == REGISTER_RESULT)
			return "$retval";
		return arena_printf(writer->arena, "%%%s", register_name(expr->number));
	case EXPR_LOAD:
		return memory_at(writer, expr->left, expr->space);
	case EXPR_UNAVAILABLE:
		return refuse(writer,
			      arena_printf(writer->arena, "it is unavailable (%s)", expr->name));
	case EXPR_SAVED:
	case EXPR_SAVED_TIME:
		return refuse(writer, "it is kept from an earlier hit");
	case EXPR_BUILTIN:
		return refuse(writer, "it is one of bprobe's own builtins");
	case EXPR_ADDRESS:
	case EXPR_BITS:
	case EXPR_ALU:
	case EXPR_MATCH:
	case EXPR_SAME_TEXT:
	case EXPR_HAS_MARK:
	case EXPR_ABSENT:
	case EXPR_CHOICE:
	case EXPR_ARMS:
	case EXPR_FRAME:
	case EXPR_LENGTH:
	case EXPR_WALK:
	case EXPR_LOCAL:
	case EXPR_STEPS:
	case EXPR_SET:
	case EXPR_LABEL:
	case EXPR_JUMP:
	case EXPR_OPEN:
	case EXPR_CLOSE:
	case EXPR_PUT:
		break;
	}
	return refuse(writer, COMPUTED);
}

static const char *number_type(struct writer *writer, const struct display_type *display,
			       uint64_t bits)
{
	static const char *const named[] = {
		[STYLE_CHAR] = "char", [STYLE_SYMBOL] = "symbol", [STYLE_SYMBOL_STRING] = "symstr"};
	enum style style = display->style;

	if (style < COUNT_OF(named) && named[style])
		return named[style];
	if (!IS_ONE_OF(style, STYLE_UNSIGNED, STYLE_SIGNED, STYLE_HEX, STYLE_ENUM,
		       STYLE_BITFIELD) ||
	    bits > 64 || bits < 8 || (bits & (bits - 1)))
		return refuse(writer, "tracefs has no such type");
	return arena_printf(writer->arena, "%c%" PRIu64,
			    style == STYLE_HEX	 ? 'x'
			    : display->is_signed ? 's'
						 : 'u',
			    bits);
}

static unsigned container_of_bits(uint64_t bits)
{
	return bits > 32 ? 64 : bits > 16 ? 32 : bits > 8 ? 16 : 8;
}

static const char *number_body(struct writer *writer, const struct display_type *display,
			       const struct expr *expr)
{
	const struct expr *word = expr->kind == EXPR_BITS ? expr->left : expr;
	uint64_t first = word == expr ? 0 : expr->number;
	uint64_t bits =
		expr->kind == EXPR_BITS || expr->kind == EXPR_LOAD ? expr->bits : display->bits;
	const char *fetcharg = word_of(writer, word);
	bool is_signed = expr->kind == EXPR_BITS ? expr->is_signed
						 : display->is_signed && bits >= display->bits;

	if (word->kind == EXPR_LOAD && first + bits > word->bits)
		return refuse(writer, COMPUTED);
	if (!first && bits == container_of_bits(bits) && is_signed == display->is_signed)
		return arena_printf(
			writer->arena, "%s:%s", fetcharg,
			number_type(writer, display, bits < display->bits ? bits : display->bits));
	if (is_signed)
		return refuse(writer, "tracefs cannot extend the sign of a bitfield");
	return arena_printf(writer->arena, "%s:b%" PRIu64 "@%" PRIu64 "/%u", fetcharg, bits, first,
			    container_of_bits(first + bits));
}

static const char *array_body(struct writer *writer, const struct display_type *display,
			      const struct fetch *fetch)
{
	const struct display_type *element = display->children;

	if (!display->count || display->count > ELEMENT_COUNT_MAX)
		return refuse(writer, "an array there has 1 to 64 elements");
	if (fetch->kind == FETCH_TEXT && fetch->expr->kind == EXPR_LOAD)
		return arena_printf(writer->arena, "%s:%sstring[%zu]", word_of(writer, fetch->expr),
				    fetch->space == SPACE_USER ? "u" : "", display->count);
	if (fetch->kind != FETCH_MEMORY || element->kind != DISPLAY_NUMBER)
		return refuse(writer, "it is no array of numbers in memory");
	if (element->style == STYLE_BITFIELD)
		return arena_printf(writer->arena, "%s:b%" PRIu64 "@%" PRIu64 "/%" PRIu64 "[%zu]",
				    memory_at(writer, fetch->expr, fetch->space), element->bits,
				    element->bit_offset, display->stride_bits, display->count);
	return arena_printf(writer->arena, "%s:%s[%zu]",
			    memory_at(writer, fetch->expr, fetch->space),
			    number_type(writer, element, element->bits), display->count);
}

static const char *body_of(struct writer *writer, const struct field *field)
{
	const struct display_type *display = &field->display;
	const struct fetch *fetch = field->fetches.items;

	if (display->kind == DISPLAY_LITERAL)
		return strpbrk(display->literal, " \t\n#:\"")
			       ? refuse(writer, "its text has a character that tracefs splits at")
			       : arena_printf(writer->arena, "\\\"%s\"", display->literal);
	if (display->kind == DISPLAY_STRUCT)
		return refuse(writer, "it is a whole struct");
	if (!fetch || fetch->time != FETCH_NOW)
		return refuse(writer, "it is kept from an earlier hit");
	if (fetch->kind == FETCH_COMM)
		return "$comm";
	if (display->kind == DISPLAY_ARRAY)
		return array_body(writer, display, fetch);
	if (display->kind == DISPLAY_NUMBER && fetch->kind == FETCH_NUMBER)
		return number_body(writer, display, fetch->expr);
	if (fetch->kind == FETCH_TEXT && fetch->source == TEXT_IN_PLACE &&
	    !strchr(field->type_name, '('))
		return arena_printf(writer->arena, "%s:%sstring",
				    memory_at(writer, fetch->expr, SPACE_BY_ADDRESS),
				    fetch->space == SPACE_USER ? "u" : "");
	return refuse(writer, "tracefs has no such type");
}

static const char *group_of(struct arena *arena, const struct site *site)
{
	const char *name = site->target.binary ? file_name_of(site->target.binary->path) : "";
	int length = 0;

	if (site->event->group)
		return arena_printf(arena, "%s/", site->event->group);
	if (site->spec->form == FORM_KERNEL)
		return "";
	while (length < NAME_LENGTH_MAX && is_in_word(name[length]))
		length++;
	return arena_printf(arena, "probe%s%.*s/", length ? "_" : "", length, name);
}

static void put_file_place(struct buffer *out, const struct site *site)
{
	const struct binary *binary = site->target.binary;
	AUTO_FREE char *real = *binary->path == '/' ? NULL : realpath(binary->path, NULL);

	put_format(out, "%s%s:0x%" PRIx64, real ? "" : binary->root, real ?: binary->path,
		   site->target.file_offset);
	if (site->target.semaphore_offset)
		put_format(out, "(0x%" PRIx64 ")", site->target.semaphore_offset);
}

static void put_head(struct buffer *out, struct arena *arena, const struct site *site)
{
	uint64_t offset;

	put_char(out, site->is_return ? 'r' : 'p');
	if (site->spec->maxactive)
		put_unsigned(out, site->spec->maxactive);
	put_format(out, ":%s%.*s ", group_of(arena, site), EVENT_LENGTH_MAX, site->event->name);
	if (site->target.binary)
		put_file_place(out, site);
	else if (site->match.is_shared_name &&
		 text_offset(site->target.image, site->target.image_address, &offset))
		put_format(out, "_text+%" PRIu64, offset);
	else if (site->match.is_shared_name && site->target.address)
		put_hex(out, site->target.address);
	else
		put_format(out, "%s%s%s+%" PRIu64, site->target.module ?: "",
			   site->target.module ? ":" : "", site->target.symbol,
			   site->target.symbol_offset);
}

static bool is_likely_harm(const struct site *site)
{
	struct fde fde;

	return certain_uretprobe_harm(site) ||
	       (binary_fde_at(site->target.binary, site->target.address, &fde) &&
		fde.has_landing_pads);
}

static void warn_of_uretprobes(const struct notices *notices, const struct model *model)
{
	vec_each(site, &model->sites) {
		if (!(*site)->placement.return_method)
			continue;
		notify(notices, "tracefs uses a uretprobe for %s, which bprobe would not: %s",
		       (*site)->function, (*site)->placement.method_reason);
		return;
	}
}

static FALLIBLE check_spec(const struct site *site)
{
	const struct spec *spec = site->spec;

	if (is_sampled(site))
		return error_at(spec->place.span, "tracefs has no timers, counters or watchpoints");
	if (site->target.tracepoint)
		return error_at(spec->place.span, "a tracepoint needs no definition in tracefs");
	vec_each(clause, &spec->clauses)
		if (clause->predicate)
			return error_hint(
				error_at(clause->predicate->span,
					 "a definition in tracefs cannot express a predicate"),
				"it goes into the event's filter file");
	if (!spec_only_prints(spec))
		return error_at(spec->place.span,
				"a definition in tracefs cannot express `since`, `with` or `=>`");
	if (site->placement.return_method && is_likely_harm(site))
		return error_at(spec->place.span,
				"tracefs would use a uretprobe, which is not safe on %s",
				site->function);
	if (site->placement.moved.bytes &&
	    uprobe_obstacle(binary_code(site->target.binary, site->target.address)))
		return error_at(spec->place.span,
				"tracefs cannot probe the first instruction of %s", site->function);
	if (site->target.binary && strpbrk(site->target.binary->path, " \t\n#"))
		return error_at(spec->place.target_span,
				"tracefs cannot take a path with a space or a #");
	return NULL;
}

/* Goes on past a field that it cannot write, and returns the error of the first. */
static FALLIBLE put_fields(struct buffer *out, struct arena *arena, const struct site *site)
{
	struct bprobe_error *error = NULL;

	each_field(field, &site->ir) {
		struct writer writer = {.arena = arena, .site = site};
		const char *body = body_of(&writer, field);

		if (strlen(body) > BODY_LENGTH_MAX || strlen(field->name) > NAME_LENGTH_MAX)
			refuse(&writer, "it is too long");
		put_format(out, " %s=%s", field->name, writer.obstacle ? "?" : body);
		if (writer.obstacle && !error)
			error = error_input("tracefs cannot express the field '%s' at %s: %s",
					    field->name, site->label, writer.obstacle);
	}
	return error;
}

struct bprobe_error *put_kernel_definitions(struct buffer *out, const struct notices *notices,
					    const struct model *model)
{
	AUTO_ERROR struct bprobe_error *first = NULL;

	vec_each(each, &model->sites) {
		const struct site *site = *each;
		AUTO_ARENA struct arena arena = {0};
		AUTO_BUFFER struct buffer line = {0};
		AUTO_BUFFER struct buffer safe = {0};
		AUTO_ERROR struct bprobe_error *error = NULL;

		TRY(error_in_source(check_spec(site), site->spec->text, site->spec->origin));
		put_head(&line, &arena, site);
		error = put_fields(&line, &arena, site);
		/* A name from a file must not be able to add a definition of its own. */
		put_escaped(&safe, line.bytes, line.length, 0);
		if (!error && safe.length != line.length)
			error = error_input("the definition of %s would hold a control character",
					    site->label);
		put_format(out, "%s%s\n", error ? "# " : "", buffer_text(&safe));
		first = first ?: take_error(&error);
	}
	warn_of_uretprobes(notices, model);
	return take_error(&first);
}
