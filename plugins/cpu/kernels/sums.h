/* Loops that add tensors' numbers into a row of sums. Counts and offsets are in numbers. */
#ifndef TENON_CPU_SUMS_H
#define TENON_CPU_SUMS_H

#include "move.h"
#include "numbers.h"

#define sums_for PER_PATH(sums_for)

typedef struct {
  int64_t sum, term;
} sum_pair;

/* How a short row of terms folds into a row of `count` sums: most in order, from term `first` on,
 * and the rest as listed. */
enum { MOST_PAIRS = 48 };
typedef struct {
  int64_t count, first, terms_in_row, pair_count;
  sum_pair pairs[MOST_PAIRS];
} row_fold;

typedef struct {
  int64_t size, sum_size; /* of one number as it is stored, and as it is summed */
  /* sums = 0 + terms */
  void (*start)(char *sums, const char *terms, int64_t count);
  void (*add)(char *sums, const char *terms, int64_t count);
  /* Adds `cells` cells of `width` numbers each; the steps between cells may have any sign. */
  void (*add_cells)(char *sums, int64_t sums_step, const char *terms, int64_t terms_step,
                    int64_t cells, int64_t width);
  /* Folds consecutive rows into rows of sums that are `step` rows apart, and start from 0 if
   * `fresh`. */
  void (*fold_rows)(char *sums, const char *terms, const row_fold *fold, int64_t rows, int64_t step,
                    bool fresh);
  void (*round)(char *to, const char *sums, int64_t count);
} sum_loops;

const sum_loops *sums_for(tenon_dtype dtype);

/* Room for SINK_PIECE bytes of sums that are bound for a sink. */
typedef struct {
  _Alignas(LINE) char wide[SINK_PIECE];
} sum_stage;

INLINE char *sums_reserve(const sum_loops *loops, sink *out, sum_stage *stage) {
  return loops->size == loops->sum_size ? sink_reserve(out) : stage->wide;
}

INLINE void sums_commit(const sum_loops *loops, sink *out, sum_stage *stage, int64_t count) {
  if (loops->size != loops->sum_size) {
    loops->round(sink_reserve(out), stage->wide, count);
  }
  sink_commit(out, count * loops->size);
}

#endif
