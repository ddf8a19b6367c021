# The latency of TLS handshakes, as a histogram
#
# Measures each call of SSL_do_handshake, which SSL_connect and SSL_accept make too. On a
# socket that does not block, one handshake takes several calls, and only the last has ok=1.
# With -p PID or -- CMD, it also finds a copy of OpenSSL or BoringSSL that is built into the
# program.

r:*:SSL_do_handshake => count(), avg($latency), hist($latency) by ok=(($retval:s32) > 0)
or r:libssl:SSL_do_handshake => count(), avg($latency), hist($latency) by ok=(($retval:s32) > 0)
