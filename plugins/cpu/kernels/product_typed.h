/* The inner loops of a product, for the type T. */
#define TYPED(name) JOIN(name, T)
#define LANES (VECTOR_BYTES / (int)sizeof(T))

typedef T TYPED(vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));

/* Writes `rows` rows of `vectors` vectors. Both are constants, so the sums are registers. */
INLINE void TYPED(panel_as)(const band *of, int64_t column, char *c, int64_t c_step, matrix addend,
                            int rows, int vectors) {
  TYPED(vector) sums[ROWS][VECTORS];
  const T *a[ROWS];
  UNROLLED for (int i = 0; i < rows; i++) {
    a[i] = (const T *)of->a[i];
    UNROLLED for (int j = 0; j < vectors; j++) { sums[i][j] = (TYPED(vector)){0}; }
  }
  const char *b = of->b + column / (VECTORS * LANES) * of->panel_step;
  const int64_t depth = of->depth, b_step = of->b_step, a_ahead = column ? 0 : of->a_ahead;
  /* The prefetches are spread between stretches of k, since many at once would wait. */
  const int64_t cold_rows = of->is_c_cold ? of->rows : 0;
  const int64_t stretch = a_ahead                      ? LINE / (int64_t)sizeof(T)
                          : cold_rows + of->later_rows ? max64(8, depth / 8)
                                                       : depth;
  for (int64_t k = 0, turn = 0, later = 0; k < depth; turn++) {
    const int64_t end = min64(depth, k + stretch);
    UNROLLED for (int i = 0; i < rows; i++) { prefetch_far(a[i] + k, a_ahead, a_ahead ? LINE : 0); }
    if (turn < cold_rows) {
      prefetch(c, turn * c_step, vectors * VECTOR_BYTES);
    }
    for (; later * depth < end * of->later_rows; later++) {
      prefetch_far(of->later.data, later * of->later.row_step + column * (int64_t)sizeof(T),
                   PANEL_BYTES);
    }
    for (; k < end; k++) {
      const TYPED(vector) *row = (const TYPED(vector) *)(b + k * b_step);
      prefetch(row, PANEL_BYTES, rows == 1 ? PANEL_BYTES : 0);
      UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) { sums[i][j] += a[i][k] * row[j]; }
      }
    }
  }
  const int64_t used = of->rows;
  UNROLLED for (int i = 0; i < rows; i++) {
    if (i >= used) {
      break;
    }
    TYPED(vector) *to = (TYPED(vector) *)(c + i * c_step);
    UNROLLED for (int j = 0; j < vectors; j++) {
      to[j] = addend.data ? ((TYPED(vector) *)(addend.data + i * addend.row_step))[j] + sums[i][j]
                          : sums[i][j];
    }
  }
}

static void TYPED(panels)(const band *of) {
  for (int64_t first = 0; first < of->columns; first += VECTORS * LANES) {
    const int64_t columns = min64(VECTORS * LANES, of->columns - first);
    const int vectors = columns > VECTORS / 2 * LANES ? VECTORS : columns > LANES ? VECTORS / 2 : 1;
    const int rows = of->rows > FEW_ROWS || vectors < VECTORS ? ROWS : of->rows > 1 ? FEW_ROWS : 1;
    char *c = of->c + first * sizeof(T);
    matrix addend = addend_from(of->addend, 0, first);
    /* At the right edge of c, the sums pass through here. */
    _Alignas(LINE) char edge[ROWS][PANEL_BYTES];
    const bool is_edge = columns != vectors * LANES;
    if (is_edge && addend.data) {
      memset(edge, 0, (size_t)rows * PANEL_BYTES);
      copy_cells(*edge, PANEL_BYTES, addend.data, addend.row_step, of->rows,
                 columns * (int64_t)sizeof(T));
      addend = (matrix){*edge, .row_step = PANEL_BYTES};
    }
    char *to = is_edge ? *edge : c;
    const int64_t step = is_edge ? PANEL_BYTES : of->c_step;
    if (rows == 1) {
      TYPED(panel_as)(of, first, to, step, addend, 1, VECTORS);
    } else if (rows == FEW_ROWS) {
      TYPED(panel_as)(of, first, to, step, addend, FEW_ROWS, VECTORS);
    } else if (vectors == VECTORS) {
      TYPED(panel_as)(of, first, to, step, addend, ROWS, VECTORS);
    } else if (VECTORS > 2 && vectors == 2) {
      TYPED(panel_as)(of, first, to, step, addend, ROWS, 2);
    } else {
      TYPED(panel_as)(of, first, to, step, addend, ROWS, 1);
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
        const T *a = (const T *)of->a[i] + k;
        prefetch(a, READ_AHEAD, LINE);
        sums[i] += *(const TYPED(vector) *)a * *(const TYPED(vector) *)(b + k);
      }
    }
    UNROLLED for (int i = 0; i < ROWS; i++) { parts[i] = sums[i]; }
    for (int64_t i = 0; i < of->rows; i++) {
      T lanes[LANES];
      memcpy(lanes, &parts[i], sizeof lanes);
      UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        VECTOR_LOOP for (int lane = 0; lane < half; lane++) { lanes[lane] += lanes[lane + half]; }
      }
      T sum = (of->addend.data ? *(const T *)matrix_from(of->addend, i, column).data : 0) + *lanes;
      for (int64_t k = whole; k < of->depth; k++) {
        sum += ((const T *)of->a[i])[k] * b[k];
      }
      ((T *)(of->c + i * of->c_step))[column] = sum;
    }
  }
}

static const band_loops TYPED(loops) = {TYPED(panels), TYPED(dots)};

#undef LANES
#undef TYPED
#undef T
