#include "sums.h"

#define TEMPLATE "sums_typed.h"
#include "each_kind.h"

#ifdef HAS_FLOAT16_VECTORS
/* Compilers do not use the conversion instructions in loops of their own. */
static void start_halves(char *sums, const char *terms, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    *(eight_floats *)(sums + 4 * i) = 0.0F + widen_halves(terms + 2 * i);
  }
  if (i < count) {
    f16_start(sums + 4 * i, terms + 2 * i, count - i);
  }
}

static void add_halves(char *sums, const char *terms, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    *(eight_floats *)(sums + 4 * i) += widen_halves(terms + 2 * i);
  }
  if (i < count) {
    f16_add(sums + 4 * i, terms + 2 * i, count - i);
  }
}

static void round_halves(char *to, const char *sums, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    round_to_halves(to + 2 * i, *(const eight_floats *)(sums + 4 * i));
  }
  if (i < count) {
    f16_round_all(to + 2 * i, sums + 4 * i, count - i);
  }
}
#endif

const sum_loops *sums_for(tenon_dtype dtype) {
  static const sum_loops *const loops[] = FOR_EACH_KIND(loops);
#ifdef HAS_FLOAT16_VECTORS
  static const sum_loops halves = {
      2, 4, start_halves, add_halves, f16_add_cells, f16_add_pairs, round_halves};
  if (dtype == TENON_FLOAT16) {
    return &halves;
  }
#endif
  return loops[kind_of(dtype)];
}
