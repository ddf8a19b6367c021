#include "dwarf/line/rows.h"

#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/units.h"

/* Takes out "." and "DIRECTORY/..", by the text alone: the files may be on another machine. */
static char *normalised(struct arena *arena, char *path)
{
	char *result = arena_alloc(arena, strlen(path) + 2), *end = result, *part;
	size_t depth = 0;

	if (*path == '/')
		*end++ = '/';
	while ((part = strsep(&path, "/"))) {
		if (!*part || same(part, "."))
			continue;
		if (same(part, "..") && depth) {
			for (end--, depth--; end > result && end[-1] != '/';)
				end--;
			continue;
		}
		depth += !same(part, "..");
		end = stpcpy(stpcpy(end, part), "/");
	}
	end[end > result ? -1 : 0] = '\0';
	return result;
}

/* libdw puts the unit's directory before the files that lie in it, but not before the others. */
static char *with_directory(struct arena *arena, Dwarf_Die *unit, const char *path)
{
	const char *directory = die_text(unit, DW_AT_comp_dir);

	if (*path == '/' || !directory || (*directory != '/' && starts_with(path, directory)))
		return arena_strdup(arena, path);
	return arena_printf(arena, "%s/%s", directory, path);
}

/* All of the kernel is built in one directory. A packager's name for that is only noise. */
static char *within_tree(struct arena *arena, Dwarf_Die *unit, const char *path)
{
	const char *directory = die_text(unit, DW_AT_comp_dir);
	char *whole = with_directory(arena, unit, path);

	if (!directory || *directory == '/' || !starts_with(whole, directory) ||
	    whole[strlen(directory)] != '/')
		return whole;
	return whole + strlen(directory) + 1;
}

const char *source_path(struct debug *debug, Dwarf_Die *unit, const char *path)
{
	AUTO_ARENA struct arena scratch = {0};
	const void *key[] = {unit->cu, path};
	void **known, **shared;

	if (!path)
		return NULL;
	known = table_slot(debug->arena, &debug->paths_as_written, key, sizeof(key));
	if (*known)
		return *known;
	path = normalised(&scratch, debug->binary->is_kernel
					    ? within_tree(&scratch, unit, path)
					    : with_directory(&scratch, unit, path));
	shared = table_name_slot(debug->arena, &debug->paths, path);
	*shared = *shared ?: arena_strdup(debug->arena, path);
	return *known = *shared;
}

bool path_ends_with(const char *path, const char *end)
{
	while (starts_with(end, "./") || starts_with(end, "../"))
		end = strchr(end, '/') + 1;
	return ends_with(path, end) &&
	       (same(path, end) || path[strlen(path) - strlen(end) - 1] == '/');
}

static struct line_row read_row(Dwarf_Line *line)
{
	struct line_row row = {.file = dwarf_linesrc(line, NULL, NULL)};
	int number = 0, column = 0;

	dwarf_lineaddr(line, &row.address);
	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	dwarf_linebeginstatement(line, &row.is_statement);
	dwarf_lineprologueend(line, &row.ends_prologue);
	dwarf_lineendsequence(line, &row.ends_sequence);
	row.line = number;
	row.column = column;
	return row;
}

/* If GCC has not recorded its options, detect markers by a row that follows one at its address. */
static bool has_markers(Dwarf_Die *unit, const struct line_table *table)
{
	size_t after_markers = 0;

	/* Link-time optimisation drops the markers, and flags a row at each change of line. */
	if (!is_by_gcc(*unit) || is_link_time_optimised(*unit))
		return false;
	vec_each(row, &table->rows)
		after_markers += row->view && !row->is_statement;
	return after_markers && optimisation_level(*unit) != '0';
}

