#compdef bprobe
# Completes bprobe's commands, their options, and the places of specs.

if ((CURRENT == 2)); then
	compadd -- ${(f)"$($words[1] --help | awk '/^  [a-z]/ { print $1 }')"}
elif [[ $PREFIX == -* ]]; then
	compadd -- ${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')"}
elif [[ $words[CURRENT-1] == --format ]]; then
	compadd -- text json folded perfetto prometheus kernel
elif [[ $words[CURRENT-1] == --via ]]; then
	compadd -- fentry kprobe kprobe_multi uprobe uprobe_multi uretprobe ret
elif [[ $words[CURRENT-1] == --unwind ]]; then
	compadd -- dwarf fp
elif [[ $words[CURRENT-1] == --driver ]]; then
	compadd -- frozen table
elif [[ $PREFIX == (p|f|r|t|usdt):?* ]]; then
	compadd -- ${(f)"$($words[1] list "$PREFIX*" 2>/dev/null | sed "s/^[a-z]*/${PREFIX%%:*}/")"} || _files
elif [[ -n $PREFIX && $words[2] == (lines|vars|graph) ]]; then
	compadd -- ${(f)"$($words[1] list "p:$PREFIX*" 2>/dev/null | cut -c 3-)"} || _files
else
	_files
fi
