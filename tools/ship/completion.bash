# shellcheck shell=bash
# Completes bprobe's commands, their options, and the places of specs.

_bprobe() {
	local typed=${COMP_LINE:0:COMP_POINT} word
	# The shell splits words at colons, and a spec is full of them.
	word=${typed##*[ \'\"]}
	if ((COMP_CWORD == 1)); then
		mapfile -t COMPREPLY < <("$1" --help | awk '/^  [a-z]/ { print $1 }' | grep -e "^$word")
	elif [[ $word == -* ]]; then
		mapfile -t COMPREPLY < <("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' | grep -e "^$word")
	elif [[ ${3:-} == --format ]]; then
		mapfile -t COMPREPLY < <(compgen -W 'text json folded perfetto prometheus kernel' "$word")
	else
		if [[ $word =~ ^(p|f|r|t|usdt):.+ ]]; then
			mapfile -t COMPREPLY < <("$1" list "$word*" 2>/dev/null | sed "s/^[a-z]*/${word%%:*}/")
		elif [[ $word && ${3:-} != -* && ${COMP_WORDS[1]} =~ ^(lines|vars|graph)$ ]]; then
			mapfile -t COMPREPLY < <("$1" list "p:$word*" 2>/dev/null | cut -c 3-)
		fi
		# Within quotes it does not split.
		[[ ${typed%"$word"} == *[\'\"] ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
	fi
}

complete -o default -F _bprobe bprobe
