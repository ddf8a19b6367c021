#!/usr/bin/env bats
# Names, arguments and results in C++, Rust and Go.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

# assert_sites PLACE FUNCTION...
assert_sites() {
	bprobe explain --json "p:$1"
	assert_success
	assert_equal "$1: $(json 'map(.site | sub("\\+0x.*"; "")) | sort | join(" | ")')" "$1: \"$2\""
}

@test "a C++ name covers its overloads, and a signature picks one, with or without DWARF" {
	strip --strip-debug -o bare "$SERVICES/classes"
	for program in "$SERVICES/classes" ./bare; do
		assert_sites "$program:db::run" 'db::run(char const*) | db::run(int)'
		assert_sites "$program:db::run(int)" 'db::run(int)'
		assert_sites "$program:db::run(const char *)" 'db::run(char const*)'
		assert_sites "$program:db::run*" 'db::run(char const*) | db::run(int) | db::run_all()'
		assert_sites "$program:run(int)" 'db::run(int) | other::run(int)'
		assert_sites "$program:db::doubled" 'db::doubled<int>(int) | db::doubled<long>(long)'
		assert_sites "$program:db::doubled<long>" 'db::doubled<long>(long)'
		assert_sites "$program:Table::operator*" 'Table::operator*(int) const'
		assert_sites "$program:Table::insert(const Point&, int&, const std::string&)" \
			'Table::insert(Point const&, int&, std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> > const&)'
		assert_sites "$program:_ZN2db3runEi" 'db::run(int)'
	done
	bprobe explain "p:./bare:db::rnu"
	assert_failure 2
	assert_stderr_has "did you mean 'db::run'?"
}

@test "whatever list prints can be pasted back" {
	local program
	for program in classes shapes shapes-v0 server; do
		"$BPROBE" list "p:$SERVICES/$program:*" | grep -E 'db::|Table|shapes::|main\.' >specs
		bprobe explain --json -F specs
		assert_success
		assert_json 'map(.event) | unique | length' "$(wc -l <specs)"
	done
}

@test "so can thunks, clones and the names that are mangled as two letters" {
	cat >odd.cc <<-'END'
		#include <vector>
		struct A { virtual ~A() {} };
		struct B { virtual int get(int) = 0; };
		struct C : A, B { int get(int number) override { return number; } };
		template class std::allocator<A>;
		static int __attribute__((noinline)) clone(const int *number, int) { return *number; }
		int main(int count, char **) { return (new C)->get(clone(&count, 1)) + std::vector<int>(count)[0]; }
	END
	g++ -O2 -o optimised odd.cc
	clang++ -o plain odd.cc
	{ "$BPROBE" list 'p:./optimised:*' && "$BPROBE" list 'p:./plain:*'; } >all
	for kind in 'thunk to' '\.isra' '::~allocator'; do
		grep "$kind" all >specs
		bprobe explain -F specs
		assert_success
	done
}

# bats test_tags=slow,arm64
@test "members are read through this, bases and references, and each call counts once" {
	local program
	for program in "$SERVICES"/classes{,-O0,-clang}; do
		trace "p:$program:Table::insert this->id kind this->count this->serial name point y=point.y x=point->x rows key if rows == 9 && key == \"key\"" \
			"p:$program:db::clamp number" "p:gone $program:Table::~Table" -- "$program"
		assert_json 'fields[1]' '{id: 4, kind: 2, count: 3, serial: 77, name: "a name too long for the short form",
			point: {x: 5, y: 6}, y: 6, x: 5, rows: 9, key: "key"}' \
			'summary | map(.hits)' '[1, 1, 1]' 'fields[0].number // 300' 300
	done
}

# bats test_tags=arm64
@test "stacks show the names of the source" {
	trace "p:$SERVICES/classes:db::run(int)"' $ustack' -- "$SERVICES/classes"
	assert_json 'fields[0].ustack | names[:3]' '["db::run", "db::run_all", "main"]'
	trace "p:$SERVICES/shapes-O0:shapes::text::measure"' $ustack' -- "$SERVICES/shapes-O0"
	assert_json 'fields[0].ustack | names | [.[:2], last]' '[["shapes::text::measure", "shapes::main"], "_start"]'
}

# bats test_tags=slow,arm64
@test "Rust methods need no hash, in either mangling, and strings and slices are read" {
	local program
	for program in "$SERVICES"/shapes{,-v0,-O0}; do
		trace "p:full $program:\"<shapes::Square as shapes::Shape>::area\" self.side scale if scale == 4" \
			"r:short $program:shapes::Square::area"' => sum($retval)' "p:$program:Square::grow" \
			"p:$program:shapes::text::measure word owned second=numbers[1] past=numbers[3]" -- "$program"
		assert_json 'summary | map(.hits)' '[10, 10, 1, 1]' 'rows[0].values.sum' 405 \
			'fields[1] | [.[]]' '[3, 4]' \
			'fields[2]' '{word: "borrowed", owned: "owned", second: 5, past: null}'
	done
}

