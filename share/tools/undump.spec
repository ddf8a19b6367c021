# The data that arrives over Unix stream sockets
#
# Each line is a piece that a process has read. `text` ends at the first NUL byte, and `data`
# has every byte in hexadecimal. Of a large message, only the start is shown.

p:unix_stream_read_actor bytes=chunk \
    text=(skb->data + ((struct unix_skb_parms *)skb->cb)->consumed + skip):string(\
        ((struct unix_skb_parms *)skb->cb)->consumed + skip + chunk <= skb->len - skb->data_len ? chunk \
        : ((struct unix_skb_parms *)skb->cb)->consumed + skip ? 0 : skb->len - skb->data_len) \
    data=(skb->data + ((struct unix_skb_parms *)skb->cb)->consumed + skip):bytes[\
        ((struct unix_skb_parms *)skb->cb)->consumed + skip + chunk <= skb->len - skb->data_len ? chunk \
        : ((struct unix_skb_parms *)skb->cb)->consumed + skip ? 0 : skb->len - skb->data_len]
