#include "ir/value.h"

#include <sys/param.h>

#include "base/limits.h"

/* A struct that is passed on the stack is saved word by word, up to this size. */
#define SAVED_WORD_MAX 64

struct value value_in_expr(const struct type *type, const struct expr *expr)
{
	return (struct value){.type = type, .place = VALUE_IN_EXPR, .expr = expr};
}

struct value value_in_memory(const struct type *type, const struct expr *address)
{
	return (struct value){
		.type = type, .place = VALUE_IN_MEMORY, .expr = address, .space = SPACE_BY_ADDRESS};
}

struct value value_unavailable(struct arena *arena, const struct type *type, const char *reason)
{
	return value_in_expr(type, expr_unavailable(arena, reason));
}

static uint64_t width_of(const struct value *value)
{
	return value->bits ?: value->type ? type_size(value->type) * 8 : 64;
}

static struct value part_of_pieces(struct arena *arena, struct value part, uint64_t bit_offset)
{
	const struct piece *pieces = part.pieces, *end = pieces + part.piece_count;
	uint64_t width = width_of(&part);
	VEC(struct piece) kept = {0};

	for (const struct piece *piece = pieces; piece < end; piece++) {
		uint64_t first = MAX(piece->bit_offset, bit_offset);
		uint64_t last = MIN(piece->bit_offset + piece->bits, bit_offset + width);

		if (first == bit_offset && last == bit_offset + width) {
			struct value inner = value_part(arena, &piece->value, part.type,
							first - piece->bit_offset, part.bits);

			inner.at_entry = part.at_entry;
			return inner;
		}
		if (first < last)
			vec_push(arena, &kept,
				 {.bit_offset = first - bit_offset,
				  .bits = last - first,
				  .value = value_part(arena, &piece->value, NULL,
						      first - piece->bit_offset, 0)});
	}
	/* `pieces` is never NULL, so that its end can be computed. */
	part.pieces = kept.items ?: pieces;
	part.piece_count = kept.count;
	return part;
}

struct value value_part(struct arena *arena, const struct value *whole, const struct type *type,
			uint64_t bit_offset, unsigned bits)
{
	struct value part = *whole;

	part.type = type;
	part.bits = MIN(bits, 64);
	part.first_bit = 0;
	if (whole->at_entry) {
		struct value earlier = value_part(arena, whole->at_entry, type, bit_offset, bits);

		part.at_entry = arena_copy(arena, &earlier, sizeof(earlier));
	}
	bit_offset += whole->first_bit;
	if (whole->place == VALUE_IN_PIECES)
		return part_of_pieces(arena, part, bit_offset);
	if (whole->place == VALUE_IN_MEMORY) {
		part.expr = expr_offset(arena, whole->expr, (uint64_t)((int64_t)bit_offset >> 3));
		part.first_bit = bit_offset % 8;
	} else if (bit_offset < 64) {
		part.first_bit = bit_offset;
	} else if (whole->expr->kind != EXPR_UNAVAILABLE) {
		part.expr = expr_unavailable(arena, "outside its register");
	}
	return part;
}

/* Zero-extended. A packed 64-bit field can span nine bytes. */
static const struct expr *low_bits(struct arena *arena, const struct value *value, unsigned width)
{
	unsigned first = value->first_bit, size = (first + width + 7) / 8;
	const struct expr *word = value->expr, *last;

	if (value->place == VALUE_IN_MEMORY)
		word = expr_load(arena, value->expr, MIN(size, 8), value->space);
	if (size <= 8)
		return expr_bits(arena, word, first, width, false);
	if (value->place != VALUE_IN_MEMORY)
		return expr_unavailable(arena, "outside its register");
	last = expr_load(arena, expr_offset(arena, value->expr, 8), 1, value->space);
	word = expr_alu(arena, ALU_OR, expr_alu_constant(arena, ALU_SHIFT_RIGHT, word, first),
			expr_alu_constant(arena, ALU_SHIFT_LEFT, last, 64 - first));
	return expr_bits(arena, word, 0, width, false);
}

static const struct expr *joined_pieces(struct arena *arena, const struct value *value,
					unsigned width)
{
	const struct expr *joined = NULL;
	uint64_t covered = 0;

	for (size_t index = 0; index < value->piece_count && covered < width; index++) {
		const struct piece *piece = &value->pieces[index];
		unsigned bits = MIN(piece->bits, width - covered);
		const struct expr *expr;

		if (piece->bit_offset != covered || !bits)
			break;
		expr = expr_alu_constant(arena, ALU_SHIFT_LEFT,
					 low_bits(arena, &piece->value, bits), covered);
		joined = joined ? expr_alu(arena, ALU_OR, joined, expr) : expr;
		covered += bits;
	}
	return covered == width ? joined : expr_unavailable(arena, "optimised away");
}

const struct expr *value_number(struct arena *arena, const struct value *value)
{
	unsigned width = MIN(width_of(value), 64) ?: 64;
	const struct expr *expr = value->place == VALUE_IN_PIECES
					  ? joined_pieces(arena, value, width)
					  : low_bits(arena, value, width);

	if (value->type && type_plain(value->type)->is_signed)
		return expr_bits(arena, expr, 0, width, true);
	return expr;
}

struct value value_target(struct arena *arena, const struct value *pointer)
{
	const struct type *type = type_plain(pointer->type)->target;

