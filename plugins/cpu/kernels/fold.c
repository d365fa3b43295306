#include "fold.h"

/* Enough separate totals to hide the latency of an addition, and as many on any instruction set. */
enum { TOTALS = 2 * GROUP };

/* Compiles a statement anew for each way to fold. */
#define WITH_CONSTANT(how, STATEMENT)                                                              \
  switch (how) {                                                                                   \
  case FOLD_ADD: STATEMENT(FOLD_ADD); break;                                                       \
  case FOLD_MULTIPLY: STATEMENT(FOLD_MULTIPLY); break;                                             \
  case FOLD_MAXIMUM: STATEMENT(FOLD_MAXIMUM); break;                                               \
  default: STATEMENT(FOLD_MINIMUM);                                                                \
  }

#define T i32
#include "fold_typed.h"
#define T i64
#include "fold_typed.h"
#define T f32
#include "fold_typed.h"
#define T f64
#include "fold_typed.h"

void fold_run(fold how, compute_type type, void *result, const void *run, int64_t count) {
  static void (*const typed[])(fold, void *, const void *, int64_t) = {fold_i32, fold_i64, fold_f32,
                                                                       fold_f64};
  typed[type](how, result, run, count);
}

void fold_four(fold how, compute_type type, void *totals, const void *const *runs, int64_t count) {
  static void (*const typed[])(fold, void *, const void *const *, int64_t) = {four_i32, four_i64,
                                                                              four_f32, four_f64};
  typed[type](how, totals, runs, count);
}

int64_t find_extreme(fold how, compute_type type, const void *run, int64_t count) {
  static int64_t (*const typed[])(fold, const void *, int64_t) = {find_i32, find_i64, find_f32,
                                                                  find_f64};
  return typed[type](how, run, count);
}
