#include "base/scalar.h"

#include <math.h>

#include "base/dtype.h"
#include "base/error.h"

/* A real number held exactly: +-mantissa * 2^exponent, an infinity, or a NaN whose payload is
 * left-aligned in `mantissa`. */
typedef struct exact {
  enum { FINITE, INFINITE, NOT_A_NUMBER } form;
  bool negative;
  int exponent;
  uint64_t mantissa;
} exact;

typedef struct float_format {
  int exponent_bits;
  int fraction_bits;
} float_format;

/* Of the dtype or its real part; all zero for what is no such float. */
static float_format format_of(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_FLOAT16: return (float_format){5, 10};
  case TENON_BFLOAT16: return (float_format){8, 7};
  case TENON_FLOAT32:
  case TENON_COMPLEX64: return (float_format){8, 23};
  case TENON_FLOAT64:
  case TENON_COMPLEX128: return (float_format){11, 52};
  default: return (float_format){0, 0};
  }
}

static uint64_t low_bits(int count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

static exact decode(uint64_t bits, float_format format) {
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const uint64_t fraction = bits & low_bits(format.fraction_bits);
  const uint64_t field = bits >> format.fraction_bits & low_bits(format.exponent_bits);
  exact value = {FINITE, bits >> (format.exponent_bits + format.fraction_bits) & 1, 0, 0};
  if (field == low_bits(format.exponent_bits)) {
    value.form = fraction ? NOT_A_NUMBER : INFINITE;
    value.mantissa = fraction << (64 - format.fraction_bits);
  } else {
    value.mantissa = fraction | (field ? 1ULL << format.fraction_bits : 0);
    value.exponent = (field ? (int)field : 1) - bias - format.fraction_bits;
  }
  return value;
}

/* mantissa / 2^shift, to the nearest integer and to even on a tie. */
static uint64_t round_off(uint64_t mantissa, int shift) {
  if (shift <= 0) {
    return mantissa << -shift;
  }
  if (shift > 64) {
    return 0;
  }
  const uint64_t kept = shift == 64 ? 0 : mantissa >> shift;
  const uint64_t lost = mantissa & low_bits(shift);
  const uint64_t half = 1ULL << (shift - 1);
  return kept + (lost > half || (lost == half && (kept & 1)));
}

static uint64_t encode(exact value, float_format format) {
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const uint64_t sign = (uint64_t)value.negative << (format.exponent_bits + format.fraction_bits);
  const uint64_t infinity = low_bits(format.exponent_bits) << format.fraction_bits;
  if (value.form == NOT_A_NUMBER) {
    return sign | infinity | (value.mantissa | 1ULL << 63) >> (64 - format.fraction_bits);
  }
  if (value.form == INFINITE || value.mantissa == 0) {
    return sign | (value.form == INFINITE ? infinity : 0);
  }
  int top = value.exponent + 63 - __builtin_clzll(value.mantissa);
  if (top > bias) {
    return sign | infinity;
  }
  top = top < 1 - bias ? 1 - bias : top;
  /* The leading bit adds one to the exponent field, and so does a carry out of the rounding. */
  return sign | (((uint64_t)(top + bias - 1) << format.fraction_bits) +
                 round_off(value.mantissa, top - format.fraction_bits - value.exponent));
}

static uint64_t load(const uint8_t *bytes, size_t size) {
  uint64_t bits = 0;
  memcpy((char *)&bits + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - size : 0), bytes, size);
  return bits;
}

static void store(uint8_t *bytes, size_t size, uint64_t bits) {
  memcpy(bytes, (char *)&bits + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - size : 0), size);
}

static bool is_complex(tenon_dtype dtype) { return tenon_dtype_code(dtype) == TN_CODE_COMPLEX; }
static size_t part_size(tenon_dtype dtype) { return tenon_dtype_size(dtype) >> is_complex(dtype); }

