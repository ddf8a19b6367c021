/*
 * A Go interface is a descriptor and a word. The descriptor gives any type's name and kind at the
 * hit. The layout of a struct takes its debug information, so it is chosen by the descriptor's
 * address.
 */
#include "base/limits.h"
#include "base/text.h"
#include "elf/symtab.h"
#include "lang/form.h"
#include "lang/go/kinds.h"
#include "lang/languages.h"
#include "lang/sequence.h"
#include "resolve/values/dynamic.h"

/* A descriptor's flags. */
#define HAS_EXTRA_STAR 2
#define IS_NAMED 4
/* The kinds start with bool, the signed integers and the unsigned ones. */
#define SIGNED_KIND_COUNT 5
#define INTEGER_KIND_COUNT 12

enum methods {
	METHODS_NONE,
	METHODS_SOME,
	METHODS_OF_ERROR,
};

struct go_type {
	struct runtime_type described;
	const char *short_name; /* as %T prints it */
	enum methods methods;
};

struct go_types {
	uint64_t start, end; /* of the descriptors */
	VEC(struct go_type) all;
};

/* io/fs.PathError is fs.PathError. */
static const char *without_paths(struct arena *arena, const char *name)
{
	AUTO_BUFFER struct buffer text = {0};
	size_t word = 0;

	for (; *name; name++) {
		put_char(&text, *name);
		if (*name == '/')
			text.length = word;
		else if (strchr("*[], ", *name))
			word = text.length;
	}
	return buffer_to_arena(&text, arena);
}

/* A method's symbol is main.(*Job).Run or main.Job.Run. */
static void note_method(struct arena *arena, struct table *by_name, const char *symbol)
{
	const char *method = strrchr(symbol, '.'), *star = strstr(symbol, "(*");
	struct go_type *type;

	if (!method || (star && star + 3 > method))
		return;
	type = table_get_name(by_name,
			      star ? arena_printf(arena, "%.*s%.*s", (int)(star - symbol), symbol,
						  (int)(method - star - 3), star + 2)
				   : arena_strndup(arena, symbol, method - symbol));
	if (type && type->methods != METHODS_OF_ERROR)
		type->methods = same(method, ".Error") ? METHODS_OF_ERROR : METHODS_SOME;
}

static const struct go_types *types_of(const struct dynamic_value *dynamic)
{
	struct arena *arena = dynamic->context->arena;
	struct binary *binary = dynamic->context->site->target.binary;
	void **slot = table_name_slot(arena, &dynamic->context->resolver->dynamic_types,
				      arena_printf(arena, "go %p", (void *)binary));
	AUTO_ARENA struct arena scratch = {0};
	runtime_type_vec described;
	struct table by_name = {0};
	struct go_types *types;

	if (*slot)
		return *slot;
	*slot = types = NEW_ARRAY(arena, struct go_types, 1);
	described = debug_runtime_types(dynamic->context->point->debug,
					type_plain(dynamic->object.type));
	vec_each(each, &described)
		vec_push(arena, &types->all,
			 {.described = *each, .short_name = without_paths(arena, each->name)});
	vec_each(type, &types->all)
		*table_name_slot(&scratch, &by_name, type->described.name) = type;
	vec_each(symbol, binary_symbols(binary)) {
		if (symbol->kind == SYMBOL_FUNCTION)
			note_method(&scratch, &by_name, symbol->name);
		else if (same(symbol->name, "runtime.types"))
			types->start = symbol->address;
		else if (same(symbol->name, "runtime.etypes"))
			types->end = symbol->address;
	}
	return types;
}

static const struct expr *read_member(const struct dynamic_value *dynamic,
				      const struct expr *descriptor, const char *names)
{
	struct view view = {.arena = dynamic->context->arena};
	const struct expr *number = number_in(
		&view, (struct value[]){value_in_memory(dynamic->descriptor_type, descriptor)},
		names);

	return view.is_unrecognised ? expr_unavailable(view.arena, "its type is not described")
				    : number;
}

static const struct expr *kind_at(const struct dynamic_value *dynamic,
				  const struct expr *descriptor)
{
	struct arena *arena = dynamic->context->arena;

	return MASKED(read_member(dynamic, descriptor, "kind|Kind_"), GO_KIND_MASK);
}

