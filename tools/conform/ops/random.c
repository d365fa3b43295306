/* The ops that draw from Philox4x32-10, in the case's shape. */
#include <inttypes.h>
#include <math.h>

#include "shapes.h"

typedef struct stream {
  uint64_t seed, offset;
} stream;

static uint32_t word_at(stream from, int64_t index) {
  const uint64_t counter = from.offset + (uint64_t)index / 4;
  uint32_t c[4] = {(uint32_t)counter, (uint32_t)(counter >> 32)};
  for (uint32_t round = 0; round < 10; round++) {
    const uint64_t first = UINT64_C(0xD2511F53) * c[0], second = UINT64_C(0xCD9E8D57) * c[2];
    c[0] = (uint32_t)(second >> 32) ^ c[1] ^ ((uint32_t)from.seed + round * 0x9E3779B9U);
    c[1] = (uint32_t)second;
    c[2] = (uint32_t)(first >> 32) ^ c[3] ^ ((uint32_t)(from.seed >> 32) + round * 0xBB67AE85U);
    c[3] = (uint32_t)first;
  }
  return c[index % 4];
}

static uint64_t long_word_at(stream from, int64_t index) {
  return (uint64_t)word_at(from, 2 * index) << 32 | word_at(from, 2 * index + 1);
}

static kit_wide unit_at(stream from, int64_t index, tenon_dtype dtype) {
  return dtype == TENON_FLOAT64 ? 0x1p-53L * (long_word_at(from, index) % (UINT64_C(1) << 53))
                                : 0x1p-24L * (word_at(from, index) % (1U << 24));
}

static stream add_stream(kit_call *call) {
  const int64_t seed = kit_setting_int(call, "", "seed", call->test->seed);
  kit_integer(call, "seed", TENON_KIND_INT, seed);
  kit_require(call, call->tiles == 1);
  return (stream){(uint64_t)seed, (uint64_t)kit_int_attribute(call, "offset", 0)};
}

static kit_tensor *add_result(kit_call *call) {
  const kit_case *test = call->test;
  kit_argument(call, "shape", TENON_KIND_INT_LIST)->ints = (tenon_ints){test->shape, test->rank};
  kit_integer(call, "dtype", TENON_KIND_DTYPE, test->dtype);
  return kit_result(call, "out", test->dtype, test->rank, test->shape);
}

static void build_bits(kit_call *call) {
  const stream from = add_stream(call);
  kit_tensor *out = add_result(call);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    kit_put_integer(out, i, word_at(from, i));
  }
}

static void build_uniform(kit_call *call) {
  const stream from = add_stream(call);
  const kit_wide least = kit_float_attribute(call, "min", 0);
  const kit_wide most = kit_float_attribute(call, "max", 1);
  kit_tensor *out = add_result(call);
  for (int64_t i = 0; kit_require(call, least <= most) && i < out->count; i++) {
    kit_put_bounded(call, out, i, unit_at(from, i, out->dtype) * (most - least) + least,
                    fabsl(least) + fabsl(most), least == 0 && most == 1 ? 0 : 4);
  }
}

static void build_randint(kit_call *call) {
  const stream from = add_stream(call);
  const int64_t low = kit_int_attribute(call, "low", 0);
  const int64_t high = kit_int_attribute(call, "high", 2);
  kit_tensor *out = add_result(call);
  const kit_wide half = kit_sign_bit(&out->format),
                 least = out->format.class == KIT_SIGNED ? -half : 0;
  kit_require(call, low >= least && high <= least + 2 * half && low < high &&
                        (kit_wide)high - low <= INT64_MAX);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    const int64_t rest = (int64_t)long_word_at(from, i) % (high - low);
    kit_put_integer(out, i, (uint64_t)(rest < 0 ? high + rest : low + rest));
  }
}

