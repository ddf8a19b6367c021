# Outgoing TCP connections
#
# Prints each attempt, also one that is going to fail.

p:tcp_connect remote=sk:sockaddr local=sk:sockname
