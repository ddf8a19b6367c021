# What the tests of probing by source share.
# shellcheck disable=SC2034 # the tests use these variables

SOURCES=$(readlink -f "$ROOT/tests/fixtures/source")

# line_of FILE COMMENT: the number of the fixture's line with that comment.
line_of() {
	grep -n -F "/* $2 */" "$SOURCES/$1" | cut -d: -f1
}

# trace_program PROGRAM SPEC...: leaves the records in $EVENTS and the notices in $NOTICES.
trace_program() {
	local program=$1
	shift
	EVENTS=$BATS_TEST_TMPDIR/events NOTICES=$BATS_TEST_TMPDIR/notices
	timeout -k 5 "$PATIENCE" "$BPROBE" attach --json -o "$EVENTS" "$@" -- "$program" 2>"$NOTICES" >/dev/null ||
		{ cat "$NOTICES"; return 1; }
}

# hits EVENT [FILTER]: applies a jq filter to the array of the event's fields.
hits() {
	jq -c -s --arg event "$1" "map(select(.type == \"event\" and .event == \$event).fields) | ${2:-.[]}" "$EVENTS"
}

# expect EVENT [FILTER] EXPECTED
expect() {
	local seen
	seen=$(hits "${@:1:$#-1}")
	[ "$seen" = "${*: -1}" ] || { printf '%s\nexpected: %s\n     got: %s\n' "$1" "${*: -1}" "$seen"; return 1; }
}

# refuses TEXT ARGUMENT...: bprobe exits with 2, and its message holds the text.
refuses() {
	local text=$1 status=0
	shift
	output=$("$BPROBE" "$@" 2>&1) || status=$?
	[[ $status = 2 && $output = *"$text"* ]] || { echo "status $status, and no '$text' in: $output"; return 1; }
}

# says TEXT...: each is in $output.
says() {
	local text
	for text; do
		[[ $output = *"$text"* ]] || { echo "no '$text' in: $output"; return 1; }
	done
}

# Sets DEBUG_DIR, VMLINUX and DUMMY to the debug files of the 6.1 test kernel.
needs_kernel_debug() {
	local cache=${BPROBE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bprobe} release kernel=6.1
	! on_arm64 || kernel=arm64-6.1
	release=$(cat "$cache/linux-$kernel/release" 2>/dev/null) || true
	[ -e "$cache/debug-$release/complete" ] || skip "run tools/fetch-kernel-debug $kernel first"
	DEBUG_DIR=$cache/debug-$release/usr/lib/debug
	VMLINUX=$DEBUG_DIR/boot/vmlinux-$release
	DUMMY=$DEBUG_DIR/lib/modules/$release/kernel/drivers/net/dummy.ko
}
