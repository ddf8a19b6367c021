/* A field with a type of its own: which fetches that takes, and how they are shown. */
#include "base/text.h"
#include "lang/languages.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/constants.h"
#include "resolve/fields/declared.h"
#include "resolve/fields/paths.h"
#include "resolve/fields/sockets.h"
#include "resolve/fields/syscall_abi.h"
#include "resolve/values/contents.h"

#define SHOWN_REFERENCE_MAX 1024

struct capturing {
	struct evaluation *evaluation;
	struct arena *arena;
	const struct result *result;
	const struct suffix *suffix;
	struct span span;
	struct field *field;
};

static bool is_reinterpreted(const struct capturing *state)
{
	return state->result->value.place == VALUE_IN_MEMORY && !state->result->value.bits &&
	       (!type_is_number(state->result->value.type) || state->evaluation->as_kernel_does);
}

/* The memory that text, bytes or an array is read from: the value itself, or what it points to. */
static FALLIBLE find_memory(const struct capturing *state, struct value *memory)
{
	const struct result *result = state->result;
	const struct type *type = result->value.type;
	bool is_string = state->suffix->style == STYLE_STRING && !state->suffix->count;

	*memory = result->value;
	if (type_is_sequence(type)) {
		struct sequence sequence = sequence_of(state->arena, memory);

		*memory = value_in_memory(NULL, value_number(state->arena, &sequence.start));
		return NULL;
	}
	if (memory->place == VALUE_IN_MEMORY && !memory->bits &&
	    (!type || !type_is_number(type) ||
	     (state->evaluation->as_kernel_does && state->suffix->count)))
		return NULL;
	if (value_unavailable_reason(memory) || (type && !type_is_number(type))) {
		*memory = value_in_memory(
			NULL, expr_unavailable(state->arena, value_unavailable_reason(memory)
								     ?: "it is not in memory"));
		return NULL;
	}
	if (type && !type_is(type, TYPE_POINTER) && !result->is_untyped &&
	    !(result->is_argument && type_size(type) == WORD_SIZE)) {
		if (memory->place == VALUE_IN_MEMORY && !is_string)
			return NULL;
		return error_hint(error_at(state->span, "this is %s, not a pointer",
					   type_text(state->arena, type)),
				  "if it holds an address, cast it: (char *)NAME");
	}
	*memory = value_in_memory(NULL, value_number(state->arena, &result->value));
	memory->space = result->pointee_space;
	return NULL;
}

/* A negative length gives nothing. */
static FALLIBLE find_length(const struct capturing *state, const struct expr **length)
{
	struct arena *arena = state->arena;
	const struct type *type = state->result->value.type;
	struct evaluation evaluation = *state->evaluation;
	struct number number;

	*length = state->result->length;
	if (!state->suffix->length) {
		if (!*length && type_is(type, TYPE_ARRAY) &&
		    (type_size(type) > 1 || type_plain(type)->dynamic_count) &&
		    !evaluation.as_kernel_does)
			*length = size_expr(arena, type);
		return NULL;
	}
	/* What is read at the entry takes its length from there too. */
	if (state->result->is_from_entry)
		evaluation = entry_evaluation(&evaluation);
	TRY(evaluate_number(&evaluation, state->suffix->length, &number));
	state->evaluation->needs_raw_arguments |= evaluation.needs_raw_arguments;
	*length = expr_alu(arena, ALU_MULTIPLY, number.expr,
			   expr_alu_constant(arena, ALU_GREATER_SIGNED, number.expr, 0));
	return NULL;
}

static struct display_type span_display(const struct capturing *state, enum display_kind kind,
					struct fetch fetch)
{
	if (state->suffix->in_user_memory)
		fetch.space = SPACE_USER;
	return (struct display_type){.kind = kind,
				     .style = state->suffix->style,
				     .fetch = add_fetch(state->arena, state->field, fetch)};
}

/* The type after the colon says how wide a character is, or else the declared type does. */
static enum text_source text_source_of(const struct capturing *state)
{
	const struct type *type = state->result->value.type;
	unsigned size = state->suffix->size;

	if (!size && (type_is(type, TYPE_POINTER) || type_is(type, TYPE_ARRAY)) &&
	    !state->evaluation->as_kernel_does && type_is_wide_character(type_plain(type)->target))
		size = type_size(type_plain(type)->target);
	return state->suffix->style != STYLE_STRING || !size ? TEXT_IN_PLACE
	       : size == 2				     ? TEXT_IN_UTF16
							     : TEXT_IN_UTF32;
}