static void read_table(struct debug *debug, Dwarf_Die *unit, struct line_table *table)
{
	const char *written = NULL, *path = NULL;
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count))
		return;
	table->rows.items = NEW_ARRAY(debug->arena, struct line_row, count);
	table->rows.count = count;
	for (size_t index = 0; index < count; index++) {
		struct line_row *row = &table->rows.items[index];

		*row = read_row(dwarf_onesrcline(lines, index));
		if (row->file != written)
			path = source_path(debug, unit, written = row->file);
		row->file = path;
		if (index && row[-1].address == row->address && !row[-1].ends_sequence)
			row->view = row[-1].view + 1;
	}
	table->has_markers = has_markers(unit, table);
}

const struct line_table *line_table_of(struct debug *debug, Dwarf_Die die)
{
	Dwarf_Die unit = die_unit(die);
	void **slot = table_slot(debug->arena, &debug->line_tables, &unit.addr, sizeof(void *));

	if (!*slot) {
		*slot = NEW(debug->arena, struct line_table, .rows = 0);
		read_table(debug, &unit, *slot);
	}
	return *slot;
}

static size_t index_from(const struct line_table *table, uint64_t address)
{
	size_t low = 0, high = table->rows.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->rows.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

row_vec function_statements(struct debug *debug, Dwarf_Die *function)
{
	const struct line_table *table = line_table_of(debug, *function);
	void **slot = table_slot(debug->arena, &debug->statements, &function->addr, sizeof(void *));
	row_vec *rows = *slot;
	Dwarf_Addr base, start, end;

	if (rows)
		return *rows;
	*slot = rows = NEW(debug->arena, row_vec, .items = 0);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0 &&
			       rows->count < table->rows.count;) {
		for (size_t index = index_from(table, start), last = index_from(table, end);
		     index < last; index++) {
			const struct line_row *row = &table->rows.items[index];

			if (row->is_statement && row->line && row->file && !row->ends_sequence)
				vec_push(debug->arena, rows, row);
		}
	}
	return *rows;
}

bool has_lines_twice(struct debug *debug, Dwarf_Die *function)
{
	const struct line_table *table = line_table_of(debug, *function);
	Dwarf_Addr base, start, end;
	size_t count = 0;

	if (dwarf_ranges(function, 0, &base, &start, &end) <= 0)
		return false;
	for (size_t index = index_from(table, end), last = index_from(table, end + 1); index < last;
	     index++)
		count += table->rows.items[index].ends_sequence;
	return count > 1;
}

const struct line_row *row_covering(struct debug *debug, uint64_t address)
{
	const struct line_table *table;
	const struct line_row *row;
	Dwarf_Die unit;
	size_t after;

	if (!unit_at(debug, address, &unit))
		return NULL;
	table = line_table_of(debug, unit);
	after = index_from(table, address + 1);
	row = after ? &table->rows.items[after - 1] : NULL;
	return row && !row->ends_sequence && row->file && row->line ? row : NULL;
}

bool debug_source_line(struct debug *debug, uint64_t address, const char **file, unsigned *line)
{
	const struct line_row *row = row_covering(debug, address);

	if (!row)
		return false;
	*file = row->file;
	*line = row->line;
	return true;
}

/* Clang flags the end of the prologue. GCC starts the function's second row there. */
uint64_t prologue_end(struct debug *debug, Dwarf_Die *function)
{
	const struct line_table *table = line_table_of(debug, *function);
	uint64_t entry = 0, second = 0;

	die_entry(function, &entry);
	for (size_t index = index_from(table, entry); index < table->rows.count; index++) {
		const struct line_row *row = &table->rows.items[index];

		if (dwarf_haspc(function, row->address) <= 0)
			break;
		if (row->ends_prologue && !row->ends_sequence)
			return row->address;
		if (!second && row->address > entry)
			second = row->address;
	}
	return second ?: entry;
}

/* dwarf_decl_file takes file 0 for none, but in DWARF 5 that is the unit's own. */
const char *die_file_by(struct debug *debug, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;
	size_t count;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, &count) || index >= count)
		return NULL;
	return source_path(debug, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

const char *die_file(struct debug *debug, Dwarf_Die *die)
{
	return die_file_by(debug, die, DW_AT_decl_file);
}
