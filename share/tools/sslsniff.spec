# The plaintext of TLS connections
#
# Prints what programs hand to OpenSSL and get from it, passwords included. `data` ends at
# its first NUL byte, and `bytes` is the whole length. For a binary protocol, take the
# command from --show and change string(N) to bytes[N]. With -p PID or -- CMD, it also finds
# a copy of OpenSSL or BoringSSL that is built into the program. A program that reads and
# writes through an SSL BIO, and not with SSL_read and SSL_write, is not seen.

p:*:SSL_write bytes=$arg3:s32 data=$arg2:string(bytes)
or p:libssl:SSL_write bytes=$arg3:s32 data=$arg2:string(bytes)
r:*:SSL_read bytes=$retval:s32 data=$arg2:string(bytes) if bytes > 0
or r:libssl:SSL_read bytes=$retval:s32 data=$arg2:string(bytes) if bytes > 0
maybe p:*:SSL_write_ex bytes=$arg3:s64 data=$arg2:string(bytes)
or p:libssl:SSL_write_ex bytes=$arg3:s64 data=$arg2:string(bytes)
maybe r:*:SSL_read_ex bytes=*$arg4:s64 data=$arg2:string(bytes) if ($retval:s32) == 1
or r:libssl:SSL_read_ex bytes=*$arg4:s64 data=$arg2:string(bytes) if ($retval:s32) == 1
