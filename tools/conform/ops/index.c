/* Ops that read or write at indices. The case's shape is that of the elements moved, and `count` is
 * the extent of the axis that is indexed. arr.ones and indices.ones are as for a broadcast. */
#include "shapes.h"
#include "total.h"

typedef struct indexing {
  int64_t axis;
  kit_tensor moved; /* only a shape */
  const kit_tensor *arr, *indices;
} indexing;

static void shape_of(kit_call *call, int64_t ones, int64_t axis, int64_t extent, int64_t *shape) {
  const kit_case *test = call->test;
  for (int32_t i = 0; i < test->rank; i++) {
    shape[i] = i == axis ? extent : ones >> (test->rank - 1 - i) & 1 ? 1 : test->shape[i];
  }
}

static indexing add_indexing(kit_call *call) {
  const kit_case *test = call->test;
  const bool selects = kit_is_op(call->op, "index_select");
  indexing of = {kit_axis_attribute(call, "axis", test->rank, 0), .moved.rank = test->rank};
  const int64_t length = test->shape[of.axis];
  const int64_t arr_ones =
      kit_is_op(call->op, "take_along_axis") ? kit_setting_int(call, "arr", "ones", 0) : 0;
  const int64_t index_ones = selects ? 0 : kit_setting_int(call, "indices", "ones", 0);
  int64_t shape[TENON_MAX_RANK] = {0};
  memcpy(of.moved.shape, test->shape, sizeof shape);
  of.moved.count = kit_span(test->shape, 0, test->rank);
  kit_require(call,
              test->rank > 0 && !(arr_ones & index_ones) && (of.moved.count || !test->bad) &&
                  (call->tiles == 1 || (of.axis > 0 && !selects && !arr_ones && !index_ones)));
  shape_of(call, arr_ones, of.axis, test->count, shape);
  of.arr = kit_input(call, selects ? "x" : "arr", test->rank, shape);
  shape_of(call, index_ones, of.axis, length, shape);
  of.indices = selects ? kit_indices(call, "index", 1, &length, 0, test->count)
                       : kit_indices(call, "indices", test->rank, shape, of.axis, test->count);
  return of;
}

/* The element of arr that an element moved comes from or goes to. */
static int64_t place_in_arr(const indexing *of, int64_t i) {
  int64_t position[TENON_MAX_RANK] = {0};
  kit_unravel(&of->moved, i, position);
  const int64_t at = of->indices->rank == 1 ? position[of->axis] : kit_ravel(of->indices, position);
  position[of->axis] = kit_integer_at(of->indices, at);
  return kit_ravel(of->arr, position);
}

static void build_take(kit_call *call) {
  const kit_case *test = call->test;
  const indexing of = add_indexing(call);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, test->shape);
  for (int64_t i = 0; kit_ready(call) && test->count && i < out->count; i++) {
    kit_set(out, i, of.arr->data, place_in_arr(&of, i));
  }
}

static bool has_sums(tenon_dtype dtype) {
  return dtype != TENON_BOOL && kit_format_of(dtype).class != KIT_OPAQUE;
}

static void build_put(kit_call *call) {
  const kit_case *test = call->test;
  const indexing of = add_indexing(call);
  const kit_tensor *values =
      kit_broadcast_operand(call, "values", test->dtype, test->rank, test->shape);
  const bool adds = kit_word_attribute(call, "reduce", "assign,add", 0);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, of.arr->shape);
  if (!kit_require(call, test->count > 0 && (!adds || has_sums(test->dtype)))) {
    return;
  }
  if (!adds) {
    memcpy(out->data, of.arr->data, (size_t)kit_tensor_bytes(out));
    for (int64_t i = 0; i < of.moved.count; i++) {
      kit_set(out, place_in_arr(&of, i), values->data, kit_broadcast_index(values, &of.moved, i));
    }
    return;
  }
  const kit_sums sums = kit_sums_begin(call, out);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    kit_sums_add(&sums, i, of.arr, i);
  }
  for (int64_t i = 0; kit_ready(call) && i < of.moved.count; i++) {
    kit_sums_add(&sums, place_in_arr(&of, i), values, kit_broadcast_index(values, &of.moved, i));
  }
  kit_put_sums(call, &sums);
}

