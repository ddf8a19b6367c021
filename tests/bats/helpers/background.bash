# Processes that run beside a test. Each has a NAME, writes NAME.out and NAME.err, and is ${pid[NAME]}.
# shellcheck disable=SC2034 # the tests use these variables

declare -gA pid=() requests=() replies=()

# A sleep without a new process: nobody writes to this pipe.
pause() {
	[ -n "${silent_pipe:-}" ] || exec {silent_pipe}<> <(:)
	read -r -t "$1" -u "$silent_pipe" || true
}

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + PATIENCE)) interval=${BPROBE_VM:+0.3}
	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*" || return
		pause "${interval:-0.02}"
	done
}

# file_has FILE TEXT
file_has() {
	local text=
	[ -e "$1" ] && { IFS= read -r -d '' text <"$1" || true; }
	[[ $text == *"$2"* ]]
}

# A zombie has ended too, whenever the shell gets round to it.
has_ended() {
	local state
	! read -r _ _ state _ 2>/dev/null <"/proc/${pid[$1]}/stat" || [ "$state" = Z ]
}

# start NAME COMMAND...
start() {
	local name=$1
	shift
	: >"$name.err"
	"$@" >"$name.out" 2>"$name.err" 3>&- &
	pid[$name]=$!
}

is_attached_or_gone() { file_has "$1.err" 'bprobe: attached' || has_ended "$1"; }

await_attached() {
	eventually is_attached_or_gone "$1"
	file_has "$1.err" 'bprobe: attached' || fail "bprobe did not attach: $(<"$1.err")"
}

# start_bprobe NAME ARG...: `bprobe attach ARG...`, which is armed when this returns.
start_bprobe() {
	start "$1" "$BPROBE" attach "${@:2}"
	await_attached "$1"
}

# finish NAME: waits for its end, and sets $status, $output and $stderr.
finish() {
	eventually has_ended "$1"
	status=0
	wait "${pid[$1]}" || status=$?
	unset "pid[$1]"
	output='' stderr=''
	[ ! -f "$1.out" ] || output=$(<"$1.out")
	mapfile -t lines <<<"$output"
	[ ! -f "$1.err" ] || stderr=$(<"$1.err")
}

# stop NAME [SIGNAL]
stop() {
	kill -"${2:-TERM}" "${pid[$1]}"
	finish "$1"
}

# start_puppet NAME COMMAND...: a program that says "ready", then answers each line with a line.
start_puppet() {
	local name=$1 to from
	shift
	mkfifo "$name.requests" "$name.replies"
	exec {to}<>"$name.requests" {from}<>"$name.replies"
	requests[$name]=$to replies[$name]=$from
	"$@" <"$name.requests" >"$name.replies" 3>&- &
	pid[$name]=$!
	hear "$name"
	assert_equal "$reply" ready
}

hear() {
	read -r -t "$PATIENCE" -u "${replies[$1]}" reply || fail "$1 did not answer"
}

# ask NAME WORD...: sets $reply.
ask() {
	echo "${*:2}" >&"${requests[$1]}"
	hear "$1"
}

# dismiss NAME: tells a puppet to exit, which it must do with 0.
dismiss() {
	echo exit >&"${requests[$1]}"
	finish "$1"
	assert_equal "$1 exited with $status" "$1 exited with 0"
}

# assert_answer NAME REQUEST REPLY
assert_answer() {
	ask "$1" "$2"
	assert_equal "$1, $2: $reply" "$1, $2: $3"
}

# answers NAME REQUEST REPLY: the same as a condition, for `eventually`.
answers() {
	ask "$1" "$2" && [ "$reply" = "$3" ]
}

end_background() {
	local name
	for name in "${!pid[@]}"; do
		kill -KILL "${pid[$name]}" 2>/dev/null || true
		wait "${pid[$name]}" 2>/dev/null || true
	done
}
