#!/usr/bin/env bats
# Whatever bytes a program holds, in its memory or in its file, they stay text.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

SAY=p:$FIXTURES/say:say
ROWS="$SAY"' => count() by text:string, $comm'

setup() {
	local byte text
	common_setup
	TEXTS=('(fault)' '\x01' '\x5cx01' 'a;b 7' '"} 9' $'\e]0;title\a' $'\xc2\x9b' $'\xe2\x80\xae' $'\xed\xa0\x80' $'\xf4\x90\x80\x80' 'é漢')
	for byte in {1..255}; do
		printf -v text '\\x%02x' "$byte"
		printf -v text %b "$text"
		TEXTS+=("$text")
	done
}

assert_harmless() {
	"$PYTHON" -c 'import re, sys
text = open(sys.argv[1], encoding="utf-8", newline="").read()
assert text and not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text), text' "$1"
}

# printed FORMAT SPEC
printed() {
	bprobe attach -o "$1" --format "$1" "$2" -- "$FIXTURES/say" "${TEXTS[@]}"
	assert_success
	assert_harmless "$1"
}

@test "text has one line for each event or row, and no control character" {
	printed text "$SAY"' text:string first=+0($arg1):char $comm'
	assert_equal "$(wc -l <text)" $((${#TEXTS[@]} + 1))
	printed text "$ROWS"
	assert_equal "$(wc -l <text)" $((${#TEXTS[@]} + 3))
}

@test "a strict parser takes the JSON, and gets 64-bit numbers exactly" {
	local spec="$SAY"' text:string $comm number signed=number:s64 real=number:f64'
	printed json "$spec"
	printed perfetto "$spec"
	run "$PYTHON" -c 'import json
def parse(text): return json.loads(text, parse_constant=lambda name: 1 / 0)
parse(open("perfetto").read())
fields = [parse(line).get("fields") for line in open("json")]
print(len(fields), fields[0]["number"], fields[1]["signed"], fields[10]["text"], repr(fields[5]["text"]))'
	assert_output "$((${#TEXTS[@]} + 2)) 18446744073709551615 -9223372036854775808 é漢 '\\x1b]0;title\\x07'"
}

@test "no text forges a folded frame, or another text's Prometheus series" {
	printed folded "$ROWS"
	assert_equal "$(awk -F ';' 'NF == 2 { sub(/.* /, ""); sum += $0 } END { print sum }' folded)" $((${#TEXTS[@]} + 1))
	printed prometheus "$SAY => count() by text:string"
	assert_equal "$(grep '^bprobe_say' prometheus | sort -u | wc -l)" $((${#TEXTS[@]} + 1))
	"$FIXTURES/promtool" check metrics <prometheus
}

@test "names and source from a file reach no output raw" {
	local command
	printf '%s\n' 'struct box { int MEMBER_; };' 'int FUNC_TION(struct box *VARIABLE_)' $'{ /* \e[2J */' \
		'return VARIABLE_->MEMBER_; }' 'int main(void) { return FUNC_TION(&(struct box){0}); }' >$'so\e[1murce.c'
	gcc -g -o plain ./*.c
	sed 's/FUNC_TION/FUNC\x1b[\nON/g; s/VARIABLE_/VAR\x1b[\nLE_/g; s/MEMBER_/M\x1b[\nER_/g' plain >odd
	chmod +x odd
	for command in 'list -v p:./odd:FUNC*' 'lines ./odd:FUNC*' 'vars ./odd:FUNC*' 'graph ./odd:FUNC* -- ./odd'; do
		read -ra command <<<"$command"
		"$BPROBE" "${command[@]}" >all 2>&1
		assert_harmless all
		file_has all FUNC
	done
	# Each starts with its status: the kernel's syntax has no stacks.
	for command in '0 explain' '2 explain --format kernel' '0 attach'; do
		read -ra command <<<"$command"
		run "-${command[0]}" "$BPROBE" "${command[@]:1}" 'p:./odd:FUNC* $vars box=*$arg1 bad=+0(\0) $ustack' -- ./odd
		echo "$output" >all
		assert_harmless all
		file_has all 'FUNC'
	done
}
