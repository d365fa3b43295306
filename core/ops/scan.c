/* cummax, cummin and their gradients. */
#include "ops/rules.h"

static int64_t line_length(const tenon_view *x, int64_t axis) {
  return x->rank ? x->shape[axis] : 1;
}

static tenon_status check_line(tenon_context *ctx, const tenon_view *x, int64_t *axis,
                               tenon_dtype dtype) {
  TN_TRY(tn_wrap_axis(ctx, "axis", axis, x->rank, "x"));
  TN_TRY(tn_expect_index_dtype(ctx, "dtype is", dtype));
  if (dtype == TENON_INT32 && line_length(x, *axis) > INT32_MAX) {
    return tn_reject(ctx, "dtype is int32, but it must hold the extent of axis %lld, which is %lld",
                     (long long)*axis, (long long)line_length(x, *axis));
  }
  return TENON_OK;
}

static tenon_status infer_scan(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_SCAN_X].as.tensor;
  TN_TRY(check_line(ctx, x, &in[TENON_SCAN_AXIS].as.integer, in[TENON_SCAN_DTYPE].as.dtype));
  tn_set_shape(out[0], x->rank, x->shape);
  tn_set_shape(out[1], x->rank, x->shape);
  out[1]->dtype = in[TENON_SCAN_DTYPE].as.dtype;
  return TENON_OK;
}

static tenon_status infer_scan_grad(tenon_context *ctx, tenon_arg *in,
                                    tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_SCAN_GRAD_X].as.tensor;
  const tenon_view *indices = in[TENON_SCAN_GRAD_INDICES].as.tensor;
  tenon_arg *dtype = &in[TENON_SCAN_GRAD_DTYPE];
  TN_TRY(tn_expect_index_dtype(ctx, "indices has dtype", indices->dtype));
  if (dtype->kind == TENON_KIND_NONE) {
    *dtype = (tenon_arg){.kind = TENON_KIND_DTYPE, .as.dtype = indices->dtype};
  }
  TN_TRY(check_line(ctx, x, &in[TENON_SCAN_GRAD_AXIS].as.integer, dtype->as.dtype));
  if (dtype->as.dtype != indices->dtype) {
    return tn_reject(ctx, "dtype is %s, but it must be that of indices, which is %s",
                     tenon_dtype_name(dtype->as.dtype), tenon_dtype_name(indices->dtype));
  }
  TN_TRY(tn_expect_shape(ctx, "indices", indices, "x has", x->rank, x->shape));
  TN_TRY(tn_expect_shape(ctx, "out_grad", in[TENON_SCAN_GRAD_OUT_GRAD].as.tensor, "x has", x->rank,
                         x->shape));
  tn_set_shape(out[0], x->rank, x->shape);
  return TENON_OK;
}

static int64_t index_limit(const tenon_arg *in) {
  return line_length(in[TENON_SCAN_GRAD_X].as.tensor, in[TENON_SCAN_GRAD_AXIS].as.integer);
}

#define AXIS TN_PARAM(INT, "axis", "the axis to run along", .default_text = "-1")

#define SCAN(op, extreme)                                                                          \
  {                                                                                                \
    {TN_NAMED(op),                                                                                 \
     .doc = "The running " extreme " along an axis, and where it was found.\n"                     \
            "Of equal values, +0 and -0 among them, the later wins. A NaN wins over all that\n"    \
            "follows except a later NaN. Rank 0 gives itself and index 0.",                        \
     .dtypes = "bool," TENON_INTEGERS "," TENON_FLOATS,                                            \
     TN_ARGUMENTS(TN_PARAM(TENSOR, "x", "the values", .flags = TENON_PARAM_KEY), AXIS,             \
                  TN_PARAM(DTYPE, "dtype", "of indices: int32 or int64; it must hold the extent",  \
                           .default_text = "int64")),                                              \
     TN_OUTPUTS(TN_PARAM(TENSOR, "out", "x at indices, bit for bit"),                              \
                TN_PARAM(TENSOR, "indices", "positions along axis"))},                             \
        infer_scan                                                                                 \
  }

#define SCAN_GRAD(op)                                                                              \
  {                                                                                                \
    {TN_NAMED(op "_grad"),                                                                         \
     .doc = "The gradient of " op ": adds each element of out_grad to zeros, at its index.\n"      \
            "The indices may be in any order, but each must lie within the axis.",                 \
     .dtypes = TENON_NUMBERS,                                                                      \
     TN_ARGUMENTS(TN_FORWARD_X, TN_PARAM(TENSOR, "indices", "int32 or int64, in the shape of x"),  \
                  TN_OUT_GRAD, AXIS,                                                               \
                  TN_PARAM(DTYPE, "dtype", "that of indices, which is also the default",           \
                           .flags = TENON_PARAM_OPTIONAL)),                                        \
     TN_OUTPUTS(TN_X_GRAD)},                                                                       \
        infer_scan_grad, {                                                                         \
      TENON_SCAN_GRAD_INDICES, index_limit                                                         \
    }                                                                                              \
  }

const tn_builtin tn_builtin_cummax = SCAN("cummax", "maximum");
const tn_builtin tn_builtin_cummin = SCAN("cummin", "minimum");
const tn_builtin tn_builtin_cummax_grad = SCAN_GRAD("cummax");
const tn_builtin tn_builtin_cummin_grad = SCAN_GRAD("cummin");
