/* The elementwise ops, which the host and the device both compile. A row has:
 *
 *   the op's name
 *   its program: ARITHMETIC, or FUNCTIONS for what is slow to compile
 *   its dtypes, as apply.cl and ops/elementwise.c name them
 *   how many arguments it has, which are x, y and z whether tensors, numbers or flags
 *   its value, in the words of values.cl, maths.cl and complex.cl */
#ifndef OPENCL_FORMULAS_H
#define OPENCL_FORMULAS_H

// clang-format off
#define EACH_FORMULA(F) \
  F(add,                 ARITHMETIC, NUMBERS,  2, plus(x, y)) \
  F(subtract,            ARITHMETIC, NUMBERS,  2, minus(x, y)) \
  F(multiply,            ARITHMETIC, NUMBERS,  2, times(x, y)) \
  F(divide,              ARITHMETIC, NUMBERS,  2, over(x, y)) \
  F(negative,            ARITHMETIC, NUMBERS,  1, negated(x)) \
  F(equal,               ARITHMETIC, ALL,      2, TRUTH(same(x, y))) \
  F(not_equal,           ARITHMETIC, ALL,      2, TRUTH(!same(x, y))) \
  F(less_than,           ARITHMETIC, ORDERED,  2, TRUTH(x < y)) \
  F(less_equal,          ARITHMETIC, ORDERED,  2, TRUTH(x <= y)) \
  F(greater_than,        ARITHMETIC, ORDERED,  2, TRUTH(x > y)) \
  F(greater_equal,       ARITHMETIC, ORDERED,  2, TRUTH(x >= y)) \
  F(maximum,             ARITHMETIC, ORDERED,  2, greater(x, y)) \
  F(minimum,             ARITHMETIC, ORDERED,  2, lesser(x, y)) \
  F(abs,                 ARITHMETIC, REALS,    1, magnitude(x)) \
  F(sign,                ARITHMETIC, REALS,    1, TRUTH(x > 0) - TRUTH(x < 0)) \
  F(relu,                ARITHMETIC, REALS,    1, greater(x, (value)0)) \
  F(bitwise_and,         ARITHMETIC, BITWISE,  2, x & y) \
  F(bitwise_or,          ARITHMETIC, BITWISE,  2, x | y) \
  F(bitwise_xor,         ARITHMETIC, BITWISE,  2, x ^ y) \
  F(bitwise_not,         ARITHMETIC, BITWISE,  1, ~x) \
  F(logical_and,         ARITHMETIC, BOOL,     2, x & y) \
  F(logical_or,          ARITHMETIC, BOOL,     2, x | y) \
  F(logical_xor,         ARITHMETIC, BOOL,     2, x ^ y) \
  F(logical_not,         ARITHMETIC, BOOL,     1, ~x) \
  F(bitwise_left_shift,  ARITHMETIC, INTEGERS, 2, y < 0 || y >= BITS ? (value)0 : WRAPPING(x, <<, y)) \
  F(bitwise_right_shift, ARITHMETIC, INTEGERS, 2, x >> (y < 0 || y >= BITS ? (value)(BITS - 1) : y)) \
  F(floor,               ARITHMETIC, FLOATS,   1, floor(x)) \
  F(ceil,                ARITHMETIC, FLOATS,   1, ceil(x)) \
  F(trunc,               ARITHMETIC, FLOATS,   1, trunc(x)) \
  F(round,               ARITHMETIC, FLOATS,   1, rint(x)) \
  F(sqrt,                ARITHMETIC, FLOATS,   1, sqrt(x)) \
  F(rsqrt,               ARITHMETIC, FLOATS,   1, 1 / sqrt(x)) \
  F(reciprocal,          ARITHMETIC, FLOATS,   1, 1 / x) \
  F(isnan,               ARITHMETIC, FLOATS,   1, TRUTH(is_nan(x))) \
  F(leaky_relu,          ARITHMETIC, FLOATS,   2, x > 0 ? x : x * y) \
  F(scale,               ARITHMETIC, FLOATS,   3, z == 0 ? x * y : x * y + z) \
  F(lerp,                ARITHMETIC, FLOATS,   3, z < 0.5f ? x + (y - x) * z : y - (y - x) * (1 - z)) \
  F(relu_grad,           ARITHMETIC, FLOATS,   2, x <= 0 ? (value)0 : y) \
  F(sigmoid_grad,        ARITHMETIC, FLOATS,   2, y * (1 - x) * x) \
  F(tanh_grad,           ARITHMETIC, FLOATS,   2, y * (1 - x * x)) \
  F(floor_divide,        FUNCTIONS,  INTEGERS, 2, floored(x, y)) \
  F(remainder,           FUNCTIONS,  REALS,    2, modulo(x, y)) \
  F(pow,                 FUNCTIONS,  REALS,    2, power(x, y)) \
  F(exp,                 FUNCTIONS,  FLOATS,   1, exponential(x)) \
  F(expm1,               FUNCTIONS,  FLOATS,   1, expm1(x)) \
  F(log,                 FUNCTIONS,  FLOATS,   1, log(x)) \
  F(log1p,               FUNCTIONS,  FLOATS,   1, log_of_1_plus(x)) \
  F(sin,                 FUNCTIONS,  FLOATS,   1, periodic(x, true)) \
  F(cos,                 FUNCTIONS,  FLOATS,   1, periodic(x, false)) \
  F(tanh,                FUNCTIONS,  FLOATS,   1, hyperbolic_tangent(x)) \
  F(erf,                 FUNCTIONS,  FLOATS,   1, error_function(x)) \
  F(sigmoid,             FUNCTIONS,  FLOATS,   1, 1 / (1 + exponential(-x))) \
  F(silu,                FUNCTIONS,  FLOATS,   1, x / (1 + exponential(-x))) \
  F(silu_grad,           FUNCTIONS,  FLOATS,   2, y * silu_slope(x)) \
  F(softplus,            FUNCTIONS,  FLOATS,   1, greater(x, (value)0) + log_of_1_plus(exponential(-fabs(x)))) \
  F(gelu,                FUNCTIONS,  FLOATS,   2, x * 0.5f * (gelu_gate(x, ANY(y != 0)) + 1)) \
  F(gelu_grad,           FUNCTIONS,  FLOATS,   3, y * gelu_slope(x, ANY(z != 0)))
// clang-format on

/* FORMULA_SELECT is x ? y : z, in the integer programs. */
#define NUMBER_FORMULA(name, ...) FORMULA_##name,
enum { FORMULA_COPY, FORMULA_SELECT, EACH_FORMULA(NUMBER_FORMULA) };

#endif
