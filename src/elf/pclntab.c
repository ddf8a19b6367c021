#include "elf/pclntab.h"

#include <sys/param.h>

#include "base/text.h"
#include "elf/got.h"

#define MAGIC_FROM_1_18 0xfffffff0
#define MAGIC_FROM_1_20 0xfffffff1

struct table_header {
	uint32_t magic;
	uint8_t padding[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, programs, functions; /* offsets from the header */
};

struct table_entry {
	uint32_t start, description;
};

struct description {
	uint32_t start, name, argument_size, defer_return, frame_sizes;
	uint32_t files, lines, program_count, unit;
};

/* A description goes on with a line (from Go 1.20), a kind, and these flags. */
#define FLAG_WRITES_STACK_POINTER 2
#define FLAG_IS_ASSEMBLY 4

/* Words of the runtime's moduledata, which starts with the address of the table. */
enum {
	MODULE_NAMES = 1,
	MODULE_LOWEST_PC = 20,
	MODULE_HIGHEST_PC,
};

struct function_table {
	const char *bytes;
	size_t size;
	uint64_t address;
	struct table_header header;
};

bool binary_is_go(struct binary *binary)
{
	GElf_Shdr header;

	if (!binary->cache.knows_is_go)
		binary->cache.is_go = binary_section(binary, ".go.buildinfo", &header) ||
				      binary_section(binary, ".gopclntab", &header) ||
				      binary_section(binary, ".note.go.buildid", &header);
	binary->cache.knows_is_go = true;
	return binary->cache.is_go;
}

static bool read_part(const struct function_table *table, uint64_t offset, void *part, size_t size)
{
	if (offset > table->size || size > table->size - offset)
		return false;
	memcpy(part, table->bytes + offset, size);
	return true;
}

static bool starts_table(struct function_table *table)
{
	const struct table_header *header = &table->header;

	return read_part(table, 0, &table->header, sizeof(*header)) &&
	       (header->magic == MAGIC_FROM_1_18 || header->magic == MAGIC_FROM_1_20) &&
	       header->instruction_size == INSTRUCTION_ALIGNMENT &&
	       header->pointer_size == WORD_SIZE && header->functions < table->size &&
	       header->names < header->functions &&
	       header->function_count <
		       (table->size - header->functions) / sizeof(struct table_entry);
}

/* A C linker merges the table of a position-independent program into a section of its own kind. */
static bool find_table(const struct binary *binary, struct function_table *table)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(binary_section(binary, ".gopclntab", &header)
					     ?: binary_section(binary, ".data.rel.ro.gopclntab", &header)
					     ?: binary_section(binary, ".data.rel.ro", &header),
				     NULL);

	for (size_t at = 0; data && data->d_buf && at < data->d_size; at += WORD_SIZE) {
		*table = (struct function_table){.bytes = (const char *)data->d_buf + at,
						 .size = data->d_size - at,
						 .address = header.sh_addr + at};
		if (starts_table(table))
			return true;
	}
	return false;
}

/* The table has one entry more than there are functions, which marks the end of the last. */
static struct table_entry entry_at(const struct function_table *table, uint64_t index)
{
	struct table_entry entry = {0};

	read_part(table, table->header.functions + index * sizeof(entry), &entry, sizeof(entry));
	return entry;
}

static const char *name_of(const struct function_table *table, struct table_entry entry)
{
	struct description description;
	uint64_t offset;

	if (!read_part(table, table->header.functions + entry.description, &description,
		       sizeof(description)))
		return NULL;
	offset = table->header.names + description.name;
	return offset < table->size && memchr(table->bytes + offset, 0, table->size - offset)
		       ? table->bytes + offset
		       : NULL;
}

static bool text_by_module(struct binary *binary, const struct function_table *table,
			   uint64_t module, uint64_t *text)
{
	uint64_t end = entry_at(table, table->header.function_count).start;

	if (binary_pointer_at(binary, module + MODULE_NAMES * WORD_SIZE) !=
	    table->address + table->header.names)
		return false;
	*text = binary_pointer_at(binary, module + MODULE_LOWEST_PC * WORD_SIZE) -
		entry_at(table, 0).start;
	return binary_pointer_at(binary, module + MODULE_HIGHEST_PC * WORD_SIZE) == *text + end;
}

/*
 * The table counts from runtime.text, and with cgo that is not where .text starts. The runtime
 * takes it from its moduledata. Before Go 1.26 the table's header has it too, and must agree.
 */
static uint64_t find_text(struct binary *binary, const struct function_table *table)
{
	uint64_t stated =
		binary_pointer_at(binary, table->address + offsetof(struct table_header, text));
	uint64_t text;

	vec_each(segment, &binary->segments)
		for (uint64_t at = roundup(segment->p_vaddr, WORD_SIZE);
		     segment->p_flags & PF_W && at < segment->p_vaddr + segment->p_filesz;
		     at += WORD_SIZE)
			if (binary_pointer_at(binary, at) == table->address &&
			    text_by_module(binary, table, at, &text))
				return !stated || stated == text ? text : 0;
	return 0;
}

