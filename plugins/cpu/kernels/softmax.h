/* The part of softmax that attention shares. */
#ifndef TENON_CPU_SOFTMAX_H
#define TENON_CPU_SOFTMAX_H

#include "convert.h"

#define weigh_scores PER_PATH(weigh_scores)

/* Replaces at least one float32 or float64 score by its softmax, or all by 0 if all are -inf. */
void weigh_scores(tenon_dtype dtype, void *scores, int64_t count);

#endif
