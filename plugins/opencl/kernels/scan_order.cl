/* cummax and cummin for every dtype of one width. Each element's bits become a signed key, and the
 * answer at a position is the last largest key so far. Both zeros share a key, and every NaN has
 * the largest. No float is ever loaded, so neither fp64 nor denormals need the device's support.
 *
 * A line cut into chunks takes two launches. SCAN_REDUCE stores the position that wins each chunk,
 * and SCAN_WRITE starts each chunk from the best of those before it. */

typedef SIGNED key;
#define KEY_MAX ((key)((1UL << (BITS - 1)) - 1))
#define KEY_MIN ((key)(-KEY_MAX - 1))

INLINE key key_of(const scan_params *p, key bits) {
  bits = BITS == 8 && p->is_bool ? bits != 0 : bits;
  const key negative = bits >> (BITS - 1) & (key)p->float_mask;
  const key ordered = ((bits ^ (negative & KEY_MAX)) - negative) ^ (key)p->flip;
  return (bits & KEY_MAX) > (key)p->infinity ? KEY_MAX : ordered;
}

INLINE void store_index(const scan_params *p, global uchar *indices, long at, long index) {
  if (p->plan.long_indices) {
    ((global long *)indices)[at] = index;
  } else {
    ((global int *)indices)[at] = (int)index;
  }
}
