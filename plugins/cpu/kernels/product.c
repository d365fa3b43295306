/* c = a b, where the rows of `a` are read in place and broadcast, and `b` fills the vectors. This
 * file is compiled with -ffp-contract=fast, so it uses fused multiply-adds where there are any. */
#include "product.h"

#include "scratch.h"

/* The sums that stay in registers: ROWS rows of VECTORS vectors, which is one panel's width. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define VECTORS 4
#else
#define VECTORS 2
#endif
enum { ROWS = 6, FEW_ROWS = 4, PANEL_BYTES = VECTORS * VECTOR_BYTES };

/* Scratch has three parts: for b, for some rows of a, and for a tile of c. */
enum { PART = PRODUCT_SCRATCH / 3, MOST_DOTS = 4, MOST_STREAMED = 3 * ROWS, WIDEST = 8192 };
enum { DEEPEST_PANEL = 2048, NARROW_BYTES = 2048 };

/* How much of k is taken at once, and how wide a tile may be in bytes. Narrow ones go deeper. */
static const struct {
  int64_t depth, width;
} limits[] = {
    [BY_PANELS] = {256, PART / 256}, [BY_STREAMING] = {32, WIDEST}, [BY_DOTS] = {4096, WIDEST}};

/* Up to ROWS rows of c, in the compute type. Steps are in bytes. */
typedef struct {
  const char *a[ROWS]; /* past `rows`, the last again */
  const char *b;
  char *c;
  int64_t rows, columns, depth;
  int64_t b_step;     /* between the rows of a panel */
  int64_t panel_step; /* between panels; for dots, between columns */
  int64_t c_step;
  matrix addend;   /* if it has data: c itself, or the bias */
  int64_t a_ahead; /* from these rows of a to the next band's, which are prefetched; or 0 */
  matrix later;    /* rows of b, as it lies, that are needed next and are prefetched too */
  int64_t later_rows;
  bool is_c_cold; /* and so is prefetched */
} band;

typedef struct {
  void (*panels)(const band *of);
  void (*dots)(const band *of);
} band_loops;

static matrix addend_from(matrix addend, int64_t row, int64_t column) {
  return addend.data ? matrix_from(addend, row, column) : addend;
}

#define UNROLLED _Pragma("GCC unroll 8")
#define T f32
#include "product_typed.h"
#define T f64
#include "product_typed.h"
#define T u64
#include "product_typed.h"

/* ---- Planning ---- */

static tenon_dtype sum_dtype(const product *p) {
  return is_float(p->of[LEFT].dtype) ? compute_dtype_of(p->of[LEFT].dtype) : TENON_INT64;
}

static bool is_usable(matrix x, tenon_dtype as) { return x.dtype == as && has_dense_rows(x); }

static void transpose(product *p) {
  const product before = *p;
  p->m = before.n;
  p->n = before.m;
  p->of[LEFT] = transposed(before.of[RIGHT]);
  p->of[RIGHT] = transposed(before.of[LEFT]);
  p->of[RESULT] = transposed(before.of[RESULT]);
  p->of[BIAS] = transposed(before.of[BIAS]);
  p->is_transposed = !before.is_transposed;
}

static int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

/* Chooses the method, and gives a rough count of cycles. */
static double choose_method(product *p) {
  const double copying = 0.15, transposing = 0.5;
  const int64_t size = (int64_t)tenon_dtype_size(p->as), lanes = VECTOR_BYTES / size;
  const matrix b = p->of[RIGHT];
  const bool b_is_dense = p->make_row || has_dense_rows(b);
  p->method = p->make_row                                    ? BY_PANELS
              : p->n <= MOST_DOTS && p->k >= 2 * lanes       ? BY_DOTS
              : p->m <= MOST_STREAMED && is_usable(b, p->as) ? BY_STREAMING
                                                             : BY_PANELS;
  const double m = (double)p->m, n = (double)p->n, k = (double)p->k;
  const double rows = (double)(p->m == 1 ? ROWS / 2 : round_up(p->m, ROWS));
  const double vectors = p->method == BY_DOTS ? n / (double)lanes : (double)divide_up(p->n, lanes);
  const double passes = (double)divide_up(p->n, limits[p->method].width / size);
  return rows * vectors * k / 2 +
         (p->method != BY_PANELS ? 0 : n * k * (b_is_dense ? copying : transposing)) +
         (has_dense_rows(p->of[LEFT]) ? 0 : m * k * passes * 2 * transposing) +
         (has_dense_rows(p->of[RESULT]) ? 0 : m * n * (copying + transposing));
}

static bool sums_in_place(const product *p) { return is_usable(p->of[RESULT], p->as); }

int64_t product_work(const product *p) {
  const int64_t size = (int64_t)tenon_dtype_size(sum_dtype(p));
  const int64_t elements = times(p->m, p->k) + times(p->k, p->n) + times(p->m, p->n);
  return times(times(times(p->m, p->n), p->k), 6 * size) / VECTOR_BYTES + times(elements, 3 * size);
}

