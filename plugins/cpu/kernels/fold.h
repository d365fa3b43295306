/* The four ways in which reductions and scans combine elements of a compute type. */
#ifndef TENON_CPU_FOLD_H
#define TENON_CPU_FOLD_H

#include "map.h"

#define fold_loop PER_PATH(fold_loop)
#define fold_run PER_PATH(fold_run)
#define fold_four PER_PATH(fold_four)
#define find_extreme PER_PATH(find_extreme)

typedef enum { FOLD_ADD, FOLD_MULTIPLY, FOLD_MAXIMUM, FOLD_MINIMUM } fold;

/* For the compute type T. A NaN wins. */
#define IS_NAN(x) __builtin_isnan(_Generic((T)0, i32 : 0.0, i64 : 0.0, default : (x)))
#define GREATER(x, y) (((x) > (y)) | IS_NAN(x) ? (x) : (y))
#define LESSER(x, y) (((x) < (y)) | IS_NAN(x) ? (x) : (y))

/* The loop of the elementwise op, which folds two runs into one. */
map_loop *fold_loop(fold how, compute_type type);

/* Folds a dense run of a real type into one element. An extreme needs at least one. */
void fold_run(fold how, compute_type type, void *result, const void *run, int64_t count);

/* Folds four runs of whole groups into `totals`, element by element. */
void fold_four(fold how, compute_type type, void *totals, const void *const *runs, int64_t count);

/* The place of the first extreme, or NaN, in a dense run of up to a block. */
int64_t find_extreme(fold how, compute_type type, const void *run, int64_t count);

#endif
