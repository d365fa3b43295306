/* merge_selected_rows and sgd_dense_param_sparse_grad: a SelectedRows whose value has the case's
 * shape, and whose height is `count`. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "../cases/data.h"
#include "../cases/sums.h"
#include "ops.h"

static const kit_value *add_rows(kit_call *call, const char *name) {
  const kit_case *test = call->test;
  kit_value *value = kit_argument(call, name, TENON_KIND_SELECTED_ROWS);
  kit_tensor_fill(call, kit_value_tensors(call, value, 1, test->dtype, test->rank, test->shape));
  kit_tensor rows = {TENON_INT64, kit_format_of(TENON_INT64), .count = test->shape[0]};
  rows.data = kit_call_allocate(call, rows.count, sizeof(int64_t));
  if (rows.data && kit_require(call, test->count > 0 || rows.count == 0)) {
    kit_fill_indices(call, &rows, rows.count, 1, test->count);
    call->breaks_a_rule = test->refused && rows.count > 0;
    if (call->breaks_a_rule) {
      ((int64_t *)rows.data)[rows.count - 1] = test->count;
    }
  }
  value->ints = (tenon_ints){rows.data, rows.count};
  value->integer = test->count;
  return value;
}

static int compare_rows(const void *a, const void *b) {
  const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

/* Gives `merged` the distinct rows in order, and adds up the values of each. */
static kit_sums merge(kit_call *call, const kit_value *from, kit_value *merged) {
  const kit_case *test = call->test;
  int64_t *rows = kit_call_allocate(call, from->ints.count, sizeof *rows);
  if (!rows || !from->ints.items) {
    return (kit_sums){&call->spare};
  }
  memcpy(rows, from->ints.items, (size_t)from->ints.count * sizeof *rows);
  qsort(rows, (size_t)from->ints.count, sizeof *rows, compare_rows);
  int64_t shape[TENON_MAX_RANK];
  memcpy(shape, test->shape, sizeof shape);
  shape[0] = 0;
  for (int64_t i = 0; i < from->ints.count; i++) {
    if (i == 0 || rows[i] != rows[shape[0] - 1]) {
      rows[shape[0]++] = rows[i];
    }
  }
  merged->ints = (tenon_ints){rows, shape[0]};
  merged->integer = from->integer;
  const kit_sums sums =
      kit_sums_begin(call, kit_value_tensors(call, merged, 1, test->dtype, test->rank, shape));
  const int64_t width = kit_span(shape, 1, test->rank);
  for (int64_t i = 0; kit_ready(call) && i < from->ints.count; i++) {
    const int64_t *row =
        bsearch(&from->ints.items[i], rows, (size_t)shape[0], sizeof *rows, compare_rows);
    for (int64_t column = 0; column < width; column++) {
      kit_sums_add(&sums, (row - rows) * width + column, from->tensors, i * width + column);
    }
  }
  return sums;
}

static void build_merge(kit_call *call) {
  if (kit_require(call, call->test->rank > 0 && call->test->tiles <= 1)) {
    const kit_value *x = add_rows(call, "x");
    const kit_sums sums = merge(call, x, kit_output(call, "out", TENON_KIND_SELECTED_ROWS));
    kit_sums_end(call, &sums);
  }
}

static tenon_scalar choose_rate(kit_call *call, const kit_format *format) {
  const uint64_t bits = kit_random_next(&call->random);
  tenon_scalar rate = {TENON_INT64};
  if (format->class != KIT_FLOAT) {
    const int64_t rates[KIT_RATES] = {1, -2, 3, (int64_t)bits, 0};
    rate.as.int64 = rates[call->test->rate];
    return rate;
  }
  const double rates[KIT_RATES] = {1, -0.5, 0.1F, (double)(bits >> 11) * 0x1p-52 - 1, 0};
  rate.dtype = format->parts == 2 ? TENON_COMPLEX128 : TENON_FLOAT64;
  rate.as.complex128[0] = rates[call->test->rate];
  if (format->parts == 2 && call->test->rate != KIT_RATE_ONE) {
    rate.as.complex128[1] = 0.75 * rates[call->test->rate];
  }
  return rate;
}

