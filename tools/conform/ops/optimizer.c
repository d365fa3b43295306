/* adamw, on tensors of the case's shape. */
#include "shapes.h"
#include "total.h"

static const char *const states[] = {"param", "moment1", "moment2"};
static const char *const updated[] = {"param_out", "moment1_out", "moment2_out"};

static void build_adamw(kit_call *call) {
  const kit_case *test = call->test;
  kit_tensor *in[3], *out[3];
  const kit_tensor *grad = kit_input(call, "grad", test->rank, test->shape);
  for (int k = 0; k < 3; k++) {
    in[k] = kit_input(call, states[k], test->rank, test->shape);
    out[k] = kit_result(call, updated[k], test->dtype, test->rank, test->shape);
  }
  const kit_wide rate = kit_float_attribute(call, "learning_rate", NAN);
  const int64_t step = kit_int_attribute(call, "step", 0);
  const kit_wide beta1 = kit_float_attribute(call, "beta1", 0.9);
  const kit_wide beta2 = kit_float_attribute(call, "beta2", 0.999);
  const kit_wide epsilon = kit_float_attribute(call, "epsilon", 1e-8);
  const kit_wide decay = kit_float_attribute(call, "weight_decay", 0.01);
  kit_require(call, isfinite(rate) && step > 0 && fminl(beta1, beta2) >= 0 &&
                        fmaxl(beta1, beta2) < 1 && epsilon >= 0);
  const kit_wide share1 = 1 - powl(beta1, step), share2 = 1 - powl(beta2, step);
  for (int64_t i = 0; kit_ready(call) && i < grad->count; i++) {
    kit_put(in[2], i, fabsl(kit_get(in[2], i)));
    const kit_wide g = kit_get(grad, i), param = kit_get(in[0], i);
    const kit_wide m = beta1 * kit_get(in[1], i) + (1 - beta1) * g;
    const kit_wide v = beta2 * kit_get(in[2], i) + (1 - beta2) * g * g;
    const kit_wide m_error = 4 * (fabsl(kit_get(in[1], i)) + fabsl(g));
    const kit_wide v_error = 6 * (kit_get(in[2], i) + g * g);
    const kit_wide gain = rate / share1 / (sqrtl(v / share2) + epsilon);
    /* The shares cancel even in float64. */
    const kit_wide relative = 32 + (v > 0 ? v_error / v : 0) +
                              (test->dtype == TENON_FLOAT64 ? 2 / share1 + 2 / share2 : 0);
    kit_put_roundoffs(call, out[0], i, param * (1 - rate * decay) - gain * m,
                      4 * fabsl(param) * (1 + fabsl(rate * decay)) +
                          fabsl(gain) * (m_error + fabsl(m) * relative));
    kit_put_roundoffs(call, out[1], i, m, m_error);
    kit_put_roundoffs(call, out[2], i, v, v_error);
  }
}

static kit_case *with_options(kit_plan *plan, kit_case *test) {
  static const int64_t steps[] = {1, 2, 10, 100000};
  static const char *const options[][2] = {
      {"beta1", "0.5"}, {"beta2", "0.95"}, {"epsilon", "0.125"}, {"weight_decay", "0.3"}};
  kit_case_set(test, "", "learning_rate", "%s", kit_below(&plan->random, 2) ? "0.1" : "0.003");
  for (int i = 0; i < KIT_LENGTH(options); i++) {
    if (kit_below(&plan->random, 2)) {
      kit_case_set(test, "", options[i][0], "%s", options[i][1]);
    }
  }
  return kit_with(test, "step", KIT_PICK(&plan->random, steps));
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  return with_options(plan, kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 3), most));
}

static void plan_adamw(kit_plan *plan) {
  static const char *const layouts[] = {"dense", "transposed", "gaps", "reversed"};
  static const int64_t patterns[] = {KIT_DATA_ZEROS, KIT_DATA_RISING, KIT_DATA_RARE_NAN};
  kit_family(plan, "in-place");
  for (int i = 0; i < 8; i++) {
    kit_case *test = with_options(plan, kit_add(plan, KIT_SHAPE(5, i < 4 ? 67 : 1031)));
    for (int k = 0; k < 3; k++) {
      kit_case_set(test, updated[k], "is", "%s", states[k]);
      kit_case_set(test, states[k], "layout", "%s", layouts[(i + (i < 4 ? 0 : k)) % 4]);
    }
  }
  kit_family(plan, "widths");
  with_options(plan, kit_add(plan, 0, NULL));
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    with_options(plan, kit_add(plan, KIT_SHAPE(kit_widths[i])));
  }
  kit_family(plan, "values");
  for (int i = 0; i < KIT_LENGTH(patterns); i++) {
    with_options(plan, kit_add(plan, KIT_SHAPE(301)))->data = patterns[i];
  }
  kit_family(plan, "empty");
  with_options(plan, kit_add(plan, KIT_SHAPE(3, 0)));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  with_options(plan, kit_add_tiled(plan, kit_wants_bulk(plan) ? KIT_LARGE : kit_medium(plan),
                                   KIT_SHAPE(4099)));
}

KIT_OPS(optimizer, {"adamw", KIT_FLOATS, build_adamw, plan_adamw, .longest = 1 << 17});
