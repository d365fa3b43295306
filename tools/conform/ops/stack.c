/* stack and stack_grad: `count` tensors of the case's shape, and one with an axis more. */
#include "ops.h"

typedef struct stacking {
  int64_t shape[TENON_MAX_RANK];
  int64_t outer, count, inner;
} stacking;

static bool measure(kit_call *call, stacking *stacked) {
  const kit_case *test = call->test;
  const int64_t axis = kit_axis(test->axis, test->rank + 1);
  if (!kit_require(call, test->rank < TENON_MAX_RANK && axis >= 0 && test->count > 0 &&
                             (axis > 0 || test->tiles <= 1))) {
    return false;
  }
  for (int64_t i = 0; i <= test->rank; i++) {
    stacked->shape[i] = i == axis ? test->count : test->shape[i - (i > axis)];
  }
  stacked->outer = kit_span(test->shape, 0, axis);
  stacked->count = test->count;
  stacked->inner = kit_span(test->shape, axis, test->rank);
  return true;
}

static void move_slice(const stacking *stacked, int64_t slice, kit_tensor *whole, kit_tensor *part,
                       bool into_whole) {
  for (int64_t outer = 0; outer < stacked->outer; outer++) {
    for (int64_t inner = 0; inner < stacked->inner; inner++) {
      const int64_t in_whole = (outer * stacked->count + slice) * stacked->inner + inner;
      const int64_t in_part = outer * stacked->inner + inner;
      if (into_whole) {
        kit_set(whole, in_whole, part->data, in_part);
      } else {
        kit_set(part, in_part, whole->data, in_whole);
      }
    }
  }
}

static void build_stack(kit_call *call) {
  const kit_case *test = call->test;
  stacking stacked;
  if (!measure(call, &stacked)) {
    return;
  }
  kit_tensor *x = kit_value_tensors(call, kit_argument(call, "x", TENON_KIND_TENSOR_LIST),
                                    test->count, test->dtype, test->rank, test->shape);
  kit_integer(call, "axis", TENON_KIND_INT, test->axis);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank + 1, stacked.shape);
  for (int64_t i = 0; kit_ready(call) && i < test->count; i++) {
    if (test->share == KIT_SHARE_TENSOR && i >= 2) {
      x[i] = x[i % 3 == 0];
    } else {
      kit_tensor_fill(call, &x[i]);
      /* Entries with unlike strides catch a kernel that takes the first one's for all. */
      x[i].layout = i % 3 == 2 ? KIT_LAYOUT_DENSE : x[i].layout;
    }
    move_slice(&stacked, i, out, &x[i], true);
  }
}

static bool is_absent(kit_call *call, int64_t slice) {
  const kit_case *test = call->test;
  switch (test->absent) {
  case KIT_ABSENT_FIRST: return slice == 0;
  case KIT_ABSENT_LAST: return slice == test->count - 1;
  case KIT_ABSENT_ALTERNATE: return slice % 2 == 1;
  case KIT_ABSENT_RANDOM: return kit_below(&call->random, 3) == 0;
  case KIT_ABSENT_MOST: return slice != test->seed % test->count;
  default: return test->absent == KIT_ABSENT_ALL;
  }
}

static void build_stack_grad(kit_call *call) {
  const kit_case *test = call->test;
  stacking stacked;
  if (!measure(call, &stacked)) {
    return;
  }
  kit_tensor *out_grad = kit_input(call, "out_grad", test->rank + 1, stacked.shape);
  kit_integer(call, "axis", TENON_KIND_INT, test->axis);
  const int64_t count = test->absent == KIT_ABSENT_SHORT ? (test->count + 1) / 2 : test->count;
  kit_tensor *x_grad = kit_value_tensors(call, kit_output(call, "x_grad", TENON_KIND_TENSOR_LIST),
                                         count, test->dtype, test->rank, test->shape);
  for (int64_t i = 0; kit_ready(call) && i < count; i++) {
    move_slice(&stacked, i, out_grad, &x_grad[i], false);
    x_grad[i].absent = is_absent(call, i);
    if (test->absent == KIT_ABSENT_EMPTY && i % 2 == 0) {
      x_grad[i].rank = 1;
      x_grad[i].shape[0] = x_grad[i].count = 0;
    }
  }
}

static bool is_gradient(const kit_plan *plan) { return strcmp(plan->op, "stack_grad") == 0; }

static kit_case *along(kit_plan *plan, kit_case *test, int64_t axis, int64_t count) {
  test->axis = axis - (test->rank + 1) * kit_below(&plan->random, 2);
  test->count = count;
  test->share = kit_below(&plan->random, 4) == 0 ? KIT_SHARE_ALLOCATION : KIT_SHARE_NONE;
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_random *random = &plan->random;
  const int64_t count = kit_between(random, 2, 9);
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(random, 1, 4), most / count);
  along(plan, test, kit_below(random, test->rank + 1), count);
  if (is_gradient(plan) && kit_below(random, 3) == 0) {
    test->absent = kit_below(random, KIT_ABSENT_ALL);
  }
  return test;
}

