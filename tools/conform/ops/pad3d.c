/* pad3d and pad3d_grad. */
#include "../cases/data.h"
#include "../cases/sums.h"
#include "ops.h"

#define PAD_LIMIT (INT64_C(1) << 62)

/* The axis of x that paddings[2 * pair] and paddings[2 * pair + 1] belong to. */
static int axis_of(const kit_case *test, int pair) {
  return (test->format == TENON_NCDHW ? 4 : 3) - pair;
}

/* False if the paddings break a rule. */
static bool padded_shape(const kit_case *test, int64_t *padded, int64_t *leading) {
  for (int axis = 0; axis < 5; axis++) {
    padded[axis] = test->shape[axis];
    leading[axis] = 0;
  }
  for (int i = 0; i < 6; i++) {
    const int axis = axis_of(test, i / 2);
    const int64_t pad = test->paddings[i], extent = test->shape[axis];
    if (pad <= -PAD_LIMIT || pad >= PAD_LIMIT ||
        (test->mode == TENON_PAD_REFLECT && pad >= extent) ||
        (test->mode != TENON_PAD_CONSTANT && extent == 0) ||
        __builtin_add_overflow(padded[axis], pad, &padded[axis]) || (i % 2 && padded[axis] < 0)) {
      return false;
    }
    leading[axis] = test->paddings[i / 2 * 2];
  }
  return true;
}

/* Where position i of an axis of n elements reads, or -1 for the constant. */
static int64_t source_of(int64_t mode, int64_t i, int64_t n) {
  if (i >= 0 && i < n) {
    return i;
  }
  const int64_t distance = i < 0 ? -i : i;
  switch (mode) {
  case TENON_PAD_REFLECT: return kit_min(distance, 2 * (n - 1) - distance);
  case TENON_PAD_REPLICATE: return i < 0 ? 0 : n - 1;
  case TENON_PAD_CIRCULAR: return (i % n + n) % n;
  default: return -1;
  }
}

/* For each element of the padded tensor, the element of x that it reads, or -1. */
static const int64_t *map_sources(kit_call *call, const int64_t *padded, const int64_t *leading) {
  const kit_case *test = call->test;
  const int64_t count = kit_span(padded, 0, 5);
  int64_t *sources = kit_call_allocate(call, count, sizeof *sources);
  int64_t at[5] = {0};
  for (int64_t i = 0; sources && i < count; i++) {
    for (int axis = 0; axis < 5 && sources[i] >= 0; axis++) {
      const int64_t from = source_of(test->mode, at[axis] - leading[axis], test->shape[axis]);
      sources[i] = from < 0 ? -1 : sources[i] * test->shape[axis] + from;
    }
    for (int axis = 4; axis >= 0 && ++at[axis] == padded[axis]; axis--) {
      at[axis] = 0;
    }
  }
  return sources;
}

/* Adds all the arguments, and gives NULL if there is nothing to compute. */
static const int64_t *add_arguments(kit_call *call, bool is_gradient, int64_t *padded) {
  const kit_case *test = call->test;
  int64_t leading[5];
  if (!kit_require(call, test->rank == 5)) {
    return NULL;
  }
  call->breaks_a_rule = !padded_shape(test, padded, leading);
  if (call->breaks_a_rule) {
    kit_require(call, test->refused);
    memcpy(padded, test->shape, 5 * sizeof *padded);
  }
  if (is_gradient) {
    kit_shape_only(call, "x", 5, test->shape);
  }
  kit_input(call, is_gradient ? "out_grad" : "x", 5, is_gradient ? padded : test->shape);
  kit_argument(call, "paddings", TENON_KIND_INT_LIST)->ints = (tenon_ints){test->paddings, 6};
  kit_argument(call, "mode", TENON_KIND_STRING)->text = kit_pad_modes[test->mode];
  kit_argument(call, "pad_value", TENON_KIND_SCALAR)->scalar = kit_scalar(call);
  kit_argument(call, "data_format", TENON_KIND_STRING)->text = kit_pad_formats[test->format];
  kit_result(call, is_gradient ? "x_grad" : "out", test->dtype, 5,
             is_gradient ? test->shape : padded);
  return call->breaks_a_rule ? NULL : map_sources(call, padded, leading);
}

static void build_pad3d(kit_call *call) {
  int64_t padded[5];
  const int64_t *sources = add_arguments(call, false, padded);
  void *constant = sources ? kit_call_allocate(call, 1, 16) : NULL;
  if (!constant) {
    return;
  }
  memcpy(constant, call->in[3].scalar.as.bytes, 16);
  kit_tensor *out = call->out[0].tensors;
  for (int64_t i = 0; i < out->count; i++) {
    kit_set(out, i, sources[i] < 0 ? constant : call->in[0].tensors->data, kit_max(sources[i], 0));
  }
}