/* One part of param - rate * sum. A real result is rounded once, so beyond the error of the sum it
 * may be off only by a rounding of the rate to the type that sums are taken in, and by the
 * roundings of a wider type. A complex product cannot be fused whole, and gets a rounding for each
 * of its steps. */
static void expect_update(kit_tensor *out, int64_t part, const kit_tally *sum, const double *rate,
                          bool derived) {
  const kit_format *format = &out->format;
  const long double unit = kit_roundoff(format);
  const long double param = kit_to_double(format, kit_part(out, part));
  const int side = (int)(part % format->parts);
  long double exact = param, error = 0, size = 0;
  for (int k = 0; k < format->parts; k++) {
    const kit_tally *term = &sum[side ^ k];
    const long double factor = k && !side ? -rate[k] : rate[k];
    const long double sum_error = kit_tally_error(term, format);
    const long double product = fabsl(factor) * (fabsl(term->sum) + sum_error);
    exact -= factor * term->sum;
    error += isinf(sum_error) ? INFINITY : fabsl(factor) * sum_error;
    error +=
        format->bytes < 8 && (float)rate[k] != rate[k] && isfinite(product) ? unit * product : 0;
    /* A derivation rounds the product before it subtracts. */
    error += derived && isfinite(product)
                 ? unit * product + (format->bytes == 8 ? DBL_TRUE_MIN : FLT_TRUE_MIN)
                 : 0;
    error += derived && product > kit_largest(format) && isfinite(product) ? INFINITY : 0;
    size += product;
  }
  size += fabsl(param);
  const bool may_overflow = size > kit_largest(format);
  if (format->parts == 2) {
    error = isfinite(size) && !may_overflow
                ? error + 3 * unit * size + 2 * (format->bytes == 8 ? DBL_TRUE_MIN : FLT_TRUE_MIN)
                : INFINITY;
  } else if (isfinite(size)) {
    error += size * (format->bytes == 8 ? LDBL_EPSILON : DBL_EPSILON);
    error += format->bytes == 2 ? unit * (fabsl(exact) + error) + FLT_TRUE_MIN : 0;
  }
  kit_expect(out, part, exact, error, KIT_RULE_ARITHMETIC);
}

static void build_sgd(kit_call *call) {
  const kit_case *test = call->test;
  if (!kit_require(call, test->rank > 0 && test->tiles <= 1)) {
    return;
  }
  int64_t shape[TENON_MAX_RANK];
  memcpy(shape, test->shape, sizeof shape);
  shape[0] = test->count;
  const kit_tensor *param = kit_input(call, "param", test->rank, shape);
  const kit_format *format = &param->format;
  const tenon_scalar rate = choose_rate(call, format);
  kit_host_element(call, "learning_rate", rate);
  kit_value merged = {0};
  const kit_sums sums = merge(call, add_rows(call, "grad"), &merged);
  kit_tensor *out = kit_result(call, "param_out", test->dtype, test->rank, shape);
  call->out[0].in_place = test->in_place ? &call->in[0] : call->out[0].in_place;
  if (!kit_ready(call) || (sums.tallies && !kit_allow_error(call, out))) {
    return;
  }
  memcpy(out->data, param->data, (size_t)kit_tensor_bytes(param));
  const int64_t width = kit_span(shape, 1, test->rank) * format->parts;
  for (int64_t i = 0; !test->refused && i < merged.ints.count * width; i++) {
    const int64_t part = merged.ints.items[i / width] * width + i % width;
    if (sums.tallies) {
      expect_update(out, part, &sums.tallies[i - i % format->parts], rate.as.complex128,
                    test->derived);
    } else {
      kit_store(out->data, format->bytes, part,
                kit_part(param, part) - (uint64_t)rate.as.int64 * kit_part(sums.to, i));
    }
  }
}

static bool is_sgd(const kit_plan *plan) { return strncmp(plan->op, "sgd", 3) == 0; }

