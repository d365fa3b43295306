// Elementwise kernels. Where one writes two gradients, that of x comes last: Paddle may give it
// the memory of the incoming gradient.
#pragma once

#include "registry.h"

namespace adapter {

// With mixed precision, the gradient that is added may be narrower than the sum.
inline void add(On on, In x, In y, Out out) {
  const tenon_dtype dtype = dtype_of(out->dtype());
  run(on, "add", {converted(on, x, dtype), converted(on, y, dtype)}, {out});
}

inline void logical(On on, const char *op, In x, In y, Out out) {
  run(on, op, {converted(on, x, TENON_BOOL), converted(on, y, TENON_BOOL)}, {out});
}

inline void logical_not(On on, In x, Out out) {
  run(on, "logical_not", {converted(on, x, TENON_BOOL)}, {out});
}

inline void scale(On on, In x, Scalar factor, Scalar bias, bool bias_last, Out out) {
  if (!is_integer(x.dtype()) && !is_complex(x.dtype()) && bias_last) {
    run(on, "scale", {x, factor, bias}, {out});
    return;
  }
  const tenon_scalar a = element(factor, x.dtype());
  const tenon_scalar b = element(bias, x.dtype());
  if (bias_last) {
    run(on, "add", {make(on, "multiply", {x, a}), b}, {out});
  } else {
    run(on, "multiply", {make(on, "add", {x, b}), a}, {out});
  }
}

inline void div_scale(On on, In x, Scalar divisor, Out out) {
  run(on, "divide", {x, element(divisor, x.dtype())}, {out});
}

inline void square(On on, In x, Out out) { run(on, "multiply", {x, x}, {out}); }

inline void power(On on, In x, Scalar exponent, Out out) {
  run(on, "pow", {x, element(exponent, x.dtype())}, {out});
}

inline void clip(On on, In x, Scalar min, Scalar max, Out out) {
  run(on, "clip", {x, element(min, x.dtype()), element(max, x.dtype())}, {out});
}

// Only Paddle's oldest ops align their operands anywhere but at the last axis.
inline Declined unusual_alignment(In x, In y, int axis) {
  return axis == -1 || axis == std::abs(x.dims().size() - y.dims().size())
             ? nullptr
             : "the operands are not aligned at their last axes";
}

inline Declined needs_conjugate(In grad) {
  return is_complex(grad.dtype()) ? "Tenon has no complex conjugate" : nullptr;
}

inline Declined add_grad(On on, In x, In y, In grad, int axis, Out x_grad, Out y_grad) {
  if (const Declined reason = unusual_alignment(x, y, axis)) {
    return reason;
  }
  sum_into(on, y_grad, grad);
  sum_into(on, x_grad, grad);
  return nullptr;
}

inline Declined subtract_grad(On on, In x, In y, In grad, int axis, Out x_grad, Out y_grad) {
  if (const Declined reason = unusual_alignment(x, y, axis)) {
    return reason;
  }
  sum_into(on, y_grad, y_grad ? make(on, "negative", {grad}) : Tensor());
  sum_into(on, x_grad, grad);
  return nullptr;
}

inline Declined multiply_grad(On on, In x, In y, In grad, int axis, Out x_grad, Out y_grad) {
  for (const Declined reason : {unusual_alignment(x, y, axis), needs_conjugate(grad)}) {
    if (reason) {
      return reason;
    }
  }
  sum_into(on, y_grad, y_grad ? make(on, "multiply", {grad, x}) : Tensor());
  sum_into(on, x_grad, x_grad ? make(on, "multiply", {grad, y}) : Tensor());
  return nullptr;
}

inline Declined divide_grad(On on, In x, In y, In out, In grad, int axis, Out x_grad, Out y_grad) {
  for (const Declined reason : {unusual_alignment(x, y, axis), needs_conjugate(grad)}) {
    if (reason) {
      return reason;
    }
  }
  const Tensor share = make(on, "divide", {grad, y});
  if (y_grad) {
    sum_into(on, y_grad, make(on, "negative", {make(on, "multiply", {share, out})}));
  }
  sum_into(on, x_grad, share);
  return nullptr;
}

inline void where_grad(On on, In condition, In, In, In grad, Out x_grad, Out y_grad) {
  sum_into(on, y_grad, y_grad ? make(on, "where", {condition, 0, grad}) : Tensor());
  sum_into(on, x_grad, x_grad ? make(on, "where", {condition, grad, 0}) : Tensor());
}

inline Declined square_grad(On on, In x, In grad, Out x_grad) {
  if (const Declined reason = needs_conjugate(grad)) {
    return reason;
  }
  run(on, "multiply", {grad, make(on, "add", {x, x})}, {x_grad});
  return nullptr;
}

inline void pow_grad(On on, In x, In grad, Scalar exponent, Out x_grad) {
  const auto n = exponent.to<double>();
  const Tensor lower = make(on, "pow", {x, n == 0 ? 0 : n - 1});
  run(on, "multiply", {grad, make(on, "scale", {lower, n})}, {x_grad});
}

inline void elementwise_pow_grad(On on, In x, In y, In grad, Out x_grad, Out y_grad) {
  if (y_grad) {
    // A power of 0 is flat where it is finite, though the logarithm is not.
    const Tensor is_flat =
        make(on, "logical_and", {make(on, "equal", {x, 0}), make(on, "greater_equal", {y, 0})});
    const Tensor logarithm = make(on, "where", {is_flat, 0, make(on, "log", {x})});
    const Tensor slope = make(on, "multiply", {make(on, "pow", {x, y}), logarithm});
    sum_into(on, y_grad, make(on, "multiply", {grad, slope}));
  }
  if (x_grad) {
    const Tensor lower = make(on, "pow", {x, make(on, "subtract", {y, 1})});
    const Tensor slope =
        make(on, "where", {make(on, "equal", {y, 0}), 0, make(on, "multiply", {y, lower})});
    sum_into(on, x_grad, make(on, "multiply", {grad, slope}));
  }
}

inline void abs_grad(On on, In x, In grad, Out x_grad) {
  run(on, "multiply", {grad, make(on, "sign", {x})}, {x_grad});
}

inline void exp_grad(On on, In out, In grad, Out x_grad) {
  run(on, "multiply", {grad, out}, {x_grad});
}

inline void log_grad(On on, In x, In grad, Out x_grad) { run(on, "divide", {grad, x}, {x_grad}); }

inline void sqrt_grad(On on, In out, In grad, Out x_grad) {
  run(on, "divide", {grad, make(on, "add", {out, out})}, {x_grad});
}

inline void silu_grad(On on, In x, In, In grad, Out x_grad) {
  run(on, "silu_grad", {x, grad}, {x_grad});
}

#define UNARY(name) DIRECT(name, name, In, Out)
#define BINARY(name) DIRECT(name, name, In, In, Out)

inline std::vector<Row> elementwise_rows() {
  return {
      UNARY("abs"),
      UNARY("bitwise_not"),
      UNARY("ceil"),
      UNARY("cos"),
      UNARY("erf"),
      UNARY("exp"),
      UNARY("expm1"),
      UNARY("floor"),
      UNARY("isnan"),
      UNARY("log"),
      UNARY("log1p"),
      UNARY("reciprocal"),
      UNARY("relu"),
      UNARY("rsqrt"),
      UNARY("sigmoid"),
      UNARY("sign"),
      UNARY("silu"),
      UNARY("sin"),
      UNARY("sqrt"),
      UNARY("tanh"),
      UNARY("trunc"),
      BINARY("bitwise_and"),
      BINARY("bitwise_or"),
      BINARY("bitwise_xor"),
      BINARY("divide"),
      BINARY("equal"),
      BINARY("floor_divide"),
      BINARY("greater_equal"),
      BINARY("greater_than"),
      BINARY("less_equal"),
      BINARY("less_than"),
      BINARY("maximum"),
      BINARY("minimum"),
      BINARY("multiply"),
      BINARY("not_equal"),
      BINARY("remainder"),
      BINARY("subtract"),
      BINARY("relu_grad"),
      BINARY("sigmoid_grad"),
      BINARY("tanh_grad"),
      DIRECT("elementwise_pow", "pow", In, In, Out),
      DIRECT("gelu", "gelu", In, bool, Out),
      DIRECT("gelu_grad", "gelu_grad", In, In, bool, Out),
      DIRECT("leaky_relu", "leaky_relu", In, double, Out),
      DIRECT("where", "where", In, In, In, Out),
      KERNEL("add", "add", add),
      NAMED("logical_and", "cast", logical, In, In, Out),
      NAMED("logical_or", "cast", logical, In, In, Out),
      NAMED("logical_xor", "cast", logical, In, In, Out),
      KERNEL("logical_not", "cast", logical_not),
      KERNEL("scale", "multiply", scale),
      KERNEL("div_scale", "divide", div_scale),
      KERNEL("square", "multiply", square),
      KERNEL("pow", "pow", power),
      KERNEL("clip", "clip", clip),
      PARTIAL("add_grad", "sum", add_grad),
      PARTIAL("subtract_grad", "sum", subtract_grad),
      PARTIAL("multiply_grad", "sum", multiply_grad),
      PARTIAL("divide_grad", "sum", divide_grad),
      PARTIAL("square_grad", "multiply", square_grad),
      KERNEL("where_grad", "where", where_grad),
      KERNEL("pow_grad", "scale", pow_grad),
      KERNEL("elementwise_pow_grad", "log", elementwise_pow_grad),
      KERNEL("abs_grad", "sign", abs_grad),
      KERNEL("exp_grad", "exp", exp_grad),
      KERNEL("log_grad", "log", log_grad),
      KERNEL("sqrt_grad", "sqrt", sqrt_grad),
      KERNEL("silu_grad", "silu_grad", silu_grad),
  };
}

} // namespace adapter
