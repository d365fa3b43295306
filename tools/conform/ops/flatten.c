/* flatten and flatten_grad: the same elements in another shape. */
#include "ops.h"

/* The merged shape's rank, or 0 if the axes are wrong. */
static int32_t merge_axes(const kit_case *test, int64_t *merged) {
  const int64_t start = kit_axis(test->axis, test->rank);
  const int64_t stop = kit_axis(test->stop_axis, test->rank);
  if (start < 0 || stop < start) {
    return 0;
  }
  int32_t rank = 0;
  merged[0] = 1;
  for (int64_t axis = 0; axis < test->rank; axis++) {
    if (axis > start && axis <= stop) {
      merged[rank - 1] *= test->shape[axis];
    } else {
      merged[rank++] = test->shape[axis];
    }
  }
  return rank ? rank : 1;
}

static void copy_elements(kit_call *call, kit_tensor *to, const kit_value *from) {
  call->same_bytes = true;
  call->out[0].in_place = call->test->in_place ? from : call->out[0].in_place;
  for (int64_t i = 0; kit_ready(call) && i < to->count; i++) {
    kit_set(to, i, from->tensors->data, i);
  }
}

static void build_flatten(kit_call *call) {
  const kit_case *test = call->test;
  int64_t merged[TENON_MAX_RANK];
  const int32_t rank = merge_axes(test, merged);
  if (kit_require(call, rank > 0)) {
    kit_input(call, "x", test->rank, test->shape);
    kit_integer(call, "start_axis", TENON_KIND_INT, test->axis);
    kit_integer(call, "stop_axis", TENON_KIND_INT, test->stop_axis);
    copy_elements(call, kit_result(call, "out", test->dtype, rank, merged), &call->in[0]);
  }
}

static void build_flatten_grad(kit_call *call) {
  const kit_case *test = call->test;
  int64_t merged[TENON_MAX_RANK];
  const int32_t rank = merge_axes(test, merged);
  if (kit_require(call, rank > 0)) {
    kit_shape_only(call, "x", test->rank, test->shape);
    kit_input(call, "out_grad", rank, merged);
    copy_elements(call, kit_result(call, "x_grad", test->dtype, test->rank, test->shape),
                  &call->in[1]);
  }
}

static kit_case *with_axes(kit_plan *plan, kit_case *test) {
  kit_random *random = &plan->random;
  const int64_t axes = kit_max(test->rank, 1);
  test->axis = kit_below(random, axes);
  test->stop_axis = kit_between(random, test->axis, axes - 1);
  test->axis -= axes * kit_below(random, 2);
  test->stop_axis -= axes * kit_below(random, 2);
  test->mixed = kit_below(random, 4) == 0;
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  return with_axes(plan, kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 5), most));
}

static void plan_flatten(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t i = 0; i < 3 * (TENON_MAX_RANK + 1); i++) {
    with_axes(plan, kit_add_any(plan, i / 3, 1500));
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    kit_add(plan, KIT_SHAPE(kit_widths[i]));
    with_axes(plan, kit_add(plan, KIT_SHAPE(2 + i % 3, kit_widths[i])));
  }
  kit_family(plan, "values");
  for (int data = 0; data < KIT_DATA_PATTERNS; data++) {
    kit_add(plan, KIT_SHAPE(3, 50))->data = data;
  }
  kit_family(plan, "empty");
  kit_add(plan, KIT_SHAPE(0));
  with_axes(plan, kit_add(plan, KIT_SHAPE(2, 0, 3)));
  kit_family(plan, "in-place");
  add_random(plan, 100)->in_place = 1;
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  for (int64_t length = 65535; length <= 65537; length++) {
    kit_add(plan, KIT_SHAPE(length));
  }
  kit_add_tiled(plan, kit_medium(plan), KIT_SHAPE(1, 4099));
  kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(3, 7, 1031))->stop_axis = -1;
  kit_add_tiled(plan, kit_wants_bulk(plan) ? kit_bulk(plan) : kit_bulk(plan) / 4, KIT_SHAPE(30011));
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(1000003));
  }
}

KIT_OPS(flatten, {"flatten", KIT_MOVES, build_flatten, plan_flatten},
        {"flatten_grad", KIT_MOVES, build_flatten_grad, plan_flatten});
