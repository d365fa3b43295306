/* Elementwise ops of one operand, and their gradients. */
#include "ops/rules.h"

DERIVATION(ceil) { INTO(OUT(0), negative, OP(floor, OP(negative, IN(UNARY_X)))); }

DERIVATION(trunc) {
  tensor x = IN(UNARY_X);
  INTO(OUT(0), where, OP(less_than, x, 0), OP(ceil, x), OP(floor, x));
}

DERIVATION(round) {
  tensor x = IN(UNARY_X);
  tensor size = OP(abs, x);
  tensor below = OP(floor, size);
  tensor fraction = OP(subtract, size, below);
  tensor up_from_tie =
      OP(bitwise_and, OP(equal, fraction, 0.5), OP(equal, OP(remainder, below, 2), 1));
  tensor rounded = OP(where, OP(bitwise_or, OP(less_than, 0.5, fraction), up_from_tie),
                      OP(add, below, 1), below);
  INTO(OUT(0), where, OP(less_than, x, 0), OP(negative, rounded),
       OP(where, OP(equal, x, 0), x, rounded));
}

DERIVATION(sign) {
  tensor x = IN(UNARY_X);
  INTO(OUT(0), subtract, CAST(OP(less_than, 0, x), x->view.dtype),
       CAST(OP(less_than, x, 0), x->view.dtype));
}

DERIVATION(reciprocal) { INTO(OUT(0), divide, 1, IN(UNARY_X)); }
DERIVATION(rsqrt) { INTO(OUT(0), divide, 1, OP(sqrt, IN(UNARY_X))); }
DERIVATION(isnan) { INTO(OUT(0), not_equal, IN(UNARY_X), IN(UNARY_X)); }
DERIVATION(logical_not) { INTO(OUT(0), bitwise_not, IN(UNARY_X)); }
DERIVATION(relu) { INTO(OUT(0), maximum, IN(UNARY_X), 0); }

static tensor one_plus_exp_of_minus(tn_derivation *d, tensor x) {
  return OP(add, OP(exp, OP(negative, x)), 1);
}

DERIVATION(sigmoid) { INTO(OUT(0), divide, 1, one_plus_exp_of_minus(d, IN(UNARY_X))); }
DERIVATION(silu) { INTO(OUT(0), divide, IN(UNARY_X), one_plus_exp_of_minus(d, IN(UNARY_X))); }

DERIVATION(softplus) {
  tensor x = IN(UNARY_X);
  INTO(OUT(0), add, OP(maximum, x, 0), OP(log1p, OP(exp, OP(negative, OP(abs, x)))));
}

DERIVATION(relu_grad) {
  INTO(OUT(0), where, OP(less_equal, IN(OUTPUT_GRAD_OUT), 0), 0, IN(OUTPUT_GRAD_OUT_GRAD));
}

DERIVATION(sigmoid_grad) {
  tensor y = IN(OUTPUT_GRAD_OUT);
  INTO(OUT(0), multiply, OP(multiply, IN(OUTPUT_GRAD_OUT_GRAD), OP(subtract, 1, y)), y);
}

DERIVATION(tanh_grad) {
  tensor y = IN(OUTPUT_GRAD_OUT);
  INTO(OUT(0), multiply, IN(OUTPUT_GRAD_OUT_GRAD), OP(subtract, 1, OP(multiply, y, y)));
}

DERIVATION(silu_grad) {
  tensor x = IN(SILU_GRAD_X);
  tensor s = OP(sigmoid, x);
  INTO(OUT(0), multiply, OP(multiply, IN(SILU_GRAD_OUT_GRAD), s),
       OP(add, OP(multiply, x, OP(subtract, 1, s)), 1));
}

#define GELU_CUBE 0.044715
#define GELU_SLOPE (M_2_SQRTPI * M_SQRT1_2)

/* Twice the share of x that gelu lets through, less one. */
static tensor gelu_gate(tn_derivation *d, tensor x, bool approximate) {
  if (!approximate) {
    return OP(erf, OP(multiply, x, M_SQRT1_2));
  }
  return OP(tanh,
            OP(multiply, x,
               OP(add, OP(multiply, OP(multiply, x, x), GELU_SLOPE * GELU_CUBE), GELU_SLOPE)));
}

DERIVATION(gelu) {
  tensor x = IN(GELU_X);
  INTO(OUT(0), multiply, OP(multiply, x, 0.5), OP(add, gelu_gate(d, x, INT(GELU_APPROXIMATE)), 1));
}

