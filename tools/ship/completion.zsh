#compdef bprobe
# Completes bprobe's commands, their options, tools, topics of help, and the places of specs.

if ((CURRENT == 2)); then
	compadd -- ${(f)"$($words[1] --help | awk '/^  [a-z]/ { print $1 }')"} help
elif ((CURRENT == 3)) && [[ $words[2] == help ]]; then
	# The commands are indented by two spaces, and the manual's pages come last.
	compadd -- $($words[1] --help | awk '/^  [a-z]/ { print $1 } pages; /help TOPIC/ { pages = 1 }') \
		$($words[1] run | cut -d ' ' -f 1)
elif ((CURRENT == 3)) && [[ $words[2] == run && $PREFIX != -* ]]; then
	compadd -- $($words[1] run | cut -d ' ' -f 1) || _files
elif [[ $PREFIX == -* ]]; then
	compadd -- ${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')"}
elif [[ $words[CURRENT-1] == --format ]]; then
	compadd -- text json folded flamegraph pprof perfetto prometheus kernel
elif [[ $words[CURRENT-1] == --via ]]; then
	compadd -- fentry kprobe kprobe_multi uprobe uprobe_multi uretprobe ret
elif [[ $words[CURRENT-1] == --unwind ]]; then
	compadd -- dwarf fp
elif [[ $words[CURRENT-1] == --driver ]]; then
	compadd -- frozen table
elif [[ $words[CURRENT-1] == --time ]]; then
	compadd -- wall elapsed monotonic
elif [[ $PREFIX == (p|f|r|t|usdt):?* ]]; then
	compadd -- ${(f)"$($words[1] list "$PREFIX*" 2>/dev/null | sed "s/^[a-z]*/${PREFIX%%:*}/")"} || _files
elif [[ -n $PREFIX && "$words[2] $words[3]" == ((lines|vars|graph)\ *|run\ (argdist|funccount|funclatency|stackcount|trace)) ]]; then
	compadd -- ${(f)"$($words[1] list "p:$PREFIX*" 2>/dev/null | cut -c 3-)"} || _files
else
	_files
fi
