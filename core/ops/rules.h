/* The built-in ops: for each, a schema and a shape function, as a plugin would define it. */
#ifndef TENON_CORE_OPS_RULES_H
#define TENON_CORE_OPS_RULES_H

#include <tenon/ops.h>

#include "tensor/tensor.h"

/* X(name) for each op, in the order of tenon_op_at. */
// clang-format off
#define TN_BUILTINS(X) \
  X(flatten) X(flatten_grad) X(stack) X(stack_grad) \
  X(cummax) X(cummin) X(cummax_grad) X(cummin_grad) X(pad3d) X(pad3d_grad) \
  X(full) X(full_sr) X(full_with_tensor_sr) \
  X(embedding) X(embedding_sparse_grad) X(merge_selected_rows) X(sgd_dense_param_sparse_grad)
// clang-format on

#define TN_DECLARE_OP(name) extern const tn_builtin tn_builtin_##name;
#define TN_NUMBER_OP(name) TN_OP_##name,
TN_BUILTINS(TN_DECLARE_OP)
enum { TN_BUILTINS(TN_NUMBER_OP) TN_BUILTIN_COUNT };

extern const tn_builtin *const tn_builtins[TN_BUILTIN_COUNT + 1];

/* TN_PARAM(TENSOR, "x", "what it is", .flags = ...) */
#define TN_PARAM(kind, ...)                                                                        \
  (&(const tenon_param){sizeof(tenon_param), TENON_KIND_##kind, __VA_ARGS__})
#define TN_PARAMS(list, count, ...)                                                                \
  .list = (const tenon_param *const[]){__VA_ARGS__},                                               \
  .count = sizeof((const tenon_param *const[]){__VA_ARGS__}) / sizeof(tenon_param *)
#define TN_ARGUMENTS(...) TN_PARAMS(arguments, argument_count, __VA_ARGS__)
#define TN_OUTPUTS(...) TN_PARAMS(outputs, output_count, __VA_ARGS__)
#define TN_NAMED(text) .struct_size = sizeof(tenon_schema), .name = (text)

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