/* Finds the table, and sets its header's `text` to where the functions count from. */
static bool find_placed_table(struct binary *binary, struct function_table *table)
{
	if (!binary_is_go(binary) || !find_table(binary, table))
		return false;
	table->header.text = binary->cache.go_text =
		binary->cache.go_text ?: find_text(binary, table);
	return table->header.text;
}

void add_go_functions(struct binary *binary)
{
	struct function_table table;

	if (!find_placed_table(binary, &table))
		return;
	for (uint64_t index = 0; index < table.header.function_count; index++) {
		struct table_entry entry = entry_at(&table, index);
		const char *name = name_of(&table, entry);

		if (name)
			vec_push(binary->arena, &binary->cache.symbols,
				 {.name = name,
				  .owner = NULL,
				  .address = table.header.text + entry.start,
				  .size = entry_at(&table, index + 1).start - entry.start});
	}
}

static uint64_t function_at(const struct function_table *table, uint64_t address)
{
	uint64_t low = 0;

	for (uint64_t high = table->header.function_count; low + 1 < high;) {
		uint64_t middle = (low + high) / 2;

		*(table->header.text + entry_at(table, middle).start <= address ? &low : &high) =
			middle;
	}
	return low;
}

static bool describe(const struct function_table *table, uint64_t index,
		     struct description *description)
{
	return read_part(table, table->header.functions + entry_at(table, index).description,
			 description, sizeof(*description));
}

uint64_t go_argument_size(struct binary *binary, uint64_t address)
{
	struct description description;
	struct function_table table;

	return find_placed_table(binary, &table) &&
			       describe(&table, function_at(&table, address), &description)
		       ? description.argument_size
		       : UINT64_MAX;
}

static uint32_t read_varint(const struct function_table *table, uint64_t *offset)
{
	uint32_t value = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0;
	     shift < 32 && byte & 0x80 && read_part(table, (*offset)++, &byte, 1); shift += 7)
		value |= (uint32_t)(byte & 0x7f) << shift;
	return value;
}

/* An injected call leaves a gap on the stack that no table has. */
static bool has_usual_frame(const struct function_table *table, uint64_t index)
{
	struct table_entry entry = entry_at(table, index);
	uint64_t flags_at = table->header.functions + entry.description +
			    sizeof(struct description) + 1 +
			    (table->header.magic == MAGIC_FROM_1_20 ? sizeof(uint32_t) : 0);
	uint8_t flags;

	return read_part(table, flags_at, &flags, 1) &&
	       !(flags & (FLAG_WRITES_STACK_POINTER | FLAG_IS_ASSEMBLY)) &&
	       !is_injected_by_go(name_of(table, entry));
}

/* A function's frame sizes are pairs: a change, with its sign in the lowest bit, and a length. */
void visit_go_frames(struct binary *binary, struct extent within, go_frame_visitor *visit,
		     void *context)
{
	struct description description;
	struct function_table table;

	if (!find_placed_table(binary, &table))
		return;
	for (uint64_t index = function_at(&table, within.start);
	     index < table.header.function_count && describe(&table, index, &description);
	     index++) {
		struct go_frame frame = {.code.end =
						 table.header.text + entry_at(&table, index).start,
					 .size = -1,
					 .is_usual = has_usual_frame(&table, index)};
		uint64_t offset = table.header.programs + description.frame_sizes;
		bool has_had_frame = false;
		uint32_t change;

		if (frame.code.end >= within.end)
			return;
		while (description.frame_sizes && (change = read_varint(&table, &offset))) {
			frame.size += change & 1 ? ~(change >> 1) : change >> 1;
			frame.code.start = frame.code.end;
			frame.code.end +=
				(uint64_t)read_varint(&table, &offset) * INSTRUCTION_ALIGNMENT;
			frame.is_new = frame.size && !has_had_frame;
			has_had_frame |= frame.size;
			visit(context, &frame);
		}
	}
}

bool is_go_before_1_21(struct binary *binary)
{
	const size_t version_offset = 33;
	struct function_table table;
	char version[sizeof("go1.20") - 1];
	GElf_Shdr header;

	return find_placed_table(binary, &table) &&
	       (table.header.magic == MAGIC_FROM_1_18 ||
		(binary_section(binary, ".go.buildinfo", &header) &&
		 binary_read(binary, header.sh_addr + version_offset, version, sizeof(version)) &&
		 !memcmp(version, "go1.20", sizeof(version))));
}

bool has_pclntab(struct binary *binary)
{
	return find_table(binary, &(struct function_table){0});
}

bool is_injected_by_go(const char *symbol)
{
	return symbol && starts_with(symbol, "runtime.") &&
	       (same(symbol, "runtime.sigpanic") || same(symbol, "runtime.asyncPreempt") ||
		same(symbol, "runtime.asyncPreempt.abi0"));
}