static FALLIBLE capture_span(const struct capturing *state)
{
	enum style style = state->suffix->style;
	const struct type *type = state->result->value.type;
	struct value memory;
	struct fetch fetch;

	if (style == STYLE_STRING && !type_is_sequence(type) && !state->suffix->length &&
	    !state->suffix->size && find_inner_text(state->evaluation, state->result, &fetch)) {
		state->field->display = span_display(state, DISPLAY_TEXT, fetch);
		return NULL;
	}
	TRY(find_memory(state, &memory));
	fetch = (struct fetch){.kind = style == STYLE_STRING  ? FETCH_TEXT
				       : style == STYLE_BYTES ? FETCH_BYTES
							      : FETCH_TEXT_LIST,
			       .space = memory.space,
			       .expr = memory.expr};
	if (style != STYLE_ARGV)
		TRY(find_length(state, &fetch.length));
	if (style != STYLE_ARGV && type_is_sequence(state->result->value.type) && !fetch.length) {
		fetch = string_fetch(state->arena, &state->result->value);
		fetch.kind = style == STYLE_STRING ? FETCH_TEXT : FETCH_BYTES;
	}
	fetch.source = text_source_of(state);
	if (fetch.source != TEXT_IN_PLACE && fetch.length && !state->suffix->length &&
	    type_is(type, TYPE_ARRAY))
		fetch.length = expr_alu_constant(state->arena, ALU_DIVIDE, fetch.length,
						 fetch.source == TEXT_IN_UTF16 ? 2 : 4);
	state->field->display = span_display(state,
					     style == STYLE_STRING  ? DISPLAY_TEXT
					     : style == STYLE_BYTES ? DISPLAY_BYTES
								    : DISPLAY_TEXT_LIST,
					     fetch);
	return NULL;
}

static FALLIBLE capture_strings(const struct capturing *state)
{
	struct arena *arena = state->arena;
	struct display_type *elements = NEW_ARRAY(arena, struct display_type, state->suffix->count);
	struct value memory;

	TRY(find_memory(state, &memory));
	for (size_t index = 0; index < state->suffix->count; index++)
		elements[index] = span_display(
			state, DISPLAY_TEXT,
			(struct fetch){.kind = FETCH_TEXT,
				       .space = memory.space,
				       .source = state->suffix->size == 2 ? TEXT_IN_UTF16
						 : state->suffix->size	  ? TEXT_IN_UTF32
									  : TEXT_IN_PLACE,
				       .expr = expr_load(
					       arena,
					       expr_offset(arena, memory.expr, index * WORD_SIZE),
					       WORD_SIZE, memory.space)});
	state->field->display = (struct display_type){
		.kind = DISPLAY_ARRAY, .count = state->suffix->count, .children = elements};
	return NULL;
}

static FALLIBLE follow_member(struct arena *arena, struct value *value, const char *name)
{
	struct member member;

	if (type_is(value->type, TYPE_POINTER))
		*value = value_in_memory(type_plain(value->type)->target,
					 value_number(arena, value));
	if (!value->type || !type_find_member(value->type, name, &member))
		return error_system(0, "this kernel's BTF has no member %s where it was expected",
				    name);
	*value = value_part(arena, value, member.type, member.bit_offset, member.bits);
	return NULL;
}

/* %pd and %pD: the last part of the path of a dentry or a file. */
static FALLIBLE capture_file_name(const struct capturing *state)
{
	static const char *const path[] = {"f_path", "dentry", "d_name", "name"};
	bool is_file = state->suffix->style == STYLE_FILE;
	struct arena *arena = state->arena;
	struct btf_types *types;
	struct value value = state->result->value;

	if (reads_program(state->evaluation->site))
		return error_at(state->suffix->span, "this type is for the kernel's own files");
	TRY(kernel_types(&state->evaluation->resolver->kernel, NULL, &types));
	value = value_in_memory(btf_types_named(types, TYPE_STRUCT, is_file ? "file" : "dentry"),
				value_number(arena, &value));
	for (size_t step = is_file ? 0 : 2; step < COUNT_OF(path); step++)
		TRY(follow_member(arena, &value, path[step]));
	state->field->display = span_display(
		state, DISPLAY_TEXT,
		(struct fetch){.kind = FETCH_TEXT, .expr = value_number(arena, &value)});
	return NULL;
}

