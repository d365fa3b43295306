/* Elementwise ops of two or three operands. */
#include <complex.h>
#include <math.h>

#include "formula.h"

#define REAL(name, formula)                                                                        \
  static kit_wide name(kit_wide x, kit_wide y) { return formula; }
#define COMPLEX(name, formula)                                                                     \
  static long double complex name(const long double complex *v) { return formula; }
#define WHOLE(name, formula)                                                                       \
  static uint64_t name(const uint64_t *v, const kit_format *format) {                              \
    (void)format;                                                                                  \
    return formula;                                                                                \
  }

static kit_wide value_of(uint64_t bits, const kit_format *format) {
  return format->class == KIT_SIGNED ? (kit_wide)(int64_t)bits : (kit_wide)bits;
}

static kit_wide modulo(kit_wide x, kit_wide y) {
  const kit_wide rest = fmodl(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static uint64_t power(const uint64_t *v, const kit_format *format) {
  const kit_wide base = value_of(v[0], format);
  if (value_of(v[1], format) < 0 && fabsl(base) != 1) {
    return 0;
  }
  uint64_t result = 1;
  for (int bit = 63; bit >= 0; bit--) {
    result *= result * (v[1] >> bit & 1 ? v[0] : 1);
  }
  return result;
}

static uint64_t shift_right(const uint64_t *v, const kit_format *format) {
  const uint64_t sign = value_of(v[0], format) < 0 ? UINT64_MAX : 0;
  return sign ^ (v[1] < 8 * (uint64_t)format->bytes ? (v[0] ^ sign) >> v[1] : 0);
}

REAL(add, x + y)
REAL(subtract, x - y)
REAL(multiply, (x * y))
REAL(divide, x / y)
REAL(floor_divide, y == 0 ? 0 : (x - modulo(x, y)) / y)
REAL(equal, x == y)
REAL(not_equal, x != y)
REAL(less_than, x < y)
REAL(less_equal, x <= y)
REAL(greater_than, x > y)
REAL(greater_equal, x >= y)
COMPLEX(complex_product, v[0] * v[1])
COMPLEX(complex_quotient, v[0] / v[1])
COMPLEX(complex_equal, v[0] == v[1])
COMPLEX(complex_not_equal, v[0] != v[1])
WHOLE(sum, v[0] + v[1])
WHOLE(difference, v[0] - v[1])
WHOLE(product, v[0] * v[1])
WHOLE(quotient, v[1] == 0            ? 0
                : v[1] == UINT64_MAX ? -v[0]
                                     : (uint64_t)((int64_t)v[0] / (int64_t)v[1]))
WHOLE(rest, v[1] ? (uint64_t)(int64_t)modulo(value_of(v[0], format), value_of(v[1], format)) : 0)
WHOLE(both, v[0] & v[1])
WHOLE(either, v[0] | v[1])
WHOLE(just_one, v[0] ^ v[1])
WHOLE(shift_left, v[1] < 8 * (uint64_t)format->bytes ? v[0] << v[1] : 0)

static kit_wide clip(const kit_wide *v) { return kit_lesser(kit_greater(v[0], v[1]), v[2]); }
static kit_wide lerp(const kit_wide *v) {
  return v[2] == 1 && !isnan(v[0]) ? v[1] : v[0] + v[2] * (v[1] - v[0]);
}
static kit_wide lerp_size(const kit_wide *v) {
  return v[2] == 1 ? 0 : (fabsl(v[0]) + fabsl(v[1])) * (1 + fabsl(v[2]));
}
static kit_wide addcmul(const kit_wide *v) { return v[0] + v[3] * v[1] * v[2]; }
static kit_wide addcdiv(const kit_wide *v) { return v[0] + v[3] * v[1] / v[2]; }
static kit_wide addcmul_size(const kit_wide *v) { return fabsl(v[0]) + fabsl(v[3] * v[1] * v[2]); }
static kit_wide addcdiv_size(const kit_wide *v) { return fabsl(v[0]) + fabsl(v[3] * v[1] / v[2]); }
static kit_wide addcdiv_step(const kit_wide *v) { return v[1] / v[2]; }

#define BINARY(name, needs, ...) KIT_FORMULA(name, needs, "x,y", __VA_ARGS__)
#define COMPARISON(name, needs, ...)                                                               \
  BINARY(#name, needs, .binary = name, .gives_bool = true, __VA_ARGS__)

// clang-format off
KIT_OPS(binary,
  BINARY("add", KIT_ADDS, .binary = add, .integer = sum),
  BINARY("subtract", KIT_ADDS, .binary = subtract, .integer = difference),
  BINARY("multiply", KIT_ADDS, .binary = multiply, .integer = product,
         .on_complex = complex_product, .complex_roundings = 4),
  BINARY("divide", KIT_ADDS, .binary = divide, .integer = quotient, .ulps = 3,
         .on_complex = complex_quotient, .complex_roundings = 16),
  BINARY("remainder", KIT_REALS, .binary = modulo, .integer = rest),
  BINARY("floor_divide", KIT_WHOLE, .binary = floor_divide),
  BINARY("pow", KIT_REALS, .binary = powl, .integer = power, .ulps = 16),
  BINARY("maximum", KIT_ORDERS, .binary = kit_greater, .any_zero = true),
  BINARY("minimum", KIT_ORDERS, .binary = kit_lesser, .any_zero = true),
  BINARY("bitwise_and", KIT_WHOLE, .integer = both),
  BINARY("bitwise_or", KIT_WHOLE, .integer = either),
  BINARY("bitwise_xor", KIT_WHOLE, .integer = just_one),
  BINARY("logical_and", KIT_WHOLE, .integer = both),
  BINARY("logical_or", KIT_WHOLE, .integer = either),
  BINARY("logical_xor", KIT_WHOLE, .integer = just_one),
  BINARY("bitwise_left_shift", KIT_WHOLE, .integer = shift_left),
  BINARY("bitwise_right_shift", KIT_WHOLE, .integer = shift_right),
  COMPARISON(equal, KIT_VALUES, .on_complex = complex_equal),
  COMPARISON(not_equal, KIT_VALUES, .on_complex = complex_not_equal),
  COMPARISON(less_than, KIT_ORDERS, .ulps = 0),
  COMPARISON(less_equal, KIT_ORDERS, .ulps = 0),
  COMPARISON(greater_than, KIT_ORDERS, .ulps = 0),
  COMPARISON(greater_equal, KIT_ORDERS, .ulps = 0),
  KIT_FORMULA("clip", KIT_REALS, "x,min=-inf,max=inf", .real = clip, .any_zero = true),
  KIT_FORMULA("addcmul", KIT_FLOATS, "x,y,z", "value=1", .real = addcmul,
              .magnitude = addcmul_size, .ulps = 2),
  KIT_FORMULA("addcdiv", KIT_FLOATS, "x,y,z", "value=1", .real = addcdiv,
              .magnitude = addcdiv_size, .step = addcdiv_step, .ulps = 5),
  KIT_FORMULA("lerp", KIT_FLOATS, "x,y,weight", .real = lerp, .magnitude = lerp_size, .ulps = 2));
// clang-format on