DERIVATION(gelu_grad) {
  /* Beyond this the slope is 0 or 1 in any dtype, and x squared could overflow. */
  tensor x = OP(clip, IN(GELU_GRAD_X), -64, 64);
  tensor gate = gelu_gate(d, x, INT(GELU_GRAD_APPROXIMATE));
  tensor square = OP(multiply, x, x);
  tensor slope = INT(GELU_GRAD_APPROXIMATE)
                     ? OP(multiply, OP(subtract, 1, OP(multiply, gate, gate)),
                          OP(add, OP(multiply, square, 3 * GELU_SLOPE * GELU_CUBE), GELU_SLOPE))
                     : OP(multiply, OP(exp, OP(multiply, square, -0.5)), GELU_SLOPE);
  INTO(OUT(0), multiply, IN(GELU_GRAD_OUT_GRAD),
       OP(multiply, OP(add, OP(add, gate, 1), OP(multiply, x, slope)), 0.5));
}

DERIVATION(leaky_relu) {
  tensor x = IN(LEAKY_RELU_X);
  INTO(OUT(0), where, OP(less_than, 0, x), x, OP(multiply, x, REAL(LEAKY_RELU_NEGATIVE_SLOPE)));
}

DERIVATION(scale) {
  tensor product =
      INTO(REAL(SCALE_BIAS) == 0 ? OUT(0) : NULL, multiply, IN(SCALE_X), REAL(SCALE_SCALE));
  if (product != OUT(0)) {
    INTO(OUT(0), add, product, REAL(SCALE_BIAS));
  }
}

INFER(grad) {
  return tn_expect_like(ctx, "out_grad", in[1].as.tensor, "the first argument has", out[0]->dtype,
                        in[0].as.tensor->rank, in[0].as.tensor->shape);
}

INFER(gelu) {
  (void)out;
  return tn_expect_flag(ctx, "approximate", ARG(GELU_APPROXIMATE));
}

INFER(gelu_grad) {
  TN_TRY(tn_expect_flag(ctx, "approximate", ARG(GELU_GRAD_APPROXIMATE)));
  return infer_grad(ctx, in, out);
}

INFER(leaky_relu) {
  (void)out;
  return tn_read_real(ctx, "negative_slope", ARG(LEAKY_RELU_NEGATIVE_SLOPE), -DBL_MAX, DBL_MAX);
}

INFER(scale) {
  (void)out;
  TN_TRY(tn_read_real(ctx, "scale", ARG(SCALE_SCALE), -INFINITY, INFINITY));
  return tn_read_real(ctx, "bias", ARG(SCALE_BIAS), -INFINITY, INFINITY);
}

#define ELEMENTS(name, doc)                                                                        \
  TN_PARAM(TENSOR, name, doc, .flags = TENON_PARAM_BROADCAST | TENON_PARAM_KEY)
#define X ELEMENTS("x", "the operand")
#define RESULT .outputs = {TN_PARAM(TENSOR, "out", "in the shape of x", .in_place = "x")}
#define APPROXIMATE TN_FLAG("approximate", "for the tanh form", "0")
#define OUT_GRAD TN_PARAM(TENSOR, "out_grad", "the gradient of out", .flags = TENON_PARAM_BROADCAST)
// clang-format off
#define UNARY(name, types, text, ...) \
  {#name, tn_infer_nothing, .doc = (text), .dtypes = types, .arguments = {X}, RESULT, \
   .family = "unary", __VA_ARGS__}
#define PRIMITIVE .since = 1, .primitive = TN_UNARY
#define FROM_OUTPUT(name, text, list) \
  {#name, infer_grad, .doc = (text), .dtypes = TENON_FLOATS, \
   .arguments = {ELEMENTS("out", "the forward op's result"), OUT_GRAD}, .outputs = {TN_X_GRAD}, \
   .family = "output_grad", TN_DERIVED(name, list)}

