#!/usr/bin/env bats
# Thread-local variables and errno. In thread N, errno is N, and the variables are 10 and 100 times that.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/contents

SOURCE=$ROOT/tests/fixtures/contents/locals.c
# musl's compiler does not look where <sys/sdt.h> is.
MUSL='musl-gcc -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu'
IN_THREADS='[1, 2, 3] | map([., . * 10, . * 100])'

# bats test_tags=slow
@test "a program's variables and errno, by name and as USDT arguments" {
	local compiler
	for compiler in 'gcc -O2' 'gcc -O0 -no-pie' 'gcc -O2 -fPIC' 'gcc -O2 -static' 'gcc -O2 -static-pie' 'clang -O2 -fuse-ld=lld' \
		"$MUSL -O2" "$MUSL -O2 -static"; do
		echo "$compiler"
		$compiler -w -g -pthread -o locals "$SOURCE" 2>/dev/null
		trace 'p:./locals:visit errno depth pair.second' 'usdt:note ./locals:locals:visit $errno $arg2 $arg3' -- ./locals
		assert_json 'fields | map(select(has("depth")) | [.[]])' "$IN_THREADS" 'fields | map(select(has("arg2")) | [.[]])' "$IN_THREADS"
	done
}

# check_library COMPILER FLAG...
check_library() {
	echo "$@"
	$1 -w -g -O2 -pthread -o locals "$SOURCE"
	$1 -w -g -O2 -DLIBRARY -shared -fPIC -o library.so "${@:2}" "$SOURCE"
	trace 'p:./library.so:library_visit $errno library_depth library_pair.second' \
		'usdt:note ./library.so:locals:visit $errno $arg2 $arg3' -- ./locals ./library.so
	assert_json 'fields | map(select(has("second")) | [.[]])' "$IN_THREADS" 'fields | map(select(has("arg2")) | [.[]])' "$IN_THREADS"
}

# bats test_tags=slow
@test "a library's variables under every model, with glibc" {
	check_library gcc
	check_library gcc -ftls-model=initial-exec
	check_library gcc -ftls-model=local-dynamic -Wl,-Bsymbolic
	check_library gcc -mtls-dialect=gnu2
	GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0 check_library gcc -mtls-dialect=gnu2
	check_library gcc -fno-plt
	check_library clang -fuse-ld=lld
}

@test "a library's variables under every model, with musl" {
	check_library "$MUSL"
	check_library "$MUSL" -mtls-dialect=gnu2
}

@test "a library that is loaded with the program has its variables before its own code has used them" {
	gcc -w -g -O2 -DLIBRARY -shared -fPIC -o library.so "$SOURCE"
	gcc -xc -g -O2 -o user - -xnone ./library.so <<-'END'
		extern __thread int library_depth;
		void library_visit(int);
		__attribute__((noipa)) void look(void) { library_visit(library_depth); }
		int main(void) { library_depth = 42; look(); }
	END
	trace 'p:./user:look library_depth' 'p:./library.so:library_visit library_depth' -- ./user
	assert_json 'fields | map(.[])' '[42, 42]'
}

@test "after a library is unloaded and loaded again, the old values are not shown" {
	on "locals $CONTENTS/locals.so $CONTENTS/locals.so" "p:$CONTENTS/locals.so:library_visit number library_depth"
	assert_json 'fields | map([.[]])' '[[1, 10], [2, 20], [3, 30], [0, null], [1, 10], [2, 20], [3, 30]]'
}

@test "errno needs no debug information, and has its name with a type or --pretty" {
	strip -g -o bare "$CONTENTS/locals"
	trace 'p:./bare:visit errno name=$errno:errno @depth:s32 if $errno == ENOENT' -- ./bare
	assert_json 'fields | map([.[]])' '[[2, "ENOENT", 20]]'
	bprobe attach --pretty 'r:libc:open64 $errno if $retval == -1' -- cat missing
	assert_output --partial 'errno=ENOENT'
}
