#!/usr/bin/env bats
# How a return probe is placed, and what it reports of calls that end in odd ways.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/endings

PLAIN=$FIXTURES/harm/plain
COMPILED='direct on_condition other_file to_ifunc even by_way_of'
BY_HAND='counts_down every_condition past_data runs_on unbounded waits'

# bats test_tags=slow,arm64
@test "every way to end gives the program's own results, from three compilers' code" {
	local program
	for program in "$ENDINGS"{,-clang,-fixed}; do
		same_returns "$program" "$COMPILED $BY_HAND" -- "$program"
	done
	same_returns "$ENDINGS" "$COMPILED" -- env "$ENDINGS"
	same_returns "$ENDINGS" 'direct other_file' -f -- sh -c '"$0"; exit' "$ENDINGS"
}

# bats test_tags=slow,arm64
@test "a jump through a pointer gives its result, whether the function is called by name or not" {
	local program
	for program in "$ENDINGS"{,-clang,-fixed}; do
		trace -o events "r:$program:by_pointer $RESULTS" -- "$program"
		output=$(<events)
		assert_json 'fields | map([.n, .r])' '[[3, 6], [7, 14]]'
	done
}

# bats test_tags=slow,arm64
@test "a callback that ends in another file gives its result, lazily bound or not" {
	local now
	for now in '' 1; do
		LD_BIND_NOW=$now trace -o events "r:$ENDINGS:compare"' $retval $latency' -- "$ENDINGS"
		refute_stderr_has 'may count without'
		output=$(<events)
		assert_json 'fields | map([.ret, .latency > 0])' '[[40, true]]'
	done
}

@test "if an unknown library takes that function over, the call counts without a result" {
	printf 'long %s(const char *text) { return *text; }\n' strtol __isoc23_strtol | gcc -w -shared -fPIC -xc -o other.so -
	trace -o events "r:$ENDINGS:compare"' $retval' -- env LD_PRELOAD=./other.so "$ENDINGS"
	output=$(<events)
	assert_json 'events | map(.errors.ret)' '["unavailable"]'
}

# bats test_tags=slow,arm64
@test "a call that a longjmp left gives no event where its caller goes on" {
	local program
	for program in "$ENDINGS"{,-clang}; do
		trace -o events {p,r}":$program:never_back" -- "$program"
		output=$(<events)
		assert_json counts '{never_back: 1, never_back__return: 0}'
	done
}

@test "what cannot be covered is said before attaching, with the way round and its risk" {
	bprobe explain --json r:libssl:SSL_do_handshake -- curl
	assert_stderr_matches 'SSL_do_handshake can end by jumping through a pointer.*--via uretprobe.* kills'
	assert_json 'map(.uncovered | test("not loaded yet"))' '[true]'
	bprobe explain r:libc:abort -- true
	assert_success
	assert_stderr_has 'abort never returns'
}

# bats test_tags=arm64
@test "a stripped file's functions are followed by their unwind entries" {
	trace -o events "r:even__return $ENDINGS-stripped:$(file_offset "$ENDINGS" even) $RESULTS" -- "$ENDINGS-stripped"
	echo "$output" >printed
	output=$(<events)
	assert_returns even
}

@test "another tracer's uretprobe on the same calls changes nothing" {
	mkfifo gate
	start traced sh -c 'read -r _ <gate; exec "$0"' "$PLAIN"
	start_bprobe other --via uretprobe -p "${pid[traced]}" "r:$PLAIN:"{calls_out,calls_leaf}
	start_bprobe tracer --json -p "${pid[traced]}" "r:$PLAIN:"{calls_out,calls_leaf}' $retval caller=%ip:symbol'
	echo >gate
	eventually file_has tracer.out calls_leaf__return
	stop tracer
	assert_json 'fields | map([.ret, (.caller | split("+")[0])])' '[[7, "main"], [1, "main"]]'
}

# bats test_tags=arm64
@test "a child's return from fork is an event, or a counted loss if it needs the entry" {
	trace -f -o events 'r:plain libc:fork child=(($retval:s32) == 0)' 'r:timed libc:fork $latency' -- sh -c '(true); true'
	output=$(<events)
	assert_json 'events | map(select(.event == "plain").fields.child) | sort' '[0, 1]' \
		'summary[1] | .delivered, .lost.table' '1, 1'
}

