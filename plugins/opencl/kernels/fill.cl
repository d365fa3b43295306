/* On a CPU, a caller's buffer may lie over host memory that is aligned for its elements only. */
INLINE void store_block(global uchar *at, ulong2 block) {
#if WIDE
  vstore16(as_uchar16(block), 0, at);
#else
  *(global ulong2 *)at = block;
#endif
}

/* One program fills every dtype: whole 16-byte blocks, and single bytes at a ragged end. */
KERNEL void fill(BUFFER(out), fill_params p) {
  global uchar *bytes = AT(uchar, out);
  const ulong2 block = (ulong2)(p.pattern.low, p.pattern.high);
  const long first = p.begin & ~15L;
  FOR_EACH_TASK(task, pieces(p.end - first, p.span)) {
    long at = most(first + task * p.span, p.begin);
    const long end = least(first + (task + 1) * p.span, p.end);
    while (at < end) {
      if ((at & 15) == 0 && at + 16 <= end) {
        for (; at + 16 <= end; at += 16) {
          store_block(bytes + at, block);
        }
      } else {
        const ulong word = at & 8 ? block.y : block.x;
        bytes[at] = (uchar)(word >> (at & 7) * 8);
        at++;
      }
    }
  }
}
