/* The kinds of number that gradients sum. Each kind K has K_element as it is stored, K_sum as it is
 * added, and K_widen and K_round between them. Integers are unsigned, so that they wrap, and a
 * complex number is two reals. */
#ifndef TENON_CPU_NUMBERS_H
#define TENON_CPU_NUMBERS_H

#include <math.h>

#include "kernels.h"

typedef enum {
  u8_kind,
  u16_kind,
  u32_kind,
  u64_kind,
  f16_kind,
  bf16_kind,
  f32_kind,
  f64_kind
} number_kind;

/* The initialiser of a table, by kind, of what a template defined as TYPED(name). */
#define FOR_EACH_KIND(name)                                                                        \
  {                                                                                                \
    &u8_##name, &u16_##name, &u32_##name, &u64_##name, &f16_##name, &bf16_##name, &f32_##name,     \
        &f64_##name                                                                                \
  }

INLINE number_kind kind_of(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_INT16: return u16_kind;
  case TENON_INT32: return u32_kind;
  case TENON_INT64: return u64_kind;
  case TENON_FLOAT16: return f16_kind;
  case TENON_BFLOAT16: return bf16_kind;
  case TENON_FLOAT32:
  case TENON_COMPLEX64: return f32_kind;
  case TENON_FLOAT64:
  case TENON_COMPLEX128: return f64_kind;
  default: return u8_kind;
  }
}

/* How many numbers make one element. */
INLINE int64_t parts_of(tenon_dtype dtype) {
  return dtype == TENON_COMPLEX64 || dtype == TENON_COMPLEX128 ? 2 : 1;
}

#define SUMMED_AS_STORED(kind, type)                                                               \
  typedef type kind##_element;                                                                     \
  typedef type kind##_sum;                                                                         \
  INLINE type kind##_widen(type x) { return x; }                                                   \
  INLINE type kind##_round(type x) { return x; }

SUMMED_AS_STORED(u8, uint8_t)
SUMMED_AS_STORED(u16, uint16_t)
SUMMED_AS_STORED(u32, uint32_t)
SUMMED_AS_STORED(u64, uint64_t)
SUMMED_AS_STORED(f32, float)
SUMMED_AS_STORED(f64, double)

typedef uint16_t f16_element, bf16_element;
typedef float f16_sum, bf16_sum;

INLINE float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

INLINE uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* The conversions have no branches, so that loops over them vectorise. */
INLINE uint32_t choose(bool condition, uint32_t if_true, uint32_t if_false) {
  const uint32_t mask = -(uint32_t)condition;
  return (if_true & mask) | (if_false & ~mask);
}

/* Rounds to the neighbour whose last bit is set, so that rounding on to 16 bits is as if once. */
INLINE float round_to_odd(double x) {
  const float nearest = (float)x;
  const uint32_t toward_zero = bits_of_float(nearest) - (fabs((double)nearest) > fabs(x));
  return float_of_bits(toward_zero | ((double)nearest != x));
}

INLINE float bf16_widen(uint16_t x) { return float_of_bits((uint32_t)x << 16); }

INLINE uint16_t bf16_round(float x) {
  const uint32_t bits = bits_of_float(x);
  const bool is_nan = (int32_t)(bits & 0x7fffffff) > 0x7f800000;
  return (uint16_t)(choose(is_nan, bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

enum { F16_REBIAS = (127 - 15) << 23 };

INLINE float f16_widen(uint16_t x) {
  const int32_t magnitude = x & 0x7fff;
  const uint32_t normal = ((uint32_t)magnitude << 13) + F16_REBIAS;
  const uint32_t denormal = bits_of_float((float)magnitude * 0x1p-24F);
  const uint32_t finite = choose(magnitude < 0x400, denormal, normal);
  return float_of_bits(finite | choose(magnitude >= 0x7c00, 0x7f800000, 0) |
                       (uint32_t)(x & 0x8000) << 16);
}

/* For a lone element, where no loop is to be vectorised. */
INLINE float widen_one_half(uint16_t x) {
#ifdef __F16C__
  return __builtin_ia32_vcvtph2ps((eight_halves){(short)x})[0];
#else
  return f16_widen(x);
#endif
}

INLINE uint16_t f16_round(float x) {
  const uint32_t bits = bits_of_float(x);
  const int32_t magnitude = (int32_t)(bits & 0x7fffffff);
  const uint32_t normal = ((uint32_t)magnitude - F16_REBIAS + 0xfff + (bits >> 13 & 1)) >> 13;
  /* Floats from 0.5 are 2^-24 apart, as float16's denormals are, so the addition rounds. */
  const uint32_t denormal = bits_of_float(float_of_bits((uint32_t)magnitude) + 0.5F) & 0xffff;
  const uint32_t special = choose(magnitude > 0x7f800000, 0x7e00 | (bits >> 13 & 0x3ff), 0x7c00);
  const uint32_t finite = choose(magnitude < 0x38800000, denormal, normal);
  return (uint16_t)(choose(magnitude >= 0x47800000, special, finite) | (bits >> 16 & 0x8000));
}

#endif
