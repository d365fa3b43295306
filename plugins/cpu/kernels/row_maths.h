/* What the loops of softmax.c and norm.c share. Each is a template for a float type T. */
#ifndef TENON_CPU_ROW_MATHS_H
#define TENON_CPU_ROW_MATHS_H

#include "fold.h"
#include "maths.h"
#include "rows.h"

#define TYPED(name) JOIN(name, T)
#define ROW_LOOP(name) static void TYPED(name)(void *const *rows, int64_t count, double setting)
#define BOTH_TYPES(name) ((row_loop *const[]){name##_f32, name##_f64})

/* Precedes a statement for element i. */
#define EACH_IN_ROW VECTOR_LOOP for (int64_t i = 0; i < count; i++)

/* Declares `total`, the sum of a term in i over the row. Meanwhile it prefetches the row that
 * follows `input`. */
#define SUM_OVER_ROW(total, input, term)                                                           \
  T total = 0;                                                                                     \
  {                                                                                                \
    T lanes[2 * GROUP] = {0};                                                                      \
    const int64_t whole = count & -(2 * GROUP);                                                    \
    for (int64_t first = 0; first < whole; first += 2 * GROUP) {                                   \
      prefetch_far((input) + first, count * (int64_t)sizeof(T), sizeof lanes);                     \
      VECTOR_LOOP for (int64_t lane = 0; lane < 2 * GROUP; lane++) {                               \
        const int64_t i = first + lane;                                                            \
        lanes[lane] += (term);                                                                     \
      }                                                                                            \
    }                                                                                              \
    T copy[2 * GROUP]; /* so that `lanes` stays in registers */                                    \
    fold_run(FOLD_ADD, JOIN(T, type), &(total), memcpy(copy, lanes, sizeof lanes),                 \
             whole ? 2 * GROUP : 0);                                                               \
    for (int64_t i = whole; i < count; i++) {                                                      \
      (total) += (term);                                                                           \
    }                                                                                              \
  }

#endif