const tn_builtin tn_unary_ops[] = {
    UNARY(negative, TENON_NUMBERS, "-x. Integers wrap.", PRIMITIVE),
    UNARY(abs, TN_REALS, "|x|. The lowest integer gives itself.", PRIMITIVE),
    UNARY(floor, TENON_FLOATS, "The greatest whole number not above x.", PRIMITIVE),
    UNARY(sqrt, TENON_FLOATS, "The square root, within 3 ULP.", PRIMITIVE),
    UNARY(exp, TENON_FLOATS, "e to the power x, within 4 ULP.", PRIMITIVE),
    UNARY(expm1, TENON_FLOATS, "exp(x) - 1, within 4 ULP.", PRIMITIVE),
    UNARY(log, TENON_FLOATS, "The natural logarithm, within 4 ULP.", PRIMITIVE),
    UNARY(log1p, TENON_FLOATS, "log(1 + x), within 4 ULP.", PRIMITIVE),
    UNARY(sin, TENON_FLOATS, "The sine, within 4 ULP.", PRIMITIVE),
    UNARY(cos, TENON_FLOATS, "The cosine, within 4 ULP.", PRIMITIVE),
    UNARY(tanh, TENON_FLOATS, "The hyperbolic tangent, within 5 ULP.", PRIMITIVE),
    UNARY(erf, TENON_FLOATS, "The error function, within 16 ULP.", PRIMITIVE),
    UNARY(bitwise_not, "bool," TENON_INTEGERS, "~x; for bool, not x.", PRIMITIVE),
    UNARY(logical_not, "bool", "Not x.", TN_DERIVED(logical_not, "bitwise_not")),
    UNARY(ceil, TENON_FLOATS, "The least whole number not below x.",
          TN_DERIVED(ceil, "negative floor")),
    UNARY(trunc, TENON_FLOATS, "x without its fraction.",
          TN_DERIVED(trunc, "where less_than ceil floor")),
    UNARY(round, TENON_FLOATS, "The nearest whole number, and the even one on a tie.",
          TN_DERIVED(round, "abs floor subtract add negative remainder equal less_than where "
                            "bitwise_and:b bitwise_or:b")),
    UNARY(sign, TN_REALS, "1 or -1 by the sign of x; 0 for a zero or a NaN.",
          TN_DERIVED(sign, "less_than cast:b subtract")),
    UNARY(reciprocal, TENON_FLOATS, "1 / x, within 3 ULP.", TN_DERIVED(reciprocal, "divide")),
    UNARY(rsqrt, TENON_FLOATS, "1 / sqrt(x), within 8 ULP.", TN_DERIVED(rsqrt, "divide sqrt")),
    UNARY(relu, TN_REALS, "maximum(x, 0).", TN_DERIVED(relu, "maximum")),
    UNARY(sigmoid, TENON_FLOATS, "1 / (1 + exp(-x)), within 12 ULP; a denormal result may be 0.",
          TN_DERIVED(sigmoid, "negative exp add divide")),
    UNARY(silu, TENON_FLOATS, "x * sigmoid(x), within 16 ULP; a denormal sigmoid may be 0.",
          TN_DERIVED(silu, "negative exp add divide")),
    UNARY(softplus, TENON_FLOATS, "log(1 + exp(x)), with no overflow, within 16 ULP.",
          TN_DERIVED(softplus, "maximum abs negative exp log1p add")),
    {"isnan", tn_infer_bool, .doc = "Whether x is a NaN.", .dtypes = TENON_FLOATS,
     .arguments = {X}, .outputs = {TN_TENSOR("out", "bool")}, .family = "unary",
     TN_DERIVED(isnan, "not_equal")},
    {"gelu", infer_gelu, .dtypes = TENON_FLOATS, .arguments = {X, APPROXIMATE}, RESULT,
     .doc = "x / 2 * (1 + erf(x / sqrt(2))).\n"
            "The tanh form has tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) in place of the erf.",
     TN_DERIVED(gelu, "multiply add erf tanh")},
    {"leaky_relu", infer_leaky_relu, .dtypes = TENON_FLOATS, RESULT,
     .doc = "x where that is above 0, else x * negative_slope, within 2 ULP.",
     .arguments = {X, TN_NUMBER("negative_slope", "the slope below 0", "0.01")},
     TN_DERIVED(leaky_relu, "less_than multiply where")},
    {"scale", infer_scale, .dtypes = TENON_FLOATS, RESULT,
     .doc = "x * scale + bias, where a bias of 0 is not added.\n"
            "For a 16-bit float, the two numbers keep the precision of float32.",
     .arguments = {X, TN_NUMBER("scale", "the factor", "1"), TN_NUMBER("bias", "the term", "0")},
     TN_DERIVED(scale, "multiply add")},
    FROM_OUTPUT(relu_grad, "The gradient of relu: 0 where out <= 0, else out_grad.",
                "less_equal where"),
    FROM_OUTPUT(sigmoid_grad, "The gradient of sigmoid: out_grad * (1 - out) * out.",
                "multiply subtract"),
    FROM_OUTPUT(tanh_grad, "The gradient of tanh: out_grad * (1 - out^2).", "multiply subtract"),
    {"silu_grad", infer_grad, .doc = "The gradient of silu.", .dtypes = TENON_FLOATS,
     .arguments = {X, OUT_GRAD}, .outputs = {TN_X_GRAD},
     TN_DERIVED(silu_grad, "sigmoid multiply add subtract")},
    {"gelu_grad", infer_gelu_grad, .doc = "The gradient of gelu.", .dtypes = TENON_FLOATS,
     .arguments = {X, OUT_GRAD, APPROXIMATE}, .outputs = {TN_X_GRAD},
     TN_DERIVED(gelu_grad, "clip multiply add subtract erf tanh exp")},
};
// clang-format on
