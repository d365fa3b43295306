/* matmul and linear. The case's shape is the batch, then M, K and N. NAME.vector=1 gives an operand
 * rank 1, and the bits of NAME.ones count from an operand's last axis, so the batch starts at 4. */
#include "shapes.h"
#include "total.h"

typedef struct matrices {
  const kit_tensor *tensor;
  const double *values; /* of a float */
  kit_tensor batch;     /* only a shape */
  int64_t lines;        /* M or N */
  int64_t line_step, inner_step;
} matrices;

static matrices add_matrices(kit_call *call, const char *name, int32_t batch_rank, int64_t lines,
                             bool inner_first) {
  const kit_case *test = call->test;
  const int64_t inner = test->shape[test->rank - 2];
  const bool is_vector = kit_setting_int(call, name, "vector", 0);
  int64_t shape[TENON_MAX_RANK];
  memcpy(shape, test->shape, sizeof shape);
  shape[batch_rank + inner_first] = lines;
  shape[batch_rank + !inner_first] = inner;
  const kit_tensor *tensor =
      is_vector ? kit_input(call, name, 1, &inner)
                : kit_broadcast_operand(call, name, test->dtype, batch_rank + 2, shape);
  matrices of = {tensor, .lines = is_vector ? 1 : lines};
  kit_require(call, is_vector ||
                        (tensor->rank >= 2 && memcmp(tensor->shape + tensor->rank - 2,
                                                     shape + batch_rank, 2 * sizeof *shape) == 0));
  of.line_step = inner_first ? 1 : inner;
  of.inner_step = inner_first ? of.lines : 1;
  of.batch.rank = (int32_t)kit_max(tensor->rank - 2, 0);
  memcpy(of.batch.shape, tensor->shape, sizeof shape);
  of.batch.count = kit_span(tensor->shape, 0, of.batch.rank);
  of.values = tensor->format.class == KIT_FLOAT ? kit_doubles(call, tensor) : NULL;
  return of;
}

static void multiply(kit_call *call, const matrices *x, const matrices *y, const kit_tensor *bias) {
  const int64_t inner = call->test->shape[call->test->rank - 2];
  kit_tensor batch = {.rank = (int32_t)kit_max(x->batch.rank, y->batch.rank)};
  for (int32_t back = 1; back <= batch.rank; back++) {
    const int64_t of_x = back <= x->batch.rank ? x->batch.shape[x->batch.rank - back] : 1;
    const int64_t of_y = back <= y->batch.rank ? y->batch.shape[y->batch.rank - back] : 1;
    batch.shape[batch.rank - back] = of_x == 1 ? of_y : of_x;
  }
  batch.count = kit_span(batch.shape, 0, batch.rank);
  int64_t shape[TENON_MAX_RANK];
  memcpy(shape, batch.shape, sizeof shape);
  int32_t rank = batch.rank;
  shape[rank] = x->lines;
  rank += x->tensor->rank > 1;
  shape[rank] = y->lines;
  rank += y->tensor->rank > 1;
  kit_tensor *out = kit_result(call, "out", call->test->dtype, rank, shape);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    const int64_t column = i % y->lines, row = i / y->lines % x->lines, n = i / y->lines / x->lines;
    int64_t a = kit_broadcast_index(&x->batch, &batch, n) * x->lines * inner + row * x->line_step;
    int64_t b =
        kit_broadcast_index(&y->batch, &batch, n) * y->lines * inner + column * y->line_step;
    kit_total total = {0};
    uint64_t whole = 0;
    for (int64_t k = 0; k < inner; k++, a += x->inner_step, b += y->inner_step) {
      if (x->values && y->values) {
        kit_total_add(&total, (kit_wide)x->values[a] * y->values[b]);
      } else {
        whole += kit_part(x->tensor, a) * kit_part(y->tensor, b);
      }
    }
    if (bias) {
      kit_total_add(&total, kit_get(bias, column));
    }
    if (x->values) {
      kit_put_total(call, out, i, &total, 0);
    } else {
      kit_put_integer(out, i, whole);
    }
  }
}

