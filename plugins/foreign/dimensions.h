/* The values that one call gives to an op's named dimensions. */
#ifndef TENON_FOREIGN_DIMENSIONS_H
#define TENON_FOREIGN_DIMENSIONS_H

#include "manifest.h"

typedef struct dimensions {
  const bound_kernel *kernel;      /* for the call's key dtype */
  int64_t values[SCOPE_MAX_NAMES]; /* for a run, the product of its extents */
  const operand *givers[SCOPE_MAX_NAMES];
  tenon_ints runs[SCOPE_MAX_NAMES];
} dimensions;

/* Checks the arguments against the op in ctx->user_data. */
tenon_status dimensions_bind(tenon_context *ctx, const tenon_arg *in, dimensions *self);
/* The value of a FROM_EXPRESSION parameter, checked against its C type. */
tenon_status dimensions_parameter(tenon_context *ctx, const dimensions *self, int parameter,
                                  int64_t *out_value);

#endif
