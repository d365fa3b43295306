/* Elementwise ops of two or three operands. */
#include "ops/rules.h"

#define X VALUE(BINARY_X)
#define Y VALUE(BINARY_Y)

DERIVATION(not_equal) { INTO(OUT(0), bitwise_not, OP(equal, X, Y)); }
DERIVATION(less_equal) { INTO(OUT(0), bitwise_or, OP(less_than, X, Y), OP(equal, X, Y)); }
DERIVATION(greater_than) { INTO(OUT(0), less_than, Y, X); }
DERIVATION(greater_equal) { INTO(OUT(0), less_equal, Y, X); }
DERIVATION(logical_and) { INTO(OUT(0), bitwise_and, X, Y); }
DERIVATION(logical_or) { INTO(OUT(0), bitwise_or, X, Y); }
DERIVATION(logical_xor) { INTO(OUT(0), bitwise_xor, X, Y); }

DERIVATION(floor_divide) {
  tensor quotient = OP(divide, X, Y);
  tensor signs_differ = OP(bitwise_xor, OP(less_than, tn_as_tensor(d, ARG(BINARY_X)), 0),
                           OP(less_than, tn_as_tensor(d, ARG(BINARY_Y)), 0));
  tensor rounded_up = OP(bitwise_and, signs_differ, OP(not_equal, OP(remainder, X, Y), 0));
  INTO(OUT(0), where, rounded_up, OP(subtract, quotient, 1), quotient);
}

DERIVATION(clip) {
  const tenon_value x = TN_VALUE(tn_as_tensor(d, ARG(CLIP_X)));
  const tenon_value least = ARG(CLIP_MIN)->kind ? VALUE(CLIP_MIN) : x;
  if (ARG(CLIP_MAX)->kind) {
    INTO(OUT(0), minimum, OP(maximum, x, least), VALUE(CLIP_MAX));
  } else {
    INTO(OUT(0), maximum, x, least);
  }
}

DERIVATION(lerp) {
  tensor weight = tn_as_tensor(d, ARG(LERP_WEIGHT));
  tensor way = OP(subtract, tn_as_tensor(d, ARG(LERP_Y)), VALUE(LERP_X));
  tensor from_x = OP(add, VALUE(LERP_X), OP(multiply, way, weight));
  tensor from_y = OP(subtract, VALUE(LERP_Y), OP(multiply, way, OP(subtract, 1, weight)));
  INTO(OUT(0), where, OP(less_than, weight, 0.5), from_x, from_y);
}

DERIVATION(addcmul) {
  tensor product = OP(multiply, tn_as_tensor(d, ARG(ADDCMUL_Y)), VALUE(ADDCMUL_Z));
  INTO(OUT(0), add, VALUE(ADDCMUL_X), OP(multiply, product, REAL(ADDCMUL_VALUE)));
}

DERIVATION(addcdiv) {
  tensor quotient = OP(divide, tn_as_tensor(d, ARG(ADDCDIV_Y)), VALUE(ADDCDIV_Z));
  INTO(OUT(0), add, VALUE(ADDCDIV_X), OP(multiply, quotient, REAL(ADDCDIV_VALUE)));
}

INFER(addcmul) {
  (void)out;
  return tn_read_real(ctx, "value", ARG(ADDCMUL_VALUE), -INFINITY, INFINITY);
}

INFER(where) {
  (void)out;
  return tn_expect_dtype(ctx, "condition", VIEW(WHERE_CONDITION), "a comparison gives", TENON_BOOL);
}

#define FIRST TN_OPERAND("x", "a tensor or a number", TENON_PARAM_KEY)
#define ANOTHER(name, more) TN_OPERAND(name, "likewise, in the same dtype", more)
#define RESULT .outputs = {TN_PARAM(TENSOR, "out", "in their common shape", .in_place = "x")}
// clang-format off
#define BINARY(name, types, text, ...) \
  {#name, tn_infer_nothing, .doc = text, .dtypes = types, .arguments = {FIRST, ANOTHER("y", 0)}, \
   RESULT, .family = "binary", __VA_ARGS__}
#define COMPARISON(name, types, text, ...) \
  {#name, tn_infer_bool, .doc = text, .dtypes = types, .arguments = {FIRST, ANOTHER("y", 0)}, \
   .outputs = {TN_TENSOR("out", "bool")}, .family = "binary", __VA_ARGS__}
#define ADDING(name, text, needs) \
  {#name, infer_addcmul, .doc = (text), .dtypes = TENON_FLOATS, RESULT, TN_DERIVED(name, needs), \
   .arguments = {FIRST, ANOTHER("y", 0), ANOTHER("z", 0), TN_NUMBER("value", "the factor", "1")}}
