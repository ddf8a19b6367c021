#!/usr/bin/env bats
# A probe that cannot fire, or is not the one meant, says why.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

JEMALLOC=/usr/lib/x86_64-linux-gnu/libjemalloc.so.2
SLEEPER='int usleep(unsigned); int main(void) { for (int i = 0; i < 3; i++) usleep(1); }'

# bats test_tags=slow
@test "another allocator is named, whether it is linked, preloaded or in the program" {
	local user='void *malloc(unsigned long), *volatile kept; int main(void) { kept = malloc(8); }'
	gcc -xc -o linked - -xnone "$JEMALLOC" <<<"$user"
	gcc -xc -o plain - <<<"$user"
	gcc -xc -o own - <<<"$user"' void *malloc(unsigned long size) { static char pool[4096]; return pool; }'

	trace 'p:libc:malloc => count()' -- ./linked
	assert_stderr_matches 'libjemalloc.so.2 has a malloc of its own.*attached'
	bprobe explain 'r:libc:*alloc' -- ./own
	assert_stderr_has './own has a malloc of its own'
	start_puppet preloaded env LD_PRELOAD="$JEMALLOC" "$PUPPET"
	bprobe explain -p "${pid[preloaded]}" p:libc:free
	assert_stderr_has 'libjemalloc.so.2 has a free of its own'

	bprobe explain -p "${pid[preloaded]}" p:libc:getenv p:libjemalloc:malloc
	assert_equal "$stderr" ''
	trace 'p:libc:malloc => count()' -- ./plain
	assert_equal "$stderr" 'bprobe: attached 1 event at 1 site'
}

@test "a bundled library is probed, and behind a wrapper the attach names the file that it took" {
	mkdir own
	cp /lib/x86_64-linux-gnu/libz.so.1 own/
	gcc -xc -o app - -l:libz.so.1 -Wl,-rpath,"$PWD/own" <<<'char *zlibVersion(void); int main(void) { return !zlibVersion(); }'
	printf '#!/bin/sh\nexec ./app\n' >wrapper
	chmod +x wrapper

	trace p:libz:zlibVersion -- ./app
	assert_json counts '{zlibVersion: 1}'
	assert_equal "$stderr" 'bprobe: attached 1 event at 1 site'
	trace p:libz:zlibVersion -- ./wrapper
	assert_stderr_matches 'wrapper is not linked with libz, so that is taken as /[^ ]*/libz.so.1.*attached'
	bprobe explain p:/lib/x86_64-linux-gnu/libz.so.1:zlibVersion -- ./app
	assert_stderr_has "uses $PWD/own/libz.so.1 instead"
}

@test "a program that a wrapper becomes is looked at once it runs" {
	mkdir own
	cp /lib/x86_64-linux-gnu/libz.so.1 own/
	start_puppet wrapped sh -c 'exec "$@" 2>notices' - "$BPROBE" attach -o events p:libz:deflate 'p:libc:malloc => count()' -- \
		env LD_PRELOAD="$JEMALLOC $PWD/own/libz.so.1" "$PUPPET"
	eventually file_has notices "uses $PWD/own/libz.so.1 instead"
	eventually file_has notices 'libjemalloc.so.2 has a malloc of its own'
	dismiss wrapped
}

# bats test_tags=slow
@test "with -f, a program that a wrapper starts is looked at too" {
	musl-gcc -xc -o app - <<<'#include <stdio.h>
		int main(void) { puts("ready"); fflush(stdout); return getchar() < 0; }'
	start_puppet preloaded sh -c 'exec "$@" 2>notices' - "$BPROBE" attach -f -o events 'p:libc:malloc => count()' -- \
		sh -c 'LD_PRELOAD=$0 "$1"; :' "$JEMALLOC" "$PUPPET"
	eventually file_has notices 'libjemalloc.so.2 has a malloc of its own'
	dismiss preloaded
	start_puppet musl sh -c 'exec "$@" 2>notices' - "$BPROBE" attach -f -o events 'p:libc:malloc => count()' -- sh -c './app; :'
	eventually file_has notices 'musl/libc.so instead'
	dismiss musl
}

