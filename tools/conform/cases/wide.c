#include "wide.h"

#include <float.h>
#include <math.h>

#include "sums.h"

kit_wide kit_get(const kit_tensor *tensor, int64_t part) {
  const uint64_t bits = kit_part(tensor, part);
  switch (tensor->format.class) {
  case KIT_FLOAT: return kit_to_double(&tensor->format, bits);
  case KIT_SIGNED: return kit_to_integer(&tensor->format, bits);
  case KIT_BOOL: return bits != 0;
  default: return bits;
  }
}

void kit_put_integer(kit_tensor *tensor, int64_t part, uint64_t value) {
  kit_store(tensor->data, tensor->format.bytes, part,
            tensor->format.class == KIT_BOOL ? value != 0 : value);
}

void kit_put(kit_tensor *tensor, int64_t part, kit_wide value) {
  if (tensor->format.class == KIT_FLOAT) {
    kit_store(tensor->data, tensor->format.bytes, part, kit_round(&tensor->format, value));
  } else if (tensor->format.class == KIT_BOOL) {
    kit_put_integer(tensor, part, value != 0);
  } else {
    const uint64_t low = isfinite(value) ? (uint64_t)fmodl(fabsl(value), 0x1p64L) : 0;
    kit_put_integer(tensor, part, value < 0 ? -low : low);
  }
}

static void put(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact, kit_wide error,
                int rule) {
  if (out->format.class != KIT_FLOAT) {
    kit_put(out, part, exact);
  } else if (kit_ready(call) && (out->rules || kit_allow_error(call, out))) {
    call->may_vary = true;
    kit_expect(out, part, exact, error, rule);
  }
}

static kit_wide least_step(const kit_tensor *out) {
  return out->format.bytes == 8 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
}

void kit_put_ulps(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact, double ulps) {
  kit_wide error = 0;
  if (isfinite(exact) && exact != 0) {
    const kit_wide unit = ulps > 0 ? ldexpl(2 * kit_roundoff(&out->format), ilogbl(exact)) : 0;
    /* The reference has rounded once already, which matters only beside a tie of float64. */
    error = ulps * (unit > least_step(out) ? unit : least_step(out)) +
            (out->format.bytes == 8 ? fabsl(exact) * LDBL_EPSILON : 0);
  }
  put(call, out, part, exact, error, exact == 0 ? KIT_RULE_BITS : KIT_RULE_ARITHMETIC);
}

void kit_put_bounded(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact,
                     kit_wide magnitude, double roundings) {
  const kit_wide unit = kit_roundoff(&out->format) + LDBL_EPSILON;
  const bool fits = magnitude < kit_largest(&out->format) * 0.5;
  const kit_wide error = fits ? roundings * (unit * magnitude + least_step(out))
                         : isfinite(exact) || isfinite(magnitude) ? INFINITY
                                                                  : 0;
  kit_put_within(call, out, part, exact, error);
}

void kit_put_within(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact, kit_wide error) {
  put(call, out, part, exact, error, KIT_RULE_ARITHMETIC);
}
