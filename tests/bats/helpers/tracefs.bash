# For the VM, where the tests own tracefs.

TRACEFS=/sys/kernel/tracing

mount_tracefs() {
	[ -e "$TRACEFS/kprobe_events" ] || mount -t tracefs tracefs "$TRACEFS"
}

clear_tracefs() {
	echo 0 >"$TRACEFS/events/enable"
	: >"$TRACEFS/dynamic_events"
	: >"$TRACEFS/trace"
}

setup() {
	[ -n "${BPROBE_VM:-}" ] || fail "this test changes tracefs, so it runs only in the VM"
	common_setup
	mount_tracefs
}

teardown() {
	common_teardown
	[ -z "${BPROBE_VM:-}" ] || clear_tracefs
}
