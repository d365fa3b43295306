/* reshape, transpose, concat and nonzero. The case's shape is that of x; for concat, that of out,
 * which `count` tensors share unevenly. */
#include "lines.h"

static void build_reshape(kit_call *call) {
  const kit_case *test = call->test;
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  /* The extents in reverse, of which `.open` may leave one to the core. */
  const int64_t open = kit_setting_int(call, "", "open", -1);
  int64_t *given = kit_call_allocate(call, TENON_MAX_RANK, sizeof *given),
          shape[TENON_MAX_RANK] = {0};
  for (int32_t i = 0; given && i < test->rank; i++) {
    shape[i] = test->shape[test->rank - 1 - i];
    given[i] = i == open && x->count ? -1 : shape[i];
  }
  kit_argument(call, "shape", TENON_KIND_INT_LIST)->ints = (tenon_ints){given, test->rank};
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, shape);
  if (kit_require(call, call->tiles == 1)) {
    memcpy(out->data, x->data, (size_t)kit_tensor_bytes(x));
  }
}

static void build_transpose(kit_call *call) {
  const kit_case *test = call->test;
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  /* The order follows from the seed, so that a case keeps its meaning as it loses axes. */
  int64_t *order = kit_call_allocate(call, TENON_MAX_RANK, sizeof *order),
          shape[TENON_MAX_RANK] = {0};
  if (!order) {
    return;
  }
  for (int32_t i = 0; i < test->rank; i++) {
    const int64_t other = kit_below(&call->random, i + 1);
    order[i] = order[other];
    order[other] = i % 2 ? i - test->rank : i;
  }
  for (int32_t i = 0; i < test->rank; i++) {
    shape[i] = test->shape[kit_axis(order[i], test->rank)];
  }
  kit_argument(call, "perm", TENON_KIND_INT_LIST)->ints = (tenon_ints){order, test->rank};
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, shape);
  for (int64_t i = 0; kit_require(call, call->tiles == 1) && i < out->count; i++) {
    int64_t to[TENON_MAX_RANK] = {0}, from[TENON_MAX_RANK] = {0};
    kit_unravel(out, i, to);
    for (int32_t axis = 0; axis < test->rank; axis++) {
      from[kit_axis(order[axis], test->rank)] = to[axis];
    }
    kit_set(out, i, x->data, kit_ravel(x, from));
  }
}

static void build_concat(kit_call *call) {
  const kit_case *test = call->test;
  const int64_t axis = kit_axis_attribute(call, "axis", test->rank, 0);
  kit_require(call, test->rank > 0 && test->count > 0 && test->count <= 64 && call->tiles == 1);
  kit_tensor *parts = kit_value_tensors(call, kit_argument(call, "x", TENON_KIND_TENSOR_LIST),
                                        test->count, test->dtype, test->rank, test->shape);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, test->shape);
  const kit_lines to = kit_lines_of(out, axis);
  for (int64_t k = 0, start = 0; kit_ready(call) && k < test->count;
       start += parts[k++].shape[axis]) {
    const int64_t left = to.length - start, tensors_left = test->count - k;
    parts[k].shape[axis] =
        tensors_left == 1 ? left : kit_below(&call->random, 2 * left / tensors_left + 1);
    parts[k].count = kit_span(parts[k].shape, 0, test->rank);
    kit_tensor_fill(call, &parts[k]);
    const kit_lines from = kit_lines_of(&parts[k], axis);
    for (int64_t i = 0; i < parts[k].count; i++) {
      const int64_t line = i / from.length, position = i % from.length;
      kit_set(out, kit_on_line(to, line, start + position), parts[k].data,
              kit_on_line(from, line, position));
    }
  }
}

static bool is_set(const kit_tensor *x, int64_t i) {
  return kit_get(x, i * x->format.parts) != 0 || kit_get(x, (i + 1) * x->format.parts - 1) != 0;
}

static void build_nonzero(kit_call *call) {
  const kit_case *test = call->test;
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  int64_t count = 0;
  for (int64_t i = 0; kit_require(call, call->tiles == 1) && i < x->count; i++) {
    count += is_set(x, i);
  }
  kit_tensor *out = kit_result(call, "out", TENON_INT64, KIT_SHAPE(count, test->rank));
  call->out->made_by_op = true;
  for (int64_t i = 0, found = 0; kit_ready(call) && i < x->count; i++) {
    if (is_set(x, i)) {
      kit_unravel(x, i, (int64_t *)out->data + found++ * test->rank);
    }
  }
}

static void choose_open(kit_plan *plan, kit_case *test) {
  kit_with(test, "open", kit_between(&plan->random, -1, test->rank - 1));
}

static void choose_count(kit_plan *plan, kit_case *test) {
  test->count = kit_between(&plan->random, 1, 6);
}

#define ROW(name, needs, ...)                                                                      \
  {                                                                                                \
#name, needs, build_##name, kit_plan_lines,                                                    \
        &(const kit_line_cases){__VA_ARGS__, .no_tiles = true }, .longest = 1 << 17                \
  }

KIT_OPS(copy, ROW(reshape, KIT_MOVES, choose_open), ROW(transpose, KIT_MOVES, NULL),
        ROW(concat, KIT_MOVES, choose_count, "axis", .least_rank = 1),
        ROW(nonzero, KIT_VALUES, NULL));
