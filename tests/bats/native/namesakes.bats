#!/usr/bin/env bats
# A name that can mean several files, functions or variables.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow
load ../helpers/common

# library FILE SOURCE [FLAG...]
library() { gcc -xc -O1 -g -shared -fPIC -o "$1" - "${@:3}" <<<"$2"; }

# Loads each library, and for each line calls the first one's send_it once, the next one's twice, and so on.
start_sender() {
	gcc -xc -o sender - <<-'SOURCE'
		#include <dlfcn.h>
		#include <stdio.h>
		int main(int count, char **names) {
			int (*send[8])(int);
			for (int i = 1; i < count; i++) send[i] = dlsym(dlopen(names[i], RTLD_NOW), "send_it");
			for (puts("ready"); !fflush(stdout) && getchar() > 0; puts("sent"))
				for (int i = 1; i < count; i++)
					for (int call = 0; send[i] && call < i; call++) send[i](i);
		}
	SOURCE
	start_puppet sender ./sender "$@"
}

@test "a short name covers each library that has it, and the function" {
	local name
	for name in libwire.so.1 libwire.so.2 libwire-0a1b2c3d.so.3; do
		library $name '#include <sys/sdt.h>
			int send_it(int which) { STAP_PROBE(wire, sent); return which; }'
	done
	library libwire.so.4 'int other;'
	start_sender ./libwire.so.1 ./libwire.so.2 ./libwire-0a1b2c3d.so.3 ./libwire.so.4
	start_bprobe tracer --json -p "${pid[sender]}" 'r:libwire:send_it $retval' usdt:libwire:wire:sent 'p:second libwire.so.2:send_it'
	ask sender
	stop tracer
	assert_json counts '{send_it__return: 6, sent: 6, second: 2}'

	bprobe explain -p "${pid[sender]}" p:libwire.so:send_it+0
	assert_stderr_matches 'an offset fits one file.*libwire.* is left out'
	bprobe explain -p "${pid[sender]}" p:libwire:send_them
	assert_failure 2
}

FOLDED='#include <stdio.h>
	LINKAGE __attribute__((noinline)) int open_file(int fd) { return printf("%d\n", fd) + 1; }
	LINKAGE __attribute__((noinline)) int close_socket(int sock) { return printf("%d\n", sock) + 1; }
	LINKAGE __attribute__((noinline)) int lonely(int fd) { return printf("%d\n", fd) + 2; }
	int main(int count, char **words) { return !(open_file(count) + close_socket(count + 100) + close_socket(count + 200) + lonely(count)); }'

@test "functions that gcc, lld or gold has folded into one are named" {
	local build
	echo "$FOLDED" >app.c
	for build in 'gcc -g -DLINKAGE=static' 'gcc -g -flto -DLINKAGE=' 'clang -g -DLINKAGE= -fuse-ld=lld -Wl,--icf=all' \
		'clang -DLINKAGE= -fuse-ld=gold -Wl,--icf=all' 'clang -g -DLINKAGE=static -fuse-ld=gold -Wl,--icf=all'; do
		$build -O2 -ffunction-sections -o app app.c
		trace -o events p:./app:open_file -- ./app
		output=$(<events)
		assert_json counts '{open_file: 3}'
		assert_stderr_has 'open_file shares its code with close_socket, whose calls count too'
		bprobe explain p:./app:lonely
		assert_equal "$stderr" ''
	done
}

@test "a function that gcc has folded away leads to the one that is left, also without its source" {
	# With the results unused, gcc clones the function that it keeps, and leaves no alias.
	echo "${FOLDED/return !/}" >app.c
	gcc -O2 -g -DLINKAGE=static -o app app.c
	bprobe explain p:./app:open_file
	assert_stderr_has 'open_file shares its code with close_socket'
	bprobe explain p:./app:close_socket
	assert_failure 2
	assert_stderr_has 'GCC has folded it into open_file'
	rm app.c
	bprobe explain p:./app:open_file
	assert_stderr_has 'open_file may share its code with close_socket'
	bprobe explain p:./app:lonely
	assert_equal "$stderr" ''
}

@test "a folded function that gcc keeps as a jump or as a copy is named at both ends" {
	local flag body='{ for (int i = 0; i < n; i++) printf("%d %d\n", i, n), puts("a"), puts("b"), puts("c"); return n; }'
	echo "#include <stdio.h>
		int first(int n) $body
		int second(int n) $body
		int main(int count, char **words) { return first(count) - second(count); }" >app.c
	for flag in -O2 -Os; do
		gcc $flag -g -o app app.c
		trace -o events p:./app:first p:./app:second -- ./app
		output=$(<events)
		assert_json counts '{first: 2, second: 0}'
		assert_stderr_has 'first shares its code with second'
		assert_stderr_has 'GCC has folded second into first'
	done
}

