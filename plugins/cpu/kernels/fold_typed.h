/* The folds of the compute type T. Integers wrap, by -fwrapv. */

INLINE T JOIN(combine, T)(fold how, T x, T y) {
  switch (how) {
  case FOLD_ADD: return x + y;
  case FOLD_MULTIPLY: return x * y;
  case FOLD_MAXIMUM: return GREATER(x, y);
  default: return LESSER(x, y);
  }
}

INLINE void JOIN(combine_runs, T)(fold how, T *totals, const T *run, int64_t count) {
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    totals[i] = JOIN(combine, T)(how, totals[i], run[i]);
  }
}

INLINE T JOIN(fold_as, T)(fold how, const T *run, int64_t count) {
  T total = how == FOLD_ADD ? 0 : how == FOLD_MULTIPLY ? 1 : run[0];
  int64_t done = 0;
  if (count >= TOTALS) {
    T totals[TOTALS];
    memcpy(totals, run, sizeof totals);
    for (done = TOTALS; done + TOTALS <= count; done += TOTALS) {
      prefetch_far(run + done, 4 * READ_AHEAD, sizeof totals);
      JOIN(combine_runs, T)(how, totals, run + done, TOTALS);
    }
    JOIN(combine_runs, T)(how, totals, totals + TOTALS / 2, TOTALS / 2);
    JOIN(combine_runs, T)(how, totals, totals + TOTALS / 4, TOTALS / 4);
    JOIN(combine_runs, T)(how, totals, totals + TOTALS / 8, TOTALS / 8);
    for (int i = 0; i < TOTALS / 8; i++) {
      total = JOIN(combine, T)(how, total, totals[i]);
    }
  }
  for (; done < count; done++) {
    total = JOIN(combine, T)(how, total, run[done]);
  }
  return total;
}

static void JOIN(fold, T)(fold how, void *result, const void *run, int64_t count) {
#define FOLD(how) *(T *)result = JOIN(fold_as, T)(how, run, count)
  WITH_CONSTANT(how, FOLD);
#undef FOLD
}

INLINE void JOIN(four_as, T)(fold how, T *totals, const void *const *runs, int64_t count) {
  const T *a = runs[0], *b = runs[1], *c = runs[2], *d = runs[3];
  EACH_IN_GROUPS(count) {
    const T four = JOIN(combine, T)(how, JOIN(combine, T)(how, a[AT], b[AT]),
                                    JOIN(combine, T)(how, c[AT], d[AT]));
    totals[AT] = JOIN(combine, T)(how, totals[AT], four);
  }
}

static void JOIN(four, T)(fold how, void *totals, const void *const *runs, int64_t count) {
#define FOLD(how) JOIN(four_as, T)(how, totals, runs, count)
  WITH_CONSTANT(how, FOLD);
#undef FOLD
}

static int64_t JOIN(find, T)(fold how, const void *run, int64_t count) {
  const T *x = run;
  T extreme;
  JOIN(fold, T)(how, &extreme, run, count);
  int32_t place = (int32_t)count - 1;
  VECTOR_REDUCE(min, place)
  for (int32_t i = 0; i < (int32_t)count; i++) {
    const int32_t found = (x[i] == extreme) | IS_NAN(x[i]) ? i : INT32_MAX;
    place = found < place ? found : place;
  }
  return place;
}

#undef T