@test "a uretprobe takes a proof of the function, and explain gives the reason" {
	bprobe explain --json "r:$PLAIN:"{tick,calls_leaf,recurses,calls_out,sees_caller} -- "$PLAIN"
	assert_json 'map(.mechanism)' '["uretprobe", "uretprobe", "ret", "ret", "ret"]' \
		'map(.reason | match("nothing unknown|recursive|puts|return address").string)' \
		'["nothing unknown", "nothing unknown", "recursive", "puts", "return address"]'
	bprobe explain "r:$ENDINGS:counts_down"
	assert_line --partial 'ret, since it loops at its first instruction'
	trace -o events "r:$PLAIN:"{recurses,calls_leaf}' => count()' -- "$PLAIN" </dev/null
	output=$(<events)
	assert_json counts '{recurses__return: 100, calls_leaf__return: 1}'
}

# assert_reason TEXT ARG...
assert_reason() {
	bprobe explain --json "${@:2}"
	assert_json 'map([.mechanism, (.reason | contains("'"$1"'"))])' '[["ret", true]]'
}

@test "and of the process, now and later" {
	assert_reason 'is not known' "r:$PLAIN:tick"
	assert_reason 'is not known' "r:$PLAIN:tick" -- env "$PLAIN"
	assert_reason 'contexts uses' "r:$FIXTURES/harm/contexts:tick" -- "$FIXTURES/harm/contexts"
	start_puppet plain "$PLAIN"
	bprobe explain --json -p "${pid[plain]}" "r:$PLAIN:tick"
	assert_json 'map(.mechanism)' '["uretprobe"]'
	start_puppet invaded env "LD_PRELOAD=$FIXTURES/harm/intruder.so" "$PLAIN"
	assert_reason 'has a signal handler' -p "${pid[invaded]}" "r:$PLAIN:tick"
	local call source='int leaf(void) { return 1; } int main(int count) { CALL; }'
	for call in 'dlopen("x", count)' 'execv("x", 0)' '__asm__("syscall")'; do
		gcc -w -std=gnu89 -O0 -xc -o program - <<<"${source/CALL/$call}"
		assert_reason 'signal handler' r:./program:leaf -- ./program
	done
}

# bats test_tags=slow
@test "no function of Redis, libssl or libc is refused for how it returns, unless it returns twice" {
	local file
	for file in "$FIXTURES/harm/redis/redis-server" libssl libc; do
		"$BPROBE" explain --json --no-inlines "p:$file:*" | jq -r .offset | sort >entries
		"$BPROBE" explain --json --no-inlines "r:$file:*" --exclude _start | jq -r .offset | sort >returns
		assert [ "$(wc -l <returns)" -gt 500 ]
		comm -23 entries returns >refused
		while read -r offset; do
			bprobe explain "r:$file:$offset"
			assert_stderr_matches 'return twice|_start is never called'
		done <refused
	done
}

# bats test_tags=slow,arm64
@test "a graph has tail calls beneath their callers, and a loop as one call" {
	local shape='def shape: [.function, .ret, (.calls[] | shape)]; map(select(.type == "graph"))'
	bprobe graph --json -o trees "$ENDINGS-clang:even" --calls odd -- "$ENDINGS-clang"
	output=$(<trees)
	assert_json "$shape"' | map([.cut_short, ([.. | .ret? | numbers] | length, unique)])' '[[false, 11, [1]]]'
	bprobe graph --json -o trees "$ENDINGS:counts_down" -- "$ENDINGS"
	output=$(<trees)
	assert_json "$shape"' | map([.cut_short, .calls])' '[[false, []]]'
}

# bats test_tags=arm64
@test "a graph has a handler on a higher stack beneath the call that it interrupted" {
	local program=$FIXTURES/harm/contexts
	bprobe graph --json -o trees "$program:on_signal_stack" --calls spin --calls tick -- "$program" </dev/null
	output=$(<trees)
	assert_json 'map(select(.type == "graph") | [.cut_short, (.calls[] | .function, (.calls | map(.function)))])' \
		'[range(2) | [false, "spin", ["tick", "tick", "tick"]]]'
}

