/* AT&T operands as compilers write them into USDT notes: $5, %edi, 8+table(%rax,%rdx,4). */
#include "arch/arch.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool parse_register(const char **text, struct register_part *part)
{
	size_t length = 0;

	if (**text != '%')
		return false;
	while (isalnum((unsigned char)(*text)[length + 1]))
		length++;
	*text += length + 1;
	return register_by_name(*text - length, length, part);
}

static bool is_symbol_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '.' ||
	       character == '$' || character & 0x80;
}

static bool take_text(const char **text, const char *start)
{
	bool is_there = !strncasecmp(*text, start, strlen(start));

	*text += is_there ? strlen(start) : 0;
	return is_there;
}

/* Numbers and at most one symbol, joined by + and -. */
static bool parse_sum(const char **text, struct operand *operand)
{
	while (**text && **text != '(') {
		bool negative = **text == '-';
		const char *start = *text + (negative || **text == '+');
		char *end;

		if (isdigit((unsigned char)*start)) {
			uint64_t value = strtoull(start, &end, 0);

			operand->constant =
				(int64_t)(operand->constant + (negative ? -value : value));
			*text = end;
		} else {
			if (negative || operand->symbol || !is_symbol_character(*start))
				return false;
			for (*text = start; is_symbol_character(**text);)
				++*text;
			operand->symbol = start;
			operand->symbol_length = *text - start;
			if (take_text(text, "@tpoff"))
				operand->meaning = SYMBOL_AS_THREAD_OFFSET;
			else if (take_text(text, "@dtpoff"))
				operand->meaning = SYMBOL_AS_BLOCK_OFFSET;
		}
		if (**text && !strchr("+-(", **text))
			return false;
	}
	return true;
}

static bool parse_addressing(const char *text, struct operand *operand)
{
	if (*text != ',' && !parse_register(&text, &operand->base))
		return false;
	if (*text == ',') {
		text++;
		if (!parse_register(&text, &operand->index))
			return false;
		if (*text == ',' && text[1] && strchr("1248", text[1])) {
			operand->scale = text[1] - '0';
			text += 2;
		}
	}
	/* sym(%rip) is only a way to say where sym is. */
	if (operand->base.reg == REGISTER_IP) {
		operand->base.reg = REGISTER_NONE;
		if (!operand->symbol)
			return false;
	}
	return !strcmp(text, ")");
}

bool parse_operand(const char *text, struct operand *operand)
{
	*operand =
		(struct operand){.base.reg = REGISTER_NONE, .index.reg = REGISTER_NONE, .scale = 1};
	operand->is_from_thread_pointer = take_text(&text, "%fs:");
	if (*text == '%')
		return parse_register(&text, &operand->base) && !*text &&
		       !operand->is_from_thread_pointer;
	operand->is_memory = *text != '$';
	text += !operand->is_memory;
	if (!*text || !parse_sum(&text, operand))
		return false;
	return !*text || (operand->is_memory && parse_addressing(text + 1, operand));
}