static bool is_put(const kit_plan *plan) { return kit_is_op(plan->reference, "put_along_axis"); }

static kit_case *into(kit_plan *plan, kit_case *test, int64_t axis, int64_t extent) {
  kit_random *random = &plan->random;
  test->count = extent;
  test->index = kit_below(random, 3) ? KIT_INDEX_RANDOM : kit_below(random, KIT_INDEX_PATTERNS);
  test->index32 = kit_below(random, 2);
  if (is_put(plan) && has_sums(plan->dtype) && kit_below(random, 2)) {
    kit_case_set(test, "", "reduce", "add");
    test->data = kit_below(random, 2) ? KIT_DATA_NOISE : KIT_DATA_SMALL;
  }
  return kit_with(test, "axis", axis);
}

static kit_case *add_any(kit_plan *plan, int32_t rank, int64_t most) {
  kit_random *random = &plan->random;
  kit_case *test = kit_add_any(plan, rank, most);
  const int64_t axis = kit_between(random, -rank, rank - 1);
  into(plan, test, axis,
       kit_between(random, 1, kit_min(40, 4 * test->shape[kit_axis(axis, rank)])));
  if (!kit_is_op(plan->reference, "index_select") && kit_below(random, 2)) {
    const int ones = (int)kit_below(random, 1 << rank);
    kit_case_set(test, "indices", "ones", "%d", ones);
    kit_case_set(test, is_put(plan) ? "values" : "arr", "ones", "%d",
                 (int)kit_below(random, 1 << rank) & ~ones);
  }
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  return add_any(plan, (int32_t)kit_between(&plan->random, 1, 4), most);
}

static void plan_index(kit_plan *plan) {
  const bool selects = kit_is_op(plan->reference, "index_select");
  kit_family(plan, "ranks");
  for (int32_t rank = 1; rank <= TENON_MAX_RANK; rank++) {
    add_any(plan, rank, 600);
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    kit_case *test = into(plan, kit_add(plan, KIT_SHAPE(3, kit_widths[i])), i % 2, i % 2 ? 50 : 2);
    if (i % 4 == 0 && !selects) {
      kit_case_set(test, "indices", "ones", "1");
    }
  }
  kit_family(plan, "in-place");
  for (int i = 0; is_put(plan) && i < 6; i++) {
    kit_case *test = into(plan, kit_add(plan, KIT_SHAPE(5, 37)), i % 2, 11);
    kit_case_set(test, "out", "is", "arr");
    kit_case_set(test, "arr", "layout", "%s", i < 2 ? "dense" : i < 4 ? "gaps" : "transposed");
    kit_case_set(test, "values", "drop", "%d", i % 3);
  }
  kit_family(plan, "bad-index");
  for (int i = 0; i < 2 * (KIT_BAD_KINDS - 1); i++) {
    kit_case *test = into(plan, kit_add(plan, KIT_SHAPE(3, i % 3 ? 9 : 300)), i % 3 != 1, 6);
    test->bad = 1 + i / 2;
    test->index32 = i % 2;
  }
  if (!is_put(plan)) {
    into(plan, kit_add(plan, KIT_SHAPE(3, 2)), 0, 0)->bad = KIT_BAD_EXTENT;
  }
  kit_family(plan, "empty");
  into(plan, kit_add(plan, KIT_SHAPE(3, 0)), 1, 4);
  into(plan, kit_add(plan, KIT_SHAPE(0, 3)), 1, 4);
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  into(plan, kit_add(plan, KIT_SHAPE(70001)), 0, 5);
  into(plan, kit_add(plan, KIT_SHAPE(1031, 67)), 0, 301);
  if (kit_wants_bulk(plan) && !selects) {
    into(plan, kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(7, 1031)), 1, 1033);
  }
}

KIT_OPS(index, {"take_along_axis", KIT_MOVES, build_take, plan_index},
        {"put_along_axis", KIT_MOVES, build_put, plan_index},
        {"index_select", KIT_MOVES, build_take, plan_index, .longest = 1 << 17});