static FALLIBLE capture_path(const struct capturing *state)
{
	struct fetch fetch;

	TRY((state->suffix->style == STYLE_FD ? descriptor_fetch : path_fetch)(
		state->evaluation, state->result, state->span, &fetch));
	state->field->display = span_display(state, DISPLAY_TEXT, fetch);
	state->field->display.style = STYLE_STRING;
	return NULL;
}

/* In the kernel, a void pointer is more often a socket than an address. */
static bool can_be_sockaddr(const struct capturing *state)
{
	const struct type *type = state->result->value.type;

	if (type_is(type, TYPE_POINTER))
		type = type_plain(type)->target;
	if (reads_program(state->evaluation->site) || !type)
		return true;
	return type_is(type, TYPE_STRUCT) ? strstr(type_plain(type)->name ?: "", "sockaddr") != NULL
					  : !type_is(type, TYPE_VOID);
}

static FALLIBLE capture_address(const struct capturing *state)
{
	const struct expr *length = NULL;
	struct value memory;

	if (capture_socket(state->evaluation, state->result, state->suffix->style == STYLE_SOCKNAME,
			   state->field))
		return NULL;
	if (state->suffix->style == STYLE_SOCKNAME || !can_be_sockaddr(state))
		return error_hint(
			error_at(state->span, "this is not known to be %sa socket of the kernel",
				 state->suffix->style == STYLE_SOCKNAME ? ""
									: "a struct sockaddr or "),
			"if it is one, cast it: ((struct sock *)NAME)");
	TRY(find_memory(state, &memory));
	if (state->suffix->length)
		TRY(find_length(state, &length));
	capture_sockaddr(state->arena, &memory, length, state->field);
	return NULL;
}

static FALLIBLE number_display(const struct capturing *state, const struct type *own,
			       struct display_type *display)
{
	const struct suffix *suffix = state->suffix;
	unsigned size = suffix->size ?: type_is_number(own) ? type_size(own) : WORD_SIZE;

	*display = (struct display_type){
		.kind = DISPLAY_NUMBER,
		.style = suffix->style,
		.is_signed = suffix->style == STYLE_SIGNED,
		.is_time = state->result->is_time &&
			   IS_ONE_OF(suffix->style, STYLE_UNSIGNED, STYLE_SIGNED),
		.bits = (uint64_t)(size < WORD_SIZE ? size : WORD_SIZE) * 8};
	if (suffix->style == STYLE_ERRNO && state->result->is_errno) {
		display->style = STYLE_ENUM;
		display->enumeration = errno_names(state->arena);
	}
	if (suffix->style == STYLE_ERRNO || suffix->style == STYLE_SYSCALL)
		display->is_signed = own && !type_is(own, TYPE_POINTER);
	if (suffix->style == STYLE_DURATION || suffix->style == STYLE_SIZE) {
		display->is_signed = type_is(own, TYPE_INTEGER) && type_plain(own)->is_signed;
		display->is_time = suffix->style == STYLE_DURATION;
		display->is_size = suffix->style == STYLE_SIZE;
	}
	if (!IS_ONE_OF(suffix->style, STYLE_ENUM, STYLE_FLAGS, STYLE_SIGNAL))
		return NULL;
	TRY(find_constants(state->evaluation, suffix, own, &display->enumeration));
	display->style = suffix->style == STYLE_FLAGS ? STYLE_FLAGS : STYLE_ENUM;
	display->is_signed = display->style == STYLE_ENUM && display->enumeration->is_signed;
	if (!type_is_number(own))
		display->bits = display->enumeration->size * 8;
	return NULL;
}