#define PRIMITIVE .since = 1, .primitive = TN_BINARY
#define BITS "bool," TENON_INTEGERS

const tn_builtin tn_binary_ops[] = {
    BINARY(add, TENON_NUMBERS, "x + y. Integers wrap, and a float is rounded once.", PRIMITIVE),
    BINARY(subtract, TENON_NUMBERS, "x - y, likewise.", PRIMITIVE),
    BINARY(multiply, TENON_NUMBERS, "x * y, likewise.", PRIMITIVE),
    BINARY(divide, TENON_NUMBERS, "x / y, within 3 ULP.\n"
           "Integers are cut toward zero. One over 0 gives 0, and the lowest over -1 gives itself.",
           PRIMITIVE),
    BINARY(remainder, TN_REALS, "What is left of x over y, with the sign of y, as in Python.\n"
           "An integer over 0 gives 0, and a float gives NaN. A zero has the sign of x.",
           PRIMITIVE),
    BINARY(pow, TN_REALS, "x to the power y, within 16 ULP.\n"
           "Integers wrap, and a negative power of any but 1 and -1 is 0.", PRIMITIVE),
    BINARY(maximum, TN_ORDERED, "The greater. A NaN wins; of +0 and -0, either may.", PRIMITIVE),
    BINARY(minimum, TN_ORDERED, "The lesser, likewise.", PRIMITIVE),
    BINARY(bitwise_and, BITS, "x & y.", PRIMITIVE),
    BINARY(bitwise_or, BITS, "x | y.", PRIMITIVE),
    BINARY(bitwise_xor, BITS, "x ^ y.", PRIMITIVE),
    BINARY(bitwise_left_shift, TENON_INTEGERS,
           "x << y. A negative y, or one of the dtype's width or more, gives 0.", PRIMITIVE),
    BINARY(bitwise_right_shift, TENON_INTEGERS,
           "x >> y, keeping the sign. Such a y gives 0, or -1 for a negative x.", PRIMITIVE),
    COMPARISON(equal, TENON_BASIC_DTYPES, "x == y.", PRIMITIVE),
    COMPARISON(less_than, TN_ORDERED, "x < y.", PRIMITIVE),
    COMPARISON(not_equal, TENON_BASIC_DTYPES, "x != y.",
               TN_DERIVED(not_equal, "equal bitwise_not:b")),
    COMPARISON(less_equal, TN_ORDERED, "x <= y.",
               TN_DERIVED(less_equal, "less_than equal bitwise_or:b")),
    COMPARISON(greater_than, TN_ORDERED, "x > y.", TN_DERIVED(greater_than, "less_than")),
    COMPARISON(greater_equal, TN_ORDERED, "x >= y.", TN_DERIVED(greater_equal, "less_equal")),
    BINARY(logical_and, "bool", "x and y.", TN_DERIVED(logical_and, "bitwise_and")),
    BINARY(logical_or, "bool", "x or y.", TN_DERIVED(logical_or, "bitwise_or")),
    BINARY(logical_xor, "bool", "x or y, but not both.", TN_DERIVED(logical_xor, "bitwise_xor")),
    BINARY(floor_divide, TENON_INTEGERS, "As divide, but rounded toward minus infinity.",
           TN_DERIVED(floor_divide, "divide remainder subtract less_than not_equal where "
                                    "full bitwise_xor:b bitwise_and:b")),
    {"where", infer_where, .doc = "x where condition holds, else y, bit for bit.", RESULT,
     .arguments = {TN_PARAM(TENSOR, "condition", "bool", .flags = TENON_PARAM_BROADCAST), FIRST,
                   ANOTHER("y", 0)},
     .since = 1, .primitive = TN_WHERE, .keeps_dtype = true},
    {"clip", tn_infer_nothing, .doc = "minimum(maximum(x, min), max). Either bound may be absent.",
     .dtypes = TN_REALS, RESULT, TN_DERIVED(clip, "full maximum minimum"),
     .arguments = {FIRST, ANOTHER("min", TENON_PARAM_OPTIONAL),
                   ANOTHER("max", TENON_PARAM_OPTIONAL)}},
    {"lerp", tn_infer_nothing,
     .doc = "x + weight * (y - x). For a weight of 1 and a finite y - x, that is y itself.",
     .dtypes = TENON_FLOATS, .arguments = {FIRST, ANOTHER("y", 0), ANOTHER("weight", 0)}, RESULT,
     TN_DERIVED(lerp, "full subtract add multiply less_than where")},
    ADDING(addcmul, "x + value * (y * z), a step of an optimiser.", "full multiply add"),
    ADDING(addcdiv, "x + value * (y / z), likewise.", "full multiply divide add"),
};
// clang-format on
