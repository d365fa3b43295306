/* Ops that order the elements along an axis. */
#include "ops/rules.h"

static tenon_status check_line(tenon_context *ctx, const tenon_view *x, int64_t *axis,
                               tenon_output_shape *const *out) {
  TN_TRY(tn_expect_rank(ctx, "x", x, 1, TENON_MAX_RANK));
  tn_set_shape(out[0], x->rank, x->shape);
  tn_set_shape(out[1], x->rank, x->shape);
  out[1]->dtype = TENON_INT64;
  return tn_wrap_axis(ctx, "axis", axis, x->rank, "x");
}

INFER(argsort) {
  TN_TRY(tn_expect_flag(ctx, "descending", ARG(ARGSORT_DESCENDING)));
  return check_line(ctx, VIEW(ARGSORT_X), &INT(ARGSORT_AXIS), out);
}

INFER(topk) {
  TN_TRY(tn_expect_flag(ctx, "largest", ARG(TOPK_LARGEST)));
  TN_TRY(check_line(ctx, VIEW(TOPK_X), &INT(TOPK_AXIS), out));
  const int64_t axis = INT(TOPK_AXIS);
  if (INT(TOPK_K) < 0 || INT(TOPK_K) > out[0]->shape[axis]) {
    return tn_reject(ctx,
                     "k is %lld, but it must be from 0 to the extent of the axis, which is %lld",
                     (long long)INT(TOPK_K), (long long)out[0]->shape[axis]);
  }
  out[0]->shape[axis] = out[1]->shape[axis] = INT(TOPK_K);
  return TENON_OK;
}

DERIVATION(topk) {
  tensor sorted = OP(argsort, IN(TOPK_X), INT(TOPK_AXIS), INT(TOPK_LARGEST));
  tensor positions = d->results[1];
  COPY(OUT(0), tn_sliced(d, sorted, INT(TOPK_AXIS), 0, INT(TOPK_K)));
  COPY(OUT(1), tn_sliced(d, positions, INT(TOPK_AXIS), 0, INT(TOPK_K)));
}

#define X TN_KEY("x", "of rank 1 or more")
#define RESULTS TN_TENSOR("out", "x at indices"), TN_TENSOR("indices", "int64 positions along axis")

const tn_builtin tn_sort_ops[] = {
    {"argsort", infer_argsort,
     .doc = "Sorts along an axis, and gives where each element was.\n"
            "Equal elements, +0 and -0 among them, keep their order in either direction. NaNs are\n"
            "equal to each other, and above all else.",
     .dtypes = TN_ORDERED,
     .arguments = {X, TN_AXIS, TN_FLAG("descending", "for the greatest first", "0")},
     .outputs = {RESULTS}, .since = 1, .primitive = TN_SORT, .keeps_dtype = true},
    {"topk", infer_topk, .doc = "The first k of what argsort gives.", .dtypes = TN_ORDERED,
     .arguments = {X, TN_PARAM(INT, "k", "how many"), TN_AXIS,
                   TN_FLAG("largest", "for the greatest first", "1")},
     .outputs = {RESULTS}, TN_DERIVED(topk, "argsort cast cast:l"), .writes_views = true,
     .keeps_dtype = true},
};
