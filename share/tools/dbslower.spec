# Slow PostgreSQL queries, prepared statements too
#
# Prints each query that took at least MIN, also one that failed, was cancelled or was
# terminated. For a prepared statement, it prints the text with its placeholders. A client
# sends such a statement in up to three steps (parse, bind and execute), and each step is
# timed by itself. Give the postmaster's process id. The server must be built with
# --enable-dtrace, as Debian's is.
#
#   bprobe run dbslower 100ms -p 811
#:argument MIN 1ms
#:option -f

usdt:postgresql:query__start query=$arg1:string => mark running($tid)
# A prepared statement has no query__start, and can wait for a lock before it is planned.
usdt:postgresql:{query__parse__start,query__plan__start,query__execute__start,lock__wait__start} \
    query=+0(@debug_query_string):string \
    with running($tid) if !has(running) && @debug_query_string => mark running($tid)
# The server reports its status before each step, and when it becomes idle.
usdt:postgresql:statement__status $latency running.query since running($tid) if $latency >= ${MIN}
maybe p:*:proc_exit $latency running.query since running($tid) if $latency >= ${MIN}
