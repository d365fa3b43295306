#include "total.h"

#include <float.h>

void kit_put_total(kit_call *call, kit_tensor *out, int64_t index, const kit_total *total,
                   int roundings) {
  const bool is_exact = !roundings && !total->has_fraction && total->magnitude < 0x1p24L;
  kit_put_bounded(call, out, index, total->sum, total->magnitude,
                  is_exact ? 0 : (double)(total->count + roundings));
}

void kit_put_sums(kit_call *call, const kit_sums *sums) {
  kit_tensor *to = sums->to;
  kit_sums_end(call, sums);
  call->may_vary = true;
  for (int64_t part = 0; kit_ready(call) && to->rules && part < to->count * to->format.parts;
       part++) {
    to->rules[part] = to->rules[part] == KIT_RULE_SUM ? KIT_RULE_ARITHMETIC : to->rules[part];
  }
}

const double *kit_doubles(kit_call *call, const kit_tensor *tensor) {
  double *values = kit_call_allocate(call, tensor->count, sizeof *values);
  for (int64_t i = 0; values && i < tensor->count; i++) {
    values[i] = (double)kit_get(tensor, i);
  }
  return values;
}

kit_wide kit_flushed(const kit_tensor *tensor) {
  return (tensor->format.bytes == 8 ? DBL_MIN : FLT_MIN) / kit_roundoff(&tensor->format);
}

void kit_put_roundoffs(kit_call *call, kit_tensor *out, int64_t index, kit_wide exact,
                       kit_wide roundoffs) {
  kit_put_bounded(call, out, index, exact, roundoffs + kit_flushed(out), 1);
}