static exact read_part(const tenon_scalar *scalar, size_t part) {
  const size_t size = part_size(scalar->dtype);
  if (part && !is_complex(scalar->dtype)) {
    return (exact){FINITE, false, 0, 0};
  }
  const uint64_t bits = load(scalar->as.bytes + part * size, size);
  const float_format format = format_of(scalar->dtype);
  if (format.fraction_bits) {
    return decode(bits, format);
  }
  const int width = (int)size * 8;
  if (tenon_dtype_code(scalar->dtype) == TN_CODE_INT && bits > low_bits(width) / 2) {
    return (exact){FINITE, true, 0, (0 - bits) & low_bits(width)};
  }
  return (exact){FINITE, false, 0, scalar->dtype == TENON_BOOL ? bits != 0 : bits};
}

static tn_text exact_text(exact value) {
  tn_text text = {""};
  const uint64_t bits = encode(value, format_of(TENON_FLOAT64));
  double number;
  memcpy(&number, &bits, sizeof number);
  if (value.form == FINITE && value.exponent == 0) {
    tn_text_add(&text, "%s%llu", value.negative ? "-" : "", (unsigned long long)value.mantissa);
  } else if (isnan(number)) {
    tn_text_add(&text, "NaN");
  } else {
    tn_text_add(&text, "%.17g", number);
  }
  return text;
}

static tenon_status truncate_to(exact value, tenon_dtype dtype, uint64_t *out_bits) {
  const bool is_signed = tenon_dtype_code(dtype) == TN_CODE_INT;
  const uint64_t highest = low_bits((int)tenon_dtype_bits(dtype)) >> is_signed;
  const uint64_t lowest = is_signed ? highest + 1 : 0;
  bool fits = value.form == FINITE;
  uint64_t magnitude = 0;
  if (fits && value.mantissa && value.exponent > 0) {
    fits = value.exponent <= __builtin_clzll(value.mantissa);
    magnitude = fits ? value.mantissa << value.exponent : 0;
  } else if (fits && value.mantissa && value.exponent > -64) {
    magnitude = value.mantissa >> -value.exponent;
  }
  if (!fits || magnitude > (value.negative ? lowest : highest)) {
    return tn_invalid("%s, but %s holds only %s%llu to %llu", exact_text(value).chars,
                      tenon_dtype_name(dtype), is_signed ? "-" : "", (unsigned long long)lowest,
                      (unsigned long long)highest);
  }
  *out_bits = value.negative ? 0 - magnitude : magnitude;
  return TENON_OK;
}

static bool converts(tenon_dtype dtype) {
  return tn_dtype_index(dtype) >= 0 && tenon_dtype_code(dtype) <= TN_CODE_BOOL;
}

tenon_status tn_scalar_cast(const char *name, tenon_scalar scalar, tenon_dtype dtype,
                            tenon_scalar *out_scalar) {
  tenon_scalar result = {dtype, 0, {{0}}};
  if (scalar.dtype == dtype && dtype != TENON_BOOL && tn_dtype_index(dtype) >= 0) {
    memcpy(result.as.bytes, scalar.as.bytes, tenon_dtype_size(dtype));
    *out_scalar = result;
    return TENON_OK;
  }
  if (!converts(scalar.dtype) || !converts(dtype)) {
    return tn_invalid("%s has dtype %s, which Tenon cannot convert to %s", name,
                      tn_dtype_text(scalar.dtype).chars, tn_dtype_text(dtype).chars);
  }
  const exact real = read_part(&scalar, 0);
  const exact imaginary = read_part(&scalar, 1);
  const size_t size = part_size(dtype);
  const float_format format = format_of(dtype);
  uint64_t bits = 0;
  if (dtype == TENON_BOOL) {
    bits = real.form != FINITE || real.mantissa || imaginary.form != FINITE || imaginary.mantissa;
  } else if (format.fraction_bits) {
    bits = encode(real, format);
    if (is_complex(dtype)) {
      store(result.as.bytes + size, size, encode(imaginary, format));
    }
  } else if (truncate_to(real, dtype, &bits) != TENON_OK) {
    return tn_invalid("%s is %s", name, tenon_last_error());
  }
  store(result.as.bytes, size, bits);
  *out_scalar = result;
  return TENON_OK;
}

tenon_status tenon_scalar_cast(tenon_scalar scalar, tenon_dtype dtype, tenon_scalar *out_scalar) {
  TN_REQUIRE(out_scalar);
  return tn_scalar_cast("the scalar", scalar, dtype, out_scalar);
}