@test "-p says when the process has not loaded the file, or has the function built in" {
	start_puppet traced "$PUPPET"
	bprobe explain -p "${pid[traced]}" p:libz:zlibVersion
	assert_stderr_matches 'no traced process has /[^ ]*/libz.so.1 loaded'
	gcc -xc -o app - -l:libz.a <<<'char *zlibVersion(void); int main(void) { return !zlibVersion(); }'
	bprobe explain p:libz:zlibVersion -- ./app
	assert_stderr_has 'uses ./app instead'
}

@test "libc is the program's own C library: musl, or a static one" {
	local compiler
	for compiler in musl-gcc 'musl-gcc -static' 'gcc -static'; do
		$compiler -xc -o app - <<<"$SLEEPER"
		trace p:libc:usleep -- ./app
		assert_json counts '{usleep: 3}'
	done
	assert_stderr_has 'linked statically'
}

@test "a musl program gets none of glibc's libraries, as a command and as a process" {
	musl-gcc -xc -o app - <<<'#include <stdio.h>
		int main(void) { puts("ready"); fflush(stdout); return getchar() < 0; }'
	start_puppet traced ./app
	bprobe explain p:libm:cos p:libpthread:pthread_create -- ./app
	assert_output --partial musl
	refute_output --partial linux-gnu
	bprobe explain -p "${pid[traced]}" p:libc:usleep p:libm:cos
	assert_output --partial musl
	refute_output --partial linux-gnu
}

@test "a misspelt library is not waited for as a module" {
	bprobe attach p:libcc:malloc -- "$PUPPET" step 1
	assert_failure 2
	assert_stderr_has "did you mean 'libc:malloc'?"
	bprobe explain 'p:libsqlite:sqlite3_open*'
	assert_failure 2
	assert_stderr_has "did you mean 'libsqlite3:sqlite3_open*'?"
	bprobe explain p:the_c_library:malloc -- "$PUPPET"
	assert_stderr_has "did you mean 'libc.so.6:malloc'?"
	bprobe explain usdt:libsqlit3:a:b
	assert_stderr_has "did you mean 'libsqlite3'?"
	bprobe explain p:libcc:in_no_library
	assert_success
	assert_stderr_has 'waiting for a module'
}

@test "-p on a parent says that it leaves out the children that could do the work" {
	gcc -xc -o server - <<<'#include <stdio.h>
		#include <unistd.h>
		int main(void) { if (fork()) { puts("ready"); fflush(stdout); } return getchar() < 0; }'
	start_puppet server timeout --foreground "$PATIENCE" ./server
	local parent worker
	parent=$(pgrep -P "${pid[server]}")
	worker=$(pgrep -P "$parent")
	pid[parent]=$parent pid[worker]=$worker

	bprobe explain -p "$parent" p:libc:read
	assert_stderr_matches "process $parent has children .* $worker, .*-f"
	bprobe explain -p "${pid[server]}" p:./server:main
	assert_stderr_matches "has children .* $parent, .*-f"
	bprobe explain -f -p "$parent" p:libc:read
	assert_equal "$stderr" ''
	bprobe explain -p "$parent" -p "$worker" p:libc:read
	assert_equal "$stderr" ''
}

@test "a run with no hit says so, with the file and the likely causes" {
	trace "p:$PUPPET:step" -- sh -c '"$0" step 3; true' "$PUPPET"
	assert_stderr_matches "no hits in $PUPPET.*a child process did the work: -f"
	trace -f --comm nobody "p:$PUPPET:step" -- "$PUPPET" step 3
	assert_stderr_matches 'no hits.*--comm'
	refute_stderr_has 'child process'
	trace "p:$PUPPET:step if 0" p:libc:chroot -- "$PUPPET" step 3
	refute_stderr_has 'no hits'
}
