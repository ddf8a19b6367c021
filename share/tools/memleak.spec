# Memory that was allocated and not freed, by stack
#
# Every 5 seconds and at the end, it prints the 10 stacks that hold the most bytes. Look for
# one that keeps growing. Only blocks that were allocated during the run, and at least AGE
# ago, count.
#
# It probes the allocator that the process really uses, such as jemalloc, and needs -p PID
# or -- CMD. Each allocation costs several microseconds, and each live block 8 KiB of the
# kernel's memory. If hits are lost to a full table, raise --max-keys.
#
#   bprobe run memleak -p 4242
#   bprobe run memleak 30s -p 4242
#:argument AGE 0s
#:option -i 5s
#:option --top 10
#:option --max-keys 32768
#:option --pending sum(size), count() by ustack if $latency >= ${AGE}

r:*:malloc size=$arg1:size $ustack if $retval => mark block($pid, $retval)
p:*:free => unmark block($pid, $arg1)
maybe r:*:calloc size=($arg1 * $arg2):size $ustack if $retval => mark block($pid, $retval)
maybe r:*:{valloc,pvalloc} size=$arg1:size $ustack if $retval => mark block($pid, $retval)
maybe r:*:{aligned_alloc,memalign} size=$arg2:size $ustack if $retval => mark block($pid, $retval)
maybe r:*:posix_memalign size=$arg3:size $ustack if !($retval:s32) => mark block($pid, *$arg1:u64)
maybe p:*:{free_sized,free_aligned_sized,sdallocx} => unmark block($pid, $arg1)

# Another thread can get the old address before realloc returns. So its mark is set aside
# at the entry, and put back if the call fails.
maybe r:*:realloc size=$arg2:size $ustack if $retval => mark block($pid, $retval)
maybe p:*:realloc bytes=block.size stack=block.ustack since block($pid, $arg1) => mark resizing($tid)
maybe r:*:realloc size=resizing.bytes ustack=resizing.stack \
    since resizing($tid) if !$retval && $arg2 => mark block($pid, $arg1)

# C++'s new, new[], delete and delete[], in their plain, nothrow, aligned and sized forms
maybe r:*:_Zn{w,a}m{,St11align_val_t}{,RKSt9nothrow_t} size=$arg1:size \
    $ustack if $retval => mark block($pid, $retval)
maybe p:*:_Zd{l,a}Pv{,m,RKSt9nothrow_t,St11align_val_t*,mSt11align_val_t} => unmark block($pid, $arg1)
