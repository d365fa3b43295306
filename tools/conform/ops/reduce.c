/* Ops that reduce axes of x, which has the case's shape, or sum along one. */
#include <float.h>

#include "formula.h"
#include "lines.h"
#include "total.h"

typedef struct reduction {
  kit_tensor *x, *out;
  kit_tensor kept; /* the shape of out with every axis */
  int64_t terms;
} reduction;

static reduction reduce_over(kit_call *call, uint32_t axes, tenon_dtype dtype) {
  const kit_case *test = call->test;
  const bool keepdim = kit_flag_attribute(call, "keepdim", false);
  reduction r = {kit_input(call, "x", test->rank, test->shape), .kept.rank = test->rank,
                 .terms = 1};
  int64_t shape[TENON_MAX_RANK] = {0};
  int32_t rank = 0;
  for (int32_t axis = 0; kit_ready(call) && axis < test->rank; axis++) {
    const bool goes = axes >> axis & 1;
    r.kept.shape[axis] = goes ? 1 : test->shape[axis];
    r.terms *= goes ? test->shape[axis] : 1;
    shape[rank] = r.kept.shape[axis];
    rank += keepdim || !goes;
  }
  kit_require(call, call->tiles == 1 || !(axes & 1));
  r.out = kit_result(call, "out", dtype, rank, shape);
  r.kept.count = r.out->count;
  return r;
}

static reduction reduce(kit_call *call) {
  const tenon_ints list = kit_ints_attribute(call, "axis", (tenon_ints){0});
  uint32_t axes = list.count ? 0 : ~0U;
  for (int64_t i = 0; i < list.count; i++) {
    const int64_t axis = kit_axis(list.items[i], call->test->rank);
    axes |= kit_require(call, axis >= 0 && !(axes >> axis & 1)) ? 1U << axis : 0;
  }
  return reduce_over(call, axes, call->test->dtype);
}

static int64_t place_of(const reduction *r, int64_t index) {
  return kit_broadcast_index(&r->kept, r->x, index);
}

static void build_sum(kit_call *call) {
  const reduction r = reduce(call);
  const kit_sums sums = kit_sums_begin(call, r.out);
  for (int64_t i = 0; kit_ready(call) && i < r.x->count; i++) {
    kit_sums_add(&sums, place_of(&r, i), r.x, i);
  }
  kit_put_sums(call, &sums);
}

static void build_mean(kit_call *call) {
  const reduction r = reduce(call);
  kit_total *totals = kit_call_allocate(call, r.out->count, sizeof *totals);
  for (int64_t i = 0; totals && i < r.x->count; i++) {
    kit_total_add(&totals[place_of(&r, i)], kit_get(r.x, i));
  }
  for (int64_t i = 0; totals && i < r.out->count; i++) {
    /* The sum may overflow before it is divided. */
    const kit_wide size = totals[i].magnitude;
    const bool fits = size < kit_largest(&r.out->format) / 2;
    kit_put_bounded(call, r.out, i, totals[i].sum / r.terms,
                    fits ? size / kit_max(r.terms, 1) : size, (double)r.terms + 8);
  }
}

static void build_sum_of_squares(kit_call *call) {
  const reduction r = reduce(call);
  kit_total *totals = kit_call_allocate(call, r.out->count, sizeof *totals);
  for (int64_t i = 0; totals && i < r.x->count; i++) {
    kit_total_add(&totals[place_of(&r, i)], kit_get(r.x, i) * kit_get(r.x, i));
  }
  for (int64_t i = 0; totals && i < r.out->count; i++) {
    kit_put_total(call, r.out, i, &totals[i], 0);
  }
}

/* A long product of noise would leave a float's range, and give an integer 0. */
static void tame_factors(const reduction *r) {
  for (int64_t i = 0; i < r->x->count; i++) {
    const kit_wide value = kit_get(r->x, i);
    if (r->x->format.class == KIT_FLOAT) {
      kit_put(r->x, i, copysignl(1 + (fabsl(value) - 1.25L) / (2 + r->terms / 32.0L), value));
    } else {
      kit_put_integer(r->x, i, kit_part(r->x, i) | 1);
    }
  }
  kit_tensor_changed(r->x);
}

static void build_prod(kit_call *call) {
  const reduction r = reduce(call);
  /* `most` and `least` are as far as a partial product can go. */
  struct {
    kit_wide value, most, least;
    uint64_t bits;
  } *products = kit_call_allocate(call, r.out->count, sizeof *products);
  if (!products) {
    return;
  }
  if (call->data == KIT_DATA_NOISE) {
    tame_factors(&r);
  }
  for (int64_t i = 0; i < r.out->count; i++) {
    products[i].value = products[i].most = products[i].least = products[i].bits = 1;
  }
  const bool is_float = r.x->format.class == KIT_FLOAT, is_wide = r.x->format.bytes == 8;
  const kit_wide top = kit_largest(&r.x->format) / 2, bottom = is_wide ? DBL_MIN : FLT_MIN;
  for (int64_t i = 0; i < r.x->count; i++) {
    const int64_t at = place_of(&r, i);
    const kit_wide value = kit_get(r.x, i), size = isnormal(value) ? fabsl(value) : 1;
    products[at].bits *= kit_part(r.x, i);
    if (is_float && products[at].most < top && products[at].least > bottom) {
      products[at].value *= value;
      *(size > 1 ? &products[at].most : &products[at].least) *= size;
    }
  }
  for (int64_t i = 0; i < r.out->count; i++) {
    const kit_wide value = products[i].value;
    if (!is_float) {
      kit_put_integer(r.out, i, products[i].bits);
    } else if (products[i].most < top && products[i].least > bottom) {
      kit_put_bounded(call, r.out, i, value, fabsl(value), (double)r.terms);
    } else {
      kit_put_within(call, r.out, i, value, INFINITY);
    }
  }
}

