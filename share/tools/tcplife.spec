# TCP connections as they close, with their bytes and duration
#
# A connection counts from its connect() or its accept(), and `comm` and `pid` are those of
# the process that made that call. In `sent` and `received`, a SYN or a FIN can count as one
# byte.
#:option --max-keys 262144

p:tcp_connect $comm $pid => mark life(sk)
r:inet_csk_accept $comm $pid if $retval && $retval->__sk_common.skc_state != TCP_CLOSE \
    => mark life($retval)
p:tcp_set_state life.comm life.pid local=sk:sockname remote=sk:sockaddr \
    sent=((struct tcp_sock *)sk)->bytes_acked:size \
    received=((struct tcp_sock *)sk)->bytes_received:size \
    $latency if state == TCP_CLOSE since life(sk)