	return pointer->pointee ? value_part(arena, pointer->pointee, type, 0, 0)
				: value_in_memory(type, value_number(arena, pointer));
}

static bool has_narrow_pieces(const struct value *value)
{
	bool has_narrow = false;

	for (size_t index = 0; index < value->piece_count; index++) {
		if (value->pieces[index].bits > 64)
			return false;
		has_narrow |= value->pieces[index].bits < 64;
	}
	return has_narrow && value->piece_count <= SAVED_WORD_MAX;
}

/* Saves piece by piece: in whole words, padding would make a narrow member unavailable too. */
static struct value pieces_at_entry(struct arena *arena, const struct value *value)
{
	struct piece *pieces = NEW_ARRAY(arena, struct piece, value->piece_count);

	for (size_t index = 0; index < value->piece_count; index++) {
		struct piece piece = value->pieces[index];
		struct value part = value_part(arena, value, NULL, piece.bit_offset, piece.bits);

		piece.value = value_in_expr(NULL, expr_at_entry(arena, value_number(arena, &part)));
		pieces[index] = piece;
	}
	return (struct value){.type = value->type,
			      .place = VALUE_IN_PIECES,
			      .pieces = pieces,
			      .piece_count = value->piece_count};
}

static struct value saved_words(struct arena *arena, const struct value *value)
{
	uint64_t width = width_of(value);
	size_t count = MIN((width + 63) / 64, SAVED_WORD_MAX);
	struct piece *pieces;

	if (type_is_composite(value->type) && value->place == VALUE_IN_PIECES &&
	    has_narrow_pieces(value))
		return pieces_at_entry(arena, value);
	if (width <= 64)
		return value_in_expr(value->type, expr_at_entry(arena, value_number(arena, value)));
	pieces = NEW_ARRAY(arena, struct piece, count);
	for (size_t word = 0; word < count; word++) {
		unsigned bits = MIN(width - word * 64, 64);
		struct value part = value_part(arena, value, NULL, word * 64, bits);

		pieces[word] = (struct piece){
			.bit_offset = word * 64,
			.bits = bits,
			.value = value_in_expr(NULL,
					       expr_at_entry(arena, value_number(arena, &part)))};
	}
	return (struct value){.type = value->type,
			      .place = VALUE_IN_PIECES,
			      .pieces = pieces,
			      .piece_count = count};
}

static const struct type *type_at_entry(struct arena *arena, const struct type *type,
					unsigned depth)
{
	const struct type *target;
	struct type *copy;

	if (!type || depth > NESTING_MAX || type->kind == TYPE_FUNCTION)
		return type;
	target = type_at_entry(arena, type->target, depth + 1);
	if (target == type->target && !type->dynamic_count)
		return type;
	copy = arena_copy(arena, type, sizeof(*type));
	copy->target = target;
	copy->dynamic_count =
		type->dynamic_count ? expr_at_entry(arena, type->dynamic_count) : NULL;
	return copy;
}

struct value value_at_entry(struct arena *arena, const struct value *value)
{
	struct value saved = saved_words(arena, value);

	saved.type = type_at_entry(arena, value->type, 0);
	saved.at_entry = arena_copy(arena, value, sizeof(*value));
	return saved;
}

struct value value_if(struct arena *arena, const struct expr *test, const struct value *value,
		      const struct expr *otherwise)
{
	struct piece *pieces = NEW_ARRAY(arena, struct piece, value->piece_count + 1);
	struct value guarded = *value;

	guarded.at_entry = guarded.pointee = NULL;
	if (value->place != VALUE_IN_PIECES) {
		if (value->expr->kind != EXPR_UNAVAILABLE)
			guarded.expr = expr_choice(arena, test, value->expr, otherwise);
		return guarded;
	}
	for (size_t index = 0; index < value->piece_count; index++) {
		pieces[index] = value->pieces[index];
		pieces[index].value = value_if(arena, test, &value->pieces[index].value, otherwise);
	}
	guarded.pieces = pieces;
	return guarded;
}

const struct expr *size_expr(struct arena *arena, const struct type *type)
{
	const struct type *plain = type_plain(type);

	return plain->dynamic_count ? expr_alu(arena, ALU_MULTIPLY, plain->dynamic_count,
					       size_expr(arena, plain->target))
				    : expr_constant(arena, type_size(type));
}

const char *value_unavailable_reason(const struct value *value)
{
	const char *reason = "optimised away";

	if (value->place != VALUE_IN_PIECES)
		return value->expr->kind == EXPR_UNAVAILABLE ? value->expr->name : NULL;
	for (size_t index = 0; reason && index < value->piece_count; index++)
		reason = value_unavailable_reason(&value->pieces[index].value);
	return reason;
}

bool value_is_whole(const struct value *value)
{
	uint64_t covered = 0;

	if (value->place != VALUE_IN_PIECES)
		return !value_unavailable_reason(value);
	for (size_t index = 0; index < value->piece_count; index++)
		if (!value_unavailable_reason(&value->pieces[index].value))
			covered += value->pieces[index].bits;
	return covered >= width_of(value);
}

static bool is_register(const struct expr *expr)
{
	return expr->kind == EXPR_CONTEXT;
}

bool value_is_static(const struct value *value)
{
	return value->place == VALUE_IN_MEMORY && !expr_contains(value->expr, is_register);
}