static void build_gaussian(kit_call *call) {
  const stream from = add_stream(call);
  const kit_wide mean = kit_float_attribute(call, "mean", 0);
  const kit_wide deviation = kit_float_attribute(call, "std", 1);
  kit_tensor *out = add_result(call);
  for (int64_t i = 0; kit_require(call, deviation >= 0) && i < out->count; i++) {
    const kit_wide radius = deviation * sqrtl(-2 * logl(1 - unit_at(from, 2 * i, out->dtype)));
    const kit_wide angle = 6.283185307179586476925286766559L * unit_at(from, 2 * i + 1, out->dtype);
    kit_put_bounded(call, out, i, mean + radius * cosl(angle), fabsl(mean) + radius, 48);
  }
}

static void build_dropout(kit_call *call) {
  const kit_case *test = call->test;
  const bool draws = kit_is_op(call->op, "dropout");
  const stream from = draws ? add_stream(call) : (stream){0};
  const kit_wide p = kit_float_attribute(call, "p", 0.5);
  const kit_tensor *x = kit_input(call, draws ? "x" : "out_grad", test->rank, test->shape);
  kit_tensor *out =
      kit_result(call, draws ? "out" : "x_grad", test->dtype, test->rank, test->shape);
  kit_tensor *mask =
      (draws ? kit_result : kit_operand)(call, "mask", TENON_BOOL, test->rank, test->shape);
  for (int64_t i = 0; kit_require(call, p >= 0 && p <= 1) && i < out->count; i++) {
    if (draws) {
      kit_put(mask, i, unit_at(from, i, TENON_FLOAT32) >= p);
    }
    kit_put_ulps(call, out, i, kit_part(mask, i) ? kit_get(x, i) * (p < 1 ? 1 / (1 - p) : 0) : 0,
                 4);
  }
}

static kit_case *with_options(kit_plan *plan, kit_case *test) {
  /* The counter carries into its high word, and wraps. */
  static const int64_t offsets[] = {0, 1, 77, UINT32_MAX - 2, -3, INT64_MAX - 1};
  static const char *const chances[] = {"0", "0.1", "0.5", "0.9", "1"};
  kit_random *random = &plan->random;
  const kit_op *op = plan->reference;
  if (!kit_is_op(op, "dropout_grad") && kit_below(random, 4)) {
    kit_with(test, "seed", (int64_t)kit_random_next(random));
    kit_with(test, "offset", KIT_PICK(random, offsets));
  }
  const double some = 0.3 * (double)kit_between(random, 1, 20);
  if (kit_below(random, 3) == 0) {
    return test;
  }
  if (op->build == build_dropout) {
    kit_case_set(test, "", "p", "%s", KIT_PICK(random, chances));
    test->data = kit_below(random, 3) ? test->data : KIT_DATA_SPECIAL;
  } else if (op->build == build_randint) {
    const kit_format format = kit_format_of(plan->dtype);
    const int64_t most = (int64_t)(kit_sign_bit(&format) / 2 - 1) >> kit_below(random, 6);
    kit_with(kit_with(test, "low", format.class == KIT_SIGNED ? -most : 0), "high", most);
  } else if (op->build != build_bits) {
    kit_case_set(test, "", op->build == build_uniform ? "min" : "mean", "%g", some - 3);
    kit_case_set(test, "", op->build == build_uniform ? "max" : "std", "%g", 2 * some);
  }
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  return with_options(plan, kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 3), most));
}

static void plan_random(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t rank = 0; rank <= TENON_MAX_RANK; rank++) {
    with_options(plan, kit_add_any(plan, rank, 600));
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    with_options(plan, kit_add(plan, KIT_SHAPE(kit_widths[i])));
  }
  kit_family(plan, "empty");
  kit_add(plan, KIT_SHAPE(3, 0));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  with_options(plan, kit_add(plan, KIT_SHAPE(kit_wants_bulk(plan) ? KIT_LARGE : 70001)));
}

#define DRAWN(name, needs, build)                                                                  \
  { name, needs, build, plan_random, .longest = 1 << 17 }

KIT_OPS(random, DRAWN("random_bits", KIT_WHOLE, build_bits),
        DRAWN("uniform", KIT_FLOATS, build_uniform), DRAWN("randint", KIT_WHOLE, build_randint),
        DRAWN("gaussian", KIT_FLOATS, build_gaussian), DRAWN("dropout", KIT_FLOATS, build_dropout),
        DRAWN("dropout_grad", KIT_FLOATS, build_dropout));
