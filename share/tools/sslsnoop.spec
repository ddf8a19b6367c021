# TLS reads, writes and handshakes, with their latency
#
# `ret` is the number of bytes, or 1 for success from a handshake and from the functions
# that end in _ex. With -p PID or -- CMD, it also finds a copy of OpenSSL or BoringSSL that
# is built into the program.

r:*:SSL_{read,write,do_handshake} $latency $retval:s32
or r:libssl:SSL_{read,write,do_handshake} $latency $retval:s32
maybe r:*:SSL_{read,write}_ex $latency $retval:s32
or r:libssl:SSL_{read,write}_ex $latency $retval:s32
