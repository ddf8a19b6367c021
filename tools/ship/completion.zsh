#compdef bprobe
# Completes bprobe's commands, their options, and the places of specs.

if ((CURRENT == 2)); then
	compadd -- ${(f)"$($words[1] --help | awk '/^  [a-z]/ { print $1 }')"}
elif [[ $PREFIX == -* ]]; then
	compadd -- ${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')"}
elif [[ $PREFIX == (p|r|t|usdt):?* ]]; then
	compadd -- ${(f)"$($words[1] list "$PREFIX*" 2>/dev/null)"} || _files
else
	_files
fi
