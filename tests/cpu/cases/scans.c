#include <math.h>

#include "data.h"

/* [outer, extent, inner]: one long line, rows, short rows, a few columns, many columns. */
enum { LAYOUTS = 5 };

static shape scan_shape(trial *t, int layout) {
  const int64_t count = pick(t, 1 + t->elements / 2, t->elements);
  const int64_t side = 1 + (int64_t)sqrt((double)count);
  const int64_t outer = pick(t, 1, 2);
  const int64_t inner = layout < 3 ? 1 : layout == 3 ? pick(t, 2, 9) : pick(t, side, 5 * side);
  if (layout == 1 || layout == 2) {
    const int64_t extent = layout == 1 ? pick(t, side, 4 * side) : pick(t, 1, 20);
    return (shape){3, {1 + count / extent, extent, 1}};
  }
  return (shape){3, {outer, 1 + count / outer / inner, inner}};
}

static bool takes_lead(const array *x, int64_t challenger, int64_t leader, bool minimum) {
  if (is_integer(x->dtype)) {
    return minimum ? integer_at(x, challenger) <= integer_at(x, leader)
                   : integer_at(x, challenger) >= integer_at(x, leader);
  }
  const double a = number_at(x, challenger);
  const double b = number_at(x, leader);
  return isnan(a) || (minimum ? a <= b : a >= b);
}

static void scan_case(trial *t, tenon_dtype dtype, int variant) {
  const shape dims = scan_shape(t, variant % LAYOUTS);
  const int64_t extent = dims.extents[1];
  const int64_t inner = dims.extents[2];
  const bool minimum = pick(t, 0, 1);
  const tenon_dtype index_dtype = pick(t, 0, 1) ? TENON_INT64 : TENON_INT32;
  describe(t, minimum ? "cummin" : "cummax", dtype, dims, variant);
  array x = array_random(t, dtype, dims, (flavour)(variant % 4));
  array out = array_create(t, dtype, dims);
  array indices = array_create(t, index_dtype, dims);
  must(t, (minimum ? tenon_cummin : tenon_cummax)(t->runtime, x.tensor, 1, index_dtype, &out.tensor,
                                                  &indices.tensor, NULL));
  array_fetch(t, &indices);
  int64_t *source = allocate(x.count, sizeof *source);
  for (int64_t i = 0; i < x.count; i++) {
    const bool leads = i / inner % extent == 0 || takes_lead(&x, i, source[i - inner], minimum);
    source[i] = leads ? i : source[i - inner];
    if (integer_at(&indices, i) != source[i] / inner % extent) {
      fail_at(t, "a wrong index", i);
    }
  }
  check_moved(t, &out, &x, source, NULL);
  free(source);
  array_destroy(&x);
  array_destroy(&out);
  array_destroy(&indices);
}

/* Indices as a scan gives them, with long runs or short; the same but for one; or any at all. */
static void scan_grad_case(trial *t, tenon_dtype dtype, int variant) {
  const shape dims = scan_shape(t, variant % LAYOUTS);
  const int64_t extent = dims.extents[1];
  const int64_t inner = dims.extents[2];
  const int style = variant % 4;
  describe(t, "cummax_grad", dtype, dims, variant);
  array out_grad = array_random(t, dtype, dims, NOISE);
  array x_grad = array_create(t, dtype, dims);
  int64_t *positions = allocate(x_grad.count, sizeof *positions);
  int64_t *target = allocate(x_grad.count, sizeof *target);
  for (int64_t i = 0; i < x_grad.count; i++) {
    const int64_t own = i / inner % extent;
    const bool leads = own == 0 || pick(t, 0, style == 1 ? 3 : own) == 0;
    positions[i] = style == 3 ? pick(t, 0, extent - 1) : leads ? own : positions[i - inner];
  }
  if (style == 2) {
    const int64_t odd_one = pick(t, 0, x_grad.count - 1);
    positions[odd_one] = pick(t, 0, extent - 1);
  }
  for (int64_t i = 0; i < x_grad.count; i++) {
    target[i] = i + (positions[i] - i / inner % extent) * inner;
  }
  array indices = array_of_indices(t, pick(t, 0, 1) ? TENON_INT64 : TENON_INT32, dims, positions);
  must(t, (variant % 2 ? tenon_cummin_grad : tenon_cummax_grad)(t->runtime, out_grad.tensor,
                                                                indices.tensor, out_grad.tensor, 1,
                                                                &x_grad.tensor, NULL));
  check_summed(t, &x_grad, &out_grad, target, NULL, 0);
  free(positions);
  free(target);
  array_destroy(&out_grad);
  array_destroy(&x_grad);
  array_destroy(&indices);
}

const family scan_family = {"scan", scan_case, 4 * LAYOUTS, true, false};
const family scan_grad_family = {"scan_grad", scan_grad_case, 4 * LAYOUTS, false, true};
