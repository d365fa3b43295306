/* cummax, cummin and their gradients. */
#include <math.h>

#include "../cases/sums.h"
#include "ops.h"

typedef struct lines {
  int64_t axis, outer, length, inner;
} lines;

static bool measure(kit_call *call, lines *all) {
  const kit_case *test = call->test;
  all->axis = kit_axis(test->axis, test->rank);
  if (!kit_require(call, all->axis > 0 || (all->axis == 0 && test->tiles <= 1))) {
    return false;
  }
  all->outer = kit_span(test->shape, 0, all->axis);
  all->length = test->rank ? test->shape[all->axis] : 1;
  all->inner = kit_span(test->shape, all->axis + 1, test->rank);
  return kit_require(call, !test->index32 || all->length <= INT32_MAX);
}

static bool takes_over(const kit_format *format, uint64_t next, uint64_t best, bool is_max) {
  if (format->class == KIT_UNSIGNED) {
    return is_max ? next >= best : next <= best;
  }
  if (format->class != KIT_FLOAT) {
    const int64_t a = kit_to_integer(format, next), b = kit_to_integer(format, best);
    return is_max ? a >= b : a <= b;
  }
  const double a = kit_to_double(format, next), b = kit_to_double(format, best);
  return isnan(a) || (is_max ? a >= b : a <= b);
}

static void build_scan(kit_call *call) {
  const kit_case *test = call->test;
  const bool is_max = strcmp(test->op, "cummax") == 0;
  lines all;
  if (!measure(call, &all)) {
    return;
  }
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  kit_integer(call, "axis", TENON_KIND_INT, test->axis);
  kit_integer(call, "dtype", TENON_KIND_DTYPE, kit_index_dtype(test));
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, test->shape);
  kit_tensor *indices = kit_result(call, "indices", kit_index_dtype(test), test->rank, test->shape);
  for (int64_t i = 0; kit_ready(call) && i < x->count;) {
    for (int64_t position = 0; position < all.length; position++) {
      for (int64_t column = 0; column < all.inner; column++, i++) {
        const int64_t before = i - all.inner;
        if (position == 0 ||
            takes_over(&x->format, kit_part(x, i), kit_part(out, before), is_max)) {
          kit_set(out, i, x->data, i);
          kit_store(indices->data, indices->format.bytes, i, (uint64_t)position);
        } else {
          kit_set(out, i, out->data, before);
          kit_set(indices, i, indices->data, before);
        }
      }
    }
  }
}

static void build_scan_grad(kit_call *call) {
  const kit_case *test = call->test;
  lines all;
  if (!measure(call, &all)) {
    return;
  }
  kit_shape_only(call, "x", test->rank, test->shape);
  const kit_tensor *indices =
      kit_indices(call, "indices", test->rank, test->shape, all.axis, all.length);
  const kit_tensor *out_grad = kit_input(call, "out_grad", test->rank, test->shape);
  kit_integer(call, "axis", TENON_KIND_INT, test->axis);
  kit_integer(call, "dtype", TENON_KIND_DTYPE, kit_index_dtype(test));
  const kit_sums sums =
      kit_sums_begin(call, kit_result(call, "x_grad", test->dtype, test->rank, test->shape));
  for (int64_t i = 0; kit_ready(call) && i < out_grad->count;) {
    for (int64_t position = 0; position < all.length; position++) {
      for (int64_t column = 0; column < all.inner; column++, i++) {
        kit_sums_add(&sums, i + (kit_integer_at(indices, i) - position) * all.inner, out_grad, i);
      }
    }
  }
  kit_sums_end(call, &sums);
}

static bool is_gradient(const kit_plan *plan) { return strstr(plan->op, "_grad") != NULL; }

static kit_case *along(kit_plan *plan, kit_case *test, int64_t axis) {
  static const int64_t data[] = {KIT_DATA_NOISE,   KIT_DATA_SMALL,    KIT_DATA_RISING,
                                 KIT_DATA_FALLING, KIT_DATA_RARE_NAN, KIT_DATA_CLOSE};
  kit_random *random = &plan->random;
  test->axis = axis - kit_max(test->rank, 1) * kit_below(random, 2);
  test->index32 = kit_below(random, 2);
  if (is_gradient(plan)) {
    test->index = kit_below(random, KIT_INDEX_PATTERNS);
    test->mixed = kit_below(random, 8) == 0;
  } else {
    test->data = KIT_PICK(random, data);
  }
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 4), most);
  along(plan, test, kit_below(&plan->random, test->rank));
  if (kit_below(&plan->random, 3) == 0) {
    test->data = kit_below(&plan->random, KIT_DATA_PATTERNS);
  }
  return test;
}

/* Kernels differ for short rows, for columns and for one long line. */
static kit_case *add_form(kit_plan *plan, int64_t form) {
  switch (form % 3) {
  case 0: return along(plan, kit_add(plan, KIT_SHAPE(5, 83)), 1);
  case 1: return along(plan, kit_add(plan, KIT_SHAPE(2, 9, 75)), 1);
  default: return along(plan, kit_add(plan, KIT_SHAPE(1301)), 0);
  }
}

