# shellcheck shell=bash
# Completes bprobe's commands, their options, tools, topics of help, and the places of specs.

# _bprobe_places COMMAND PATTERN. A signature that would need quotes gives way to the name alone.
_bprobe_places() {
	"$1" list "$2*" 2>/dev/null | sed -E "s/^[a-z]*/${2%%:*}/; s/\"([^(]*).*/\1/" |
		PREFIX=$2 awk 'index($0, ENVIRON["PREFIX"]) == 1' | sort -u
}

# The commands are indented by two spaces, and the manual's pages come last.
_bprobe_commands() { "$1" --help | awk '/^  [a-z]/ { print $1 }'; }
_bprobe_pages() { "$1" --help | sed '1,/help TOPIC/d'; }
_bprobe_tools() { "$1" run | cut -d ' ' -f 1; }

_bprobe() {
	local command=${1/#\~\//$HOME/} typed=${COMP_LINE:0:COMP_POINT} word index
	local -A values=([--format]='text json folded flamegraph pprof perfetto prometheus kernel' [--unwind]='dwarf fp'
		[--via]='fentry kprobe kprobe_multi uprobe uprobe_multi uretprobe ret' [--driver]='frozen table'
		[--time]='wall elapsed monotonic')
	local takes_function='^((lines|vars|graph) |run (argdist|funccount|funclatency|stackcount|trace)$)'
	# The shell splits words at colons, and a spec is full of them.
	word=${typed##*[ \'\"]}
	if ((COMP_CWORD == 1)); then
		mapfile -t COMPREPLY < <(compgen -W "$(_bprobe_commands "$command") help" -- "$word")
	elif ((COMP_CWORD == 2)) && [[ ${COMP_WORDS[1]} == help ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$(_bprobe_commands "$command") $(_bprobe_pages "$command")
			$(_bprobe_tools "$command")" -- "$word" | sort -u)
	elif ((COMP_CWORD == 2)) && [[ ${COMP_WORDS[1]} == run && $word != -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$(_bprobe_tools "$command")" -- "$word")
	elif [[ $typed =~ (--format|--unwind|--via|--driver|--time)[\ =]([a-z_]*)$ ]]; then
		mapfile -t COMPREPLY < <(compgen -W "${values[${BASH_REMATCH[1]}]}" "${BASH_REMATCH[2]}")
	elif [[ $word == -* ]]; then
		mapfile -t COMPREPLY < <("$command" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' | grep -e "^$word")
	else
		if [[ $word =~ ^(p|f|r|t|usdt):.+ ]]; then
			mapfile -t COMPREPLY < <(_bprobe_places "$command" "${word//\\/}")
		elif [[ $word && ${3:-} != -* && ${COMP_WORDS[*]:1:2} =~ $takes_function ]]; then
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
