/* The loops of the elementwise ops that reductions and scans fold with. */
#ifndef TENON_CPU_ELEMENTWISE_H
#define TENON_CPU_ELEMENTWISE_H

#include "map.h"

#define fold_loop PER_PATH(fold_loop)

typedef enum { FOLD_ADD, FOLD_MULTIPLY, FOLD_MAXIMUM, FOLD_MINIMUM } fold;

map_loop *fold_loop(fold how, compute_type type);

#endif
