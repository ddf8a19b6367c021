#include "resolve/sites/moved_code.h"

#include "base/text.h"
#include "process/identity.h"

static const struct mapping *mapping_at(const mapping_vec *mappings, uint64_t address)
{
	vec_each(mapping, mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

/* Whether the piece of the file at this mapping has other memory in the site's place beside it. */
static bool is_replaced(const mapping_vec *mappings, const struct mapping *piece,
			const struct site *site)
{
	const struct mapping *found;
	uint64_t linked;

	if (!binary_address_of(site->target.binary, piece->offset, &linked))
		return false;
	found = mapping_at(mappings, piece->start - linked + site->target.address);
	return found && found->is_executable &&
	       (found->inode != piece->inode || !same(found->path, piece->path));
}

static mapping_vec pieces_of(struct arena *arena, const mapping_vec *mappings,
			     const struct binary *binary)
{
	mapping_vec pieces = {0};

	vec_each(mapping, mappings)
		if (is_mapping_of(mapping, binary->fd, &binary->status))
			vec_push(arena, &pieces, *mapping);
	return pieces;
}

static bool has_moved(const mapping_vec *mappings, const mapping_vec *pieces,
		      const struct site *site)
{
	bool is_in_other_memory = false;

	vec_each(mapping, pieces) {
		if (mapping->is_executable &&
		    site->target.file_offset - mapping->offset < mapping->end - mapping->start)
			return false;
		is_in_other_memory = is_in_other_memory || is_replaced(mappings, mapping, site);
	}
	return is_in_other_memory;
}

static bool warn_of_process(const struct notices *notices, const struct model *model, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings = process_address_space(&arena, process_live_thread(pid));
	const struct site *first = NULL;
	const struct binary *binary = NULL;
	mapping_vec pieces = {0};
	size_t count = 0;

	vec_each(site, &model->sites) {
		if (!is_user_site(*site))
			continue;
		if ((*site)->target.binary != binary)
			pieces = pieces_of(&arena, &mappings, binary = (*site)->target.binary);
		if (!has_moved(&mappings, &pieces, *site))
			continue;
		first = first ?: *site;
		count++;
	}
	if (first)
		notify(notices,
		       "%s%s cannot fire in process %d: that page is no longer mapped from %s. The "
		       "process runs a copy of its code, as one does to get huge pages",
		       first->label,
		       count > 1 ? arena_printf(&arena, " and %zu more", count - 1) : "", pid,
		       first->target.binary->path);
	return first;
}

void warn_of_moved_code(struct resolver *resolver, const struct model *model)
{
	vec_each(pid, &resolver->files.pids)
		if (warn_of_process(resolver->notices, model, *pid))
			return;
}