@test "functions that rustc has folded into one are named" {
	cat >app.rs <<-'SOURCE'
		#[inline(never)] fn open_file(fd: usize) { println!("{}", fd) }
		#[inline(never)] fn close_socket(fd: usize) { println!("{}", fd) }
		#[inline(never)] fn lonely(fd: usize) { println!("{}!", fd) }
		fn main() { let count = std::env::args().count(); open_file(count); close_socket(count + 1); let other = lonely; other(count); }
	SOURCE
	/usr/bin/rustc -O -g app.rs
	trace -o events p:./app:app::close_socket -- ./app
	output=$(<events)
	assert_json 'events | length' 2
	assert_stderr_has 'app::close_socket shares its code with open_file'
	bprobe explain p:./app:app::lonely
	assert_equal "$stderr" ''
}

# write_twins LINKAGE: two pairs of functions with the same code, and other names and types.
write_twins() {
	cat >app.c <<-SOURCE
		struct in { int fd, len; }; struct out { int len, fd; };
		volatile long sink;
		$1 __attribute__((noinline)) int copy_to(long dst, long src) {
			sink = dst; sink = src; return sink - 23; }
		$1 __attribute__((noinline)) unsigned copy_from(long src, long dst) {
			sink = src; sink = dst; return sink - 23; }
		$1 __attribute__((noinline)) void keep_in(struct in *p) { sink = (long)p; }
		$1 __attribute__((noinline)) void keep_out(struct out *p) { sink = (long)p; }
		int main(int count, char **words) {
			struct out out = {.len = 100, .fd = 3};
			if (count > 5) sink = copy_to(count, -count), keep_in((void *)words);
			sink = copy_from(count + 10, count + 21); keep_out(&out);
		}
	SOURCE
}

@test "a folded function has its own parameters, result and lines" {
	local build
	write_twins ''
	for build in {gcc,clang}\ -fuse-ld={lld,gold}; do
		$build -g -O1 -ffunction-sections -Wl,--icf=all -o app app.c
		trace 'p:./app:copy_from src dst' 'r:./app:copy_from result=$retval' 'p:./app:keep_out p->fd p->len' -- ./app
		assert_json fields '[{src: 11, dst: 22}, {result: 4294967295}, {fd: 3, len: 100}]'
		trace 'p:./app:copy_t? dst src' -- ./app
		assert_json fields '[{dst: 11, src: 22}]'
		trace 'p:./app:copy_f* src dst' -- ./app
		assert_json fields '[{src: 11, dst: 22}]'
		trace 'p:./app:copy_from:1 src' 'p:./app:app.c:6 src' -- ./app
		assert_json 'fields | map(.src) | unique' "$([[ $build == *gold ]] && echo '[11]' || echo '[null]')"
	done
}

@test "a static function that gold has folded is named, though it has no symbol" {
	write_twins static
	gcc -g -O1 -ffunction-sections -fuse-ld=gold -Wl,--icf=all -o app app.c
	trace 'p:./app:copy_from src dst' p:./app:copy_to -- ./app
	assert_json 'fields | map(select(.src))' '[{src: 11, dst: 22}]'
	assert_stderr_has 'copy_from shares its code with copy_to'
	assert_stderr_has 'copy_to shares its code with copy_from'
}

@test "a function that link-time optimisation has folded away leads to the one that is left" {
	echo "${FOLDED/return !/}" >app.c
	gcc -Os -flto -g -DLINKAGE= -o app app.c
	bprobe explain p:./app:close_socket
	assert_failure 2
	assert_stderr_has 'GCC has folded it into open_file'
}

@test "merged instances of a Rust generic name the one whose types are used" {
	cat >app.rs <<-'SOURCE'
		#[inline(never)] fn id<T>(value: T) -> T { unsafe { std::ptr::read_volatile(&value) } }
		#[inline(never)] fn once<T: std::fmt::Display>(value: T) { println!("{}", value) }
		fn main() { let count = std::env::args().count(); once(id(count as i32) as u32 + id(count as u32 + 1)); }
	SOURCE
	/usr/bin/rustc -O -g app.rs
	bprobe explain p:./app:app::id
	assert_stderr_matches 'id<[iu]32> may share its code with other instances of app::id'
	bprobe explain p:./app:app::once
	assert_equal "$stderr" ''
	/usr/bin/rustc -g app.rs
	bprobe explain p:./app:app::id
	assert_equal "$stderr" ''
	sed -i 's/unsafe.*}/value }/' app.rs
	/usr/bin/rustc -g -Clink-arg={-fuse-ld=lld,-Wl\,--icf=all} app.rs
	bprobe explain p:./app:app::id
	assert_stderr_matches 'id<[iu]32> shares its code with other instances of app::id'
}

