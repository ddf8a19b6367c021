# The lines that are typed into bash
#
# Prints each line that an interactive bash reads, in every shell on the machine.

r:bash:readline line=$retval:string if $retval
or r:libreadline:readline line=$retval:string if $retval
