/* Elementwise arithmetic. This file is compiled with -fwrapv, so its integers wrap. */
#include "fold.h"
#include "maths.h"

/* An op is a row: its name, its dtypes, how many operands it has, its work (see map_run), and its
 * result in terms of x, y, z and w, which have the compute type T. A scalar attribute is an
 * operand. A FLAGGED row has a second result, for when the flag after its operands is set. */
// clang-format off
#define EACH_OP(ROW, FLAGGED)                                                                      \
  ROW(negative, NUMBERS, 1, 0, -x)                                                                 \
  ROW(abs, REALS, 1, 0, BY_TYPE(magnitude)(x))                                                     \
  ROW(sign, REALS, 1, 0, x > 0 ? 1 : x < 0 ? -1 : 0)                                               \
  ROW(floor, FLOATS, 1, 0, floor(x))                                                               \
  ROW(ceil, FLOATS, 1, 0, ceil(x))                                                                 \
  ROW(trunc, FLOATS, 1, 0, trunc(x))                                                               \
  ROW(round, FLOATS, 1, 0, nearbyint(x))                                                           \
  ROW(isnan, FLOATS, 1, 0, x != x)                                                                 \
  ROW(reciprocal, FLOATS, 1, 8, 1 / x)                                                             \
  ROW(sqrt, FLOATS, 1, 8, sqrt(x))                                                                 \
  ROW(rsqrt, FLOATS, 1, 16, 1 / sqrt(x))                                                           \
  ROW(exp, FLOATS, 1, 16, BY_FLOAT(full_exp)(x))                                                   \
  ROW(expm1, FLOATS, 1, 24, copysign(expm1(x), x))                                                 \
  ROW(log, FLOATS, 1, 16, log(x))                                                                  \
  ROW(log1p, FLOATS, 1, 24, log1p(x))                                                              \
  ROW(sin, FLOATS, 1, 24, sin(x))                                                                  \
  ROW(cos, FLOATS, 1, 24, cos(x))                                                                  \
  ROW(tanh, FLOATS, 1, 24, tanh(x))                                                                \
  ROW(erf, FLOATS, 1, 24, erf(x))                                                                  \
  ROW(bitwise_not, INTEGERS, 1, 0, ~x)                                                             \
  ROW(bitwise_not, BOOL, 1, 0, !x)                                                                 \
  ROW(logical_not, BOOL, 1, 0, !x)                                                                 \
  ROW(relu, REALS, 1, 0, GREATER(x, 0))                                                            \
  ROW(leaky_relu, FLOATS, 2, 0, x > 0 ? x : x * y)                                                 \
  ROW(sigmoid, FLOATS, 1, 24, 1 / (1 + quick_exp(-x)))                                             \
  ROW(silu, FLOATS, 1, 24, x / (1 + quick_exp(-x)))                                                \
  ROW(softplus, FLOATS, 1, 40, log1p(exp(-fabs(x))) + GREATER(x, 0))                               \
  FLAGGED(gelu, FLOATS, 1, 32, BY_FLOAT(gelu)(x), x / (1 + quick_exp(-2 * ANGLE(x))))              \
  ROW(scale, FLOATS, 3, 0, x * y + (z == 0 ? (T)-0.0 : z))                                         \
  ROW(relu_grad, FLOATS, 2, 0, x <= 0 ? 0 : y)                                                     \
  ROW(sigmoid_grad, FLOATS, 2, 0, y * (1 - x) * x)                                                 \
  ROW(tanh_grad, FLOATS, 2, 0, y * (1 - x * x))                                                    \
  ROW(silu_grad, FLOATS, 2, 32, BY_FLOAT(silu_slope)(x, y))                                        \
  FLAGGED(gelu_grad, FLOATS, 2, 48, y * BY_FLOAT(erf_slope)(x), y * BY_FLOAT(tanh_slope)(x))       \
  ROW(add, NUMBERS, 2, 0, x + y)                                                                   \
  ROW(subtract, NUMBERS, 2, 0, x - y)                                                              \
  ROW(multiply, NUMBERS, 2, 0, x * y)                                                              \
  ROW(divide, INEXACT, 2, 8, x / y)                                                                \
  ROW(divide, INTEGERS, 2, 128, QUOTIENT(x, y))                                                    \
  ROW(floor_divide, INTEGERS, 2, 128, QUOTIENT(x, y) - (REST(x, y) && (x ^ y) < 0))                \
  ROW(remainder, REALS, 2, 128, BY_TYPE(modulo)(x, y))                                             \
  ROW(pow, REALS, 2, 64, BY_TYPE(power)(x, y))                                                     \
  ROW(maximum, ORDERED, 2, 0, GREATER(x, y))                                                       \
  ROW(minimum, ORDERED, 2, 0, LESSER(x, y))                                                        \
  ROW(clip, REALS, 3, 0, BY_TYPE(clipped)(x, y, z))                                                \
  ROW(lerp, FLOATS, 3, 0, z < (T)0.5 ? x + (y - x) * z : y - (y - x) * (1 - z))                    \
  ROW(addcmul, FLOATS, 4, 0, x + w * (y * z))                                                      \
  ROW(addcdiv, FLOATS, 4, 8, x + w * (y / z))                                                      \
  ROW(bitwise_and, BITS, 2, 0, x & y)                                                              \
  ROW(bitwise_or, BITS, 2, 0, x | y)                                                               \
  ROW(bitwise_xor, BITS, 2, 0, x ^ y)                                                              \
  ROW(logical_and, BOOL, 2, 0, x & y)                                                              \
  ROW(logical_or, BOOL, 2, 0, x | y)                                                               \
  ROW(logical_xor, BOOL, 2, 0, x ^ y)                                                              \
  ROW(bitwise_left_shift, INTEGERS, 2, 0, IS_SHIFT(y) ? (T)((u64)x << y) : 0)                      \
  ROW(bitwise_right_shift, INTEGERS, 2, 0, x >> (IS_SHIFT(y) ? y : WIDTH - 1))                     \
  ROW(equal, ANY, 2, 0, x == y)                                                                    \
  ROW(not_equal, ANY, 2, 0, x != y)                                                                \
  ROW(less_than, ORDERED, 2, 0, x < y)                                                             \
  ROW(less_equal, ORDERED, 2, 0, x <= y)                                                           \
  ROW(greater_than, ORDERED, 2, 0, x > y)                                                          \
  ROW(greater_equal, ORDERED, 2, 0, x >= y)
