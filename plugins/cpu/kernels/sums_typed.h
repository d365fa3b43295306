/* The sum_loops of one kind of number; see each_kind.h. */

INLINE void TYPED(add_as)(SUM *sums, const ELEMENT *terms, int64_t count, bool fresh) {
  const int64_t done = add_halves(sums, terms, TYPED(kind) == f16_kind ? count : 0, fresh);
  VECTOR_LOOP
  for (int64_t i = done; i < count; i++) {
    sums[i] = (fresh ? 0 : sums[i]) + TYPED(widen)(terms[i]);
  }
}

static void TYPED(start)(char *sums, const char *terms, int64_t count) {
  TYPED(add_as)((SUM *)sums, (const ELEMENT *)terms, count, true);
}

static void TYPED(add)(char *sums, const char *terms, int64_t count) {
  TYPED(add_as)((SUM *)sums, (const ELEMENT *)terms, count, false);
}

static void TYPED(add_cells)(char *sums, int64_t sums_step, const char *terms, int64_t terms_step,
                             int64_t cells, int64_t width) {
  for (int64_t cell = 0; cell < cells; cell++) {
    SUM *to = (SUM *)sums + cell * sums_step;
    const ELEMENT *from = (const ELEMENT *)terms + cell * terms_step;
    if (width == 1) {
      *to += TYPED(widen)(*from);
    } else {
      TYPED(add)((char *)to, (const char *)from, width);
    }
  }
}

static void TYPED(fold_rows)(char *to, const char *from, const row_fold *fold, int64_t rows,
                             int64_t step, bool fresh) {
  SUM *sums = (SUM *)to;
  const ELEMENT *terms = (const ELEMENT *)from;
  const int64_t count = fold->count;
  const int64_t terms_step = fold->terms_in_row;
  const int64_t sums_step = step * count;
  const ELEMENT *middle = terms + fold->first;
  for (int64_t k = 0; fresh && k < rows; k++) {
    TYPED(add_as)(sums + k * sums_step, middle + k * terms_step, count, true);
  }
  for (int64_t k = 0; !fresh && k < rows; k++) {
    TYPED(add_as)(sums + k * sums_step, middle + k * terms_step, count, false);
  }
  for (int64_t i = 0; i < fold->pair_count; i++) {
    SUM *sum = sums + fold->pairs[i].sum;
    const ELEMENT *term = terms + fold->pairs[i].term;
    for (int64_t k = 0; k < rows; k++) {
      const ELEMENT edge = term[k * terms_step];
      sum[k * sums_step] +=
          TYPED(kind) == f16_kind ? (SUM)widen_one_half((uint16_t)edge) : TYPED(widen)(edge);
    }
  }
}

static void TYPED(round_all)(char *to, const char *sums, int64_t count) {
  const int64_t done = round_halves(to, sums, TYPED(kind) == f16_kind ? count : 0);
  VECTOR_LOOP
  for (int64_t i = done; i < count; i++) {
    ((ELEMENT *)to)[i] = TYPED(round)(((const SUM *)sums)[i]);
  }
}

static const sum_loops TYPED(loops) = {sizeof(ELEMENT), sizeof(SUM),      TYPED(start),
                                       TYPED(add),      TYPED(add_cells), TYPED(fold_rows),
                                       TYPED(round_all)};