static void build_extreme(kit_call *call) {
  const reduction r = reduce(call);
  const bool is_max = kit_is_op(call->op, "max");
  kit_require(call, r.terms > 0);
  kit_wide *best = kit_call_allocate(call, r.out->count, sizeof *best);
  for (int64_t i = 0; best && i < r.out->count; i++) {
    best[i] = is_max ? -INFINITY : INFINITY;
  }
  for (int64_t i = 0; best && i < r.x->count; i++) {
    kit_wide *one = &best[place_of(&r, i)];
    *one = (is_max ? kit_greater : kit_lesser)(*one, kit_get(r.x, i));
  }
  for (int64_t i = 0; best && i < r.out->count; i++) {
    kit_put_within(call, r.out, i, best[i], 0);
  }
}

static void build_position(kit_call *call) {
  const int64_t axis = kit_axis_attribute(call, "axis", call->test->rank, -1);
  const reduction r = reduce_over(call, 1U << axis, TENON_INT64);
  const int sign = kit_is_op(call->op, "argmax") ? 1 : -1;
  const kit_lines lines = kit_lines_of(r.x, axis);
  for (int64_t line = 0; kit_require(call, r.terms > 0) && line < lines.count; line++) {
    kit_wide best = -INFINITY;
    for (int64_t i = 0; i < lines.length && !isnan(best); i++) {
      const kit_wide value = sign * kit_get(r.x, kit_on_line(lines, line, i));
      if (!(value <= best)) {
        best = value;
        kit_put_integer(r.out, line, (uint64_t)i);
      }
    }
  }
}

static void build_cumsum(kit_call *call) {
  const kit_case *test = call->test;
  const int64_t axis = kit_axis_attribute(call, "axis", test->rank, -1);
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, test->shape);
  const kit_lines lines = kit_lines_of(x, axis);
  kit_require(call, axis > 0 || call->tiles == 1);
  const kit_sums sums = kit_sums_begin(call, out);
  for (int64_t i = 0; kit_ready(call) && i < x->count; i++) {
    if (i / lines.step % lines.length && sums.tallies) {
      sums.tallies[i] = sums.tallies[i - lines.step];
    } else if (i / lines.step % lines.length) {
      kit_set(out, i, out->data, i - lines.step);
    }
    kit_sums_add(&sums, i, x, i);
  }
  kit_put_sums(call, &sums);
}

static void choose_keepdim(kit_plan *plan, kit_case *test) {
  kit_with_flag(plan, test, "keepdim");
  if (plan->dtype == TENON_BOOL && kit_below(&plan->random, 2)) {
    kit_case_set(test, "x", "bytes", "1");
  }
}

/* Above rank 2 the axis becomes any set of them, in any order. */
static void choose_axes(kit_plan *plan, kit_case *test) {
  int64_t axes[TENON_MAX_RANK], count = 0;
  const int64_t first = kit_below(&plan->random, test->rank);
  for (int32_t i = 0; i < test->rank; i++) {
    axes[count] = (first + i) % test->rank - (i % 2 ? test->rank : 0);
    count += kit_below(&plan->random, 2);
  }
  if (test->rank > 2 && count) {
    kit_case_set_list(test, "", "axis", count, axes);
  } else if (test->rank > 2) {
    kit_case_unset(test, kit_case_find(test, ".axis"));
  }
  choose_keepdim(plan, test);
}

static const kit_line_cases totals = {choose_axes, "axis"},
                            extremes = {choose_axes, "axis", .needs_elements = true},
                            positions = {choose_keepdim, "axis", .needs_elements = true},
                            running = {NULL, "axis"};

KIT_OPS(reduce, {"sum", KIT_ADDS, build_sum, kit_plan_lines, &totals},
        {"prod", KIT_REALS, build_prod, kit_plan_lines, &totals, .longest = 1 << 17},
        {"mean", KIT_FLOATS, build_mean, kit_plan_lines, &totals, .longest = 1 << 17},
        {"sum_of_squares", KIT_FLOATS, build_sum_of_squares, kit_plan_lines, &totals,
         .longest = 1 << 17},
        {"max", KIT_ORDERS, build_extreme, kit_plan_lines, &extremes},
        {"min", KIT_ORDERS, build_extreme, kit_plan_lines, &extremes},
        {"argmax", KIT_ORDERS, build_position, kit_plan_lines, &positions},
        {"argmin", KIT_ORDERS, build_position, kit_plan_lines, &positions},
        {"cumsum", KIT_REALS, build_cumsum, kit_plan_lines, &running});