static void build_pad3d_grad(kit_call *call) {
  int64_t padded[5];
  const int64_t *sources = add_arguments(call, true, padded);
  if (!sources) {
    return;
  }
  const kit_tensor *out_grad = call->in[1].tensors;
  kit_tensor *x_grad = call->out[0].tensors;
  if (call->test->mode == TENON_PAD_CONSTANT) {
    for (int64_t i = 0; i < out_grad->count; i++) {
      if (sources[i] >= 0) {
        kit_set(x_grad, sources[i], out_grad->data, i);
      }
    }
    return;
  }
  const kit_sums sums = kit_sums_begin(call, x_grad);
  for (int64_t i = 0; kit_ready(call) && i < out_grad->count; i++) {
    kit_sums_add(&sums, sources[i], out_grad, i);
  }
  kit_sums_end(call, &sums);
}

/* A mode and a data format, from 0 to VARIANTS - 1. */
enum { VARIANTS = 8 };

/* `size` is N, C, D, H, W in either format. Pads too large for reflect are cut to fit. */
static kit_case *add(kit_plan *plan, int64_t variant, const int64_t *size, const int64_t *pads) {
  const int64_t channels_last[] = {size[0], size[2], size[3], size[4], size[1]};
  kit_case *test = kit_add(plan, 5, variant % 2 ? channels_last : size);
  test->mode = variant % VARIANTS / 2;
  test->format = variant % 2;
  test->mixed = !plan->only_moves && kit_below(&plan->random, 8) == 0;
  if (test->mode == TENON_PAD_CONSTANT && !plan->only_moves) {
    test->data = kit_below(&plan->random, 2) ? KIT_DATA_BITS : KIT_DATA_SPECIAL;
  }
  for (int i = 0; i < 6; i++) {
    const int64_t extent = size[4 - i / 2];
    test->paddings[i] = test->mode == TENON_PAD_REFLECT ? kit_min(pads[i], extent - 1) : pads[i];
  }
  return test;
}

#define LIST(...)                                                                                  \
  (const int64_t[]) { __VA_ARGS__ }

static kit_case *add_varied(kit_plan *plan, int64_t variant, const int64_t *size, int64_t least) {
  int64_t pads[6];
  for (int i = 0; i < 6; i++) {
    /* Two crops together leave at least one element. */
    pads[i] = kit_between(&plan->random, kit_max(least, -(size[4 - i / 2] - 1) / 2), 3);
  }
  return add(plan, variant, size, pads);
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_random *random = &plan->random;
  int64_t size[5];
  for (int axis = 0; axis < 5; axis++) {
    size[axis] = kit_between(random, 1, axis < 2 ? 2 + axis : 4);
  }
  const int64_t stretched = kit_between(random, 1, 4);
  size[stretched] += kit_below(random, most / kit_span(size, 0, 5) / 2);
  return add_varied(plan, kit_below(random, VARIANTS), size, -2);
}

static void plan_edges(kit_plan *plan, int64_t variant) {
  const int64_t *size = LIST(2, 2, 3, 4, 5);
  const int64_t far = PAD_LIMIT - 8;
  add(plan, variant, size, LIST(1, 2, 2, 1, 1, 2));
  add(plan, variant, size, LIST(0, 0, 0, 0, 0, 0));
  for (int i = 0; i < 6; i++) {
    int64_t pads[6] = {0};
    pads[i] = 2;
    add(plan, variant, size, pads);
  }
  add(plan, variant, LIST(1, 1, 1, 1, 1), LIST(1, 2, 0, 1, 2, 0));
  /* Circular wraps more than once here, and reflect takes the widest pads that it can. */
  add(plan, variant, LIST(1, 2, 2, 3, 4), LIST(9, 13, 7, 4, 5, 3));
  add(plan, variant, size, LIST(-1, 1, 1, -2, -1, -1));
  add(plan, variant, size, LIST(-6, 4, 3, -5, 0, 0));
  add(plan, variant, size, LIST(-2, -3, 0, 0, 1, 1));
  if (variant / 2 != TENON_PAD_REFLECT) {
    add(plan, variant, size, LIST(far, -far, -far, far + 1, 1, 0));
    add(plan, variant, size,
        LIST(-(INT64_C(1) << 32), INT64_C(1) << 32, 0, 0, 1 << 16, -(1 << 16)));
  }
  if (variant / 2 == TENON_PAD_CONSTANT) {
    add(plan, variant, LIST(2, 2, 3, 0, 5), LIST(1, 0, 2, 1, 0, 0));
  }
}

