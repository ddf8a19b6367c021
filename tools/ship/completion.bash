# shellcheck shell=bash
# Completes bprobe's commands, their options, and the places of specs.

# _bprobe_places COMMAND PATTERN. A signature that would need quotes gives way to the name alone.
_bprobe_places() {
	"$1" list "$2*" 2>/dev/null | sed -E "s/^[a-z]*/${2%%:*}/; s/\"([^(]*).*/\1/" |
		PREFIX=$2 awk 'index($0, ENVIRON["PREFIX"]) == 1' | sort -u
}

_bprobe() {
	local command=${1/#\~\//$HOME/} typed=${COMP_LINE:0:COMP_POINT} word index
	local -A values=([--format]='text json folded perfetto prometheus kernel' [--unwind]='dwarf fp'
		[--via]='fentry kprobe kprobe_multi uprobe uprobe_multi uretprobe ret' [--driver]='frozen table')
	# The shell splits words at colons, and a spec is full of them.
	word=${typed##*[ \'\"]}
	if ((COMP_CWORD == 1)); then
		mapfile -t COMPREPLY < <("$command" --help | awk '/^  [a-z]/ { print $1 }' | grep -e "^$word")
	elif [[ $typed =~ (--format|--unwind|--via|--driver)[\ =]([a-z_]*)$ ]]; then
		mapfile -t COMPREPLY < <(compgen -W "${values[${BASH_REMATCH[1]}]}" "${BASH_REMATCH[2]}")
	elif [[ $word == -* ]]; then
		mapfile -t COMPREPLY < <("$command" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' | grep -e "^$word")
	else
		if [[ $word =~ ^(p|f|r|t|usdt):.+ ]]; then
			mapfile -t COMPREPLY < <(_bprobe_places "$command" "${word//\\/}")
		elif [[ $word && ${3:-} != -* && ${COMP_WORDS[1]} =~ ^(lines|vars|graph)$ ]]; then
			mapfile -t COMPREPLY < <(_bprobe_places "$command" "p:${word//\\/}" | cut -c 3-)
		fi
		# Within quotes it neither splits nor needs escapes.
		[[ ${typed%"$word"} != *[\'\"] ]] || return 0
		for index in "${!COMPREPLY[@]}"; do
			printf -v "COMPREPLY[index]" %q "${COMPREPLY[index]#"${word%:*}:"}"
		done
	fi
}

complete -o default -F _bprobe bprobe
