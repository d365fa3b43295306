/* Ops that sum, or the like, over some axes. */
#include "views.h"

/* Applies an op over the node's axes. */
static tensor over_axes(call *c, const tenon_op *op, tensor x, bool keeps) {
  const tenon_ints axes = ints_from(c, "axes", 1);
  if (!axes.count && INT("noop_with_empty_axes", 0)) {
    return x;
  }
  int64_t distinct[TENON_MAX_RANK];
  int64_t count = 0;
  for (unsigned set = axes_in(most(rank_of(x), 1), axes); set; set &= set - 1) {
    distinct[count++] = __builtin_ctz(set);
  }
  const tenon_ints named = {distinct, count};
  return APPLY(op, (tensor[3]){NULL}, x, named, keeps);
}

static tensor reduced(call *c, tensor x) {
  return over_axes(c, c->node->op, x, INT("keepdims", 1));
}

static tensor squared(call *c, tensor x) { return OP(multiply, x, x); }

static void reduce(call *c) { GIVE(reduced(c, IN(0))); }
static void l1(call *c) { GIVE(reduced(c, OP(abs, IN(0)))); }
static void l2(call *c) { GIVE(OP(sqrt, reduced(c, squared(c, IN(0))))); }
static void sum_square(call *c) { GIVE(reduced(c, squared(c, IN(0)))); }
static void log_sum(call *c) { GIVE(OP(log, reduced(c, IN(0)))); }

static tenon_scalar bound(tenon_dtype dtype, bool upper) {
  if (is_float(dtype)) {
    return tenon_scalar_float(upper ? INFINITY : -INFINITY);
  }
  const int64_t top = INT64_MAX >> (64 - tenon_dtype_bits(dtype));
  return tenon_scalar_int(dtype == TENON_BOOL    ? upper
                          : dtype == TENON_UINT8 ? upper * UINT8_MAX
                          : upper                ? top
                                                 : -top - 1);
}

/* The maximum of nothing is the least value of the dtype, where Tenon has none. */
static void extreme(call *c) {
  tensor x = IN(0);
  if (tenon_tensor_count(x)) {
    GIVE(reduced(c, x));
    return;
  }
  tensor nothing = OP(full, shape_of(x), 0, (tenon_dtype)TENON_INT64);
  tensor shaped = over_axes(c, c->on->ops[OP_sum], nothing, INT("keepdims", 1));
  GIVE(OP(full, shape_of(shaped), bound(dtype_of(x), c->node->op != c->on->ops[OP_max]),
          dtype_of(x)));
}

static void log_sum_exp(call *c) {
  tensor x = IN(0);
  if (!tenon_tensor_count(x)) {
    log_sum(c);
    return;
  }
  tensor peak = over_axes(c, c->on->ops[OP_max], x, true);
  peak = OP(where, OP(less_than, OP(abs, peak), INFINITY), peak, 0);
  tensor rest = OP(log, reduced(c, OP(exp, OP(subtract, x, peak))));
  GIVE(OP(add, rest, reshaped(c, peak, shape_of(rest))));
}

static void global_pool(call *c) {
  static const int64_t spatial[] = {2, 3, 4, 5, 6, 7, 8};
  tensor x = IN(0);
  expect_rank("X", x, 3, TENON_MAX_RANK);
  const tenon_ints axes = {spatial, rank_of(x) - 2};
  GIVE(ROW_OP(x, axes, 1));
}

static void cumulative_sum(call *c) {
  const int64_t axis = int_from(c, 1, 0);
  const bool reverse = INT("reverse", 0);
  tensor x = reverse ? flipped(c, IN(0), axis) : IN(0);
  const int64_t rest = extent(x, axis) - 1;
  tensor sums = NULL;
  if (INT("exclusive", 0) && rest >= 0) {
    sums = OP(full, shape_of(x), 0, dtype_of(x));
    INTO(sliced(c, sums, axis, 1, rest), cumsum, sliced(c, x, axis, 0, rest), axis);
  } else {
    sums = OP(cumsum, x, axis);
  }
  GIVE(reverse ? flipped(c, sums, axis) : sums);
}

static void lp_normalization(call *c) {
  tensor x = IN(0);
  const bool is_l1 = INT("p", 2) == 1;
  tensor norm = OP(sum, is_l1 ? OP(abs, x) : squared(c, x), INTS(INT("axis", -1)), 1);
  GIVE(OP(where, OP(equal, norm, 0), 0, OP(divide, x, is_l1 ? norm : OP(sqrt, norm))));
}

const translation reduce_rows[] = {
    {"CumSum", 11, cumulative_sum, "cumsum full"},
    {"GlobalAveragePool", 1, global_pool, "mean"},
    {"GlobalMaxPool", 1, global_pool, "max"},
    {"LpNormalization", 1, lp_normalization, "sum abs multiply sqrt divide equal where", WIDENS,
     "p=1|2"},
    {"ReduceL1", 1, l1, "sum abs"},
    {"ReduceL2", 1, l2, "sum multiply sqrt", WIDENS},
    {"ReduceLogSum", 1, log_sum, "sum log", WIDENS},
    {"ReduceLogSumExp", 1, log_sum_exp, "sum max abs less_than where subtract exp log add", WIDENS},
    {"ReduceMax", 1, extreme, "max full full:l sum:l", SHAPES},
    {"ReduceMean", 1, reduce, "mean"},
    {"ReduceMin", 1, extreme, "min full full:l sum:l", SHAPES},
    {"ReduceProd", 1, reduce, "prod", SHAPES},
    {"ReduceSum", 1, reduce, "sum", SHAPES},
    {"ReduceSumSquare", 1, sum_square, "sum multiply", WIDENS},
    {0},
};
