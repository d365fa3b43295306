/* Matrix products in the CPU style. A task copies blocks of both operands into dense private
 * arrays, whatever their strides and dtype, and keeps a patch of sums in registers while it runs
 * through those. */

enum { DEPTH = 512 * 8 / BITS, PATCH_ROWS = 6 };
#if defined(__AVX512F__) && BITS == 32
enum { PATCH_VECTORS = 2 };
#else
enum { PATCH_VECTORS = 1 };
#endif
enum { TILE_VECTORS = PRODUCT_COLUMNS / LANES, PATCH_COLUMNS = PATCH_VECTORS * LANES };

INLINE void transpose(value square[LANES]) {
  UNROLLED for (int round = 0; round < 4; round++) {
    value next[LANES];
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      next[i] = (value)(square[2 * i].even, square[2 * i + 1].even);
      next[i + LANES / 2] = (value)(square[2 * i].odd, square[2 * i + 1].odd);
    }
    UNROLLED for (int i = 0; i < LANES; i++) { square[i] = next[i]; }
  }
}

/* The rows of `to` are `pitch` vectors apart, and it has room for a multiple of LANES of them. */
STAGE void pack(value *to, int pitch, global const uchar *base, int dtype, long at, long row_stride,
                long column_stride, int rows, int columns) {
  if (row_stride == 1 && column_stride != 1) {
    for (int column = 0; column < columns; column += LANES) {
      for (int row = 0; row < rows; row += LANES) {
        value square[LANES];
        _Pragma("nounroll") for (int i = 0; i < LANES; i++) {
          square[i] = column + i < columns
                          ? load(base, dtype, at + row + (column + i) * column_stride, 1,
                                 min(rows - row, LANES))
                          : (value)0;
        }
        transpose(square);
        UNROLLED for (int i = 0; i < LANES; i++) {
          to[(row + i) * pitch + column / LANES] = square[i];
        }
      }
    }
    return;
  }
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column += LANES) {
      to[row * pitch + column / LANES] =
          load(base, dtype, at + row * row_stride + column * column_stride, column_stride,
               min(columns - column, LANES));
    }
  }
}

/* As `pack`, for the windows from `first` and the taps from `k`. */
STAGE void pack_windows(value *to, global const uchar *base, const product_params *p, long at,
                        long k, long first, int depth, int columns) {
  const long16 lanes = TO(long, LANE_NUMBERS);
  for (int column = 0; column < columns; column += LANES, to++) {
    const long16 window = min(first + column + lanes, (long16)(p->n - 1)),
                 line = window / p->width.windows;
    const long16 top = line * p->height.stride;
    const long16 left = (window - line * p->width.windows) * p->width.stride;
    const long16 corners = at + (top * p->width.extent + left) * p->y.column;
    const bool is_dense = all(corners == corners.s0 + lanes || lanes >= columns - column);
    for (int row = 0; row < depth; row++) {
      const tap t = tap_of(p, k + row);
      const long16 is_inside = AS(ulong, top + t.down) < (ulong)p->height.extent &&
                               AS(ulong, left + t.across) < (ulong)p->width.extent;
      const long start = corners.s0 + t.at;
      value x = 0;
      /* Lanes in the padding may read other pixels, as long as those exist. */
      if (is_dense && start >= 0 && start + LANES <= p->image_count) {
        x = load(base, p->y.dtype, start, 1, LANES);
      } else if (p->image_count > 0) {
        const long16 places = (corners + t.at) & is_inside;
        bits found;
#define GATHER(type)                                                                               \
  for (int i = 0; i < LANES; i++)                                                                  \
  ((unit *)&found)[i] = ((global const type *)base)[((const long *)&places)[i]]
        BY_WIDTH(p->y.dtype, GATHER)
        x = decode(p->y.dtype, found);
      }
      to[row * PATCH_VECTORS] = TO(SIGNED, is_inside) ? x : (value)0;
    }
  }
}