static const struct expr *has_flag(const struct dynamic_value *dynamic, unsigned flag)
{
	struct arena *arena = dynamic->context->arena;

	return UNEQUAL(MASKED(read_member(dynamic, dynamic->descriptor, "tflag|TFlag"), flag), 0);
}

/* The linker describes few pointer types, so they are told by their targets. */
static bool read_interface(struct dynamic_value *dynamic)
{
	struct arena *arena = dynamic->context->arena;
	const char *name = type_plain(dynamic->object.type)->name;
	struct view view = {.arena = arena};
	struct value table = dynamic->object, descriptor;

	if (!same(name, "runtime.iface") && !same(name, "runtime.eface"))
		return false;
	if (same(name, "runtime.iface"))
		table = target_in(&view, &dynamic->object, "tab");
	descriptor = target_in(&view, &table, "_type|Type");
	dynamic->descriptor_type = descriptor.type;
	dynamic->descriptor = same(name, "runtime.iface") ? CHOSEN(table.expr, descriptor.expr, 0)
							  : descriptor.expr;
	dynamic->data = number_in(&view, &dynamic->object, "data");
	dynamic->subject =
		CHOSEN(dynamic->descriptor,
		       CHOSEN(BOTH(EQUAL(kind_at(dynamic, dynamic->descriptor), GO_POINTER),
				   NOT(has_flag(dynamic, IS_NAMED))),
			      WORD_AT(PLUS(dynamic->descriptor, type_size(descriptor.type))),
			      dynamic->descriptor),
		       0);
	return !view.is_unrecognised;
}

/*
 * A name is a byte of flags, a length in groups of seven bits, and the text. That of a type which
 * reflect or a plugin made is not among the program's.
 */
static struct fetch name_of(const struct dynamic_value *dynamic)
{
	struct arena *arena = dynamic->context->arena;
	const struct go_types *types = types_of(dynamic);
	const struct expr *start = expr_address(arena, types->start, NULL),
			  *star = has_flag(dynamic, HAS_EXTRA_STAR);
	const struct expr *name = PLUS(start, read_member(dynamic, dynamic->descriptor, "str|Str"));
	const struct expr *low = BYTES_AT(PLUS(name, 1), 1), *is_long = SHIFTED_DOWN(low, 7);

	return (struct fetch){
		.kind = FETCH_TEXT,
		.expr = PROVIDED(LESS(MINUS(dynamic->descriptor, start),
				      types->start ? types->end - types->start : 0),
				 PLUS(PLUS(name, 2), PLUS(is_long, star)),
				 "the type is not the program's own"),
		.length = MINUS(
			CHOSEN(is_long,
			       PLUS(MASKED(low, 0x7f), SHIFTED_UP(BYTES_AT(PLUS(name, 2), 1), 7)),
			       low),
			star)};
}

/* Whether the word is the value itself, and not its address. */
static bool is_one_pointer(const struct type *type)
{
	for (int depth = 0; depth < NESTING_MAX && type_size(type) == WORD_SIZE; depth++) {
		const struct type *inner =
			type_is(type, TYPE_ARRAY) ? type_plain(type)->target : NULL;

		if (type_is(type, TYPE_STRUCT))
			vec_each(member, type_members(type))
				inner = type_size(member->type) ? member->type : inner;
		if (!inner)
			return type_is(type, TYPE_POINTER) || type_is(type, TYPE_FUNCTION);
		type = inner;
	}
	return false;
}

/* Versions of Go differ on whether a pointer beside an empty member is held in the word. */
static bool is_held_for_certain(const struct type *type)
{
	return !is_one_pointer(type) || !type_is(type, TYPE_STRUCT) ||
	       type_members(type)->count == 1;
}

static const struct expr *is_subject(const struct dynamic_value *dynamic,
				     const struct go_type *type)
{
	struct arena *arena = dynamic->context->arena;
	uint64_t start = types_of(dynamic)->start, place = type->described.place;

	return start ? EQUAL(dynamic->subject,
			     expr_address(arena, place < start ? start + place : place, NULL))
		     : expr_unavailable(arena, "the file has no symbol runtime.types");
}