static void plan_reported(kit_plan *plan) {
  kit_family(plan, "reported");
  kit_case *test = add(plan, 2 * TENON_PAD_REFLECT, LIST(1, 1, 2, 2, 4), LIST(0, 0, 0, 0, 0, 0));
  test->paddings[0] = 4;
  test->refused = 1;
  add(plan, 0, LIST(1, 1, 2, 2, 4), LIST(INT64_C(-8353862602220610428), 0, 0, 0, 0, 0))->refused =
      1;
  add(plan, 0, LIST(0, 2, 2, 2, 2), LIST(1, 1, 1, 1, 1, 1));
  for (int variant = 0; variant < VARIANTS && kit_wants_bulk(plan); variant += 2) {
    add(plan, variant, LIST(1, 1, 4, 256, 256), LIST(0, 0, 0, 0, 2, 0));
  }
  /* Thousands of terms in one element. */
  for (int variant = 2 * TENON_PAD_REPLICATE; variant < VARIANTS; variant++) {
    add(plan, variant, LIST(1, 2, 1, 1, 1), LIST(9, 9, 8, 8, 7, 7))->data = KIT_DATA_ONES;
    add(plan, variant, LIST(1, 1, 1, 1, 1), LIST(4500, 0, 0, 0, 0, 0))->data = KIT_DATA_ONES;
  }
}

static void plan_large(kit_plan *plan) {
  const int64_t *size = LIST(1, 3, 5, 13, 37);
  const int64_t each = kit_span(size, 0, 5);
  kit_family(plan, "large");
  for (int variant = 0; variant < VARIANTS; variant++) {
    add_varied(plan, variant, size, 0)->tiles = kit_medium(plan) / each / 2;
  }
  add_varied(plan, kit_below(&plan->random, VARIANTS), LIST(1, 2, 17, 41, 43), 0);
  add_varied(plan, kit_below(&plan->random, VARIANTS), size, 0)->tiles = KIT_LARGE / each;
  for (int variant = 0; variant < VARIANTS && kit_wants_bulk(plan); variant++) {
    add_varied(plan, variant, LIST(1, 1, 1, 2, 16411), 1);
    add_varied(plan, variant, LIST(1, 16, 6, 9, 64), 1)->tiles = kit_bulk(plan) / 55296 / 4;
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    for (int variant = 0; variant < VARIANTS; variant += 3) {
      add(plan, variant, LIST(1, 3, 17, 61, 67), LIST(1, 2, 0, 1, 1, 0))->tiles =
          KIT_HUGE / 208437 + 1;
    }
  }
}

static void plan_pad3d(kit_plan *plan) {
  static const int64_t widths[] = {1, 2, 7, 8, 16, 17, 31, 33, 64, 65, 129, 257};
  static const int64_t channels[] = {1, 3, 4, 8, 17, 32, 67};
  static const int64_t values[] = {KIT_DATA_SPECIAL, KIT_DATA_ZEROS, KIT_DATA_TINY, KIT_DATA_NOISE};
  for (int variant = 0; variant < VARIANTS; variant++) {
    if (variant % 2 == 0) {
      kit_family(plan, kit_pad_modes[variant / 2]);
    }
    plan_edges(plan, variant);
    for (int i = 0; i < (variant % 2 ? KIT_LENGTH(channels) : KIT_LENGTH(widths)); i++) {
      add_varied(plan, variant,
                 variant % 2 ? LIST(1 + i % 2, channels[i], 2, 2, 3 + 6 * (i % 3))
                             : LIST(1, 1 + i % 2, 2, 2, widths[i]),
                 -1);
    }
    for (int i = 0; i < KIT_LENGTH(values) && !plan->only_moves; i++) {
      add_varied(plan, variant, LIST(1, 2, 3, 3, 19), 0)->data = values[i];
    }
  }
  kit_family(plan, "pad-value");
  for (int i = 0; i < KIT_SPECIAL_VALUES && plan->only_moves; i++) {
    kit_case *test = add(plan, i / 2 % 2, LIST(1, 2, 1, 2, 3), LIST(1, 2, 1, 0, 0, 1));
    test->data = KIT_DATA_SPECIAL;
    test->seed = i;
  }
  plan_reported(plan);
  kit_add_common(plan, add_random);
  plan_large(plan);
}

KIT_OPS(pad3d, {"pad3d", KIT_FILLS, build_pad3d, plan_pad3d},
        {"pad3d_grad", KIT_ADDS, build_pad3d_grad, plan_pad3d});
