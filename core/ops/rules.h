/* What the files of this folder share. Each holds the shape functions and derivations of some
 * built-in ops, and ends with a table of their schemas. `make generate` writes all else that names
 * an op from those.
 */
#ifndef TENON_CORE_OPS_RULES_H
#define TENON_CORE_OPS_RULES_H

#include <float.h>
#include <tenon/ops.h>

#include "ops/formula.h"

/* TN_PARAM(TENSOR, "x", "what it is", .flags = ...) */
#define TN_PARAM(kind, ...)                                                                        \
  (&(const tenon_param){sizeof(tenon_param), TENON_KIND_##kind, __VA_ARGS__})

#define TN_REALS TENON_INTEGERS "," TENON_FLOATS
#define TN_ORDERED "bool," TN_REALS

#define TN_KEY(name, doc) TN_PARAM(TENSOR, name, doc, .flags = TENON_PARAM_KEY)
#define TN_OPTIONAL(name, doc) TN_PARAM(TENSOR, name, doc, .flags = TENON_PARAM_OPTIONAL)
#define TN_SHAPE_OF(name, doc) TN_PARAM(TENSOR, name, doc, .flags = TENON_PARAM_SHAPE_ONLY)
#define TN_OPERAND(name, doc, more)                                                                \
  TN_PARAM(TENSOR, name, doc, .flags = TENON_PARAM_BROADCAST | TENON_PARAM_OR_NUMBER | (more))
#define TN_TENSOR(name, doc) TN_PARAM(TENSOR, name, doc)
#define TN_AXIS TN_PARAM(INT, "axis", "the axis to run along", .default_text = "-1")
#define TN_FLAG(name, doc, preset) TN_PARAM(INT, name, "1 " doc, .default_text = (preset))
#define TN_NUMBER(name, doc, preset) TN_PARAM(SCALAR, name, doc, .default_text = (preset))
#define TN_DERIVED(name, list) .since = 1, .derive = derive_##name, .needs = list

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
/* The same for a list, in which none may repeat. It gives them as the bits of a set too. */
tenon_status tn_wrap_axes(tenon_context *ctx, const char *name, tenon_ints *axes, int32_t rank,
                          uint32_t *out_set);
/* `source` says where the shape comes from, such as "x has". */
tenon_status tn_expect_shape(tenon_context *ctx, const char *name, const tenon_view *view,
                             const char *source, int32_t rank, const int64_t *shape);
tenon_status tn_expect_index_dtype(tenon_context *ctx, const char *subject, tenon_dtype dtype);
/* A view that is NULL passes. `source` is as for tn_expect_shape. */
tenon_status tn_expect_like(tenon_context *ctx, const char *name, const tenon_view *view,
                            const char *source, tenon_dtype dtype, int32_t rank,
                            const int64_t *shape);
tenon_status tn_expect_dtype(tenon_context *ctx, const char *name, const tenon_view *view,
                             const char *source, tenon_dtype dtype);
tenon_status tn_expect_rank(tenon_context *ctx, const char *name, const tenon_view *view,
                            int32_t least, int32_t most);
tenon_status tn_expect_flag(tenon_context *ctx, const char *name, const tenon_arg *flag);
/* Makes the scalar a float64, which must lie in [least, most]. With no bounds, NaN does too. */
tenon_status tn_read_real(tenon_context *ctx, const char *name, tenon_arg *scalar, double least,
                          double most);
tenon_status tn_read_shape(tenon_context *ctx, tenon_ints shape, int least_rank,
                           tenon_output_shape *out);
/* For an elementwise op with nothing to check, which gives the key dtype, or bool. */
tenon_status tn_infer_nothing(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);
tenon_status tn_infer_bool(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);

/* A shape function's argument: NULL if it is absent. */
#define VIEW(place) in[TENON_##place].as.tensor
#define ARG(place) (&in[TENON_##place])
#define INFER(name)                                                                                \
  static tenon_status infer_##name(tenon_context *ctx, tenon_arg *in,                              \
                                   tenon_output_shape *const *out)

static inline void tn_set_shape(tenon_output_shape *out, int32_t rank, const int64_t *shape) {
  out->rank = rank;
  for (int32_t axis = 0; axis < rank; axis++) {
    out->shape[axis] = shape[axis];
  }
}

#endif