static struct dynamic_case exact_case(const struct dynamic_value *dynamic,
				      const struct go_type *type, bool is_pointer)
{
	struct arena *arena = dynamic->context->arena;
	const struct type *held = type->described.type;
	struct dynamic_case found = {
		.name = type->described.name,
		.test = BOTH(is_subject(dynamic, type),
			     EQUAL(UNEQUAL(dynamic->subject, dynamic->descriptor), is_pointer)),
		.value = value_in_memory(held, dynamic->data)};
	struct type *pointer;

	if (is_pointer) {
		pointer = arena_copy(arena, type_pointer_to(arena, held), sizeof(*pointer));
		pointer->language = held->language;
		found.value = value_in_expr(pointer, dynamic->data);
	} else if (!is_held_for_certain(held)) {
		found.value = value_unavailable(
			arena, held, "it is held in a way that depends on the version of Go");
	} else if (is_one_pointer(held)) {
		found.value = value_in_expr(held, dynamic->data);
	}
	return found;
}

static dynamic_case_vec named_cases(const struct dynamic_value *dynamic, const char *name,
				    struct suggestion *suggestion)
{
	struct arena *arena = dynamic->context->arena;
	const char *target = name + (*name == '*');
	dynamic_case_vec cases = {0};

	vec_each(type, &types_of(dynamic)->all) {
		if (same(type->described.name, target) || same(type->short_name, target))
			vec_push(arena, &cases, exact_case(dynamic, type, target != name));
		else
			suggest_consider(suggestion,
					 target == name
						 ? type->short_name
						 : arena_printf(arena, "*%s", type->short_name));
	}
	return cases;
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && !same(name, *names))
		names++;
	return *names;
}

enum likelihood {
	LIKELY_MESSAGE,
	LIKELY_COMMON_VALUE,
	LIKELY_OWN_IMPLEMENTATION,
	LIKELY_COMMON_ERROR,
	LIKELY_ERROR,
	LIKELY_OWN, /* the linker drops methods that nothing calls */
	LIKELY_OTHER,
	UNLIKELY,
};

static bool is_in_package_of(const char *name, const char *function)
{
	const char *last = strrchr(name, '/') ?: name;

	return strchr(last, '.') && !strncmp(name, function, strchr(last, '.') - name + 1);
}

static enum likelihood likelihood_of(const struct dynamic_value *dynamic,
				     const struct go_type *type)
{
	static const char *const messages[] = {"errors.errorString", "fmt.wrapError",
					       "fmt.wrapErrors", NULL};
	static const char *const common_errors[] = {"io/fs.PathError",
						    "os.SyscallError",
						    "net.OpError",
						    "net/url.Error",
						    "strconv.NumError",
						    "errors.joinError",
						    "context.deadlineExceededError",
						    "internal/poll.DeadlineExceededError",
						    NULL};
	static const char *const common_values[] = {"[]string",
						    "[]int",
						    "[]uint8",
						    "[]interface {}",
						    "map[string]interface {}",
						    "map[string]string",
						    "map[string]int",
						    "time.Duration",
						    NULL};
	const char *name = type->described.name;
	bool is_error = type_is_named(dynamic->object.type, "error"),
	     is_empty = type_is_named(dynamic->object.type, "runtime.eface");

	if (*name == '*' || go_type_of_kind(type->described.type, GO_INTERFACE))
		return UNLIKELY;
	if (is_one_of(name, messages))
		return LIKELY_MESSAGE;
	if (is_in_package_of(name, "main.") ||
	    is_in_package_of(name, dynamic->context->site->function))
		return is_empty || (is_error ? type->methods == METHODS_OF_ERROR : type->methods)
			       ? LIKELY_OWN_IMPLEMENTATION
			       : LIKELY_OWN;
	if (is_error ? is_one_of(name, common_errors) : is_empty && is_one_of(name, common_values))
		return is_error ? LIKELY_COMMON_ERROR : LIKELY_COMMON_VALUE;
	return is_error && type->methods == METHODS_OF_ERROR ? LIKELY_ERROR : LIKELY_OTHER;
}

