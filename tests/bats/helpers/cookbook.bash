# Runs the commands of docs/cookbook.md, as they stand there.
# shellcheck disable=SC2034,SC2154 # the recipes use $PID; the other helpers set the rest

recipe_named() {
	local line title in_command=''
	while IFS= read -r line; do
		case $line in
		'### '*) title=${line#* } ;;
		'```sh') in_command=yes ;;
		'```') in_command='' ;;
		*) [[ ! $in_command || $title != "$1" ]] || echo "$line" ;;
		esac
	done <"$ROOT/docs/cookbook.md"
}

run_recipe() { eval "exec $BPROBE ${1#bprobe }"; }

# cook TITLE REGEX: runs the recipe on $PID while the test's own `workload` runs, and matches its output.
cook() {
	local recipe recipe_file
	recipe=$(recipe_named "$1")
	recipe_file=${recipe##* -o }
	recipe_file=${recipe_file%% *}
	echo "$recipe"
	start recipe run_recipe "${recipe:?}"
	await_attached recipe
	workload
	stop recipe
	assert_success
	[[ $recipe != *' -o '* ]] || output=$(<"${recipe_file:?}")
	assert_output --regexp "$2"
	refute_stderr_has 'ring buffer'
}
