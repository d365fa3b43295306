/* cast, to the dtype that the setting .dtype names. */
#include <math.h>
#include <tenon/tenon.h>

#include "shapes.h"

/* Moves each element to a tie of the other format, or next to one, where rounding twice shows. */
static void move_to_ties(kit_tensor *x, const kit_format *to) {
  for (int64_t part = 0; part < x->count * x->format.parts; part++) {
    const kit_wide value = kit_get(x, part);
    if (isfinite(value) && value != 0) {
      const kit_wide step = ldexpl(1, ilogbl(value) - to->fraction_bits);
      kit_put(x, part, (floorl(value / step) + 0.5L) * step);
      kit_store(x->data, x->format.bytes, part, kit_part(x, part) + (uint64_t)(part % 3) - 1);
    }
  }
  kit_tensor_changed(x);
}

static kit_wide saturated(kit_wide value, const kit_format *to) {
  const kit_wide half = kit_sign_bit(to);
  const kit_wide least = to->class == KIT_SIGNED ? -half : 0;
  return isnan(value) ? 0 : fminl(fmaxl(truncl(value), least), least + 2 * half - 1);
}

static void convert(kit_call *call, kit_tensor *out, const kit_tensor *x, int64_t i) {
  const kit_wide real = kit_get(x, i * x->format.parts);
  const kit_wide imaginary = x->format.parts == 2 ? kit_get(x, 2 * i + 1) : 0;
  if (out->format.class == KIT_BOOL) {
    kit_put(out, i, real != 0 || imaginary != 0);
  } else if (out->format.class != KIT_FLOAT) {
    kit_put(out, i, x->format.class == KIT_FLOAT ? saturated(real, &out->format) : real);
  }
  for (int side = 0; out->format.class == KIT_FLOAT && side < out->format.parts; side++) {
    const kit_wide value = side ? imaginary : real;
    if (isnan(value)) {
      kit_put_within(call, out, i * out->format.parts + side, value, 0);
    } else {
      kit_put(out, i * out->format.parts + side, value);
    }
  }
}

static void build_cast(kit_call *call) {
  const kit_case *test = call->test;
  const tenon_dtype dtype = kit_setting_dtype(call, "", "dtype", test->dtype);
  const bool ties = kit_setting_int(call, "", "ties", 0);
  kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  kit_integer(call, "dtype", TENON_KIND_DTYPE, dtype);
  kit_tensor *out = kit_result(call, "out", dtype, test->rank, test->shape);
  kit_require(call, !call->out[0].in_place);
  if (kit_require(call, dtype == test->dtype ||
                            (x->format.class != KIT_OPAQUE && out->format.class != KIT_OPAQUE)) &&
      ties) {
    move_to_ties(x, &out->format);
  }
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    if (dtype == test->dtype) {
      kit_set(out, i, x->data, i);
    } else {
      convert(call, out, x, i);
    }
  }
}

static const tenon_dtype targets[] = {
    TENON_BOOL,    TENON_UINT8,    TENON_INT32,   TENON_INT64,     TENON_FLOAT32,
    TENON_INT8,    TENON_INT16,    TENON_UINT16,  TENON_UINT32,    TENON_UINT64,
    TENON_FLOAT16, TENON_BFLOAT16, TENON_FLOAT64, TENON_COMPLEX64, TENON_COMPLEX128};
enum { EVERYDAY_TARGETS = 5 }; /* those of the profile `primitives` */

static kit_case *to(kit_case *test, tenon_dtype dtype) {
  if (kit_format_of(test->dtype).class != KIT_OPAQUE) {
    kit_case_set(test, "", "dtype", "%s", tenon_dtype_name(dtype));
  }
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 4), most);
  const int64_t target = kit_below(&plan->random, 2 * EVERYDAY_TARGETS);
  return target < EVERYDAY_TARGETS ? to(test, targets[target]) : test;
}

static void plan_cast(kit_plan *plan) {
  static const int64_t patterns[] = {KIT_DATA_BITS, KIT_DATA_SPECIAL, KIT_DATA_RISING};
  const kit_class class = kit_format_of(plan->dtype).class;
  kit_family(plan, "ranks");
  for (int32_t rank = 0; rank <= TENON_MAX_RANK; rank++) {
    kit_add_any(plan, rank, 1000)->layout = rank % KIT_LAYOUTS;
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    to(kit_add(plan, KIT_SHAPE(kit_widths[i])),
       i % 2 ? plan->dtype : targets[i % KIT_LENGTH(targets)]);
  }
  kit_family(plan, "values");
  for (int i = 0; class != KIT_OPAQUE && i < KIT_LENGTH(targets); i++) {
    for (int k = 0; k < KIT_LENGTH(patterns); k++) {
      kit_case *test = to(kit_add(plan, KIT_SHAPE(1021)), targets[i]);
      test->data = patterns[k];
      if (class == KIT_BOOL && k == 0) {
        kit_case_set(test, "x", "bytes", "1");
      }
    }
    if (class != KIT_BOOL && kit_format_of(targets[i]).class == KIT_FLOAT) {
      kit_with(to(kit_add(plan, KIT_SHAPE(301)), targets[i]), "ties", 1)->data = KIT_DATA_NOISE;
    }
  }
  kit_family(plan, "empty");
  kit_add(plan, KIT_SHAPE(3, 0, 2));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  to(kit_add_tiled(plan, kit_medium(plan), KIT_SHAPE(4099)), TENON_FLOAT32);
  kit_add(plan, KIT_SHAPE(259, 517))->layout = KIT_LAYOUT_TRANSPOSED;
  if (kit_wants_bulk(plan)) {
    kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(7, 1031));
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(100003));
  }
}

KIT_OPS(cast, {"cast", KIT_MOVES, build_cast, plan_cast});
