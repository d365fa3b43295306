/* One program fills every dtype: whole aligned blocks, and single bytes at a ragged end. */

#if WIDE
typedef ulong8 block;
#define REPEAT(pair) (ulong8)(pair, pair, pair, pair)
#else
typedef ulong2 block;
#define REPEAT(pair) (pair)
#endif

KERNEL void fill(BUFFER(out), fill_params p) {
  global uchar *bytes = AT(uchar, out);
  /* On a CPU, a caller's buffer may lie over host memory that is aligned for its elements only. */
  const long skew = WIDE ? (size_t)bytes % sizeof(block) : 0;
  const ulong2 pair = (ulong2)(p.pattern.low, p.pattern.high);
  const uchar16 turn =
      (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) - (uchar)skew;
  const block whole = REPEAT(as_ulong2(shuffle(as_uchar16(pair), turn & (uchar)15)));
  const long size = sizeof(block), first = p.begin - (p.begin + skew) % size;
  FOR_EACH_TASK(task, pieces(p.end - first, p.span)) {
    long at = most(first + task * p.span, p.begin);
    const long end = least(first + (task + 1) * p.span, p.end);
    while (at < end) {
      if ((at + skew) % size != 0 || at + size > end) {
        bytes[at] = (uchar)((at & 8 ? pair.y : pair.x) >> (at & 7) * 8);
        at++;
      } else if (p.streaming) {
        for (; at + size <= end; at += size) {
          STREAM_ALIGNED(whole, (global block *)(bytes + at));
        }
      } else {
        for (; at + size <= end; at += size) {
          *(global block *)(bytes + at) = whole;
        }
      }
    }
  }
  END_STREAMING();
}
