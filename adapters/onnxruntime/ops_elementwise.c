/* Ops that work element by element. */
#include "views.h"

static void unary(call *c) { GIVE(ROW_OP(IN(0))); }

/* ONNX keeps a NaN, whose sign in Tenon is 0. */
static void float_sign(call *c) {
  tensor x = IN(0);
  GIVE(OP(where, OP(equal, x, x), ROW_OP(x), x));
}

/* At most one operand may be a number. */
static tensor combine(call *c) {
  const tenon_value y = operand(c, 1, peek(c, 0));
  return ROW_OP(y.kind == TENON_KIND_TENSOR ? operand(c, 0, y.as.tensor) : as_tensor(IN(0)), y);
}

static void binary(call *c) { GIVE(combine(c)); }

static tensor fold(call *c) {
  tensor result = IN(0);
  for (size_t i = 1; i < c->node->input_count; i++) {
    result = ROW_OP(result, operand(c, i, result));
  }
  return result;
}

static void variadic(call *c) { GIVE(fold(c)); }
static void mean(call *c) { GIVE(OP(divide, fold(c), (int64_t)c->node->input_count)); }

static void power(call *c) {
  tensor x = IN(0);
  const tenon_value y = operand(c, 1, x);
  GIVE(ROW_OP(x,
              y.kind == TENON_KIND_TENSOR ? as_tensor(converted(c, y.as.tensor, dtype_of(x))) : y));
}

/* A float power that is a hair short would be cut to the wrong integer. */
static const char *inexact_power(const node *n) {
  return !is_float(n->inputs[0]->dtype) && is_float(n->inputs[1]->dtype)
             ? "it raises an integer to a float"
             : NULL;
}

static void float_fmod(call *c) {
  tensor left = OP(remainder, OP(abs, IN(0)), OP(abs, IN(1)));
  GIVE(OP(where, OP(less_than, IN(0), 0), OP(negative, left), left));
}

static void integer_fmod(call *c) {
  GIVE(OP(subtract, IN(0), OP(multiply, OP(divide, IN(0), IN(1)), IN(1))));
}

static void where(call *c) {
  tensor condition = IN(0);
  const tenon_value y = operand(c, 2, condition);
  GIVE(OP(where, condition,
          y.kind == TENON_KIND_TENSOR ? operand(c, 1, condition) : as_tensor(IN(1)), y));
}

static void clip(call *c) {
  tensor x = IN(0);
  GIVE(c->node->version < 11 ? OP(clip, x, REAL("min", -INFINITY), REAL("max", INFINITY))
                             : OP(clip, x, operand(c, 1, x), operand(c, 2, x)));
}

static void cast(call *c) { GIVE(IN(0)); }

static void gelu(call *c) { GIVE(OP(gelu, IN(0), attribute_is(c->node, "approximate", "tanh"))); }
static void leaky_relu(call *c) { GIVE(OP(leaky_relu, IN(0), REAL("alpha", 0.01))); }

static void prelu(call *c) {
  GIVE(OP(where, OP(less_than, IN(0), 0), OP(multiply, IN(0), IN(1)), IN(0)));
}

static tensor exponential_unit(call *c, tensor x, tensor exponent) {
  return OP(where, OP(less_than, x, 0), OP(multiply, OP(expm1, exponent), REAL("alpha", 1)), x);
}

static void elu(call *c) {
  tensor x = IN(0);
  GIVE(exponential_unit(c, x, x));
}

static void selu(call *c) {
  tensor x = IN(0);
  GIVE(OP(multiply, exponential_unit(c, x, x), REAL("gamma", 1)));
}

static void celu(call *c) {
  tensor x = IN(0);
  GIVE(exponential_unit(c, x, OP(divide, x, REAL("alpha", 1))));
}

static tensor ramp(call *c, tensor x) {
  return OP(clip, OP(scale, x, REAL("alpha", 1.0 / 6), REAL("beta", 0.5)), 0, 1);
}

static void hard_sigmoid(call *c) { GIVE(ramp(c, IN(0))); }

static void hard_swish(call *c) {
  tensor x = IN(0);
  GIVE(OP(multiply, x, ramp(c, x)));
}

static void swish(call *c) {
  tensor x = IN(0);
  const double alpha = REAL("alpha", 1);
  GIVE(alpha == 1 ? OP(silu, x) : OP(multiply, x, OP(sigmoid, OP(multiply, x, alpha))));
}

static void mish(call *c) {
  tensor x = IN(0);
  GIVE(OP(multiply, x, OP(tanh, OP(softplus, x))));
}

static void softsign(call *c) {
  tensor x = IN(0);
  GIVE(OP(divide, x, OP(add, OP(abs, x), 1)));
}

static void thresholded_relu(call *c) {
  tensor x = IN(0);
  GIVE(OP(where, OP(greater_than, x, REAL("alpha", 1)), x, 0));
}

static void shrink(call *c) {
  tensor x = IN(0);
  const double bound = REAL("lambd", 0.5);
  const double bias = REAL("bias", 0);
  tensor above = OP(where, OP(greater_than, x, bound), OP(subtract, x, bias), 0);
  GIVE(OP(where, OP(less_than, x, -bound), OP(add, x, bias), above));
}

