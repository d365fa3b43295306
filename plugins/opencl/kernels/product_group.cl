/* Matrix products in the GPU style. A work-group is a square of work-items, each with 4 by 4 sums
 * in registers, and brings DEPTH terms for all of them into local memory at a time. */

enum { DEPTH = 16, MOST_SIDE = GROUP >= 256 ? 16 : GROUP >= 64 ? 8 : 4 };
enum { PITCH = 4 * MOST_SIDE + 1 }; /* odd, so that a column falls in different banks */

/* Neighbouring work-items read along whichever axis is denser. Beyond the operand are zeros. */
INLINE void fetch(local element *to, global const uchar *base, int dtype, long at, long stride,
                  long k_stride, long extent, long depth, int shift) {
  const bool along_k = abs(k_stride) < abs(stride);
  for (uint i = get_local_id(0); i < DEPTH << shift; i += get_local_size(0)) {
    const int k = along_k ? i % DEPTH : i >> shift, place = along_k ? i / DEPTH : i - (k << shift);
    to[k * PITCH + place] =
        load(base, dtype, at + place * stride + k * k_stride, 0, place < extent && k < depth);
  }
}

/* The same for the windows from `first`, and the taps from `done`. */
INLINE void fetch_windows(local element *to, global const uchar *base, const product_params *p,
                          long at, long first, long done, int shift) {
  for (uint i = get_local_id(0); i < DEPTH << shift; i += get_local_size(0)) {
    const int k = i >> shift, place = i - (k << shift);
    const tap t = tap_of(p, done + k);
    long line = first + place;
    const long left = peel(&line, p->width.windows) * p->width.stride;
    const long top = line * p->height.stride;
    const bool is_inside = line < p->height.windows && done + k < p->k &&
                           (ulong)(top + t.down) < (ulong)p->height.extent &&
                           (ulong)(left + t.across) < (ulong)p->width.extent;
    to[k * PITCH + place] = load(
        base, p->y.dtype, at + t.at + (top * p->width.extent + left) * p->y.column, 0, is_inside);
  }
}

#define EACH_COLUMN(F, i) F(i, 0) F(i, 1) F(i, 2) F(i, 3)
#define EACH_SUM(F) EACH_COLUMN(F, 0) EACH_COLUMN(F, 1) EACH_COLUMN(F, 2) EACH_COLUMN(F, 3)
#define DECLARE(i, j) value sum##i##j = 0;
#define ADD(i, j)                                                                                  \
  sum##i##j = add_product(sum##i##j, left[k * PITCH + row + i * side],                             \
                          right[k * PITCH + column + j * side]);
#define PICK(i, j) sum = which == 4 * i + j ? sum##i##j : sum;

KERNEL void product_group(BUFFER(out), BUFFER(x), BUFFER(y), BUFFER(bias), product_params p) {
  local element left[DEPTH * PITCH], right[DEPTH * PITCH];
  const int side = min(1 << (31 - clz((int)get_local_size(0))) / 2, (int)MOST_SIDE);
  const int shift = 33 - clz(side), size = 1 << shift;
  const int row = get_local_id(0) >> (shift - 2), column = get_local_id(0) & (side - 1);
  FOR_EACH_GROUP_TASK(task, p.walk.tasks * pieces(p.m, size) * pieces(p.n, size)) {
    long batch = task;
    const long first = peel(&batch, pieces(p.n, size)) * size;
    const long top = peel(&batch, pieces(p.m, size)) * size;
    const stretch s = locate(&p.walk, batch);
    const bool has_sums = row < side && top + row < p.m && first + column < p.n;
    EACH_SUM(DECLARE)
    for (long done = 0; done < p.k; done += DEPTH) {
      fetch(left, AT(uchar, x), p.x.dtype, s.at[1] + top * p.x.row + done * p.x.column, p.x.row,
            p.x.column, p.m - top, p.k - done, shift);
      if (FORMAT != INTEGER && p.has_windows) {
        fetch_windows(right, AT(uchar, y), &p, s.at[2], first, done, shift);
      } else {
        fetch(right, AT(uchar, y), p.y.dtype, s.at[2] + first * p.y.column + done * p.y.row,
              p.y.column, p.y.row, p.n - first, p.k - done, shift);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int k = 0; has_sums && k < DEPTH; k++) {
        EACH_SUM(ADD)
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    _Pragma("nounroll") for (uint which = 0; has_sums && which < 16; which++) {
      const long i = top + row + which / 4 * side, j = first + column + which % 4 * side;
      const int count = i < p.m && j < p.n;
      value sum = 0;
      EACH_SUM(PICK)
      sum = plus(sum, load(AT(uchar, bias), p.bias.dtype,
                           s.at[3] + i * p.bias.row + j * p.bias.column, 0, count && p.bias.dtype));
      store(AT(uchar, out), p.out.dtype, s.at[0] + i * p.out.row + j * p.out.column, 0, count, sum);
    }
  }
}
