/* From a line of source to the points where it starts to run. */
#include <sys/param.h>

#include "dwarf/function.h"
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/filter.h"
#include "dwarf/unit/units.h"

/* A statement marker has no size, so it can lie just outside the code of its own copy. */
static uint64_t distance_to(Dwarf_Die *copy, const struct line_row *row)
{
	uint64_t least = UINT64_MAX, entry, address = row->address;
	Dwarf_Addr base, start, end;

	if (die_entry(copy, &entry) && entry == address)
		return die_number(copy, DW_AT_GNU_entry_view, 0) <= row->view ? 0 : 3;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(copy, at, &base, &start, &end)) > 0;)
		least = MIN(least, address < start		       ? start - address + 3
				   : address < end || address == start ? 1
								       : address - end + 2);
	return least;
}

/* A lambda or a nested function ends before the function around it does, and DWARF omits where. */
static bool is_nested_in_source(const struct copy *copy)
{
	Dwarf_Die die = copy->die;
	const char *name = dwarf_diename(&die);

	return !name || same(name, "operator()") || starts_with(name, "{closure");
}

/* The copy of the function that was defined last before the row's line; of several, the nearest. */
const struct copy *row_owner(struct debug *debug, Dwarf_Die *function, const struct line_row *row)
{
	const struct copy *best = NULL;
	uint64_t least = 0;

	vec_each(copy, function_copies(debug, function)) {
		uint64_t distance;

		if (copy->file != row->file || copy->line > row->line ||
		    (best && copy->line < best->line))
			continue;
		distance = distance_to(&copy->die, row);
		if (distance > 1 && is_nested_in_source(copy))
			continue;
		if (!best || copy->line > best->line || distance <= least) {
			best = copy;
			least = distance;
		}
	}
	return best;
}

static void add_holder(struct debug *debug, source_scope_vec *scopes, struct source_scope wanted,
		       Dwarf_Die holder)
{
	struct source_scope *found = NULL;

	vec_each(scope, scopes)
		if (scope->file == wanted.file && scope->first_line == wanted.first_line)
			found = scope;
	found = found ?: vec_push(debug->arena, scopes, wanted);
	if (!found->holders.count ||
	    found->holders.items[found->holders.count - 1].addr != holder.addr)
		vec_push(debug->arena, &found->holders, holder);
}

source_scope_vec debug_function_scopes(struct debug *debug, const point_vec *copies)
{
	source_scope_vec scopes = {0};

	vec_each(copy, copies) {
		struct source_scope scope = {.function = copy->name ?: "?"};

		if (point_definition(copy, &scope.file, &scope.first_line))
			add_holder(debug, &scopes, scope, copy->function);
	}
	return scopes;
}

struct file_search {
	struct debug *debug;
	const char *file;
	struct unit_filter filter;
	source_scope_vec scopes;
};

static bool search_files(Dwarf_Die *unit, void *context)
{
	struct file_search *search = context;
	const char *name = file_name_of(search->file);
	Dwarf_Files *files;
	size_t count;

	if (!die_has_code(unit) || !may_list_file(&search->filter, unit) ||
	    dwarf_getsrcfiles(unit, &files, &count))
		return false;
	for (size_t index = 0; index < count; index++) {
		const char *path = dwarf_filesrc(files, index, NULL, NULL);

		if (!path || !same(file_name_of(path), name))
			continue;
		path = source_path(search->debug, unit, path);
		if (path_ends_with(path, search->file))
			add_holder(search->debug, &search->scopes,
				   (struct source_scope){.file = path, .first_line = 1}, *unit);
	}
	return false;
}

source_scope_vec debug_file_scopes(struct debug *debug, const char *file)
{
	struct file_search search = {
		.debug = debug, .file = file, .filter = file_filter(debug, file_name_of(file))};

	visit_line_tables(debug, search_files, &search);
	return search.scopes;
}

static bool has_line(const struct line_table *table, const char *file, unsigned line)
{
	vec_each(row, &table->rows)
		if (row->file == file && (!line || row->line == line))
			return true;
	return false;
}

/* The functions that can have code of the line, or of any line if that is 0. */
static die_vec scope_functions(struct debug *debug, const struct source_scope *scope, unsigned line)
{
	die_vec functions = {0};
	Dwarf_Die unit;

	vec_each(holder, &scope->holders) {
		if (scope->function)
			vec_push(debug->arena, &functions, *holder);
		else if (unit_contents(debug, holder, &unit) &&
			 has_line(line_table_of(debug, unit), scope->file, line))
			vec_each(function, unit_functions(debug, &unit))
				vec_push(debug->arena, &functions, *function);
	}
	return functions;
}

