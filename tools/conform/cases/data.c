#include "data.h"

#include <math.h>

static uint64_t whole_number(const kit_format *format, int64_t value) {
  return format->class == KIT_FLOAT ? kit_round(format, (long double)value) : (uint64_t)value;
}

static uint64_t special_float(const kit_format *format, uint64_t which) {
  const uint64_t sign = kit_sign_bit(format);
  const uint64_t infinity = kit_infinity(format);
  const uint64_t normal = UINT64_C(1) << format->fraction_bits;
  const uint64_t one = (uint64_t)format->bias * normal;
  const uint64_t magnitudes[KIT_SPECIAL_VALUES / 2] = {
      0, infinity, infinity | normal / 2 | 5, infinity | 1, infinity - 1, 1, normal - 1, one + 1};
  return magnitudes[which / 2] | (which % 2 ? sign : 0);
}

/* The ends of the range, and the first numbers that a float or a narrower integer would lose. */
static uint64_t special_integer(const kit_format *format, uint64_t which) {
  const uint64_t sign = kit_sign_bit(format);
  const uint64_t half = UINT64_C(1) << (4 * format->bytes);
  const uint64_t values[KIT_SPECIAL_VALUES / 2] = {
      0, 1, sign - 1, sign - 2, half, half / 2, (UINT64_C(1) << 24) + 1, (UINT64_C(1) << 53) + 1};
  return which % 2 ? ~values[which / 2] : values[which / 2];
}

static uint64_t special(const kit_format *format, uint64_t which) {
  which %= KIT_SPECIAL_VALUES;
  return format->class == KIT_FLOAT ? special_float(format, which) : special_integer(format, which);
}

static uint64_t noise(const kit_format *format, uint64_t bits) {
  if (format->class != KIT_FLOAT) {
    return bits;
  }
  const uint64_t exponent = (uint64_t)format->bias - 2 + (bits >> 56 & 3);
  return (bits >> 63 ? kit_sign_bit(format) : 0) | exponent << format->fraction_bits |
         (bits & ((UINT64_C(1) << format->fraction_bits) - 1));
}

static uint64_t extreme(const kit_format *format, bool highest) {
  const uint64_t sign = kit_sign_bit(format);
  switch (format->class) {
  case KIT_FLOAT: return kit_infinity(format) | (highest ? 0 : sign);
  case KIT_SIGNED: return highest ? sign - 1 : sign;
  default: return highest ? UINT64_MAX : 0;
  }
}

/* Climbs through zero as `position` nears `length`, with steps back along the way. */
static uint64_t ramp(const kit_format *format, int64_t position, int64_t length, uint64_t bits) {
  const double share = ((double)position + (double)(bits % 8)) / ((double)length + 8);
  switch (format->class) {
  case KIT_FLOAT: return kit_round(format, 200 * share - 100);
  case KIT_BOOL: return share > 0.5;
  default:
    return extreme(format, false) + 2 * (uint64_t)(int64_t)(share * (double)kit_sign_bit(format));
  }
}

static uint64_t close_to_others(const kit_format *format, uint64_t bits) {
  const uint64_t base = format->class == KIT_FLOAT
                            ? whole_number(format, 3)
                            : kit_sign_bit(format) / 2 + kit_sign_bit(format) / 8;
  /* The steps straddle a carry out of the low half, where a compare in two halves goes wrong. */
  const uint64_t carry = bits >> 8 & 1 ? UINT64_C(1) << (4 * format->bytes - 1) : 0;
  return base + carry + bits % 7 - 3;
}

static uint64_t part_of(const kit_format *format, int64_t pattern, int64_t position, int64_t length,
                        uint64_t bits) {
  static const int one_nan[] = {1, 3, 0, 5, 4};
  const uint64_t sign = kit_sign_bit(format);
  const bool is_float = format->class == KIT_FLOAT;
  switch (pattern) {
  case KIT_DATA_NOISE: return noise(format, bits);
  case KIT_DATA_SPECIAL: return bits >> 32 & 1 ? special(format, bits) : noise(format, bits);
  case KIT_DATA_ONES: return whole_number(format, 1);
  case KIT_DATA_RISING: return ramp(format, position, length, bits);
  case KIT_DATA_FALLING: return ramp(format, length - 1 - position, length, bits);
  case KIT_DATA_CLOSE: return close_to_others(format, bits);
  case KIT_DATA_ZEROS: return is_float ? bits & sign : 0;
  case KIT_DATA_TINY: return is_float ? bits & (sign | 0x3f) : bits & 1;
  case KIT_DATA_LOWEST:
  case KIT_DATA_HIGHEST:
    return bits % 16 == 0 && position > length / 2 ? noise(format, bits)
                                                   : extreme(format, pattern == KIT_DATA_HIGHEST);
  case KIT_DATA_NEGATIVE: return noise(format, bits) | sign;
  case KIT_DATA_POSITIVE: return noise(format, bits) & (sign - 1);
  case KIT_DATA_RARE_NAN:
    return is_float && (bits >> 8) % (uint64_t)(length / 4 + 2) == 0
               ? special_float(format, 4 + bits % 4)
               : noise(format, bits);
  case KIT_DATA_ONE_NAN:
    return is_float && position % 5 == 2 ? kit_round(format, NAN)
                                         : whole_number(format, one_nan[position % 5]);
  default: return bits;
  }
}

