/* The sum_loops of one kind of number; see each_kind.h. */

static void TYPED(start)(char *sums, const char *terms, int64_t count) {
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    ((SUM *)sums)[i] = (SUM)0 + TYPED(widen)(((const ELEMENT *)terms)[i]);
  }
}

static void TYPED(add)(char *sums, const char *terms, int64_t count) {
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    ((SUM *)sums)[i] += TYPED(widen)(((const ELEMENT *)terms)[i]);
  }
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

static void TYPED(add_pairs)(char *sums, const char *terms, const sum_pair *pairs, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    ((SUM *)sums)[pairs[i].sum] += TYPED(widen)(((const ELEMENT *)terms)[pairs[i].term]);
  }
}

static void TYPED(round_all)(char *to, const char *sums, int64_t count) {
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    ((ELEMENT *)to)[i] = TYPED(round)(((const SUM *)sums)[i]);
  }
}

static const sum_loops TYPED(loops) = {sizeof(ELEMENT), sizeof(SUM),      TYPED(start),
                                       TYPED(add),      TYPED(add_cells), TYPED(add_pairs),
                                       TYPED(round_all)};