/* A pointer is shown as its target. */
static void add_cases(const struct dynamic_value *dynamic, const struct go_type *type,
		      bool is_message, dynamic_case_vec *cases)
{
	struct arena *arena = dynamic->context->arena;
	struct dynamic_case found = {.name = type->described.name,
				     .test = BOTH(is_subject(dynamic, type), dynamic->data),
				     .value = value_in_memory(type->described.type, dynamic->data)};
	const member_vec *members = type_members(found.value.type);

	if (is_one_pointer(found.value.type))
		vec_push(arena, cases, exact_case(dynamic, type, false));
	found.is_message = is_message && members->count && type_is_string(members->items->type);
	if (found.is_message)
		found.value = value_part(arena, &found.value, members->items->type,
					 members->items->bit_offset, 0);
	vec_push(arena, cases, found);
}

/* Of the size that the descriptor gives. */
static struct value integer_in(const struct dynamic_value *dynamic, bool is_signed)
{
	struct arena *arena = dynamic->context->arena;
	const struct expr *size = read_member(dynamic, dynamic->subject, "size|Size_"),
			  *number = WORD_AT(dynamic->data);

	for (unsigned bytes = 1; bytes < WORD_SIZE; bytes *= 2)
		number = CHOSEN(
			EQUAL(size, bytes),
			expr_bits(arena, BYTES_AT(dynamic->data, bytes), 0, bytes * 8, is_signed),
			number);
	return value_in_expr(type_integer(WORD_SIZE, is_signed), number);
}

/* Numbers and strings are told by their kind, so that any named type of them shows too. */
static void add_basic_cases(const struct dynamic_value *dynamic, dynamic_case_vec *cases)
{
	struct arena *arena = dynamic->context->arena;
	const struct expr *kind = CHOSEN(dynamic->data, kind_at(dynamic, dynamic->subject), 0);

	vec_push(arena, cases,
		 {.test = expr_within(arena, kind, GO_INT, SIGNED_KIND_COUNT),
		  .value = integer_in(dynamic, true)});
	vec_push(arena, cases,
		 {.test = expr_within(arena, kind, GO_BOOL, INTEGER_KIND_COUNT),
		  .value = integer_in(dynamic, false)});
	vec_push(arena, cases,
		 {.test = EQUAL(kind, GO_FLOAT32),
		  .value = value_in_memory(type_builtin("float"), dynamic->data)});
	vec_push(arena, cases,
		 {.test = EQUAL(kind, GO_FLOAT64),
		  .value = value_in_memory(type_builtin("double"), dynamic->data)});
	vec_each(type, &types_of(dynamic)->all)
		if (same(type->described.name, "string"))
			vec_push(arena, cases,
				 {.test = EQUAL(kind, GO_STRING),
				  .value = value_in_memory(type->described.type, dynamic->data),
				  .is_message =
					  type_is_named(dynamic->object.type, "runtime.eface")});
}

static dynamic_case_vec likely_cases(const struct dynamic_value *dynamic, size_t count)
{
	struct arena *arena = dynamic->context->arena;
	const struct go_types *types = types_of(dynamic);
	enum likelihood *ranks = NEW_ARRAY(arena, enum likelihood, types->all.count + 1);
	dynamic_case_vec cases = {0};

	vec_each(type, &types->all)
		ranks[type - types->all.items] = likelihood_of(dynamic, type);
	/* Only a search for a member goes through all types. */
	for (enum likelihood rank = 0; rank != (count == SIZE_MAX ? UNLIKELY : LIKELY_OTHER);
	     rank++)
		vec_each(type, &types->all)
			if (ranks[type - types->all.items] == rank &&
			    (rank == LIKELY_MESSAGE || cases.count < count) &&
			    (!type_is(type->described.type, TYPE_INTEGER) ||
			     type_is_duration(type->described.type)))
				add_cases(dynamic, type, rank == LIKELY_MESSAGE, &cases);
	add_basic_cases(dynamic, &cases);
	return cases;
}

const struct dynamic_kind go_interface = {
	.read = read_interface,
	.name = name_of,
	.likely_cases = likely_cases,
	.named_cases = named_cases,
	.is_interface = true,
};
