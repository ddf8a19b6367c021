#!/usr/bin/env bats
# C lets two source files give one tag to different structs.

load ../helpers/common
load ../helpers/source

# build SECOND_BODY: main.c knows `struct state` by its name alone.
build() {
	echo 'struct state { int code; }; struct state *first(void) { static struct state one = {7}; return &one; }' >first.c
	echo "struct state { $1 }; struct state *second(void) { static struct state two = {.code = 9}; return &two; }" >second.c
	cat >main.c <<-'END'
		struct state *first(void), *second(void);
		void use(struct state *state, void *any) {}
		int main(void) { use(first(), second()); }
	END
	gcc -g -o app first.c second.c main.c
}

@test "an opaque pointer says which struct of its tag was taken, and which was left" {
	build 'long stamp; int code;'
	trace_program ./app 'p:./app:use state->code'
	expect use '{"code":7}'
	output=$(cat "$NOTICES")
	says 'struct state has 2 different definitions' 'took the one at' 'first.c:1, and left the other at' 'second.c:1'
}

@test "a member that only one struct of the tag has decides between them" {
	build 'long stamp; int code;'
	trace_program ./app 'p:./app:use stamp=((struct state *)any)->stamp'
	expect use '{"stamp":0}'
	output=$(cat "$NOTICES")
	says 'second.c:1, and left the other at'
}

@test "list says that a tag has several definitions" {
	build 'long stamp; int code;'
	output=$("$BPROBE" list './app:struct state' 2>&1)
	says 'int code' 'struct state has 2 different definitions'
}

@test "a tag is in no doubt where the file defines it, or where all definitions agree" {
	build 'long stamp; int code;'
	trace_program ./app 'r:./app:second $retval->code'
	expect second__return '{"code":9}'
	run -1 grep definitions "$NOTICES"
	build 'int code;'
	trace_program ./app 'p:./app:use state->code other=((struct state *)any)->code'
	expect use '{"code":7,"other":9}'
	run -1 grep definitions "$NOTICES"
}