// clang-format on

/* ---- What the rows use ---- */

#define QUOTIENT(x, y) ((y) == 0 ? 0 : (y) == -1 ? -(x) : (x) / (y))
#define REST(x, y) ((y) == 0 || (y) == -1 ? 0 : (x) % (y))
#define WIDTH (8 * (T)sizeof(T))
#define IS_SHIFT(y) ((y) >= 0 && (y) < WIDTH)
#define GELU_CUBE 0.044715
#define GELU_SLOPE (M_2_SQRTPI * M_SQRT1_2)
#define ERF_GATE(x) erf((x) * (T)M_SQRT1_2)
#define ANGLE(x) ((x) * ((x) * (x) * (T)(GELU_SLOPE * GELU_CUBE) + (T)GELU_SLOPE))
#define BY_FLOAT(name) _Generic((T)0, f32 : name##_f32, f64 : name##_f64)
#define BY_TYPE(name)                                                                              \
  _Generic((T)0, f32 : name##_f32, f64 : name##_f64, i32 : name##_i32, i64 : name##_i64)

/* The terms are a minimax fit of the normal distribution's log-odds, which gives it within 3e-8. */
INLINE f32 gelu_f32(f32 x) {
  static const f32 terms[] = {3.51257786e-9F,  -2.64533315e-7F, 7.92955495e-6F, -1.10612676e-4F,
                              -6.51893994e-5F, 0.0726661687F,   1.59576988F};
  return x / (1 + quick_exp(-x * polynomial(terms, 7, x * x)));
}

INLINE f64 gelu_f64(f64 x) { return x / 2 * (1 + erf(x * M_SQRT1_2)); }

#define T i32
#include "elementwise_integer.h"
#define T i64
#include "elementwise_integer.h"
#define T f32
#include "elementwise_float.h"
#define T f64
#include "elementwise_float.h"

/* ---- From rows to loops and kernels ---- */

#define DTYPES_BOOL "bool"
#define DTYPES_INTEGERS TENON_INTEGERS
#define DTYPES_BITS "bool," TENON_INTEGERS
#define DTYPES_FLOATS TENON_FLOATS
#define DTYPES_INEXACT TENON_FLOATS "," TENON_COMPLEXES
#define DTYPES_REALS REALS
#define DTYPES_ORDERED ORDERED
#define DTYPES_NUMBERS TENON_NUMBERS
#define DTYPES_ANY TENON_BASIC_DTYPES

#define TYPES_BOOL(X, ...) X(i32, __VA_ARGS__)
#define TYPES_INTEGERS(X, ...) X(i32, __VA_ARGS__) X(i64, __VA_ARGS__)
#define TYPES_BITS TYPES_INTEGERS
#define TYPES_FLOATS(X, ...) X(f32, __VA_ARGS__) X(f64, __VA_ARGS__)
#define TYPES_INEXACT(X, ...) TYPES_FLOATS(X, __VA_ARGS__) X(c128, __VA_ARGS__)
#define TYPES_REALS(X, ...) TYPES_INTEGERS(X, __VA_ARGS__) TYPES_FLOATS(X, __VA_ARGS__)
#define TYPES_ORDERED TYPES_REALS
#define TYPES_NUMBERS(X, ...) TYPES_INTEGERS(X, __VA_ARGS__) TYPES_INEXACT(X, __VA_ARGS__)
#define TYPES_ANY TYPES_NUMBERS

typedef struct elementwise_op {
  int operands, work;
  const struct elementwise_op *flagged;
  map_loop *loops[u64_type];
} elementwise_op;

#define LOOP(type, id, operands, result)                                                           \
  static void id##_##type(void *const *out, const void *const *in, const void *settings,           \
                          int64_t count) {                                                         \
    typedef type T;                                                                                \
    const T *xs = in[0], *ys = in[(operands) > 1], *zs = in[2 * ((operands) > 2)],                 \
            *ws = in[(operands)-1];                                                                \
    T *results = out[0];                                                                           \
    (void)settings;                                                                                \
    EACH_IN_GROUPS(count) {                                                                        \
      const T x = xs[AT], y = ys[AT], z = zs[AT], w = ws[AT];                                      \
      (void)y, (void)z, (void)w;                                                                   \
      results[AT] = (T)(result);                                                                   \
    }                                                                                              \
  }