void kit_fill_data(kit_call *call, kit_tensor *tensor) {
  const kit_format format = tensor->format;
  const int64_t parts = tensor->count * format.parts;
  const int64_t pattern = format.class == KIT_OPAQUE ? KIT_DATA_BITS : call->data;
  const uint64_t mask = format.class == KIT_BOOL && !tensor->any_byte ? 1 : UINT64_MAX;
  kit_random random = {kit_random_next(&call->random)};
  /* The longest tensors have this pattern, so its few values are rounded once. */
  uint64_t small[7];
  for (int i = 0; pattern == KIT_DATA_SMALL && i < 7; i++) {
    small[i] = whole_number(&format, i - 3);
  }
  for (int64_t i = 0; i < parts; i++) {
    const uint64_t bits =
        pattern == KIT_DATA_COUNT   ? whole_number(&format, call->counted++ % 127 + 1)
        : pattern == KIT_DATA_SMALL ? small[kit_random_next(&random) % 7]
                                    : part_of(&format, pattern, i, parts, kit_random_next(&random));
    kit_store(tensor->data, format.bytes, i, bits & mask);
  }
}

void kit_fill_scalar(kit_call *call, kit_tensor *tensor) {
  const kit_format *format = &tensor->format;
  kit_fill_data(call, tensor);
  if (call->test->data == KIT_DATA_SPECIAL && format->class != KIT_BOOL) {
    /* The first seeds leave a complex number's imaginary part at +0, the next its real part. */
    const uint64_t seed = (uint64_t)call->test->seed;
    for (int part = 0; part < format->parts; part++) {
      const bool is_zero = format->parts == 2 && seed / KIT_SPECIAL_VALUES == (part ? 0 : 1);
      kit_store(tensor->data, format->bytes, part, is_zero ? 0 : special(format, seed));
    }
  }
}

static int64_t index_at(kit_call *call, int64_t position, int64_t length, int64_t previous,
                        int64_t end) {
  kit_random *random = &call->random;
  const int64_t own = position < end ? position : position % end;
  switch (call->test->index) {
  case KIT_INDEX_RANDOM: return kit_below(random, end);
  case KIT_INDEX_SCAN:
  case KIT_INDEX_NEARLY: return kit_below(random, 3) == 0 ? own : previous;
  case KIT_INDEX_RUNS: return kit_below(random, position + 1) == 0 ? own : previous;
  case KIT_INDEX_SORTED:
    return kit_min(end - 1,
                   previous + (kit_below(random, 3) ? 0 : 1 + kit_below(random, 5 * end / length)));
  case KIT_INDEX_REVERSED: return end - 1 - own;
  case KIT_INDEX_FIRST: return 0;
  case KIT_INDEX_LAST: return end - 1;
  default: return own;
  }
}

void kit_fill_indices(kit_call *call, kit_tensor *tensor, int64_t length, int64_t inner,
                      int64_t end) {
  if (end == 0 || tensor->count == 0) {
    return;
  }
  for (int64_t i = 0; i < tensor->count;) {
    for (int64_t position = 0; position < length; position++) {
      for (int64_t column = 0; column < inner; column++, i++) {
        const int64_t previous = position ? kit_integer_at(tensor, i - inner) : 0;
        const int64_t index = index_at(call, position, length, previous, end);
        kit_store(tensor->data, tensor->format.bytes, i, (uint64_t)index);
      }
    }
  }
  for (int stray = 0; call->test->index == KIT_INDEX_NEARLY && stray < 2; stray++) {
    const int64_t position = kit_below(&call->random, tensor->count);
    kit_store(tensor->data, tensor->format.bytes, position,
              (uint64_t)kit_below(&call->random, end));
  }
}
