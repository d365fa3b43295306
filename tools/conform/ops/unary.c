/* Elementwise ops of one operand, and their gradients. */
#include <math.h>

#include "formula.h"

#define OF_X(name, formula)                                                                        \
  static kit_wide name(kit_wide x) { return formula; }
/* v[0] is the first operand, and v[1] the attribute or the gradient that follows it. */
#define OF_ALL(name, formula)                                                                      \
  static kit_wide name(const kit_wide *v) { return formula; }

#define ROOT_HALF 0.707106781186547524400844362104849039L
#define ROOT_TWO_OVER_PI 0.797884560802865355879892119868763737L

OF_X(negative, -x)
OF_X(sign, (x > 0) - (x < 0))
OF_X(reciprocal, 1 / x)
OF_X(rsqrt, 1 / sqrtl(x))
OF_X(relu, kit_greater(x, 0))
OF_X(sigmoid, 1 / (1 + expl(-x)))
OF_X(silu, sigmoid(x) * x)
OF_X(softplus, x > 100 ? x : log1pl(expl(x)))
OF_X(is_nan, isnan(x) != 0)
OF_X(is_zero, x == 0)
OF_X(gelu_angle, (x + 0.044715L * x * x * x) * ROOT_TWO_OVER_PI)

static uint64_t invert(const uint64_t *v, const kit_format *format) {
  return format->class == KIT_BOOL ? !v[0] : ~v[0];
}

static kit_wide gelu_share(kit_wide x, kit_wide approximate) {
  return approximate != 0 ? sigmoid(2 * gelu_angle(x)) : erfcl(-x * ROOT_HALF) / 2;
}

static kit_wide gelu_grad(const kit_wide *v) {
  const kit_wide x = v[0], share = gelu_share(x, v[2]);
  const kit_wide rise =
      v[2] != 0 ? 2 * share * (1 - share) * (1 + 3 * 0.044715L * x * x) : expl(-x * x / 2) / 2;
  return v[1] * (share + x * ROOT_TWO_OVER_PI * rise);
}

OF_ALL(gelu, v[0] * gelu_share(v[0], v[1]))
OF_ALL(leaky_relu, v[0] > 0 ? v[0] : v[0] * v[1])
OF_ALL(scale, v[0] * v[1] + v[2])
OF_ALL(relu_grad, v[0] <= 0 ? 0 : v[1])
OF_ALL(sigmoid_grad, v[1] * (1 - v[0]) * v[0])
OF_ALL(tanh_grad, v[1] * (1 - v[0] * v[0]))
OF_ALL(silu_grad, v[1] * sigmoid(v[0]) * (1 + v[0] * sigmoid(-v[0])))
OF_ALL(size_of_x, fabsl(v[0]))
OF_ALL(size_of_grad, fabsl(v[1]))
OF_ALL(scale_size, fabsl(v[0] * v[1]) + fabsl(v[2]))
OF_ALL(square_grad_size, fabsl(v[1]) * (1 + v[0] * v[0]))
OF_ALL(silu_grad_size, fabsl(v[1]) * (1 + fabsl(v[0])))

#define FLOAT(name, ...) KIT_FORMULA(name, KIT_FLOATS, "x", __VA_ARGS__)
#define GRAD(name, first, ...)                                                                     \
  KIT_FORMULA(#name, KIT_FLOATS, first ",out_grad", .real = name, .output = "x_grad",              \
              .same_shapes = true, __VA_ARGS__)

// clang-format off
KIT_OPS(unary,
  KIT_FORMULA("negative", KIT_ADDS, "x", .unary = negative),
  KIT_FORMULA("abs", KIT_REALS, "x", .unary = fabsl),
  KIT_FORMULA("sign", KIT_REALS, "x", .unary = sign, .any_zero = true),
  KIT_FORMULA("relu", KIT_REALS, "x", .unary = relu, .any_zero = true),
  KIT_FORMULA("bitwise_not", KIT_WHOLE, "x", .integer = invert),
  KIT_FORMULA("logical_not", KIT_WHOLE, "x", .unary = is_zero),
  FLOAT("floor", .unary = floorl),
  FLOAT("ceil", .unary = ceill),
  FLOAT("trunc", .unary = truncl),
  FLOAT("round", .unary = rintl),
  FLOAT("isnan", .unary = is_nan, .gives_bool = true),
  FLOAT("sqrt", .unary = sqrtl, .ulps = 3),
  FLOAT("reciprocal", .unary = reciprocal, .ulps = 3),
  FLOAT("rsqrt", .unary = rsqrt, .ulps = 8),
  FLOAT("exp", .unary = expl, .ulps = 4),
  FLOAT("expm1", .unary = expm1l, .ulps = 4),
  FLOAT("log", .unary = logl, .ulps = 4),
  FLOAT("log1p", .unary = log1pl, .ulps = 4),
  FLOAT("sin", .unary = sinl, .ulps = 4),
  FLOAT("cos", .unary = cosl, .ulps = 4),
  FLOAT("tanh", .unary = tanhl, .ulps = 5),
  FLOAT("erf", .unary = erfl, .ulps = 16),
  FLOAT("sigmoid", .unary = sigmoid, .ulps = 12, .underflows = true),
  FLOAT("silu", .unary = silu, .ulps = 16, .underflows = true),
  FLOAT("softplus", .unary = softplus, .ulps = 16),
  FLOAT("gelu", .flag = "approximate", .real = gelu, .magnitude = size_of_x, .ulps = 8),
  FLOAT("leaky_relu", .attributes = "negative_slope=0.01", .real = leaky_relu, .ulps = 2),
  FLOAT("scale", .attributes = "scale=1,bias=0", .real = scale, .magnitude = scale_size, .ulps = 2),
  GRAD(relu_grad, "out", .any_zero = true),
  GRAD(sigmoid_grad, "out", .magnitude = square_grad_size, .ulps = 3),
  GRAD(tanh_grad, "out", .magnitude = square_grad_size, .ulps = 3),
  GRAD(silu_grad, "x", .magnitude = silu_grad_size, .ulps = 16),
  GRAD(gelu_grad, "x", .flag = "approximate", .magnitude = size_of_grad, .ulps = 64));
// clang-format on
