# TCP packets that are sent again
#
# Many of these mean loss or congestion on the way to `remote`. They come from a timer, so
# the task on each line is whichever was running.

t:tcp:tcp_retransmit_skb local=$arg1:sockname remote=$arg1:sockaddr \
    state=$arg1->__sk_common.skc_state:enum(TCP_CLOSE)
