/* Scalars between dtypes, and attributes from text. */
#include "harness.h"

#include <fenv.h>
#include <math.h>

SUITE(values);

static uint64_t bits_of(tenon_scalar scalar, tenon_dtype dtype) {
  OK(tenon_scalar_cast(scalar, dtype, &scalar));
  return (uint64_t)scalar.as.int64;
}

Test(values, floats_round_once_to_nearest_even) {
  cr_assert_eq(bits_of(tenon_scalar_float(1 + 0x1p-11), TENON_FLOAT16), 0x3c00);
  cr_assert_eq(bits_of(tenon_scalar_float(1 + 0x3p-11), TENON_FLOAT16), 0x3c02);
  /* By way of float32, each of these three would first become a tie, and then round down. */
  cr_assert_eq(bits_of(tenon_scalar_float(1 + 0x1p-11 + 0x1p-40), TENON_FLOAT16), 0x3c01);
  cr_assert_eq(bits_of(tenon_scalar_float(1 + 0x1p-8 + 0x1p-40), TENON_BFLOAT16), 0x3f81);
  cr_assert_eq(bits_of(tenon_scalar_int((1LL << 62) + (1LL << 54) + 1), TENON_BFLOAT16), 0x5e81);
  cr_assert_eq(bits_of(tenon_scalar_float(65519.9), TENON_FLOAT16), 0x7bff);
  cr_assert_eq(bits_of(tenon_scalar_float(-65520), TENON_FLOAT16), 0xfc00);
  cr_assert_eq(bits_of(tenon_scalar_float(0x1p-25), TENON_FLOAT16), 0);
  cr_assert_eq(bits_of(tenon_scalar_float(0x1.1p-25), TENON_FLOAT16), 1);
  cr_assert_eq(bits_of(tenon_scalar_float(-0.0), TENON_FLOAT16), 0x8000);
  cr_assert_eq(bits_of(tenon_scalar_float(NAN), TENON_BFLOAT16), 0x7fc0);
}

Test(values, conversion_agrees_with_the_hardware_in_any_rounding_mode) {
  uint64_t state = 1;
  for (int i = 0; i < 200000; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const int64_t integer = (int64_t)state >> (i % 63);
    const double real = ldexp((double)integer, i % 400 - 260);
    volatile float single = (float)real;
    volatile float from_integer = (float)integer;
    tenon_scalar got[2];
    fesetround(i % 2 ? FE_UPWARD : FE_TOWARDZERO);
    tenon_scalar_cast(tenon_scalar_float(real), TENON_FLOAT32, &got[0]);
    tenon_scalar_cast(tenon_scalar_int(integer), TENON_FLOAT32, &got[1]);
    fesetround(FE_TONEAREST);
    const float expected[] = {single, from_integer};
    if (memcmp(got[0].as.bytes, (const char *)&expected[0], 4) != 0 ||
        memcmp(got[1].as.bytes, (const char *)&expected[1], 4) != 0) {
      cr_assert_fail("%a or %lld", real, (long long)integer);
    }
  }
}

Test(values, integers_truncate_and_must_fit) {
  tenon_scalar out;
  cr_assert_eq(bits_of(tenon_scalar_float(-128.9), TENON_INT8), 0x80);
  cr_assert_eq(bits_of(tenon_scalar_float(-0.9), TENON_UINT8), 0);
  cr_assert_eq(bits_of(tenon_scalar_float(-0x1p63), TENON_INT64), 1ULL << 63);
  cr_assert_eq(bits_of(tenon_scalar_complex(3.7, 9), TENON_INT16), 3);
  cr_assert_eq(bits_of(tenon_scalar_complex(0, 1e-300), TENON_BOOL), 1);
  cr_assert_eq(bits_of(tenon_scalar_float(-0.0), TENON_BOOL), 0);
  FAILS(tenon_scalar_cast(tenon_scalar_int(256), TENON_UINT8, &out), TENON_INVALID_ARGUMENT,
        "is 256, but uint8 holds only 0 to 255");
  FAILS(tenon_scalar_cast(tenon_scalar_float(0x1p63), TENON_INT64, &out), TENON_INVALID_ARGUMENT,
        "int64");
  FAILS(tenon_scalar_cast(tenon_scalar_float(NAN), TENON_INT32, &out), TENON_INVALID_ARGUMENT,
        "NaN");
}

static tenon_scalar scalar(const char *typed) {
  tenon_value value;
  OK(tenon_value_parse(TENON_KIND_SCALAR, typed, &value));
  return value.as.scalar;
}

Test(values, scalars_are_read_at_full_precision) {
  cr_assert_eq(scalar("9223372036854775807").as.int64, INT64_MAX);
  cr_assert_eq(scalar(" TRUE ").as.int64, 1);
  cr_assert(signbit(scalar("-0").as.float64));
  cr_assert(scalar("-9223372036854775809").as.float64 < -0x1p63);
  cr_assert(scalar("-inf").as.float64 == -INFINITY);
  static const struct {
    const char *typed;
    double real, imaginary;
  } cases[] = {{"1+2j", 1, 2}, {"(1e2 - 2.5e-1J)", 100, -0.25}, {"-j", 0, -1}, {"3j", 0, 3}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    const tenon_scalar got = scalar(cases[i].typed);
    cr_assert(got.dtype == TENON_COMPLEX128 && got.as.complex128[0] == cases[i].real &&
                  got.as.complex128[1] == cases[i].imaginary,
              "%s", cases[i].typed);
  }
  static const char *const wrong[] = {"", "1,5", "1+", "1+-2j", "2 3", "1j+2", "one"};
  for (size_t i = 0; i < sizeof wrong / sizeof wrong[0]; i++) {
    tenon_value value;
    FAILS(tenon_value_parse(TENON_KIND_SCALAR, wrong[i], &value), TENON_INVALID_ARGUMENT,
          "not a number");
  }
}

Test(values, integer_lists_take_brackets_and_spaces) {
  static const char *const spellings[] = {"1,-2,3", "[1, -2, 3]", " (1,-2,+3,) ", "1 -2 3"};
  tenon_value value;
  for (size_t i = 0; i < sizeof spellings / sizeof spellings[0]; i++) {
    OK(tenon_value_parse(TENON_KIND_INT_LIST, spellings[i], &value));
    cr_assert_eq(value.as.ints.count, 3);
    cr_assert_arr_eq(value.as.ints.items, INTS(1, -2, 3).items, 3 * sizeof(int64_t));
    tenon_value_release(&value);
  }
  OK(tenon_value_parse(TENON_KIND_INT_LIST, "[ ]", &value));
  cr_assert_eq(value.as.ints.count, 0);
  tenon_value_release(&value);
  FAILS(tenon_value_parse(TENON_KIND_INT_LIST, "1,,2", &value), TENON_INVALID_ARGUMENT, "entry 1");
  FAILS(tenon_value_parse(TENON_KIND_INT_LIST, "[1,2", &value), TENON_INVALID_ARGUMENT, "'[1'");
  FAILS(tenon_value_parse(TENON_KIND_INT, "9223372036854775808", &value), TENON_INVALID_ARGUMENT,
        "int64 can hold");
}
