# The data that arrives over Unix stream sockets
#
# Each line is a piece that a process has read, from `offset` in a message. Of a large message,
# only the first `kept` bytes are shown. `text` ends at the first NUL byte, and `data` has every
# byte in hexadecimal.

p:unix_stream_read_actor bytes=chunk offset=(((struct unix_skb_parms *)skb->cb)->consumed + skip) \
    kept=(skb->len - skb->data_len) \
    text=(skb->data + offset):string(offset + chunk <= kept ? chunk : offset < kept ? kept - offset : 0) \
    data=(skb->data + offset):bytes[offset + chunk <= kept ? chunk : offset < kept ? kept - offset : 0]