static void tangent(call *c) {
  tensor x = IN(0);
  GIVE(OP(divide, OP(sin, x), OP(cos, x)));
}

/* A NaN equals nothing. */
static void is_infinite(call *c) {
  const bool up = INT("detect_positive", 1);
  const bool down = INT("detect_negative", 1);
  GIVE(OP(equal, up && down ? OP(abs, IN(0)) : IN(0), up ? INFINITY : down ? -INFINITY : NAN));
}

#define EXPONENTIAL_UNIT "where less_than multiply expm1"

const translation elementwise_rows[] = {
    {"Abs", 6, unary, "abs", SHAPES},
    {"BitwiseNot", 18, unary, "bitwise_not"},
    {"Ceil", 6, unary, "ceil", SHAPES},
    {"Cos", 7, unary, "cos"},
    {"Erf", 9, unary, "erf"},
    {"Exp", 6, unary, "exp"},
    {"Floor", 6, unary, "floor", SHAPES},
    {"IsNaN", 9, unary, "isnan"},
    {"Log", 6, unary, "log"},
    {"Neg", 6, unary, "negative", SHAPES},
    {"Not", 1, unary, "logical_not", SHAPES},
    {"Reciprocal", 6, unary, "reciprocal", SHAPES},
    {"Relu", 6, unary, "relu"},
    {"Round", 11, unary, "round", SHAPES},
    {"Sigmoid", 6, unary, "sigmoid"},
    {"Sign", 9, unary, "sign", INTEGERS},
    {"Sign", 9, float_sign, "sign equal where", FLOATS},
    {"Sin", 7, unary, "sin"},
    {"Softplus", 1, unary, "softplus"},
    {"Sqrt", 6, unary, "sqrt", SHAPES},
    {"Tanh", 6, unary, "tanh"},

    {"Add", 7, binary, "add", SHAPES},
    {"And", 7, binary, "logical_and", SHAPES},
    {"BitShift", 11, binary, "bitwise_left_shift", 0, "direction=LEFT"},
    {"BitShift", 11, binary, "bitwise_right_shift", 0, "direction=RIGHT"},
    {"BitwiseAnd", 18, binary, "bitwise_and"},
    {"BitwiseOr", 18, binary, "bitwise_or"},
    {"BitwiseXor", 18, binary, "bitwise_xor"},
    {"Div", 7, binary, "divide", SHAPES},
    {"Equal", 7, binary, "equal", SHAPES},
    {"Greater", 7, binary, "greater_than", SHAPES},
    {"GreaterOrEqual", 12, binary, "greater_equal", SHAPES},
    {"Less", 7, binary, "less_than", SHAPES},
    {"LessOrEqual", 12, binary, "less_equal", SHAPES},
    {"Mod", 10, binary, "remainder", SHAPES, "fmod=0"},
    {"Mod", 10, float_fmod, "remainder abs less_than negative where", SHAPES | FLOATS, "fmod=1"},
    {"Mod", 10, integer_fmod, "divide multiply subtract", SHAPES | INTEGERS, "fmod=1"},
    {"Mul", 7, binary, "multiply", SHAPES},
    {"Or", 7, binary, "logical_or", SHAPES},
    {"Pow", 7, power, "pow cast:1", SHAPES | WIDENS, .objection = inexact_power},
    {"Sub", 7, binary, "subtract", SHAPES},
    {"Xor", 7, binary, "logical_xor", SHAPES},

    {"Max", 6, variadic, "maximum", SHAPES},
    {"Mean", 6, mean, "add divide", WIDENS},
    {"Min", 6, variadic, "minimum", SHAPES},
    {"Sum", 6, variadic, "add", SHAPES},

    {"Cast", 6, cast, "cast cast:o", SHAPES},
    {"CastLike", 15, cast, "cast cast:o", SHAPES},
    {"Celu", 12, celu, EXPONENTIAL_UNIT " divide", WIDENS},
    {"Clip", 6, clip, "clip", SHAPES},
    {"Elu", 6, elu, EXPONENTIAL_UNIT, WIDENS},
    {"Gelu", 20, gelu, "gelu"},
    {"HardSigmoid", 6, hard_sigmoid, "scale clip", WIDENS},
    {"HardSwish", 14, hard_swish, "scale clip multiply", WIDENS},
    {"IsInf", 10, is_infinite, "equal abs"},
    {"LeakyRelu", 6, leaky_relu, "leaky_relu"},
    {"Mish", 18, mish, "softplus tanh multiply", WIDENS},
    {"PRelu", 7, prelu, "where less_than multiply"},
    {"Selu", 6, selu, EXPONENTIAL_UNIT, WIDENS},
    {"Shrink", 9, shrink, "where less_than greater_than add subtract", WIDENS | FLOATS},
    {"Softsign", 1, softsign, "abs add divide", WIDENS},
    {"Swish", 24, swish, "silu sigmoid multiply"},
    {"Tan", 7, tangent, "sin cos divide", WIDENS},
    {"ThresholdedRelu", 10, thresholded_relu, "where greater_than", WIDENS},
    {"Where", 9, where, "where:o", SHAPES},
    {0},
};