@test "a library that only the dynamic linker would find cannot be taken for harmless" {
	mkdir -p lib/glibc-hwcaps/x86-64-v2
	echo 'long stream_try(long (*call)(long), long x) { return call(x); }' | gcc -shared -fPIC -xc -o lib/libtry.so -
	g++ -shared -fPIC -xc++ -o lib/glibc-hwcaps/x86-64-v2/libtry.so - <<-'END'
		#include <signal.h>
		static void thrower(int) { throw 1; }
		static bool installed = signal(SIGFPE, thrower);
		extern "C" long stream_try(long (*call)(long), long x) { try { return call(x); } catch (int) { return -1; } }
	END
	echo 'long stream_try(); long leaf(long x) { return 100 / x; } int main(void) { return stream_try(leaf, 0L) != -1; }' |
		gcc -w -xc -o program - -Llib -ltry '-Wl,-rpath,$ORIGIN/lib'
	assert_reason 'not known for certain' r:./program:leaf -- ./program
	bprobe attach r:./program:leaf -- ./program
	assert_success
}

@test "a table of jumps that leads from setjmp to behind a call is no return of it" {
	gcc -O2 -xc -o program - <<-'END'
		#include <setjmp.h>
		jmp_buf buffer;
		volatile int sink;
		int fail(int x) { if (x) longjmp(buffer, 1); return 7; }
		int (*volatile pointer)(int) = fail;
		__attribute__((noinline)) int step(int x) { return pointer(x); }
		int main(void)
		{
			switch (setjmp(buffer)) {
			case 0: step(1);
			case 1: sink = 1; break;
			case 2: sink += 2; break;
			case 3: sink *= 3; break;
			case 4: sink ^= 4; break;
			case 5: sink |= 9;
			}
			return step(0) - 7;
		}
	END
	trace 'r:./program:step $retval:s32' -- ./program
	assert_json 'fields | map(.ret)' '[7]'
}

# bats test_tags=slow
@test "inline retpolines and a section for each basic block lose no return" {
	cat >program.c <<-'END'
		volatile long sink;
		long next(long x) { return x + 1; }
		long (*volatile pointer)(long) = next;
		__attribute__((noinline)) long choose(long x)
		{
			sink = pointer(x);
			switch (x) {
			case 0: return pointer(9);
			case 1: return pointer(9) + 1;
			case 2: return pointer(5) * 2;
			case 3: return pointer(14) - 2;
			case 4: return pointer(x) ^ 11;
			}
			return 15;
		}
		int main(void) { for (long x = 0; x < 6; x++) sink = choose(x); }
	END
	local build
	for build in 'gcc -mindirect-branch=thunk-inline' 'clang -fbasic-block-sections=all'; do
		$build -O2 -o program program.c
		trace 'r:./program:choose $retval:s64' -- ./program
		assert_json 'fields | map(.ret)' '[range(10; 16)]'
	done
}

@test "a function of another file that has to be probed is named, and not followed from everywhere" {
	local index
	for index in {1..20}; do
		echo "void free(void *); void drop$index(void *p) { free(p); } void (*volatile pointer$index)(void *) = drop$index;"
	done >program.c
	echo 'int main(void) {}' >>program.c
	gcc -O2 -fno-ipa-icf -o program program.c
	bprobe explain --json 'r:./program:drop*' -- ./program
	assert_stderr_has 'free is probed too, and its other calls are slowed down'
	assert_json 'map(select(.uncovered)) | length' 12
}

# bats test_tags=slow
@test "the trees after a root that threw are all printed" {
	g++ -O2 -xc++ -o program - <<-'END'
		volatile int sink;
		#define FUNCTION extern "C" __attribute__((noipa)) int
		FUNCTION check(int x) { if (x < 0) throw x; return x; }
		FUNCTION handle(int x) { return check(x) + sink; }
		FUNCTION retry(int x) { return handle(x) + sink; }
		int main() { try { handle(-1); } catch (int) {} for (int x = 1; x <= 3; x++) retry(x); }
	END
	bprobe graph --json ./program:handle --calls check --calls retry -- ./program
	assert_json 'map(select(.type == "graph") | [.cut_short, .ret])' '[[true, null], [false, "0x1"], [false, "0x2"], [false, "0x3"]]'
	bprobe graph --json './program:handle if $retval > 1' --calls check -- ./program
	assert_json 'map(select(.type == "graph").ret)' '["0x2", "0x3"]'
}