static void build_product(kit_call *call) {
  const kit_case *test = call->test;
  const bool is_linear = kit_is_op(call->op, "linear");
  if (!kit_require(call, test->rank >= 3 && call->tiles == 1)) {
    return;
  }
  const int32_t batch_rank = test->rank - 3;
  const int64_t *columns = &test->shape[batch_rank + 2];
  const bool transpose_x = !is_linear && kit_flag_attribute(call, "transpose_x", false);
  const bool transpose_y =
      kit_flag_attribute(call, is_linear ? "transpose_weight" : "transpose_y", false);
  const matrices x = add_matrices(call, "x", batch_rank, test->shape[batch_rank], transpose_x);
  const matrices y = add_matrices(call, is_linear ? "weight" : "y", is_linear ? 0 : batch_rank,
                                  *columns, !transpose_y);
  kit_require(call, !is_linear || y.tensor->rank == 2);
  multiply(call, &x, &y, is_linear ? kit_optional(call, "bias", 1, columns) : NULL);
}

static kit_case *with_options(kit_plan *plan, kit_case *test) {
  if (kit_is_op(plan->reference, "linear")) {
    return kit_maybe_without(plan, kit_with_flag(plan, test, "transpose_weight"), "bias");
  }
  kit_with_flag(plan, kit_with_flag(plan, test, "transpose_x"), "transpose_y");
  for (int k = 0; test->rank > 3 && k < 2; k++) {
    const int64_t way = kit_below(&plan->random, 4);
    if (way == 0) {
      kit_case_set(test, k ? "y" : "x", "drop", "%d",
                   (int)kit_between(&plan->random, 1, test->rank - 3));
    } else if (way == 1) {
      kit_case_set(test, k ? "y" : "x", "ones", "%d",
                   4 * (int)kit_below(&plan->random, 1 << (test->rank - 3)));
    }
  }
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  return with_options(plan, kit_add_any(plan, (int32_t)kit_between(&plan->random, 3, 5), 4 * most));
}

static kit_case *add(kit_plan *plan, int32_t rank, const int64_t *shape) {
  return with_options(plan, kit_add(plan, rank, shape));
}

static void plan_product(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t rank = 3; rank <= TENON_MAX_RANK; rank++) {
    with_options(plan, kit_add_any(plan, rank, 4000));
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    int64_t shape[] = {7, 5, 19};
    shape[i % 3] = kit_widths[i];
    add(plan, 3, shape);
  }
  kit_family(plan, "tiles");
  for (int i = 0; i < 8; i++) {
    add(plan, KIT_SHAPE(kit_widths[9 + i], kit_widths[17 - i], kit_widths[9 + (5 * i + 3) % 11]));
  }
  kit_family(plan, "vectors");
  add(plan, KIT_SHAPE(1, 259, 67));
  add(plan, KIT_SHAPE(67, 259, 1));
  for (int i = 0; i < (kit_is_op(plan->reference, "linear") ? 1 : 6); i++) {
    kit_case *test = i < 3 ? add(plan, KIT_SHAPE(5, 37, 6)) : add(plan, KIT_SHAPE(2, 5, 37, 6));
    for (int k = 0; k < 2; k++) {
      if ((i % 3 + 1) >> k & 1) {
        const int ones = kit_case_find(test, k ? "y.ones" : "x.ones");
        const int drop = kit_case_find(test, k ? "y.drop" : "x.drop");
        if (ones >= 0 || drop >= 0) {
          kit_case_unset(test, (int)kit_max(ones, drop));
        }
        kit_case_set(test, k ? "y" : "x", "vector", "1");
      }
    }
  }
  kit_family(plan, "values");
  for (int data = 0; data < KIT_DATA_PATTERNS; data++) {
    add(plan, KIT_SHAPE(9, 3, 21))->data = data;
  }
  kit_family(plan, "empty");
  add(plan, KIT_SHAPE(3, 0, 5));
  add(plan, KIT_SHAPE(0, 2, 5));
  add(plan, KIT_SHAPE(0, 3, 2, 5));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  add(plan, KIT_SHAPE(37, 1031, 41))->data = KIT_DATA_SMALL;
  if (kit_wants_bulk(plan)) {
    add(plan, KIT_SHAPE(197, 389, 263));
    add(plan, KIT_SHAPE(1031, 2, 1033));
  }
}

KIT_OPS(matmul, {"matmul", KIT_REALS, build_product, plan_product, .longest = 1 << 17},
        {"linear", KIT_FLOATS, build_product, plan_product, .longest = 1 << 17});
