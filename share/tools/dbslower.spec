# Slow PostgreSQL queries, prepared statements too
#
# Prints each query that took at least MIN, also one that failed or was cancelled. For a
# prepared statement, it prints the text with its placeholders, and the time leaves out
# parsing and planning. Give the postmaster's process id. The server must be built with
# --enable-dtrace, as Debian's is.
#
#   bprobe run dbslower 100ms -p 811
#:argument MIN 1ms
#:option -f

usdt:postgresql:query__start query=$arg1:string => mark running($tid)
# A prepared statement has no query__start.
usdt:postgresql:query__execute__start query=+0(@debug_query_string):string \
    with running($tid) if !has(running) => mark running($tid)
# The server reports its status before each statement, and when it becomes idle.
usdt:postgresql:statement__status $latency running.query since running($tid) if $latency >= ${MIN}
