/*
 * The kernel knows a USDT semaphore by its offset in the file, and raises it in the first writable
 * mapping of that page (find_ref_ctr_vma, as of Linux 7.3). lld puts the end of the RELRO
 * segment and the start of the data into one page of the file. While a process loads such a file,
 * both are writable, and the kernel raises a copy that the program never reads. Later the first is
 * read-only, so the kernel raises and lowers the true one.
 */
#pragma once

#include "elf/binary.h"
#include "process/proc.h"

/* Whether an earlier writable segment maps the page of this offset too. */
bool is_mapped_twice(const struct binary *binary, uint64_t offset);

/* Where a process has a semaphore, and where the kernel would raise it now; 0 for nowhere. */
struct semaphore_addresses {
	uint64_t true_one, raised;
};

struct semaphore_addresses locate_semaphore(const struct binary *binary, uint64_t offset,
					    const mapping_vec *address_space);
bool is_raised_in_place(const struct binary *binary, uint64_t offset, pid_t pid);