void product_plan(product *p, int64_t batch, int64_t threads) {
  p->as = sum_dtype(p);
  p->is_transposed = false;
  const double as_it_is = choose_method(p);
  if (!p->make_row) {
    product other = *p;
    transpose(&other);
    *p = choose_method(&other) < as_it_is ? other : *p;
  }
  const int64_t size = (int64_t)tenon_dtype_size(p->as), panel = PANEL_BYTES / size;
  int64_t across = divide_up(p->n, limits[p->method].width / size);
  const int64_t row_bytes = round_up(divide_up(p->n, across), panel) * size;
  int64_t down = divide_up(p->m, (sums_in_place(p) ? 4 : 1) * (PART / row_bytes / ROWS * ROWS));
  /* Then the longer side is cut further, until the threads have even shares. */
  while (threads > 1 && batch < 8 * threads && batch * down * across < 8 * threads &&
         batch * down * across % threads) {
    const bool can_cut_rows = p->m / down >= 2 * ROWS, can_cut_columns = p->n / across >= 2 * panel;
    if (can_cut_columns && (!can_cut_rows || 2 * p->n / across >= p->m / down)) {
      across++;
    } else if (can_cut_rows) {
      down++;
    } else {
      break;
    }
  }
  p->tile_rows = round_up(divide_up(p->m, down), ROWS);
  p->tile_columns = round_up(divide_up(p->n, across), panel);
  const int64_t all_bytes = round_up(p->n * size, VECTOR_BYTES);
  p->panel_bytes = all_bytes <= PANEL_BYTES / 2 ? all_bytes : PANEL_BYTES;
  const int64_t fitting = min64(DEEPEST_PANEL, PART / round_up(all_bytes, p->panel_bytes));
  const bool is_narrow = p->method == BY_STREAMING && p->tile_columns * size <= NARROW_BYTES;
  const int64_t least = limits[p->method].depth * (is_narrow ? 2 : 1);
  const int64_t depth = p->method == BY_PANELS ? max64(least, fitting) : least;
  p->depth = p->k ? divide_up(p->k, divide_up(p->k, depth)) : 0;
  p->tiles = divide_up(p->m, p->tile_rows) * divide_up(p->n, p->tile_columns);
}

/* ---- One tile ---- */

/* Copies a dense row to its place in each panel. Zeros fill the last. */
static void spread_row(char *to, int64_t panel_bytes, int64_t panel_step, const char *row,
                       int64_t bytes) {
  for (; bytes >= PANEL_BYTES; bytes -= PANEL_BYTES, row += PANEL_BYTES, to += panel_step) {
    UNROLLED for (int i = 0; i < PANEL_BYTES; i += VECTOR_BYTES) {
      vec_store(to + i, vec_load(row + i));
    }
  }
  if (bytes) {
    fill_bytes(to, (pattern){{0}}, panel_bytes);
    copy_bytes(to, row, bytes);
  }
}

/* Packs `depth` rows of b from `first` on, and `columns` columns from `column` on. */
static void pack(const product *p, matrix b, char *panels, int64_t first, int64_t depth,
                 int64_t column, int64_t columns) {
  const int64_t size = (int64_t)tenon_dtype_size(p->as), panel = p->panel_bytes / size;
  if (!p->make_row && !has_dense_rows(b)) {
    for (int64_t done = 0; done < columns; done += panel) {
      char *to = panels + done * size * depth;
      if (columns - done < panel) {
        memset(to, 0, (size_t)(depth * p->panel_bytes));
      }
      copy_matrix(matrix_of(to, p->as, panel, 1), matrix_from(b, first, column + done), depth,
                  min64(panel, columns - done));
    }
    return;
  }
  block made, widened;
  for (int64_t k = 0; k < depth; k++) {
    char *row = p->make_row ? made.bytes : matrix_from(b, first + k, column).data;
    if (p->make_row) {
      p->make_row(p->source, b.data, row, first + k, column, columns);
    } else {
      prefetch_far(row, 8 * b.row_step, columns * b.column_step);
    }
    if (b.dtype != p->as) {
      copy_matrix(matrix_of(&widened, p->as, 0, 1), matrix_of(row, b.dtype, 0, 1), 1, columns);
      row = widened.bytes;
    }
    spread_row(panels + k * p->panel_bytes, p->panel_bytes, depth * PANEL_BYTES, row,
               columns * size);
  }
}

/* Gives the matrix with dense rows in the compute type: itself, or a copy in `room`. */
static matrix with_dense_rows(matrix x, tenon_dtype as, int64_t rows, int64_t columns, char *room) {
  if (is_usable(x, as)) {
    return x;
  }
  const matrix copy = matrix_of(room, as, whole_groups(columns), 1);
  copy_matrix(copy, x, rows, columns);
  return copy;
}