static void plan_reported(kit_plan *plan) {
  kit_family(plan, "reported");
  kit_add(plan, KIT_SHAPE(5))->data = KIT_DATA_ONE_NAN;
  kit_add(plan, KIT_SHAPE(3))->data = KIT_DATA_ONES;
  along(plan, kit_add(plan, KIT_SHAPE(4, 10)), 1)->layout = KIT_LAYOUT_TRANSPOSED;
  along(plan, kit_add(plan, KIT_SHAPE(10, 0)), 0);
  along(plan, kit_add(plan, KIT_SHAPE(10, 0)), 1);
  for (int64_t columns = 1; is_gradient(plan) && columns <= 3; columns += 2) {
    kit_case *test = kit_add(plan, KIT_SHAPE(5000, columns));
    test->data = KIT_DATA_ONES;
    test->index = KIT_INDEX_FIRST;
  }
}

static void plan_indices(kit_plan *plan) {
  kit_family(plan, "indices");
  for (int i = 0; i < 3 * KIT_INDEX_PATTERNS; i++) {
    add_form(plan, i)->index = i / 3;
  }
  kit_family(plan, "bad-index");
  for (int i = 0; i < 6 * (KIT_BAD_KINDS - 1); i++) {
    kit_case *test = add_form(plan, i);
    test->bad = 1 + i / 6;
    test->index32 = i % 2;
  }
}

static void plan_large(kit_plan *plan) {
  static const int64_t data[] = {KIT_DATA_SMALL, KIT_DATA_RARE_NAN, KIT_DATA_RISING,
                                 KIT_DATA_FALLING, KIT_DATA_NOISE};
  static const int64_t indices[] = {KIT_INDEX_RUNS, KIT_INDEX_NEARLY, KIT_INDEX_RANDOM};
  kit_family(plan, "large");
  /* What crosses from one block of a long line to the next: a tie, a NaN, a run of indices. */
  for (int i = 0; i < (is_gradient(plan) ? KIT_LENGTH(indices) : KIT_LENGTH(data)); i++) {
    kit_case *test = along(plan, kit_add(plan, KIT_SHAPE(i ? 140009 : 270001)), 0);
    test->data = is_gradient(plan) && i ? KIT_DATA_NOISE : data[i];
    test->index = is_gradient(plan) ? indices[i % KIT_LENGTH(indices)] : 0;
  }
  along(plan, kit_add(plan, KIT_SHAPE(33001, 3)), 0);
  along(plan, kit_add(plan, KIT_SHAPE(23, 4133)), 0);
  along(plan, kit_add_tiled(plan, 140000, KIT_SHAPE(1, 61, 131)), 1);
  along(plan, kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(7, 1031)), 1);
  if (is_gradient(plan)) {
    kit_case *test = along(plan, kit_add(plan, KIT_SHAPE(140009)), 0);
    test->index = KIT_INDEX_SCAN;
    test->bad = kit_between(&plan->random, 1, KIT_BAD_KINDS - 1);
  }
  if (kit_wants_bulk(plan)) {
    along(plan, kit_add(plan, KIT_SHAPE(KIT_LARGE + 1)), 0);
    along(plan, kit_add_tiled(plan, kit_bulk(plan) / 3, KIT_SHAPE(3, 4099)), 1);
    along(plan, kit_add_tiled(plan, kit_bulk(plan) / 3, KIT_SHAPE(1, 67, 1040)), 1);
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    along(plan, kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(7, 4099)), 1)->index32 = 1;
  }
}

static void plan_scan(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t i = 0; i < 2 * (TENON_MAX_RANK + 1); i++) {
    const int64_t axis = kit_below(&plan->random, i / 2);
    along(plan, kit_add_any(plan, i / 2, 1500), axis);
  }
  plan_reported(plan);
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    along(plan, kit_add(plan, KIT_SHAPE(1 + i % 3, kit_widths[i])), 1);
    along(plan, kit_add(plan, KIT_SHAPE(1 + i % 2, 2 + i % 4, kit_widths[i])), 1);
  }
  kit_family(plan, "values");
  for (int i = 0; i < 3 * KIT_DATA_PATTERNS; i++) {
    add_form(plan, i)->data = i / 3;
  }
  if (is_gradient(plan)) {
    plan_indices(plan);
  }
  kit_add_common(plan, add_random);
  plan_large(plan);
}

KIT_OPS(scan, {"cummax", KIT_ORDERS, build_scan, plan_scan},
        {"cummin", KIT_ORDERS, build_scan, plan_scan},
        {"cummax_grad", KIT_ADDS, build_scan_grad, plan_scan},
        {"cummin_grad", KIT_ADDS, build_scan_grad, plan_scan});
