# How full the queues of listening sockets get
#
# For each new connection, counts those that already wait for accept(). Above `backlog`, the
# kernel drops new ones.

p:tcpsynbl tcp_conn_request => hist(sk->sk_ack_backlog) by local=sk:sockname, backlog=sk->sk_max_ack_backlog