STAGE void add_patch(value *tile, const element *left, const value *right, int depth) {
  value sums[PATCH_ROWS][PATCH_VECTORS];
#define FOR_EACH_SUM                                                                               \
  UNROLLED for (int i = 0; i < PATCH_ROWS; i++) UNROLLED for (int j = 0; j < PATCH_VECTORS; j++)
  FOR_EACH_SUM { sums[i][j] = 0; }
  for (int k = 0; k < depth; k++) {
    FOR_EACH_SUM {
      sums[i][j] =
          add_product(sums[i][j], (value)(left[i * DEPTH + k]), right[k * PATCH_VECTORS + j]);
    }
  }
  FOR_EACH_SUM { tile[i * TILE_VECTORS + j] = plus(tile[i * TILE_VECTORS + j], sums[i][j]); }
}

STAGE void clear(value *to, int count) {
  for (int i = 0; i < count; i++) {
    to[i] = 0;
  }
}

STAGE void compute_tile(global uchar *out, global const uchar *x, global const uchar *y,
                        global const uchar *bias, const product_params *p, long task) {
  value tile[PRODUCT_ROWS * TILE_VECTORS], left[PRODUCT_ROWS * DEPTH / LANES],
      right[DEPTH * PATCH_VECTORS];
  const long top = peel(&task, pieces(p->m, PRODUCT_ROWS)) * PRODUCT_ROWS;
  const long first = peel(&task, pieces(p->n, PRODUCT_COLUMNS)) * PRODUCT_COLUMNS;
  const int rows = least(p->m - top, PRODUCT_ROWS), columns = least(p->n - first, PRODUCT_COLUMNS);
  const int whole_rows = pieces(rows, PATCH_ROWS) * PATCH_ROWS;
  const stretch s = locate(&p->walk, task);
  /* What a ragged patch reads beyond the operands is never stored, but denormals would be slow. */
  clear(tile, whole_rows * TILE_VECTORS);
  clear(left + rows * DEPTH / LANES, (whole_rows - rows) * DEPTH / LANES);
  clear(right, least(p->k, DEPTH) * PATCH_VECTORS);
  for (long k = 0; k < p->k; k += DEPTH) {
    const int depth = least(p->k - k, DEPTH);
    pack(left, DEPTH / LANES, x, p->x.dtype, s.at[1] + top * p->x.row + k * p->x.column, p->x.row,
         p->x.column, rows, depth);
    for (int column = 0; column < columns; column += PATCH_COLUMNS) {
      const int count = min(columns - column, (int)PATCH_COLUMNS);
      if (FORMAT != INTEGER && p->has_windows) {
        pack_windows(right, y, p, s.at[2], k, first + column, depth, count);
      } else {
        pack(right, PATCH_VECTORS, y, p->y.dtype,
             s.at[2] + k * p->y.row + (first + column) * p->y.column, p->y.row, p->y.column, depth,
             count);
      }
      for (int row = 0; row < rows; row += PATCH_ROWS) {
        add_patch(tile + row * TILE_VECTORS + column / LANES, (const element *)left + row * DEPTH,
                  right, depth);
      }
    }
  }
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column += LANES) {
      const int count = min(columns - column, LANES);
      value sum = tile[row * TILE_VECTORS + column / LANES];
      if (p->bias.dtype) {
        sum =
            plus(sum, load(bias, p->bias.dtype,
                           s.at[3] + (top + row) * p->bias.row + (first + column) * p->bias.column,
                           p->bias.column, count));
      }
      store(out, p->out.dtype,
            s.at[0] + (top + row) * p->out.row + (first + column) * p->out.column, p->out.column,
            count, sum);
    }
  }
}

KERNEL void product(BUFFER(out), BUFFER(x), BUFFER(y), BUFFER(bias), product_params p) {
  FOR_EACH_TASK(task, p.walk.tasks * pieces(p.m, PRODUCT_ROWS) * pieces(p.n, PRODUCT_COLUMNS)) {
    compute_tile(AT(uchar, out), AT(uchar, x), AT(uchar, y), AT(uchar, bias), &p, task);
  }
}