/* Multiplies all the rows of `a` by the part of b that the band has. */
static void run_bands(const product *p, band of, matrix a, matrix c, int64_t rows, char *room) {
  const band_loops *loops = p->as == TENON_FLOAT32   ? &loops_f32
                            : p->as == TENON_FLOAT64 ? &loops_f64
                                                     : &loops_u64;
  /* Rows that must be copied are taken several bands at a time, so that whole lines are read. */
  const bool is_in_place = is_usable(a, p->as);
  const int64_t fitting = PART / ROWS / (whole_groups(of.depth) * (int64_t)tenon_dtype_size(p->as));
  const int64_t at_once = is_in_place ? rows : min64(8, fitting) * ROWS;
  const matrix addend = of.addend;
  const int64_t share = divide_up(of.later_rows, divide_up(rows, ROWS));
  int64_t left = of.later_rows;
  of.a_ahead = is_in_place && p->method == BY_PANELS ? ROWS * a.row_step : 0;
  for (int64_t first = 0; first < rows; first += at_once) {
    const int64_t count = min64(at_once, rows - first), bands = divide_up(count, ROWS);
    const matrix some = with_dense_rows(matrix_from(a, first, 0), p->as, count, of.depth, room);
    /* Dots wait for memory, so their rows lie far apart, and each is part of a long stream. */
    const int64_t gap = p->method == BY_DOTS ? bands : 1;
    of.c_step = gap * c.row_step;
    for (int64_t i = 0; i < bands; i++) {
      const int64_t row = gap > 1 ? i : i * ROWS;
      of.rows = min64(ROWS, divide_up(count - row, gap));
      of.c = c.data + (first + row) * c.row_step;
      of.addend = addend_from(addend, first + row, 0);
      of.addend.row_step *= gap;
      for (int k = 0; k < ROWS; k++) {
        of.a[k] = some.data + (row + gap * min64(k, of.rows - 1)) * some.row_step;
      }
      of.later_rows = min64(share, left);
      (p->method == BY_DOTS ? loops->dots : loops->panels)(&of);
      of.later.data += of.later_rows * of.later.row_step;
      left -= of.later_rows;
    }
  }
}

static void multiply(const product *p, matrix a, matrix b, matrix addend, matrix c, int64_t rows,
                     int64_t column, int64_t columns, char *scratch) {
  const int64_t size = (int64_t)tenon_dtype_size(p->as), panel = PANEL_BYTES / size;
  /* Only whole panels are read in place. */
  const int64_t streamed = p->method == BY_STREAMING ? columns / panel * panel : 0;
  for (int64_t first = 0; first < p->k; first += p->depth, addend = c) {
    const matrix part = matrix_from(a, 0, first);
    band of = {.depth = min64(p->depth, p->k - first), .addend = addend, .later = b};
    of.is_c_cold = !first && p->method == BY_PANELS && sums_in_place(p);
    if (rows > ROWS && !p->make_row && is_usable(b, p->as) && first + of.depth < p->k) {
      of.later = matrix_from(b, first + of.depth, column);
      of.later_rows = min64(of.depth, p->k - first - of.depth);
    }
    if (streamed) {
      of.b = matrix_from(b, first, column).data;
      of.b_step = b.row_step;
      of.panel_step = PANEL_BYTES;
      of.columns = streamed;
      run_bands(p, of, part, c, rows, scratch + PART);
      of.addend = addend_from(addend, 0, streamed);
      of.later.data += streamed * size;
    }
    of.columns = columns - streamed;
    if (p->method == BY_DOTS) {
      const matrix lines = with_dense_rows(transposed(matrix_from(b, first, column)), p->as,
                                           columns, of.depth, scratch);
      of.b = lines.data;
      of.panel_step = lines.row_step;
      run_bands(p, of, part, c, rows, scratch + PART);
    } else if (of.columns) {
      pack(p, b, scratch, first, of.depth, column + streamed, of.columns);
      of.b = scratch;
      of.b_step = p->panel_bytes;
      of.panel_step = of.depth * PANEL_BYTES;
      run_bands(p, of, part, matrix_from(c, 0, streamed), rows, scratch + PART);
    }
  }
}

void product_tile(const product *p, const int64_t *offsets, int64_t tile, char *scratch) {
  const int64_t across = divide_up(p->n, p->tile_columns);
  const int64_t row = tile / across * p->tile_rows, column = tile % across * p->tile_columns;
  const int64_t rows = min64(p->tile_rows, p->m - row);
  const int64_t columns = min64(p->tile_columns, p->n - column);
  matrix result = matrix_from(p->of[RESULT], row, column);
  result.data += offsets[RESULT];
  const matrix c =
      sums_in_place(p) ? result : matrix_of(scratch + 2 * PART, p->as, p->tile_columns, 1);
  matrix bias = {0};
  if (p->of[BIAS].data) {
    bias = matrix_from(p->of[BIAS], row, column);
    bias.data += offsets[BIAS];
  }
  if (!p->k || (bias.data && !is_usable(bias, p->as))) {
    copy_matrix(c, bias.data ? bias : matrix_of(&(u64){0}, p->as, 0, 0), rows, columns);
    bias = c;
  }
  if (p->k) {
    matrix a = matrix_from(p->of[LEFT], row, 0), b = p->of[RIGHT];
    a.data += offsets[p->is_transposed ? RIGHT : LEFT];
    b.data += offsets[p->is_transposed ? LEFT : RIGHT];
    multiply(p, a, b, bias, c, rows, column, columns, scratch);
  }
  if (!sums_in_place(p)) {
    copy_matrix(result, c, rows, columns);
  }
}
