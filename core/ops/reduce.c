/* Ops that reduce axes to one element, or sum along one. */
#include "ops/rules.h"

static void set_reduced_shape(tenon_output_shape *out, const tenon_view *x, uint32_t axes,
                              bool keepdim) {
  for (int32_t axis = 0; axis < x->rank; axis++) {
    if (keepdim || !(axes >> axis & 1)) {
      out->shape[out->rank++] = axes >> axis & 1 ? 1 : x->shape[axis];
    }
  }
}

static tenon_status expect_elements(tenon_context *ctx, const tenon_view *x, int64_t axis) {
  return x->rank && !x->shape[axis]
             ? tn_reject(ctx, "x has shape %s, but axis %lld needs an element to be the extreme",
                         tn_view_text(x).chars, (long long)axis)
             : TENON_OK;
}

INFER(reduce) {
  const tenon_view *x = VIEW(REDUCE_X);
  tenon_ints *list = &ARG(REDUCE_AXIS)->as.ints;
  uint32_t axes;
  TN_TRY(tn_expect_flag(ctx, "keepdim", ARG(REDUCE_KEEPDIM)));
  TN_TRY(tn_wrap_axes(ctx, "axis", list, x->rank, &axes));
  axes = list->count ? axes : ~0U;
  list->count = 0;
  for (int32_t axis = 0; axis < x->rank; axis++) {
    if (axes >> axis & 1) {
      ((int64_t *)list->items)[list->count++] = axis;
    }
  }
  set_reduced_shape(out[0], x, axes, INT(REDUCE_KEEPDIM));
  return TENON_OK;
}

INFER(extreme) {
  TN_TRY(infer_reduce(ctx, in, out));
  for (int64_t i = 0; i < ARG(REDUCE_AXIS)->as.ints.count; i++) {
    TN_TRY(expect_elements(ctx, VIEW(REDUCE_X), ARG(REDUCE_AXIS)->as.ints.items[i]));
  }
  return TENON_OK;
}

DERIVATION(mean) {
  tensor x = IN(REDUCE_X);
  const int64_t count = x->view.count / OUT(0)->view.count;
  INTO(OUT(0), divide, OP(sum, x, VALUE(REDUCE_AXIS), INT(REDUCE_KEEPDIM)), count);
}

DERIVATION(sum_of_squares) {
  tensor x = IN(REDUCE_X);
  INTO(OUT(0), sum, OP(multiply, x, x), VALUE(REDUCE_AXIS), INT(REDUCE_KEEPDIM));
}

INFER(position) {
  const tenon_view *x = VIEW(POSITION_X);
  out[0]->dtype = TENON_INT64;
  TN_TRY(tn_expect_flag(ctx, "keepdim", ARG(POSITION_KEEPDIM)));
  TN_TRY(tn_wrap_axis(ctx, "axis", &INT(POSITION_AXIS), x->rank, "x"));
  set_reduced_shape(out[0], x, 1U << INT(POSITION_AXIS), INT(POSITION_KEEPDIM));
  return expect_elements(ctx, x, INT(POSITION_AXIS));
}

/* If the extreme is a NaN, nothing equals it; if it is not, there is none. */
static void find(tn_derivation *d, const tenon_arg *in, tensor to, tensor extreme) {
  tensor x = IN(POSITION_X);
  const int64_t axis = INT(POSITION_AXIS);
  const int64_t extent = tenon_view_span(&x->view, axis, axis + 1);
  tensor is_extreme = OP(bitwise_or, OP(equal, x, extreme), OP(not_equal, x, x));
  tensor positions = tn_along(d, ARANGE(0, extent), x->view.rank, axis);
  INTO(to, min, OP(where, is_extreme, positions, extent), INTS(axis), INT(POSITION_KEEPDIM));
}

DERIVATION(argmax) { find(d, in, OUT(0), OP(max, IN(POSITION_X), INTS(INT(POSITION_AXIS)), 1)); }
DERIVATION(argmin) { find(d, in, OUT(0), OP(min, IN(POSITION_X), INTS(INT(POSITION_AXIS)), 1)); }

INFER(cumsum) {
  const tenon_view *x = VIEW(CUMSUM_X);
  tn_set_shape(out[0], x->rank, x->shape);
  return tn_wrap_axis(ctx, "axis", &INT(CUMSUM_AXIS), x->rank, "x");
}

#define KEEPDIM TN_FLAG("keepdim", "to keep the axes, with extent 1", "0")
// clang-format off
#define REDUCE(name, infer, types, text, ...) \
  {#name, infer, .doc = text, .dtypes = types, \
   .arguments = {TN_KEY("x", "the elements"), \
     TN_PARAM(INT_LIST, "axis", "the axes to reduce; [] for all", .default_text = "[]"), KEEPDIM}, \
   .outputs = {TN_TENSOR("out", "in the dtype of x")}, .family = "reduce", \
   .for_kernels = "`axis` lists every axis to reduce, ascending. `x` may be empty.", __VA_ARGS__}
#define POSITION(name, extreme) \
  {#name, infer_position, \
   .doc = "The position of the first " #extreme "imum along an axis. A NaN wins.", \
   .dtypes = TN_ORDERED, .arguments = {TN_KEY("x", "the elements"), TN_AXIS, KEEPDIM}, \
   .outputs = {TN_TENSOR("out", "int64")}, .family = "position", \
   TN_DERIVED(name, #extreme " equal not_equal bitwise_or:b arange:l where:l min:l")}
// clang-format on
#define PRIMITIVE .since = 1, .primitive = TN_REDUCE

const tn_builtin tn_reduce_ops[] = {
    REDUCE(sum, infer_reduce, TENON_NUMBERS, "The sum over some axes; 0 of no elements.",
           PRIMITIVE),
    REDUCE(prod, infer_reduce, TN_REALS, "The product over some axes; 1 of no elements.",
           PRIMITIVE),
    REDUCE(max, infer_extreme, TN_ORDERED,
           "The maximum over some axes, none empty. A NaN wins; of +0 and -0, either may.",
           PRIMITIVE),
    REDUCE(min, infer_extreme, TN_ORDERED, "The minimum, likewise.", PRIMITIVE),
    REDUCE(mean, infer_reduce, TENON_FLOATS, "The mean over some axes; NaN of no elements.",
           TN_DERIVED(mean, "sum divide")),
    REDUCE(sum_of_squares, infer_reduce, TENON_FLOATS,
           "The sum of x * x over some axes, from which a norm is made.",
           TN_DERIVED(sum_of_squares, "multiply sum")),
    POSITION(argmax, max),
    POSITION(argmin, min),
    {"cumsum", infer_cumsum, .doc = "The running sum along an axis, in the dtype of x.",
     .dtypes = TN_REALS, .arguments = {TN_KEY("x", "the terms"), TN_AXIS},
     .outputs = {TN_TENSOR("out", "element i sums the terms up to and including i")}, .since = 1,
     .primitive = TN_SCAN,
     .for_kernels = "Rank 0 has axis 0 and counts as one line of one element."},
};