static FALLIBLE capture_array(const struct capturing *state)
{
	const struct suffix *suffix = state->suffix;
	const struct type *own = state->result->value.type;
	struct display_type *element = NEW_ARRAY(state->arena, struct display_type, 1);
	uint64_t count = suffix->count ?: 1, stride;
	struct value memory;

	TRY(find_memory(state, &memory));
	TRY(number_display(state,
			   type_is(own, TYPE_ARRAY) || type_is(own, TYPE_POINTER)
				   ? type_plain(own)->target
				   : NULL,
			   element));
	if (suffix->style == STYLE_IP6)
		*element = (struct display_type){.kind = DISPLAY_BYTES,
						 .style = STYLE_IP6,
						 .bits = (uint64_t)suffix->size * 8};
	stride = element->bits;
	if (suffix->style == STYLE_BITFIELD) {
		element->bit_offset = suffix->first_bit;
		element->bits = suffix->bits;
	}
	add_fetch(state->arena, state->field,
		  (struct fetch){.kind = FETCH_MEMORY,
				 .space = memory.space,
				 .expr = memory.expr,
				 .size = count * stride / 8});
	state->field->display = !suffix->count ? *element
					       : (struct display_type){.kind = DISPLAY_ARRAY,
								       .count = count,
								       .stride_bits = stride,
								       .children = element};
	return NULL;
}

static FALLIBLE capture_number(const struct capturing *state)
{
	const struct suffix *suffix = state->suffix;
	struct display_type *display = &state->field->display;
	struct value value = state->result->value;
	struct arena *arena = state->arena;
	const struct expr *expr;

	TRY(number_display(state, value.type, display));
	if (suffix->style == STYLE_FLOAT && type_is(value.type, TYPE_FLOAT))
		return capture_declared(context_of(state->evaluation), &value, false, state->field);
	/* tracefs reinterprets the raw bits; bprobe's own forms convert the declared value. */
	if (is_reinterpreted(state))
		value.type = type_integer(display->bits / 8, false);
	else if (state->evaluation->as_kernel_does && !value.bits)
		value.type = NULL;
	expr = expr_bits(arena, value_number(arena, &value), suffix->first_bit,
			 suffix->bits ?: display->bits, display->is_signed);
	if (suffix->style == STYLE_BIG_ENDIAN) {
		expr = expr_alu_constant(arena, ALU_SWAP_BYTES, expr, display->bits);
		display->style = STYLE_UNSIGNED;
	}
	add_fetch(arena, state->field, (struct fetch){.kind = FETCH_NUMBER, .expr = expr});
	return NULL;
}

/* A pointer is never an IP address or a float itself, so those types mean what it points to. */
static bool is_read_from_memory(const struct capturing *state)
{
	enum style style = state->suffix->style;

	return state->suffix->count || style == STYLE_IP6 ||
	       ((style == STYLE_IP4 || style == STYLE_FLOAT) &&
		type_is(state->result->value.type, TYPE_POINTER));
}

static FALLIBLE capture_typed(const struct capturing *state)
{
	const struct suffix *suffix = state->suffix;

	state->field->type_name =
		arena_strndup(state->arena, state->evaluation->spec->text + suffix->span.start,
			      suffix->span.end - suffix->span.start);
	if (suffix->style == STYLE_DENTRY || suffix->style == STYLE_FILE)
		return capture_file_name(state);
	if (suffix->style == STYLE_PATH || suffix->style == STYLE_FD)
		return capture_path(state);
	if (suffix->style == STYLE_SOCKADDR || suffix->style == STYLE_SOCKNAME)
		return capture_address(state);
	if (!is_number_style(suffix->style))
		return suffix->count ? capture_strings(state) : capture_span(state);
	TRY(is_read_from_memory(state) ? capture_array(state) : capture_number(state));
	if (suffix->style == STYLE_SYMBOL || suffix->style == STYLE_SYMBOL_STRING)
		if (reads_program(state->evaluation->site) || is_sampled(state->evaluation->site))
			add_exec_id_fetch(state->arena, state->field);
	return NULL;
}

/* The type that a field without one gets; NULL where the declared type is shown in full. */
static const struct suffix *implied_suffix(const struct capturing *state)
{
	const struct value *value = &state->result->value;
	const struct type *type = value->type ? type_plain(value->type) : NULL;
	struct suffix suffix = {.style = STYLE_HEX, .size = WORD_SIZE};

	if (type_is_text_array(type) && value->place == VALUE_IN_MEMORY &&
	    !state->evaluation->as_kernel_does)
		suffix = (struct suffix){.style = STYLE_STRING};
	else if (state->result->length)
		suffix.style = STYLE_BYTES;
	else if (state->result->is_errno && state->evaluation->resolver->is_pretty)
		suffix = (struct suffix){.style = STYLE_ERRNO};
	else if (type && !state->evaluation->as_kernel_does)
		return NULL;
	else if (value->bits)
		suffix = (struct suffix){
			.style = STYLE_UNSIGNED, .size = type_size(type), .bits = value->bits};
	else if (type_is(type, TYPE_ENUM))
		suffix = (struct suffix){.style = STYLE_SIGNED,
					 .size = type->size == WORD_SIZE ? WORD_SIZE : 4};
	else if (type_is(type, TYPE_INTEGER) && type->size <= WORD_SIZE)
		suffix = (struct suffix){.style = type->is_signed ? STYLE_SIGNED : STYLE_UNSIGNED,
					 .size = type->size};
	return arena_copy(state->arena, &suffix, sizeof(suffix));
}

