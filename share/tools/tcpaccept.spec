# TCP connections that are accepted
#
# `queued` is the number of connections that still wait for accept(), and `backlog` is their
# limit.

r:inet_csk_accept remote=$retval:sockaddr local=$retval:sockname \
    queued=sk->sk_ack_backlog backlog=sk->sk_max_ack_backlog if $retval
