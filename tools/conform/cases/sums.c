#include "sums.h"

#include <float.h>
#include <math.h>

kit_sums kit_sums_begin(kit_call *call, kit_tensor *to) {
  kit_sums sums = {to};
  if (to->format.class == KIT_FLOAT) {
    sums.tallies = kit_call_allocate(call, to->count * to->format.parts, sizeof(kit_tally));
  }
  return sums;
}

static int lowest_bit(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  const int exponent = (int)(bits >> 52 & 0x7ff);
  return (exponent ? exponent : 1) - 1075 + __builtin_ctzll(bits | UINT64_C(1) << 52);
}

void kit_sums_add(const kit_sums *sums, int64_t to_index, const kit_tensor *from,
                  int64_t from_index) {
  const kit_format *format = &from->format;
  if (!sums->tallies) {
    kit_store(sums->to->data, format->bytes, to_index,
              kit_part(sums->to, to_index) + kit_part(from, from_index));
    return;
  }
  for (int part = 0; part < format->parts; part++) {
    kit_tally *tally = &sums->tallies[to_index * format->parts + part];
    const double term = kit_to_double(format, kit_part(from, from_index * format->parts + part));
    tally->sum += term;
    if (isfinite(term) && term != 0) {
      const int quantum = lowest_bit(term);
      tally->quantum = tally->terms && tally->quantum < quantum ? tally->quantum : quantum;
      tally->magnitude += fabs(term);
      tally->terms++;
    }
  }
}

long double kit_roundoff(const kit_format *format) {
  return format->bytes == 8 ? DBL_EPSILON / 2 : FLT_EPSILON / 2;
}

double kit_largest(const kit_format *format) { return format->bytes == 8 ? DBL_MAX : FLT_MAX; }

long double kit_tally_error(const kit_tally *tally, const kit_format *format) {
  if (tally->terms <= 1) {
    return 0;
  }
  const bool wide = format->bytes == 8;
  if (tally->magnitude >= kit_largest(format) * 0.5) {
    return INFINITY;
  }
  if (ilogb(tally->magnitude) < tally->quantum + (wide ? DBL_MANT_DIG : FLT_MANT_DIG)) {
    return 0;
  }
  /* The reference's own additions round too. */
  return (tally->terms - 1) * (kit_roundoff(format) + LDBL_EPSILON) * tally->magnitude;
}

bool kit_allow_error(kit_call *call, kit_tensor *tensor) {
  const int64_t parts = tensor->count * tensor->format.parts;
  tensor->rules = kit_call_allocate(call, parts, 1);
  tensor->low = kit_call_allocate(call, parts, (size_t)tensor->format.bytes);
  tensor->high = kit_call_allocate(call, parts, (size_t)tensor->format.bytes);
  call->sums = true;
  return kit_ready(call);
}

void kit_expect(kit_tensor *tensor, int64_t part, long double exact, long double error, int rule) {
  const kit_format *format = &tensor->format;
  const uint64_t bits = kit_round(format, exact);
  const bool has_range = error > 0 && isfinite(exact) && isfinite(error);
  tensor->rules[part] = (uint8_t)(isinf(error) ? KIT_RULE_ANY : rule);
  kit_store(tensor->data, format->bytes, part, bits);
  kit_store(tensor->low, format->bytes, part, has_range ? kit_round(format, exact - error) : bits);
  kit_store(tensor->high, format->bytes, part, has_range ? kit_round(format, exact + error) : bits);
}

void kit_sums_end(kit_call *call, const kit_sums *sums) {
  kit_tensor *to = sums->to;
  if (sums->tallies && kit_allow_error(call, to)) {
    for (int64_t part = 0; part < to->count * to->format.parts; part++) {
      const kit_tally *tally = &sums->tallies[part];
      kit_expect(to, part, tally->sum, kit_tally_error(tally, &to->format), KIT_RULE_SUM);
    }
  }
}

bool kit_accepts(const kit_tensor *tensor, int64_t part, uint64_t bits) {
  const kit_format *format = &tensor->format;
  const int rule = tensor->rules ? tensor->rules[part] : KIT_RULE_BITS;
  if (bits == kit_part(tensor, part) || rule == KIT_RULE_ANY) {
    return true;
  }
  if (rule == KIT_RULE_BITS || (rule == KIT_RULE_SUM && bits == kit_sign_bit(format))) {
    return false;
  }
  const double value = kit_to_double(format, bits);
  const double low = kit_to_double(format, kit_load(tensor->low, format->bytes, part));
  const double high = kit_to_double(format, kit_load(tensor->high, format->bytes, part));
  return isnan(low) ? isnan(value) : low <= value && value <= high;
}