/*
 * NULL if the row is not in the scope. A line that no function of its file precedes came from an
 * #include.
 */
static const struct copy *owner_in(struct debug *debug, const struct source_scope *scope,
				   Dwarf_Die *function, const struct line_row *row)
{
	const struct copy *owner =
		row->file == scope->file ? row_owner(debug, function, row) : NULL;
	const struct copy *twin =
		row->file == scope->file ? twin_owning(debug, function, row, owner) : NULL;

	/* A twin that has an address is searched on its own, and finds the row then. */
	if (twin && is_linked(debug, (Dwarf_Die[]){twin->die}))
		return NULL;
	owner = twin ?: owner;
	if (scope->function)
		return owner && owner->line == scope->first_line ? owner : NULL;
	return owner || row->file != scope->file ? owner : function_copies(debug, function)->items;
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(*(const unsigned *)left, *(const unsigned *)right);
}

line_vec debug_scope_lines(struct debug *debug, const struct source_scope *scope)
{
	die_vec functions = scope_functions(debug, scope, 0);
	line_vec all = {0}, lines = {0};

	if (scope->function)
		vec_push(debug->arena, &all, scope->first_line);
	vec_each(function, &functions) {
		row_vec rows = function_statements(debug, function);

		vec_each(row, &rows)
			if (owner_in(debug, scope, function, *row))
				vec_push(debug->arena, &all, (*row)->line);
	}
	vec_sort(&all, by_number);
	vec_each(line, &all)
		if (!lines.count || lines.items[lines.count - 1] != *line)
			vec_push(debug->arena, &lines, *line);
	return lines;
}

static struct point point_of_row(struct debug *debug, Dwarf_Die *function, const struct copy *owner,
				 const struct line_row *row)
{
	Dwarf_Die copy = owner->die;
	struct point point = point_in(debug, function, &copy, row->address);
	uint64_t entry;

	point.view = row->view;
	point.file = row->file;
	point.line = row->line;
	point.starts_call = die_entry(&copy, &entry) && entry == row->address &&
			    row->view <= die_number(&copy, DW_AT_GNU_entry_view, 0);
	point.is_outside_copy = distance_to(&copy, row) > 2 || owner->file != row->file;
	if (point.is_inlined && dwarf_tag(&copy) == DW_TAG_subprogram) {
		point.starts_call = false;
		point_become_twin(&point, &copy, NULL);
	}
	return point;
}

struct owned_rows {
	const struct copy *owner;
	row_vec rows;
};

static void find_in_function(struct debug *debug, const struct source_scope *scope,
			     Dwarf_Die *function, unsigned line, point_vec *points)
{
	row_vec statements = function_statements(debug, function);
	VEC(struct owned_rows) groups = {0};

	vec_each(row, &statements) {
		const struct copy *owner =
			(*row)->line == line ? owner_in(debug, scope, function, *row) : NULL;
		struct owned_rows *group = NULL;

		if (!owner)
			continue;
		vec_each(each, &groups)
			if (each->owner == owner)
				group = each;
		group = group ?: vec_push(debug->arena, &groups, {.owner = owner});
		vec_push(debug->arena, &group->rows, *row);
	}
	vec_each(group, &groups) {
		row_vec starts = rows_starting_passes(debug, function, &group->rows);

		vec_each(row, &starts)
			vec_push(debug->arena, points,
				 point_of_row(debug, function, group->owner, *row));
	}
}

/* The line that names a function often has no code of its own, and stands for its entry. */
static void find_definition(struct debug *debug, const char *file, Dwarf_Die *function,
			    unsigned line, point_vec *points)
{
	uint64_t entry;

	vec_each(copy, function_copies(debug, function))
		if (copy->file == file && copy->line == line && !copy->is_split_part &&
		    die_entry(&copy->die, &entry))
			vec_push(debug->arena, points,
				 start_of(debug, function, &copy->die, entry));
}

void debug_find_line(struct debug *debug, const struct source_scope *scope, unsigned line,
		     point_vec *points)
{
	die_vec functions = scope_functions(debug, scope, line);
	size_t before = points->count;

	vec_each(function, &functions)
		find_in_function(debug, scope, function, line, points);
	if (points->count > before)
		return;
	functions = scope_functions(debug, scope, 0);
	vec_each(function, &functions)
		find_definition(debug, scope->file, function, line, points);
}
