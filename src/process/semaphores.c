#include "process/semaphores.h"

#include "process/identity.h"

static uint64_t page_start(uint64_t offset)
{
	return offset - offset % getpagesize();
}

/* The first writable segment whose pages hold the offset. */
static const GElf_Phdr *first_segment_with(const struct binary *binary, uint64_t offset)
{
	vec_each(segment, &binary->segments)
		if (segment->p_flags & PF_W && segment->p_filesz &&
		    offset >= page_start(segment->p_offset) &&
		    page_start(offset) < segment->p_offset + segment->p_filesz)
			return segment;
	return NULL;
}

bool is_mapped_twice(const struct binary *binary, uint64_t offset)
{
	const GElf_Phdr *first = first_segment_with(binary, offset);

	return first && offset - first->p_offset >= first->p_filesz;
}

/* What to add to the file's addresses. The kernel and the dynamic linkers map its start first. */
static bool find_bias(const struct binary *binary, const mapping_vec *mappings, uint64_t *bias)
{
	const GElf_Phdr *first = binary->segments.items;

	vec_each(mapping, mappings) {
		if (is_mapping_of(mapping, binary->fd, &binary->status) &&
		    mapping->offset == page_start(first->p_offset)) {
			*bias = mapping->start - page_start(first->p_vaddr);
			return true;
		}
	}
	return false;
}

struct semaphore_addresses locate_semaphore(const struct binary *binary, uint64_t offset,
					    const mapping_vec *address_space)
{
	struct semaphore_addresses found = {0};
	uint64_t linked, bias;

	if (!binary_address_of(binary, offset, &linked) || !find_bias(binary, address_space, &bias))
		return found;
	vec_each(mapping, address_space) {
		uint64_t address = mapping->start + offset - mapping->offset;

		if (!is_mapping_of(mapping, binary->fd, &binary->status) || !mapping->is_writable ||
		    offset - mapping->offset >= mapping->end - mapping->start)
			continue;
		found.raised = found.raised ?: address;
		if (address == linked + bias)
			found.true_one = address;
	}
	return found;
}

bool is_raised_in_place(const struct binary *binary, uint64_t offset, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings = process_address_space(&arena, process_live_thread(pid));
	struct semaphore_addresses found = locate_semaphore(binary, offset, &mappings);

	return found.true_one && found.raised == found.true_one;
}
