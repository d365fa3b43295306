/* arange. The case's shape is the count, from which the end follows. */
#include <tenon/tenon.h>

#include "shapes.h"
#include "total.h"

static void add_number(kit_call *call, const char *name, kit_wide value, bool is_whole) {
  kit_argument(call, name, TENON_KIND_SCALAR)->scalar =
      is_whole ? tenon_scalar_int((int64_t)value) : tenon_scalar_float((double)value);
}

static void build_arange(kit_call *call) {
  const kit_case *test = call->test;
  const kit_format format = kit_format_of(test->dtype);
  const bool is_whole = format.class != KIT_FLOAT;
  const kit_wide unit = is_whole || !kit_setting_int(call, "", "tenths", 0) ? 1 : 0.1L;
  kit_wide start = unit * kit_setting_int(call, "", "start", 0);
  kit_wide step = unit * kit_setting_int(call, "", "step", 1);
  start = is_whole ? start : (double)start;
  step = is_whole ? step : (double)step;
  const kit_wide last = start + step * (test->shape[0] - 1);
  const kit_wide half = kit_sign_bit(&format), least = format.class == KIT_SIGNED ? -half : 0;
  const kit_wide bound = is_whole ? fminl(least + 2 * half, INT64_MAX) : 0x1p40L;
  if (!kit_require(call,
                   test->rank == 1 && call->tiles == 1 && step != 0 && fmaxl(start, last) < bound &&
                       fminl(start, last) >= (is_whole ? fmaxl(least, -INT64_MAX) : -bound))) {
    return;
  }
  add_number(call, "start", start, is_whole);
  add_number(call, "end", last + (is_whole ? copysignl(1, step) : step / 2), is_whole);
  add_number(call, "step", step, is_whole);
  kit_integer(call, "dtype", TENON_KIND_DTYPE, test->dtype);
  kit_tensor *out = kit_result(call, "out", test->dtype, 1, test->shape);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    const kit_wide size = fabsl(start) + fabsl(i * step);
    kit_put_bounded(call, out, i, start + i * step, size, unit == 1 && size < 0x1p24L ? 0 : 4);
  }
}

/* As much of the count as the dtype has room for. */
static kit_case *add(kit_plan *plan, int64_t count) {
  const kit_format format = kit_format_of(plan->dtype);
  const bool is_narrow = format.class != KIT_FLOAT && format.bytes < 4;
  const int64_t step = kit_between(&plan->random, 1, 3), start = kit_below(&plan->random, 9);
  count = is_narrow ? kit_min(count, ((int64_t)kit_sign_bit(&format) - 9) / step) : count;
  kit_case *test = kit_add(plan, 1, &count);
  const bool falls = format.class != KIT_UNSIGNED && kit_below(&plan->random, 2);
  kit_with(kit_with(test, "start", start), "step", falls ? -step : step);
  return format.class == KIT_FLOAT ? kit_with_flag(plan, test, "tenths") : test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  return add(plan, kit_between(&plan->random, 1, most));
}

static void plan_arange(kit_plan *plan) {
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    add(plan, kit_widths[i]);
  }
  kit_family(plan, "values");
  if (plan->dtype == TENON_INT64) {
    kit_add_text(plan, "shape=3 .start=-9000000000000000001 .step=9000000000000000000");
  }
  if (tenon_dtype_size(plan->dtype) >= 4) {
    kit_add_text(plan, "shape=70 .start=2147483001 .step=-16777217");
  }
  kit_family(plan, "empty");
  kit_add_text(plan, "shape=0 .start=5");
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  add(plan, kit_wants_bulk(plan) ? KIT_LARGE : 70001);
}

KIT_OPS(arange, {"arange", KIT_REALS, build_arange, plan_arange});