#define LIST(type, id) [type##_type] = id##_##type,
#define DEFINE(id, TYPES, operands, work, result, flagged)                                         \
  TYPES(LOOP, id, operands, result)                                                                \
  static const elementwise_op id = {operands, work, flagged, {TYPES(LIST, id)}};
#define DEFINE_ROW(name, set, operands, work, result)                                              \
  DEFINE(name##_##set, TYPES_##set, operands, work, result, NULL)
#define DEFINE_FLAGGED(name, set, operands, work, result, other)                                   \
  DEFINE(name##_flagged, TYPES_##set, operands, work, other, NULL)                                 \
  DEFINE(name##_##set, TYPES_##set, operands, work, result, &name##_flagged)

EACH_OP(DEFINE_ROW, DEFINE_FLAGGED)

map_loop *fold_loop(fold how, compute_type type) {
  static const elementwise_op *const ops[] = {&add_NUMBERS, &multiply_NUMBERS, &maximum_ORDERED,
                                              &minimum_ORDERED};
  return ops[how]->loops[type];
}

KERNEL(elementwise) {
  /* What stands for an absent operand, which only the bounds of clip can be. */
  static const tenon_arg unbounded[] = {
      {0},
      {TENON_KIND_SCALAR, .as.scalar = {TENON_FLOAT64, .as.float64 = -INFINITY}},
      {TENON_KIND_SCALAR, .as.scalar = {TENON_FLOAT64, .as.float64 = INFINITY}}};
  const elementwise_op *op = ctx->user_data;
  op = op->flagged && in[op->operands].as.integer ? op->flagged : op;
  const tenon_dtype key =
      in[0].kind == TENON_KIND_SCALAR ? in[0].as.scalar.dtype : in[0].as.tensor->dtype;
  const tenon_dtype as = compute_dtype_of(key);
  map_job job;
  map_start(&job, op->loops[compute_type_of(key)], out[0].as.tensor, as);
  for (int i = 0; i < op->operands; i++) {
    map_add_input(&job, in[i].kind == TENON_KIND_NONE ? &unbounded[i] : &in[i], as);
  }
  map_run(ctx->plugin_state, &job, op->work * (int64_t)tenon_dtype_size(as) / 4);
  return TENON_OK;
}

#define REGISTER(name, set, ...)                                                                   \
  {.op = #name, DTYPES_##set, elementwise, .user_data = (void *)&name##_##set, VIEWS},

KERNELS(elementwise, EACH_OP(REGISTER, REGISTER){0});
