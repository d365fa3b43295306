#include "ops/rules.h"

static tenon_status infer_stack(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  const tenon_view *const *x = in[TENON_STACK_X].as.list.items;
  const int64_t count = in[TENON_STACK_X].as.list.count;
  const int32_t rank = x[0]->rank;
  for (int64_t i = 1; i < count; i++) {
    if (x[i]->dtype != x[0]->dtype) {
      return tn_reject(ctx, "x[%lld] has dtype %s, but it must have that of x[0], which is %s",
                       (long long)i, tenon_dtype_name(x[i]->dtype), tenon_dtype_name(x[0]->dtype));
    }
    if (!tn_has_shape(x[i], rank, x[0]->shape)) {
      return tn_reject(ctx, "x[%lld] has shape %s, but it must have that of x[0], which is %s",
                       (long long)i, tn_view_text(x[i]).chars, tn_view_text(x[0]).chars);
    }
  }
  if (rank == TENON_MAX_RANK) {
    return tn_reject(ctx, "x has rank %d, so out would have rank %d, but the limit is %d", rank,
                     rank + 1, TENON_MAX_RANK);
  }
  int64_t *axis = &in[TENON_STACK_AXIS].as.integer;
  TN_TRY(tn_wrap_axis(ctx, "axis", axis, rank + 1, "out"));
  out[0]->rank = rank + 1;
  for (int32_t i = 0; i <= rank; i++) {
    out[0]->shape[i] = i == *axis ? count : x[0]->shape[i - (i > *axis)];
  }
  return TENON_OK;
}

static tenon_status infer_stack_grad(tenon_context *ctx, tenon_arg *in,
                                     tenon_output_shape *const *out) {
  const tenon_view *out_grad = in[TENON_STACK_GRAD_OUT_GRAD].as.tensor;
  int64_t *axis = &in[TENON_STACK_GRAD_AXIS].as.integer;
  if (out_grad->rank == 0) {
    return tn_reject(ctx, "out_grad has rank 0, but a result of stack has rank 1 or more");
  }
  TN_TRY(tn_wrap_axis(ctx, "axis", axis, out_grad->rank, "out_grad"));
  out[0]->list_count = out_grad->shape[*axis];
  out[0]->rank = out_grad->rank - 1;
  for (int32_t i = 0; i < out[0]->rank; i++) {
    out[0]->shape[i] = out_grad->shape[i + (i >= *axis)];
  }
  return TENON_OK;
}

DERIVATION(stack) {
  const size_t mark = d->held_count;
  for (int64_t i = 0; i < ARG(STACK_X)->as.list.count; i++, tn_release_since(d, mark)) {
    COPY(tn_selected(d, OUT(0), INT(STACK_AXIS), i), (tensor)ARG(STACK_X)->as.list.items[i]);
  }
}

DERIVATION(stack_grad) {
  const size_t mark = d->held_count;
  for (int64_t i = 0; i < out[0].as.list.count; i++, tn_release_since(d, mark)) {
    if (out[0].as.list.items[i]) {
      COPY((tensor)out[0].as.list.items[i],
           tn_selected(d, IN(STACK_GRAD_OUT_GRAD), INT(STACK_GRAD_AXIS), i));
    }
  }
}

const tn_builtin tn_stack_ops[] = {
    {"stack", infer_stack, .derive = derive_stack, .needs = "cast", .keeps_dtype = true,
     .writes_views = true,
     .doc = "Joins tensors along a new axis.\n"
            "There is at least one, and all have the same shape and dtype.",
     .arguments = {TN_PARAM(TENSOR_LIST, "x", "the tensors to join", .flags = TENON_PARAM_KEY),
                   TN_PARAM(INT, "axis", "where the new axis is in out", .default_text = "0")},
     .outputs = {TN_PARAM(TENSOR, "out", "slice i along axis is x[i]")}},
    {"stack_grad", infer_stack_grad, .derive = derive_stack_grad, .needs = "cast",
     .keeps_dtype = true,
     .doc = "The gradient of stack: splits out_grad into its slices.\n"
            "By default there is one output for each slice. Of outputs that the caller supplies,\n"
            "absent or empty ones are skipped, and the others keep their places.",
     .arguments = {TN_OUT_GRAD, TN_PARAM(INT, "axis", "the axis to split", .default_text = "0")},
     .outputs = {TN_PARAM(TENSOR_LIST, "x_grad", "entry i is slice i along axis")},
     .for_kernels = "`x_grad` has one entry for each slice, NULL to skip it."},
};
