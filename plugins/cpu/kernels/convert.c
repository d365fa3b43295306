/* A conversion widens to the source's compute type, which is exact, and then rounds once. */
#include "strided.h"

/* NOLINTBEGIN(bugprone-branch-clone): it does not look inside a vector loop */
#define CONVERT(To, From, expression)                                                              \
  EACH_IN_WHOLE_GROUPS(count) {                                                                    \
    const From x = ((const From *)from)[i];                                                        \
    ((To *)to)[i] = (To)(expression);                                                              \
  }                                                                                                \
  break

static void widen_halves(void *to, const void *from, int64_t count) {
#ifdef __F16C__
  for (int64_t i = 0; i < whole_groups(count) / 8; i++) {
    ((eight_floats *)to)[i] = __builtin_ia32_vcvtph2ps256(((const eight_halves *)from)[i]);
  }
#else
  EACH_IN_GROUPS(count) { ((f32 *)to)[AT] = f16_widen(((const uint16_t *)from)[AT]); }
#endif
}

static void narrow_halves(void *to, const void *from, int64_t count) {
#ifdef __F16C__
  round_halves(to, from, whole_groups(count));
#else
  EACH_IN_GROUPS(count) { ((uint16_t *)to)[AT] = f16_round(((const f32 *)from)[AT]); }
#endif
}

static void widen(void *to, const void *from, tenon_dtype dtype, int64_t count) {
  switch (dtype) {
  case TENON_BOOL: CONVERT(i32, uint8_t, x != 0);
  case TENON_UINT8: CONVERT(i32, uint8_t, x);
  case TENON_INT8: CONVERT(i32, int8_t, x);
  case TENON_UINT16: CONVERT(i32, uint16_t, x);
  case TENON_INT16: CONVERT(i32, int16_t, x);
  case TENON_UINT32: CONVERT(i64, uint32_t, x);
  case TENON_FLOAT16: widen_halves(to, from, count); break;
  case TENON_BFLOAT16: CONVERT(f32, uint16_t, bf16_widen(x));
  default: CONVERT(c128, float _Complex, x);
  }
}

/* Each of these rounds to odd, so that rounding on to 16 bits is as if once. */
INLINE f32 odd_of_u64(u64 x) {
  return round_to_odd((f64)(x >> 53 ? (x & ~(u64)0x7ff) | (x & 0x7ff ? 0x800 : 0) : x));
}
INLINE f32 odd_of_i64(i64 x) { return x < 0 ? -odd_of_u64(-(u64)x) : odd_of_u64((u64)x); }

/* `most` may round up to a power of two, which is the first value that does not fit. */
#define SATURATE(To, From, least, most)                                                            \
  CONVERT(To, From,                                                                                \
          x >= (From)(most) ? (most)                                                               \
                            : (To)(x > (From)(least) ? x                                           \
                                   : x == x          ? (From)(least)                               \
                                                     : 0))

// clang-format off
#define TO_INTEGERS_SATURATING(From)                                                               \
  case TENON_UINT8: SATURATE(uint8_t, From, 0, UINT8_MAX);                                         \
  case TENON_INT8: SATURATE(int8_t, From, INT8_MIN, INT8_MAX);                                     \
  case TENON_UINT16: SATURATE(uint16_t, From, 0, UINT16_MAX);                                      \
  case TENON_INT16: SATURATE(int16_t, From, INT16_MIN, INT16_MAX);                                 \
  case TENON_UINT32: SATURATE(uint32_t, From, 0, UINT32_MAX);                                      \
  case TENON_INT32: SATURATE(i32, From, INT32_MIN, INT32_MAX);                                     \
  case TENON_UINT64: SATURATE(u64, From, 0, UINT64_MAX);                                           \
  case TENON_INT64: SATURATE(i64, From, INT64_MIN, INT64_MAX)

#define TO_INTEGERS_WRAPPING(From)                                                                 \
  case TENON_UINT8:                                                                                \
  case TENON_INT8: CONVERT(uint8_t, From, x);                                                      \
  case TENON_UINT16:                                                                               \
  case TENON_INT16: CONVERT(uint16_t, From, x);                                                    \
  case TENON_UINT32:                                                                               \
  case TENON_INT32: CONVERT(uint32_t, From, x);                                                    \
  case TENON_UINT64:                                                                               \
  case TENON_INT64: CONVERT(u64, From, x)
// clang-format on

/* For a 16-bit float, it writes float32 that is rounded to odd. */
#define NARROW(From, TO_INTEGERS, odd)                                                             \
  static void narrow_##From(void *to, tenon_dtype dtype, const void *from, int64_t count) {        \
    switch (dtype) {                                                                               \
      TO_INTEGERS(From);                                                                           \
    case TENON_BOOL: CONVERT(uint8_t, From, x != 0);                                               \
    case TENON_FLOAT32: CONVERT(f32, From, x);                                                     \
    case TENON_FLOAT64: CONVERT(f64, From, x);                                                     \
    case TENON_COMPLEX64: CONVERT(float _Complex, From, x);                                        \
    case TENON_COMPLEX128: CONVERT(c128, From, x);                                                 \
    default: CONVERT(f32, From, odd(x));                                                           \
    }                                                                                              \
  }

NARROW(i32, TO_INTEGERS_WRAPPING, round_to_odd)
NARROW(i64, TO_INTEGERS_WRAPPING, odd_of_i64)
NARROW(u64, TO_INTEGERS_WRAPPING, odd_of_u64)
NARROW(f32, TO_INTEGERS_SATURATING, +)
NARROW(f64, TO_INTEGERS_SATURATING, round_to_odd)

static void narrow_c128(void *to, tenon_dtype dtype, const void *from, int64_t count) {
  f64 reals[BLOCK];
  switch (dtype) {
  case TENON_BOOL: CONVERT(uint8_t, c128, x != 0);
  case TENON_COMPLEX64: CONVERT(float _Complex, c128, x);
  default:
    copy_cells((char *)reals, sizeof(f64), from, sizeof(c128), whole_groups(count), sizeof(f64));
    narrow_f64(to, dtype, reals, count);
  }
}
/* NOLINTEND(bugprone-branch-clone) */

void convert(void *to, tenon_dtype to_dtype, const void *from, tenon_dtype from_dtype,
             int64_t count) {
  static void (*const narrow[])(void *, tenon_dtype, const void *, int64_t) = {
      narrow_i32, narrow_i64, narrow_f32, narrow_f64, narrow_c128, narrow_u64};
  const tenon_dtype wide_dtype = compute_dtype_of(from_dtype);
  block wide;
  f32 odd[BLOCK];
  if (to_dtype == wide_dtype) {
    widen(to, from, from_dtype, count);
    return;
  }
  if (from_dtype != wide_dtype) {
    widen(&wide, from, from_dtype, count);
    from = &wide;
  }
  const bool to_16_bits = to_dtype == TENON_FLOAT16 || to_dtype == TENON_BFLOAT16;
  if (!to_16_bits || wide_dtype != TENON_FLOAT32) {
    narrow[compute_type_of(from_dtype)](to_16_bits ? odd : to, to_dtype, from, count);
    from = odd;
  }
  switch (to_dtype) {
  case TENON_FLOAT16: narrow_halves(to, from, count); break;
  case TENON_BFLOAT16: CONVERT(uint16_t, f32, bf16_round(x));
  default: break;
  }
}
