#!/usr/bin/env bats
# Runs the commands of docs/tutorial.md, as they stand there. What a command prints now, and what the
# page says that it prints, must both have the expected shape.
# shellcheck disable=SC2154 # the helpers set these
load ../helpers/common

EVENT=' +\[[0-9]{3}\] +[0-9]+\.[0-9]{6}: '
TIME='[0-9.]+ (ns|µs|ms|s)'
ROWS='sched_switch at [0-9.]+:.  comm +count(.  "[^"]+" +[0-9]+){1,3}'

# What each step must print, as a regular expression.
declare -gA EXPECTED=(
	['Probe a kernel function']="grep-[0-9]+${EVENT}"'vfs_read: \(vfs_read\+0x0/0x[0-9a-f]+\) count=832'
	['Find functions and their parameters']='p:vfs_read  # ssize_t vfs_read\(struct file \*file, char \*buf, size_t count, '
	['Follow a pointer']='count=832 name="libc.so.6".*count=[0-9]+ name="passwd"'
	['See what a function returns']='<- do_sys_openat2\) filename="/dev/null" ret=[0-9]+.*filename="/no/such/file" ret=-ENOENT'
	['Filter']="cat-[0-9]+${EVENT}"'do_sys_openat2__return: \([^)]+\) filename="/no/such/file" ret=-ENOENT'
	['Use a tracepoint, and follow child processes']='filename="[a-z/]+/sh" ppid=[0-9]+(.*filename="[a-z/]+/(ls|wc)" ppid=[0-9]+){2}'
	['Probe a library or a program']="ls-[0-9]+${EVENT}"'getenv: \(0x[0-9a-f]+\) name="LS_BLOCK_SIZE"'
	["Use a program's own probe points"]='import__find__load__start: \(0x[0-9a-f]+\) module="bisect".*module="_bisect"'
	['Count instead of printing']='id +count.  read +100[0-9].  write +1000.  [a-z0-9_]+ +[0-9]+.  \([0-9]+ more\)'
	['Find the callers']='count=1000 *. +vfs_write\+0x[0-9a-f]+. +ksys_write\+.*(do_syscall_64|do_el0_svc)\+'
	['Watch the whole machine']="$ROWS.*$ROWS"
	['Catch slow calls']="cat-[0-9]+${EVENT}"'vfs_read__return: \([^)]+\) count=[0-9]+ ret=0 latency=[0-9]{9,}'
	['Draw a latency histogram']="hist:. +\\[$TIME, $TIME\\) +[0-9]+ \\|#"
)

# What the filter of a step must keep out.
declare -gA UNEXPECTED=(
	['Filter']='ret=[0-9]'
	['Probe a library or a program']='name="TZ"'
	["Use a program's own probe points"]='module="encodings"'
	['Catch slow calls']='latency=[0-9]{1,8}([^0-9]|$)'
)

# Fills `commands` and `shown` with each step's command and the output that the page has for it.
read_steps() {
	local line title in_example=''
	while IFS= read -r line; do
		case $in_example$line in
		'## '*) title=${line#*. } ;;
		'```console') in_example=yes ;;
		'yes```') in_example='' ;;
		'yes# bprobe '*) commands[$title]=${line#'# bprobe '} ;;
		yes*) shown[$title]+=$line$'\n' ;;
		esac
	done <"$ROOT/docs/tutorial.md"
}

assert_shape() {
	assert_output --regexp "${EXPECTED[$1]:?}"
	[ -z "${UNEXPECTED[$1]:-}" ] || refute_output --regexp "${UNEXPECTED[$1]}"
}

# bats test_tags=old_kernel
@test "the tutorial shows the expected output for each step" {
	local -A commands=() shown=()
	local title
	read_steps
	assert_equal "${#commands[@]}" "${#EXPECTED[@]}"
	for title in "${!commands[@]}"; do
		echo "$title"
		output=${shown[$title]}
		assert_shape "$title"
	done
}

@test "each command of the tutorial prints what the page shows" {
	local -A commands=() shown=()
	local title
	only_on 6.12 'the page has the output of 6.12'
	read_steps
	assert_equal "${#commands[@]}" "${#EXPECTED[@]}"
	for title in "${!commands[@]}"; do
		echo "$title"
		eval "LC_ALL=C bprobe ${commands[$title]}"
		# cat fails on the missing file, and bprobe exits with its command's status.
		if [[ ${commands[$title]} == */no/such/file ]]; then
			assert_failure 1
		else
			assert_success
		fi
		assert_shape "$title"
	done
}