@test "the aliases of one function are not taken for folded ones" {
	bprobe explain p:libc:{malloc,free,open,fopen,read,write,printf,pthread_mutex_lock,__libc_calloc,mmap,stat,strlen} \
		"p:$SERVICES/usings-g++:*::[A-Z~]*"
	assert_success
	refute_stderr_has 'its code with'
}

# build_copy LIBRARY_SOURCE [FLAG...]: a program that sets the library's `level` to 7, and calls its `work`.
build_copy() {
	library liblevel.so "$@"
	gcc -xc -o app - -L. -llevel -Wl,-rpath,"$PWD" <<<'extern int level; int work(void); int main(void) { level = 7; work(); }'
	readelf -r app | grep -q R_X86_64_COPY
}

@test "a library's global is read in the program's copy, by any of its names" {
	build_copy 'int level = 1; int work(void) { return level; }'
	trace 'p:liblevel:work level raw=@level:s32' -- ./app
	assert_json fields '[{level: 7, raw: 7}]'
	build_copy 'int real_level = 1; extern int level __attribute__((weak, alias("real_level"))); int work(void) { return real_level; }'
	trace 'p:liblevel:work real_level raw=@level:s32' -- ./app
	assert_json fields '[{real_level: 7, raw: 7}]'
}

@test "a library's stale copy of a global is never shown as the value" {
	build_copy 'int level = 1; int work(void) { return 0; }'
	trace 'p:liblevel:work level raw=@level:s32' -- ./app
	assert_json fields '[{level: null, raw: null}]'
	assert_stderr_has 'the one in use is a copy in ./app'
	build_copy 'int level = 1; int work(void) { return level++; }' -Wl,-Bsymbolic
	trace 'p:liblevel:work level' -- ./app
	assert_json fields '[{level: 1}]'
	assert_stderr_has './app has a copy of its own'
}

# build_statics LINKAGE STATEMENT FLAG...: two files whose `count` is 1 and 2, and an operand of a probe in each.
build_statics() {
	local number
	for number in 1 2; do
		echo "#include <sys/sdt.h>
			static int count = $number;
			void change$number(void) { count++; }
			$1 __attribute__((noinline)) void report$number(void) { STAP_PROBE1(app, count, count); $2; }
			void run$number(void) { report$number(); }" >"$number.c"
	done
	gcc -O2 "${@:3}" -o app 1.c 2.c -xc - <<<'void run1(void), run2(void); int main(void) { run1(); run2(); }'
	readelf -n app | grep -q '@count(%rip)'
}

assert_counts_are() {
	trace 'usdt:app:count $arg1' -- ./app
	assert_json 'fields | map(.arg1)' "$1"
}

@test "a USDT operand is the static of its own file, where anything tells which that is" {
	build_statics static ''
	assert_counts_are '[1, 2]'
	build_statics '' 'count += 10'
	assert_counts_are '[1, 2]'
	build_statics '' '' -g
	assert_counts_are '[1, 2]'
	build_statics '' ''
	assert_counts_are '[null, null]'
	assert_stderr_has "2 variables are named 'count'"
}

@test "@NAME is the static of the site's own file, and says so" {
	build_statics static ''
	trace 'p:./app:report? count=@count:s32' -- ./app
	assert_json 'fields | map(.count)' '[1, 2]'
	assert_stderr_has '2 variables named count'
}

@test "a name that is static in several other files says which it took" {
	build_statics static '' -g
	trace 'p:./app:report? count' -- ./app
	assert_json 'fields | map(.count)' '[1, 2]'
	refute_stderr_has 'variables named'
	gcc -O2 -g -o app 1.c 2.c -xc - <<<'int main(void) { return 0; }'
	trace 'p:./app:main count' -- ./app
	assert_json fields '[{count: 1}]'
	assert_stderr_has '2 variables named count; count is the one in 1.c, not in 2.c'
	gcc -O2 -g -o app 2.c -xc - <<<'int main(void) { return 0; }'
	trace 'p:./app:main count' -- ./app
	assert_json fields '[{count: 2}]'
	refute_stderr_has 'variables named'
}

@test "a named event, which is one symbol, says which clone it leaves out" {
	gcc -xc -O3 -o app - <<-'SOURCE'
		volatile int sink;
		__attribute__((noinline)) void fill(int step, int count) { for (int i = 0; i < count; i++) sink = sink / step; }
		void (*volatile pointer)(int, int) = fill;
		int main(void) { for (int i = 0; i < 1000; i++) fill(7, 2); pointer(3, 1); }
	SOURCE
	trace 'p:named ./app:fill => count()' -- ./app
	assert_json 'rows[0].values.count' 1
	assert_stderr_matches 'the calls that go to fill.constprop.0 are left out'
	trace 'p:./app:fill => count()' -- ./app
	assert_json 'rows[0].values.count' 1001
	[[ $stderr != *'left out'* ]]
}
