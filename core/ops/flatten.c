#include "ops/rules.h"

static tenon_status infer_flatten(tenon_context *ctx, tenon_arg *in,
                                  tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_FLATTEN_X].as.tensor;
  int64_t start = in[TENON_FLATTEN_START_AXIS].as.integer;
  int64_t stop = in[TENON_FLATTEN_STOP_AXIS].as.integer;
  TN_TRY(tn_wrap_axis(ctx, "start_axis", &start, x->rank, "x"));
  TN_TRY(tn_wrap_axis(ctx, "stop_axis", &stop, x->rank, "x"));
  if (stop < start) {
    return tn_reject(ctx, "stop_axis is %lld, but it cannot come before start_axis, which is %lld",
                     (long long)in[TENON_FLATTEN_STOP_AXIS].as.integer,
                     (long long)in[TENON_FLATTEN_START_AXIS].as.integer);
  }
  in[TENON_FLATTEN_START_AXIS].as.integer = start;
  in[TENON_FLATTEN_STOP_AXIS].as.integer = stop;
  tn_set_shape(out[0], (int32_t)start, x->shape);
  out[0]->shape[out[0]->rank++] = tenon_view_span(x, start, stop + 1);
  for (int64_t axis = stop + 1; axis < x->rank; axis++) {
    out[0]->shape[out[0]->rank++] = x->shape[axis];
  }
  return TENON_OK;
}

static tenon_status infer_flatten_grad(tenon_context *ctx, tenon_arg *in,
                                       tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_FLATTEN_GRAD_X].as.tensor;
  const tenon_view *out_grad = in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor;
  if (x->count != out_grad->count) {
    return tn_reject(ctx, "out_grad has shape %s, but it needs %lld elements, as x has in %s",
                     tn_view_text(out_grad).chars, (long long)x->count, tn_view_text(x).chars);
  }
  tn_set_shape(out[0], x->rank, x->shape);
  return TENON_OK;
}

DERIVATION(flatten) { COPY(tn_reshaped(d, OUT(0), tn_shape_of(IN(FLATTEN_X))), IN(FLATTEN_X)); }

DERIVATION(flatten_grad) {
  tensor grad = IN(FLATTEN_GRAD_OUT_GRAD);
  COPY(tn_reshaped(d, OUT(0), tn_shape_of(grad)), grad);
}

const tn_builtin tn_flatten_ops[] = {
    {"flatten", infer_flatten, .derive = derive_flatten, .needs = "cast", .keeps_dtype = true,
     .doc =
         "Merges a run of axes into one.\n"
         "The run includes both ends, and stop_axis may not come before start_axis. Rank 0 gives\n"
         "shape [1]. In place, no data moves.",
     .arguments = {TN_PARAM(TENSOR, "x", "the tensor to reshape", .flags = TENON_PARAM_KEY),
                   TN_PARAM(INT, "start_axis", "the first axis to merge", .default_text = "0"),
                   TN_PARAM(INT, "stop_axis", "the last axis to merge", .default_text = "-1")},
     .outputs = {TN_PARAM(TENSOR, "out", "the elements of x, in the same order",
                          .flags = TENON_PARAM_SAME_BYTES, .in_place = "x")},
     .for_kernels = "It only copies; in place, it is not launched."},
    {"flatten_grad", infer_flatten_grad, .derive = derive_flatten_grad, .needs = "cast",
     .keeps_dtype = true,
     .doc = "The gradient of flatten: out_grad in the shape of x.\n"
            "The two need as many elements. In place, no data moves.",
     .arguments = {TN_FORWARD_X, TN_OUT_GRAD},
     .outputs = {TN_PARAM(TENSOR, "x_grad", "the gradient of x", .flags = TENON_PARAM_SAME_BYTES,
                          .in_place = "out_grad")},
     .for_kernels = "It only copies; in place, it is not launched."},
};