static const char *implied_name(struct arena *arena, const struct suffix *suffix)
{
	if (suffix->style == STYLE_ERRNO)
		return "errno";
	if (!is_number_style(suffix->style))
		return suffix->style == STYLE_STRING ? "string" : "bytes";
	return arena_printf(arena, "%c%u",
			    suffix->style == STYLE_HEX	    ? 'x'
			    : suffix->style == STYLE_SIGNED ? 's'
							    : 'u',
			    suffix->size * 8);
}

/* A result that has only a field, such as $comm or a mark's, takes a type only as a number. */
static FALLIBLE retype(const struct capturing *state, struct result *result)
{
	struct number number;

	if (!succeeded(result_number(state->evaluation, result, state->span, &number)))
		return error_at(state->suffix->span, "this is always shown as a %s",
				result->field->type_name);
	*result = result_of_number(number.expr, number.type);
	result->is_argument = true;
	return NULL;
}

static bool shows_target(struct arena *arena, const struct type *type, const struct suffix *suffix,
			 bool shows_contents)
{
	if (!type_is(type, TYPE_POINTER) || (!suffix && type->owns_target))
		return false;
	if (!suffix && shows_contents && is_borrowed(type) &&
	    view_of_type(arena, type->target, &(struct view){0}))
		return true;
	if (!suffix)
		return (type->is_reference || (shows_contents && is_borrowed(type))) &&
		       type_size(type->target) - 1 < SHOWN_REFERENCE_MAX;
	return (type->is_reference || language_of_type(type)->has_implicit_pointers) &&
	       type_is_sequence(type->target) &&
	       (suffix->count || suffix->style == STYLE_STRING || suffix->style == STYLE_BYTES);
}

/* A reference to a struct is shown as the struct, unless that is large or has to be an address. */
static struct result as_shown(struct arena *arena, const struct result *original,
			      const struct suffix *suffix, bool shows_contents)
{
	struct result result = through_reference(arena, original);
	const struct type *type = result.value.type ? type_plain(result.value.type) : NULL;

	if (!result.field && type && shows_target(arena, type, suffix, shows_contents))
		follow(arena, &result);
	return result;
}

struct bprobe_error *capture(struct evaluation *evaluation, const struct result *original,
			     const struct suffix *suffix, struct span span, struct field *field)
{
	bool shows_contents = evaluation->site->target.binary &&
			      (evaluation->resolver->is_pretty || original->shows_contents);
	struct result result = as_shown(evaluation->arena, original, suffix, shows_contents);
	struct capturing state = {.evaluation = evaluation,
				  .arena = evaluation->arena,
				  .result = &result,
				  .suffix = suffix,
				  .span = span,
				  .field = field};

	if (result.field &&
	    (!suffix || (!result.has_value && result.field->display.style == STYLE_STRING &&
			 suffix->style == STYLE_STRING && !suffix->count && !suffix->length))) {
		*field = *result.field;
		return NULL;
	}
	if (!result.has_value)
		TRY(retype(&state, &result));
	state.suffix = suffix ?: implied_suffix(&state);
	if (!state.suffix && result.value.type)
		settle_type(evaluation->resolver, &result.value.type, NULL);
	TRY(error_locate(state.suffix ? capture_typed(&state)
				      : capture_declared(context_of(evaluation), &result.value,
							 shows_contents, field),
			 span));
	if (suffix && suffix->style == STYLE_SYSCALL)
		add_abi_fetch(evaluation, original, field);
	if (!suffix && state.suffix)
		field->type_name = implied_name(state.arena, state.suffix);
	field->display.is_time |= result.is_time && !suffix;
	field->display.is_size |= result.is_size && !suffix;
	if (result.is_from_entry)
		vec_each(fetch, &field->fetches)
			fetch->time = FETCH_AT_ENTRY;
	return NULL;
}
