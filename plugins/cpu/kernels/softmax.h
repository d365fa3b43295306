/* The part of softmax that attention shares. */
#ifndef TENON_CPU_SOFTMAX_H
#define TENON_CPU_SOFTMAX_H

#include "convert.h"

#define weigh_scores PER_PATH(weigh_scores)

/* Of the scores so far: the greatest, and the sum of exp(score - most). Start at {-INFINITY, 0}. */
typedef struct {
  double most, total;
} running_softmax;

/* Takes one or more further scores, and turns each into exp(score - most), or into 0 while all are
 * -infinity. Gives the factor that brings the earlier ones to the new `most`. */
double weigh_scores(tenon_dtype dtype, void *scores, int64_t count, running_softmax *so_far);

#endif
