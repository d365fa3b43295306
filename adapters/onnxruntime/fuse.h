/* Rewrites the runs of small nodes that spell out one of Tenon's fused ops. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_FUSE_H
#define TENON_ADAPTERS_ONNXRUNTIME_FUSE_H

#include "table.h"

/* The last node of each run becomes the fused one. The others stay, for whatever else reads them.
 */
void fuse(graph *g);

/* The inputs of a "fused attention", which has the version and attributes of its Softmax. */
enum {
  SPELT_QUERY,
  SPELT_KEY, /* transposed */
  SPELT_VALUE,
  SPELT_MASK,   /* terms to add */
  SPELT_SHOWN,  /* which scores stay */
  SPELT_HIDDEN, /* or which do not */
  SPELT_FILLER, /* what takes their place */
  SPELT_QUERY_FACTOR,
  SPELT_KEY_FACTOR,
  SPELT_FACTOR,
  SPELT_DIVISOR,
  SPELT_COUNT
};

/* Softmax along the axes that the node's version and attributes name. */
tensor softmax_of(call *c, tensor x);

#endif
