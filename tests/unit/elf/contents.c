#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/file.h"
#include "elf/contents.h"

static int copy_of_self(struct arena *arena)
{
	int fd = arena_own_descriptor(arena, memfd_create("self", 0));
	size_t size = 0;
	const char *bytes = read_file_at(arena, AT_FDCWD, "/proc/self/exe", &size);

	assert_int_equal(write_fully(fd, bytes, size), 0);
	return fd;
}

static sigjmp_buf after_fault;

static void on_other_fault(int number)
{
	siglongjmp(after_fault, number);
}

static bool raises_bus_error(const volatile char *address)
{
	if (sigsetjmp(after_fault, true))
		return true;
	(void)*address;
	return false;
}

/* cmocka replaces the handler of SIGBUS for each test, so this is all one. */
TEST(a_truncated_file_reads_as_zeros_and_a_kept_one_as_it_was)
{
	AUTO_ARENA struct arena arena = {0};
	int fd = copy_of_self(&arena);
	const char *others = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	struct contents *mapped, *kept;
	Elf *mapped_elf, *kept_elf;

	sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_other_fault}, NULL);
	mapped = contents_open(&arena, fd, &mapped_elf);
	kept = contents_open(&arena, fd, &kept_elf);
	contents_keep(kept);
	assert_true(contents_are_intact(mapped));
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_true(raises_bus_error(others));
	assert_false(raises_bus_error(elf_rawfile(mapped_elf, NULL)));
	assert_memory_equal(elf_rawfile(mapped_elf, NULL), "\0\0\0\0", SELFMAG);
	assert_memory_equal(elf_rawfile(kept_elf, NULL), ELFMAG, SELFMAG);
	assert_false(contents_are_intact(mapped));
	assert_true(contents_are_intact(kept));
	assert_false(contents_are_current(kept));
}

RUN_TESTS(cmocka_unit_test(a_truncated_file_reads_as_zeros_and_a_kept_one_as_it_was))
