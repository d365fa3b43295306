/* Type-generic maths. In a vector loop, GCC calls glibc's libmvec for the functions declared here,
 * which is within 4 ULP. Other compilers and targets call libm for each element. */
#ifndef TENON_CPU_MATHS_H
#define TENON_CPU_MATHS_H

#include "convert.h"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define IN_LIBMVEC __attribute__((simd("notinbranch")))
#define VECTOR_FUNCTION(name)                                                                      \
  IN_LIBMVEC double name(double);                                                                  \
  IN_LIBMVEC float name##f(float)
VECTOR_FUNCTION(exp);
VECTOR_FUNCTION(log);
VECTOR_FUNCTION(sin);
VECTOR_FUNCTION(cos);
IN_LIBMVEC double pow(double, double);
IN_LIBMVEC float powf(float, float);
#if __GLIBC_PREREQ(2, 35)
VECTOR_FUNCTION(expm1);
VECTOR_FUNCTION(log1p);
VECTOR_FUNCTION(tanh);
VECTOR_FUNCTION(erf);
#endif
#endif

#include <tgmath.h>

INLINE f32 add_product(f32 sum, f32 x, f32 y) {
#ifdef FP_FAST_FMAF
  return fmaf(x, y, sum);
#else
  return sum + x * y;
#endif
}

INLINE f32 polynomial(const f32 *highest_first, int count, f32 x) {
  f32 sum = highest_first[0];
#pragma GCC unroll 8
  for (int i = 1; i < count; i++) {
    sum = add_product(highest_first[i], sum, x);
  }
  return sum;
}

/* exp(x) is the result times 2^n, and the low bits of `*shifted` are n + `bias`. The terms are a
 * minimax fit from -log(2) / 2 to log(2) / 2. */
INLINE f32 exp_fraction(f32 x, f32 bias, uint32_t *shifted) {
  static const f32 terms[] = {
      0.00138145638F, 0.00836874241F, 0.0416683903F, 0.166665204F, 0.499999934F, 1, 1};
  const f32 rounder = 0x1.8p23F + bias, sum = add_product(rounder, x, (f32)M_LOG2E);
  const f32 twos = sum - rounder;
  *shifted = bits_of_float(sum);
  return polynomial(terms, 7,
                    add_product(add_product(x, twos, -0.693359375F), twos, 2.12194440e-4F));
}

/* exp, but 0 for a denormal. It has no slow path, such as a masked score takes in libmvec. */
INLINE f32 quick_exp_f32(f32 x) {
  uint32_t shifted;
  const uint32_t fraction = bits_of_float(exp_fraction(x, 0, &shifted));
  const uint32_t large =
      choose(x < 88.7228394F, fraction + (shifted << 23), bits_of_float(x + INFINITY));
  return float_of_bits(choose(x < -87.3365402F, 0, large));
}

/* 2^n comes as two factors, so that the last product overflows and underflows as exp does. */
INLINE f32 full_exp_f32(f32 x) {
  uint32_t shifted;
  x = x < -105 ? -105 : x;
  const f32 fraction = exp_fraction(x > 89 ? 89 : x, 2 * 127, &shifted);
  const uint32_t half = shifted << 22 & 0x7f800000;
  return fraction * float_of_bits(half) * float_of_bits((shifted << 23) - half);
}

INLINE f64 full_exp_f64(f64 x) { return exp(x); }
#define quick_exp(x) _Generic((x), f32 : quick_exp_f32, f64 : full_exp_f64)(x)

#endif
