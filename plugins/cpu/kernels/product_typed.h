/* The inner loops of a product, for the type T. */
#define TYPED(name) JOIN(name, T)
#define LANES (VECTOR_BYTES / (int)sizeof(T))

typedef T TYPED(vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));

/* Writes `rows` rows of `vectors` vectors. Both are constants, so the sums are registers. */
INLINE void TYPED(panel_as)(const band *of, const char *b, char *c, int64_t c_step, bool adds,
                            int rows, int vectors) {
  TYPED(vector) sums[ROWS][VECTORS];
  const T *a[ROWS];
  UNROLLED for (int i = 0; i < rows; i++) {
    a[i] = (const T *)of->a[i];
    UNROLLED for (int j = 0; j < vectors; j++) { sums[i][j] = (TYPED(vector)){0}; }
  }
  const int64_t depth = of->depth, b_step = of->b_step;
  for (int64_t k = 0; k < depth; k++) {
    const TYPED(vector) *row = (const TYPED(vector) *)(b + k * b_step);
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int j = 0; j < vectors; j++) { sums[i][j] += a[i][k] * row[j]; }
    }
  }
  UNROLLED for (int i = 0; i < rows; i++) {
    TYPED(vector) *to = (TYPED(vector) *)(c + i * c_step);
    UNROLLED for (int j = 0; j < vectors; j++) { to[j] = adds ? to[j] + sums[i][j] : sums[i][j]; }
  }
}

static void TYPED(panels)(const band *of) {
  const int rows = of->rows > FEW_ROWS ? ROWS : FEW_ROWS;
  for (int64_t first = 0; first < of->columns; first += VECTORS * LANES) {
    const int64_t columns = min64(VECTORS * LANES, of->columns - first);
    const int vectors = columns > VECTORS / 2 * LANES || rows == FEW_ROWS ? VECTORS
                        : columns > LANES                                 ? VECTORS / 2
                                                                          : 1;
    const char *b = of->b + first / (VECTORS * LANES) * of->panel_step;
    char *c = of->c + first * sizeof(T);
    /* At an edge of c, the sums pass through here. */
    _Alignas(LINE) char edge[ROWS][PANEL_BYTES];
    const bool is_edge = rows != of->rows || columns != vectors * LANES;
    if (is_edge && of->adds) {
      memset(edge, 0, sizeof edge);
      copy_cells(*edge, PANEL_BYTES, c, of->c_step, of->rows, columns * (int64_t)sizeof(T));
    }
    char *to = is_edge ? *edge : c;
    const int64_t step = is_edge ? PANEL_BYTES : of->c_step;
    if (rows == FEW_ROWS) {
      TYPED(panel_as)(of, b, to, step, of->adds, FEW_ROWS, VECTORS);
    } else if (vectors == VECTORS) {
      TYPED(panel_as)(of, b, to, step, of->adds, ROWS, VECTORS);
    } else if (VECTORS > 2 && vectors == 2) {
      TYPED(panel_as)(of, b, to, step, of->adds, ROWS, 2);
    } else {
      TYPED(panel_as)(of, b, to, step, of->adds, ROWS, 1);
    }
    if (is_edge) {
      copy_cells(c, of->c_step, *edge, PANEL_BYTES, of->rows, columns * (int64_t)sizeof(T));
    }
  }
}

static void TYPED(dots)(const band *of) {
  const int64_t whole = of->depth / LANES * LANES;
  for (int64_t column = 0; column < of->columns; column++) {
    const T *b = (const T *)(of->b + column * of->panel_step);
    TYPED(vector) sums[ROWS], parts[ROWS];
    UNROLLED for (int i = 0; i < ROWS; i++) { sums[i] = (TYPED(vector)){0}; }
    for (int64_t k = 0; k < whole; k += LANES) {
      UNROLLED for (int i = 0; i < ROWS; i++) {
        sums[i] +=
            *(const TYPED(vector) *)((const T *)of->a[i] + k) * *(const TYPED(vector) *)(b + k);
      }
    }
    UNROLLED for (int i = 0; i < ROWS; i++) { parts[i] = sums[i]; }
    for (int64_t i = 0; i < of->rows; i++) {
      T *to = (T *)(of->c + i * of->c_step) + column;
      T sum = of->adds ? *to : 0;
      for (int lane = 0; lane < LANES; lane++) {
        sum += parts[i][lane];
      }
      for (int64_t k = whole; k < of->depth; k++) {
        sum += ((const T *)of->a[i])[k] * b[k];
      }
      *to = sum;
    }
  }
}

static const band_loops TYPED(loops) = {TYPED(panels), TYPED(dots)};

#undef LANES
#undef TYPED
#undef T
