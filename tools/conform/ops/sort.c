/* argsort and topk of x, which has the case's shape. */
#include <math.h>
#include <stdlib.h>

#include "lines.h"

typedef struct entry {
  kit_wide value;
  int64_t position;
  int direction;
} entry;

static int compare(const void *left, const void *right) {
  const entry *a = left, *b = right;
  const int order = isnan(a->value) || isnan(b->value)
                        ? !isnan(b->value) - !isnan(a->value)
                        : (a->value > b->value) - (a->value < b->value);
  return order ? order * a->direction : (a->position > b->position) - (a->position < b->position);
}

static void build_sort(kit_call *call) {
  const kit_case *test = call->test;
  const bool is_topk = kit_is_op(call->op, "topk");
  const int64_t axis = kit_axis_attribute(call, "axis", test->rank, -1);
  const bool descends = kit_flag_attribute(call, is_topk ? "largest" : "descending", is_topk);
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  int64_t shape[TENON_MAX_RANK];
  memcpy(shape, test->shape, sizeof shape);
  if (is_topk) {
    /* Held to the extent, so that a case keeps its meaning as it shrinks. */
    shape[axis] = kit_min(kit_setting_int(call, "", "k", 1), shape[axis]);
    kit_integer(call, "k", TENON_KIND_INT, shape[axis]);
  }
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, shape);
  kit_tensor *indices = kit_result(call, "indices", TENON_INT64, test->rank, shape);
  kit_require(call, test->rank > 0 && (axis > 0 || call->tiles == 1));
  const kit_lines from = kit_lines_of(x, axis), to = kit_lines_of(out, axis);
  entry *entries = kit_call_allocate(call, from.length, sizeof *entries);
  for (int64_t line = 0; entries && line < from.count; line++) {
    for (int64_t i = 0; i < from.length; i++) {
      entries[i] = (entry){kit_get(x, kit_on_line(from, line, i)), i, descends ? -1 : 1};
    }
    qsort(entries, (size_t)from.length, sizeof *entries, compare);
    for (int64_t i = 0; i < to.length; i++) {
      kit_set(out, kit_on_line(to, line, i), x->data, kit_on_line(from, line, entries[i].position));
      kit_put_integer(indices, kit_on_line(to, line, i), (uint64_t)entries[i].position);
    }
  }
}

static void choose_order(kit_plan *plan, kit_case *test) {
  const bool is_topk = kit_is_op(plan->reference, "topk");
  kit_with_flag(plan, test, is_topk ? "largest" : "descending");
  if (is_topk) {
    kit_with(test, "k", INT64_C(1) << kit_below(&plan->random, 8));
  }
}

static const kit_line_cases cases = {choose_order, "axis", .least_rank = 1};

KIT_OPS(sort, {"argsort", KIT_ORDERS, build_sort, kit_plan_lines, &cases, .longest = 1 << 17},
        {"topk", KIT_ORDERS, build_sort, kit_plan_lines, &cases, .longest = 1 << 17});