static void plan_lists(kit_plan *plan) {
  kit_family(plan, is_gradient(plan) ? "absent" : "aliased");
  for (int i = 0; i < (is_gradient(plan) ? 3 * (KIT_ABSENT_KINDS - 1) : 3); i++) {
    kit_case *test = along(plan, kit_add(plan, KIT_SHAPE(3, 35)), i % 3, 2 + i % 4 + i % 2);
    test->absent = is_gradient(plan) ? 1 + i / 3 : KIT_ABSENT_NONE;
    test->share = is_gradient(plan) ? test->share : KIT_SHARE_TENSOR;
  }
  for (int64_t count = 2; is_gradient(plan) && count <= 8; count *= 2) {
    along(plan, kit_add(plan, KIT_SHAPE(131)), 1, count)->absent = KIT_ABSENT_FIRST;
  }
  kit_family(plan, "many");
  static const int64_t counts[] = {16, 17, 33, 65, 130, 257};
  for (int i = 0; i < KIT_LENGTH(counts); i++) {
    kit_case *test = along(plan, kit_add(plan, KIT_SHAPE(2, 3)), i % 3, counts[i]);
    test->absent = is_gradient(plan) && i % 2 ? KIT_ABSENT_RANDOM : KIT_ABSENT_NONE;
  }
  along(plan, kit_add(plan, KIT_SHAPE(3)), 1, 4099)->share = KIT_SHARE_ALLOCATION;
  if (kit_wants_bulk(plan)) {
    along(plan, kit_add(plan, KIT_SHAPE(2, 2)), 1, 2051)->share = KIT_SHARE_NONE;
    along(plan, kit_add(plan, KIT_SHAPE(2)), 0, 66000)->share = KIT_SHARE_ALLOCATION;
  }
}

static void plan_large(kit_plan *plan) {
  const int64_t medium = kit_medium(plan);
  kit_family(plan, "large");
  along(plan, kit_add(plan, KIT_SHAPE(medium / 2 + 1)), 0, 3);
  along(plan, kit_add_tiled(plan, medium / 5, KIT_SHAPE(7, 259)), 1, 5);
  for (int64_t count = 2; count <= 4; count++) {
    along(plan, kit_add_tiled(plan, medium / count, KIT_SHAPE(1031)), 1, count);
  }
  kit_case *test = along(plan, kit_add_tiled(plan, medium / 4, KIT_SHAPE(3, 67)), 1, 4);
  test->absent = is_gradient(plan) ? KIT_ABSENT_FIRST : KIT_ABSENT_NONE;
  along(plan, kit_add_tiled(plan, KIT_LARGE / 3, KIT_SHAPE(5, 1027)), 1, 3);
  if (kit_wants_bulk(plan)) {
    along(plan, kit_add(plan, KIT_SHAPE(KIT_LARGE + 1)), 0, 3);
    along(plan, kit_add_tiled(plan, kit_bulk(plan) / 3, KIT_SHAPE(3, 4099)), 1, 3);
    along(plan, kit_add_tiled(plan, kit_bulk(plan) / 4, KIT_SHAPE(4099)), 1, 4);
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    along(plan, kit_add_tiled(plan, KIT_HUGE / 3, KIT_SHAPE(7, 4099)), 1, 3);
    along(plan, kit_add_tiled(plan, KIT_HUGE / 2, KIT_SHAPE(100003)), 1, 2);
  }
}

static void plan_stack(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t rank = 0; rank < TENON_MAX_RANK; rank++) {
    for (int64_t i = 0; i < kit_min(rank + 1, 3); i++) {
      const int64_t axes[] = {0, rank, kit_between(&plan->random, 1, rank - 1)};
      along(plan, kit_add_any(plan, rank, 600), axes[i], 2 + (rank + i) % 3);
    }
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    along(plan, kit_add(plan, KIT_SHAPE(3, kit_widths[i])), 1, 1 + i % 3);
    along(plan, kit_add(plan, KIT_SHAPE(kit_widths[i])), 1, 2 + i % 3);
  }
  kit_family(plan, "counts");
  for (int64_t count = 1; count <= 9; count++) {
    along(plan, kit_add(plan, KIT_SHAPE(149)), 1, count);
    along(plan, kit_add(plan, KIT_SHAPE(37, 2 + count % 3)), count % 2, count);
  }
  kit_family(plan, "reported");
  along(plan, kit_add(plan, KIT_SHAPE(2, 0)), 0, 2);
  along(plan, kit_add(plan, KIT_SHAPE(1)), 0, 2)->layout = KIT_LAYOUT_GAPS;
  plan_lists(plan);
  kit_add_common(plan, add_random);
  plan_large(plan);
}

KIT_OPS(stack, {"stack", KIT_MOVES, build_stack, plan_stack},
        {"stack_grad", KIT_MOVES, build_stack_grad, plan_stack});
