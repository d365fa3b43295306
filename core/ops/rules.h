/* What the files of this folder share. Each holds the shape functions of some built-in ops, and
 * ends with a table of their schemas. `make generate` writes all else that names an op from those.
 */
#ifndef TENON_CORE_OPS_RULES_H
#define TENON_CORE_OPS_RULES_H

#include <tenon/ops.h>

#include "tensor/tensor.h"

/* TN_PARAM(TENSOR, "x", "what it is", .flags = ...) */
#define TN_PARAM(kind, ...)                                                                        \
  (&(const tenon_param){sizeof(tenon_param), TENON_KIND_##kind, __VA_ARGS__})

#define TN_FORWARD_X                                                                               \
  TN_PARAM(TENSOR, "x", "the forward op's input", .flags = TENON_PARAM_SHAPE_ONLY)
#define TN_OUT_GRAD TN_PARAM(TENSOR, "out_grad", "the gradient of out", .flags = TENON_PARAM_KEY)
#define TN_X_GRAD TN_PARAM(TENSOR, "x_grad", "the gradient of x")

/* A macro, so that static analysis sees which status comes back. */
#define tn_reject(ctx, ...)                                                                        \
  (tenon_fail(ctx, TENON_INVALID_ARGUMENT, __VA_ARGS__), TENON_INVALID_ARGUMENT)

/* Counts an axis from the front. `name` and `holder` word the error; rank 0 takes 0 and -1. */
tenon_status tn_wrap_axis(tenon_context *ctx, const char *name, int64_t *axis, int32_t rank,
                          const char *holder);
/* `source` says where the shape comes from, such as "x has". */
tenon_status tn_expect_shape(tenon_context *ctx, const char *name, const tenon_view *view,
                             const char *source, int32_t rank, const int64_t *shape);
tenon_status tn_expect_index_dtype(tenon_context *ctx, const char *subject, tenon_dtype dtype);
static inline void tn_set_shape(tenon_output_shape *out, int32_t rank, const int64_t *shape) {
  out->rank = rank;
  for (int32_t axis = 0; axis < rank; axis++) {
    out->shape[axis] = shape[axis];
  }
}

#endif
