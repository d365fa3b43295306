/* Folds some axes of a view. */
#ifndef TENON_CPU_REDUCE_H
#define TENON_CPU_REDUCE_H

#include "fold.h"

#define reduce_axes PER_PATH(reduce_axes)

/* Result i folds the `terms` that start at element i of `kept`. The dtypes are real. */
typedef struct {
  fold how;
  const char *from;
  strided kept, terms;
  char *to;
  strided results;
  bool squares; /* each term first */
  bool averages;
  int64_t divisor; /* of an average */
} reduction;

tenon_status reduce_axes(tenon_context *ctx, const reduction *what);

#endif
