# The data that arrives over Unix stream sockets
#
# `text` ends at the first NUL byte, and `data` has every byte in hexadecimal. Of a large
# message, only the start is shown.

p:unix_stream_read_actor bytes=skb->len \
    text=skb->data:string(skb->len - skb->data_len) data=skb->data:bytes[skb->len - skb->data_len]
