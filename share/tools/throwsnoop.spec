# C++ exceptions, with their type and stack
#
# Prints each throw, also one that is caught. `type` is the mangled name, which `c++filt -t`
# reads. `typeinfo` has the plain name if the program has its symbol.

p:*:__cxa_throw type=+0(+8($arg2)):string typeinfo=$arg2:symbol $ustack
or p:libstdc++:__cxa_throw type=+0(+8($arg2)):string typeinfo=$arg2:symbol $ustack