# bats test_tags=slow,arm64
@test "Go's arguments and results are read by name, by position, and without any symbols" {
	local go=$SERVICES/server
	trace -o events "p:$go:main.simple"' $arg1 $arg2 $arg3' \
		"r:$go:main.mixed"' ratio numbers.len second=numbers[1] data:string pair row last $retval' \
		"r:$go:main.greet"' name $retval count if name == "you"' "r:$go:main.empty number" -- "$go" <<<values
	output=$(<events)
	assert_json fields '[{a: 5, text: "abc", b: 9},
		{ratio: null, len: 3, second: 20, data: "bytes", pair: {Key: "key", Value: -4}, row: [1, 2, 3], last: 200, ret: 212},
		{name: "you", ret: "hello, you", count: 2}, {number: 7}]'
	trace -o events "r:$go:main.blanks"' row last $retval' "r:$go:main.larger"' left right $retval' -- "$go" <<<values
	output=$(<events)
	assert_json fields '[{row: [4, 5, 6], last: 7, ret: 12}, {left: -8, right: 9, ret: 9}]'
	trace -o events "r:$go-stripped:main.simple"' a=$arg1:s text=$arg2:string($arg3) b=$arg4:s $retval:s $ustack' \
		-- "$go-stripped" <<<values
	output=$(<events)
	assert_json 'fields[0] | .ustack |= names' '{a: 5, text: "abc", b: 9, ret: 17, ustack: ["main.main", "runtime.main", "runtime.goexit"]}'
}

@test "a uretprobe cannot be forced on Go" {
	bprobe explain --via uretprobe "r:$SERVICES/server:main.simple"
	assert_failure 2
	assert_stderr_has 'Go moves its stacks'
}

# bats test_tags=slow,arm64
@test "--via ret agrees with a uretprobe, through tail calls and switches" {
	local via fields="\$retval caller=$PC:symbol"
	for via in uretprobe ret; do
		trace --via "$via" "r:$SERVICES/fibres:"{ends_in_another,switches,ends_in_libc}" $fields" -- "$SERVICES/fibres"
		json 'events | map([.event, .site, .fields.ret, .fields.caller])' >"$via"
		assert_json 'summary | map(.hits)' '[1, 6, 1]'
	done
	diff uretprobe ret
	trace --via ret "r:$SERVICES/fibres:ends_in_pointer"' number $retval $latency' -- "$SERVICES/fibres"
	assert_json 'fields | map([.number, .ret, .latency > 0])' '[[6, 12, true]]'
}

# bats test_tags=arm64
@test "a cancelled thread runs its destructors, and a function sees its real caller" {
	trace "r:$SERVICES/cancelled:"{blocks,ends_blocked,caller} -- "$SERVICES/cancelled"
	assert_json 'counts | [.blocks__return, .caller__return]' '[0, 2]'
}

# bats test_tags=slow,arm64
@test "classes are read as arguments and results, however they are passed" {
	local program
	for program in "$SERVICES"/classes{,-O0,-clang}; do
		trace "r:$program:label"' span text last $retval' "p:$program:owned whole=*number" -- "$program"
		assert_json 'fields[0]' '{span: {first: 2, last: 5}, text: "text", last: 7, ret: "text3"}' \
			'fields[1] | [.. | strings | startswith("0x")]' '[true]'
	done
}

@test "a std::string that Clang only declares reads as text" {
	printf '#include <string>\nint take(const std::string &text) { return 0; }\n' >take.cc
	printf '#include <string>\nint take(const std::string &);\nint main() { return take("text"); }\n' >main.cc
	clang++ -g -c take.cc
	clang++ -o program take.o main.cc
	trace 'p:./program:take text' -- ./program
	assert_json fields '[{text: "text"}]'
}

# bats test_tags=arm64
@test "a Rust return probe reads arguments of every kind in a debug build" {
	local program=$SERVICES/shapes-O0
	trace "r:$program:shapes::mixed pair small flag owned second=rows[1] past=rows[2] maybe" -- "$program"
	assert_json fields '[{pair: {__0: 1, __1: 2}, small: -3, flag: 1, owned: "owned", second: 9, past: null, maybe: {Some: 1}}]'
}

# bats test_tags=slow,arm64
@test "a Rust result is right, or unavailable where the compiler has dropped it" {
	local program
	for program in "$SERVICES"/shapes{,-v0,-O0}; do
		trace "r:$program:"{Boxed::area,shapes::prefix,shapes::constant}' $retval' -- "$program"
		assert_json 'fields | map(.ret) | .[2] //= 42' '[42, "pre", 42]'
	done
}

# bats test_tags=arm64
@test "a global goes by its namespace or its package" {
	local program
	for program in "$SERVICES"/classes{,-clang}; do
		trace "p:$program:db::run_all a=db::limit b=other::limit" -- "$program"
		assert_json fields '[{a: 1, b: 2}]'
	done
	trace "p:$SERVICES/shapes-O0:shapes::prefix turns=shapes::TURNS" -- "$SERVICES/shapes-O0"
	assert_json fields '[{turns: 77}]'
	trace -o events "p:$SERVICES/server:main.greet main.greetings" -- "$SERVICES/server" <<<values
	output=$(<events)
	assert_json fields '[{greetings: 40}]'
}

@test "dlsym and backtrace see the real caller of a function with a return probe" {
	cc -O2 -D_GNU_SOURCE -x c -o program - <<-'EOF'
		#include <dlfcn.h>
		#include <execinfo.h>
		__attribute__((noipa)) void *next(void) { return dlsym(RTLD_NEXT, "puts"); }
		__attribute__((noipa)) int depth(void) { void *frames[9]; return backtrace(frames, 9); }
		int main(void) { void *frames[9]; return !next() || depth() != backtrace(frames, 9) + 1; }
	EOF
	trace r:./program:{next,depth} -- ./program
	assert_json 'summary | map(.hits)' '[1, 1]'
}
