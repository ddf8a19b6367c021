# TCP packets that the kernel drops, with the reason
#
# A packet to a port that nobody listens on has the reason NO_SOCKET.

# The addresses are read from the packet, which may belong to no socket.
t:skb:kfree_skb reason \
    from=(protocol == 0x800 ? (+12(skb->head + skb->network_header):ip4) \
                            : (+8(skb->head + skb->network_header):ip6)) \
    sport=+0(skb->head + skb->transport_header):be16 \
    to=(protocol == 0x800 ? (+16(skb->head + skb->network_header):ip4) \
                          : (+24(skb->head + skb->network_header):ip6)) \
    dport=+2(skb->head + skb->transport_header):be16 \
    $kstack \
    if reason > SKB_DROP_REASON_NOT_SPECIFIED && (protocol == 0x800 || protocol == 0x86dd) \
    if skb->head[skb->network_header + (protocol == 0x800 ? 9 : 6)] == IPPROTO_TCP