static kit_case *of_height(kit_plan *plan, kit_case *test, int64_t height) {
  static const int64_t rates[] = {KIT_RATE_ONE, KIT_RATE_HALF, KIT_RATE_FINE, KIT_RATE_FINE,
                                  KIT_RATE_NOISE};
  kit_random *random = &plan->random;
  test->count = height;
  test->index = kit_below(random, 3) ? KIT_INDEX_RANDOM : kit_below(random, KIT_INDEX_PATTERNS);
  if (is_sgd(plan)) {
    test->rate = KIT_PICK(random, rates);
    test->in_place = kit_below(random, 2);
  }
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 3), most);
  return of_height(plan, test, kit_between(&plan->random, 1, 2 * test->shape[0]));
}

static void plan_reported(kit_plan *plan) {
  kit_family(plan, "reported");
  kit_case *test = of_height(plan, kit_add(plan, KIT_SHAPE(4, 3)), 5);
  test->refused = 1;
  test->in_place = is_sgd(plan);
  for (int64_t width = 1; width <= 17; width += 16) {
    test = of_height(plan, kit_add(plan, KIT_SHAPE(4500, width)), 3);
    test->data = KIT_DATA_ONES;
    test->index = KIT_INDEX_LAST;
  }
}

static void plan_rows(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t rank = 1; rank <= TENON_MAX_RANK; rank++) {
    of_height(plan, kit_add_any(plan, rank, 1000), 3);
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    of_height(plan, kit_add(plan, KIT_SHAPE(5, kit_widths[i])), 4);
  }
  kit_family(plan, "rows");
  for (int i = 0; i < 2 * KIT_INDEX_PATTERNS; i++) {
    kit_case *test = of_height(plan, kit_add(plan, KIT_SHAPE(13, 19)), 17);
    test->index = i / 2;
    test->in_place = is_sgd(plan) && i % 2;
  }
  kit_family(plan, "values");
  for (int i = 0; i < 2 * KIT_DATA_PATTERNS; i++) {
    kit_case *test = of_height(plan, kit_add(plan, KIT_SHAPE(9, 37)), 8);
    test->data = i / 2;
    test->index = KIT_INDEX_RANDOM;
    test->in_place = is_sgd(plan) && i % 2;
  }
  for (int rate = 0; is_sgd(plan) && rate < KIT_RATES; rate++) {
    kit_case *test = of_height(plan, kit_add(plan, KIT_SHAPE(6, 83)), 9);
    test->data = KIT_DATA_NOISE;
    test->index = KIT_INDEX_REVERSED;
    test->rate = rate;
  }
  kit_family(plan, "empty");
  of_height(plan, kit_add(plan, KIT_SHAPE(0, 3)), 4)->in_place = 0;
  of_height(plan, kit_add(plan, KIT_SHAPE(0, 3)), 4)->in_place = is_sgd(plan);
  of_height(plan, kit_add(plan, KIT_SHAPE(3, 0)), 4);
  plan_reported(plan);
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  of_height(plan, kit_add(plan, KIT_SHAPE(70001)), 70001)->index = KIT_INDEX_RANDOM;
  of_height(plan, kit_add(plan, KIT_SHAPE(kit_medium(plan) / 131, 131)), 401);
  of_height(plan, kit_add(plan, KIT_SHAPE(4, 20011)), 3);
  if (is_sgd(plan)) {
    of_height(plan, kit_add(plan, KIT_SHAPE(50, 67)), KIT_LARGE / 67)->in_place = 0;
  } else {
    of_height(plan, kit_add(plan, KIT_SHAPE(9, 3)), INT64_C(1) << 40);
  }
  if (kit_wants_bulk(plan)) {
    of_height(plan, kit_add(plan, KIT_SHAPE(KIT_LARGE / 259, 259)), 3001);
  }
  if (kit_wants_huge(plan)) {
    const int64_t rows = KIT_HUGE / 4099 + 1;
    kit_family(plan, "huge");
    kit_case *test = kit_add(plan, KIT_SHAPE(is_sgd(plan) ? 100 : rows, 4099));
    of_height(plan, test, is_sgd(plan) ? rows : 101)->index = KIT_INDEX_REVERSED;
  }
}

KIT_OPS(rows, {"merge_selected_rows", KIT_ADDS, build_merge, plan_rows},
        {"sgd_dense_param_sparse_grad", KIT_ADDS, build_sgd, plan_rows});
