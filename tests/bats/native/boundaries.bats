#!/usr/bin/env bats
# A breakpoint goes only where an instruction starts, and only into code that is the file's.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

# lld puts code at other addresses than its offsets. Every instruction of `wide` has ten bytes.
build_stripped() {
	gcc -fuse-ld=lld -xassembler -o full - <<-'END'
		.globl main; .type main, @function
		main: .cfi_startproc; xor %eax, %eax; ret; .cfi_endproc; .size main, . - main
		bare: mov $1, %eax; ret
		.type wide, @function
		wide: .cfi_startproc; .rept 1000; movabs $1, %rax; .endr; ret; .cfi_endproc; .size wide, . - wide
		.section .note.GNU-stack, "", @progbits
	END
	strip -o app full
}

@test "in a stripped file, an offset is checked by its unwind entry" {
	local wide distance
	build_stripped
	wide=$(file_offset full wide)
	for distance in 0 1 9 10 11 20; do
		bprobe explain "p:./app:$(printf %#x $((wide + distance)))"
		assert_equal "$distance: $status" "$distance: $((distance % 10 ? 2 : 0))"
		refute_stderr_has 'cannot check'
	done
}

@test "an address is refused with the offset that was meant" {
	build_stripped
	bprobe explain "p:./app:0x$(nm full | awk '$3 == "main" { print $1 }')"
	assert_failure 2
	assert_stderr_has "give offset $(file_offset full main)"
}

@test "an offset that nothing vouches for gets a warning" {
	build_stripped
	bprobe explain "p:./app:$(file_offset full bare)"
	assert_success
	assert_stderr_has 'cannot check that'
}

@test "a symbol that its unwind entry shows to be inside an instruction is refused" {
	build_stripped
	objcopy --add-symbol "wrong=.text:$((0x$(nm full | awk '$3 == "wide" { print $1 }') + 3 - 0x$(objdump -h full | awk '$2 == ".text" { print $4 }'))),function" full
	bprobe explain p:./full:wrong
	assert_failure 2
	assert_stderr_has 'inside an instruction'
}

@test "a process that runs a copy of its code is said to" {
	gcc -O1 -D_GNU_SOURCE -xc -o app - <<-'END'
		#include <stdio.h>
		#include <string.h>
		#include <sys/mman.h>
		#define PAGE __attribute__((noipa, aligned(4096), section("moved")))
		PAGE int hot(void) { return 1; }
		PAGE int cold(void) { return 2; }
		int main(void) {
			void *copy = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			memcpy(copy, hot, 4096);
			mprotect(copy, 4096, PROT_READ | PROT_EXEC);
			mremap(copy, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, hot);
			puts("ready"), fflush(stdout);
			return getchar();
		}
	END
	start_puppet copier ./app
	bprobe explain -p "${pid[copier]}" p:./app:hot
	assert_stderr_has 'hot+0x0 cannot fire'
	bprobe explain -p "${pid[copier]}" p:./app:{cold,main}
	refute_stderr_has 'cannot fire'
}

@test "a stripped static program has unwind entries without an index, and they prove its instructions" {
	echo 'long wide(void) { return 0x1122334455667788; } int main(void) { return !wide(); }' | gcc -static -xc -o whole -
	strip -o stripped whole
	local offset
	offset=$(file_offset whole wide)
	bprobe explain "p:./stripped:$(printf %#x $((offset + 6)))"
	assert_failure 2
	assert_stderr_has 'inside an instruction'
	trace "p:wide ./stripped:$offset" -- ./stripped
	refute_stderr_has 'no symbol or unwind entry'
	assert_json counts '{wide: 1}'
}
