/* Random values that are the same on every backend, for a seed and an offset. */
#include "base/scalar.h"
#include "ops/rules.h"

#define SHAPE ARG(RANDOM_BITS_SHAPE)->as.ints

INFER(bits) { return tn_read_shape(ctx, SHAPE, 0, out[0]); }

/* Words 2i and 2i + 1 as the high and the low half of an int64. */
static tensor long_words(tn_derivation *d, int64_t count, int64_t seed, int64_t offset) {
  tensor words = CAST(OP(random_bits, INTS(count, 2), seed, offset), TENON_INT64);
  return OP(bitwise_or, OP(bitwise_left_shift, tn_selected(d, words, 1, 0), 32),
            OP(bitwise_and, tn_selected(d, words, 1, 1), (int64_t)UINT32_MAX));
}

INFER(uniform) {
  TN_TRY(tn_read_real(ctx, "min", ARG(UNIFORM_MIN), -DBL_MAX, DBL_MAX));
  TN_TRY(tn_read_real(ctx, "max", ARG(UNIFORM_MAX), REAL(UNIFORM_MIN), DBL_MAX));
  return infer_bits(ctx, in, out);
}

DERIVATION(uniform) {
  const int64_t count = OUT(0)->view.count;
  const tenon_dtype dtype = OUT(0)->view.dtype;
  const int digits = dtype == TENON_FLOAT64 ? DBL_MANT_DIG : FLT_MANT_DIG;
  tensor words = dtype == TENON_FLOAT64
                     ? long_words(d, count, INT(UNIFORM_SEED), INT(UNIFORM_OFFSET))
                     : OP(random_bits, INTS(count), INT(UNIFORM_SEED), INT(UNIFORM_OFFSET));
  tensor unit = OP(multiply, CAST(OP(bitwise_and, words, ((int64_t)1 << digits) - 1), dtype),
                   ldexp(1, -digits));
  INTO(tn_reshaped(d, OUT(0), INTS(count)), add,
       OP(multiply, unit, REAL(UNIFORM_MAX) - REAL(UNIFORM_MIN)), REAL(UNIFORM_MIN));
}

INFER(randint) {
  const int64_t low = INT(RANDINT_LOW);
  const int64_t high = INT(RANDINT_HIGH);
  int64_t range;
  if (high <= low || __builtin_sub_overflow(high, low, &range)) {
    return tn_reject(ctx,
                     "high is %lld, but it must be above low, which is %lld, by less than 2^63",
                     (long long)high, (long long)low);
  }
  tenon_scalar fitted;
  TN_TRY(
      tn_context_relay(ctx, tn_scalar_cast("low", tenon_scalar_int(low), out[0]->dtype, &fitted)));
  TN_TRY(tn_context_relay(
      ctx, tn_scalar_cast("high - 1", tenon_scalar_int(high - 1), out[0]->dtype, &fitted)));
  return infer_bits(ctx, in, out);
}

DERIVATION(randint) {
  const int64_t count = OUT(0)->view.count;
  tensor words = long_words(d, count, INT(RANDINT_SEED), INT(RANDINT_OFFSET));
  COPY(tn_reshaped(d, OUT(0), INTS(count)),
       OP(add, OP(remainder, words, INT(RANDINT_HIGH) - INT(RANDINT_LOW)), INT(RANDINT_LOW)));
}

INFER(gaussian) {
  TN_TRY(tn_read_real(ctx, "mean", ARG(GAUSSIAN_MEAN), -DBL_MAX, DBL_MAX));
  TN_TRY(tn_read_real(ctx, "std", ARG(GAUSSIAN_STD), 0, DBL_MAX));
  return infer_bits(ctx, in, out);
}

DERIVATION(gaussian) {
  const int64_t count = OUT(0)->view.count;
  tensor pairs = OP(uniform, INTS(count, 2), INT(GAUSSIAN_SEED), INT(GAUSSIAN_OFFSET), 0, 1,
                    OUT(0)->view.dtype);
  tensor radius = OP(sqrt, OP(multiply, OP(log, OP(subtract, 1, tn_selected(d, pairs, 1, 0))), -2));
  tensor normal =
      OP(multiply, radius, OP(cos, OP(multiply, tn_selected(d, pairs, 1, 1), 2 * M_PI)));
  INTO(tn_reshaped(d, OUT(0), INTS(count)), scale, normal, REAL(GAUSSIAN_STD), REAL(GAUSSIAN_MEAN));
}

INFER(dropout) {
  const tenon_view *x = VIEW(DROPOUT_X);
  tn_set_shape(out[0], x->rank, x->shape);
  tn_set_shape(out[1], x->rank, x->shape);
  out[1]->dtype = TENON_BOOL;
  return tn_read_real(ctx, "p", ARG(DROPOUT_P), 0, 1);
}

DERIVATION(dropout) {
  tensor words = OP(random_bits, tn_shape_of(OUT(0)), INT(DROPOUT_SEED), INT(DROPOUT_OFFSET));
  const int64_t range = 1 << FLT_MANT_DIG;
  INTO(OUT(1), less_equal, ceil(REAL(DROPOUT_P) * (double)range),
       OP(bitwise_and, words, range - 1));
  INTO(OUT(0), dropout_grad, OUT(1), IN(DROPOUT_X), REAL(DROPOUT_P));
}

INFER(dropout_grad) {
  const tenon_view *out_grad = VIEW(DROPOUT_GRAD_OUT_GRAD);
  tn_set_shape(out[0], out_grad->rank, out_grad->shape);
  TN_TRY(tn_expect_like(ctx, "mask", VIEW(DROPOUT_GRAD_MASK), "dropout gives it", TENON_BOOL,
                        out_grad->rank, out_grad->shape));
  return tn_read_real(ctx, "p", ARG(DROPOUT_GRAD_P), 0, 1);
}

DERIVATION(dropout_grad) {
  const double p = REAL(DROPOUT_GRAD_P);
  INTO(OUT(0), where, IN(DROPOUT_GRAD_MASK),
       OP(multiply, IN(DROPOUT_GRAD_OUT_GRAD), p < 1 ? 1 / (1 - p) : 0), 0);
}

#define STREAM                                                                                     \
  TN_PARAM(INT, "seed", "the key, as 64 bits"),                                                    \
      TN_PARAM(INT, "offset", "the first counter, as 64 bits; each gives four words",              \
               .default_text = "0")
#define START TN_PARAM(INT_LIST, "shape", "the extents"), STREAM
#define DTYPE(preset)                                                                              \
  TN_PARAM(DTYPE, "dtype", "of the elements", .flags = TENON_PARAM_KEY, .default_text = (preset))
#define RESULT .outputs = {TN_TENSOR("out", "in that shape")}
#define P TN_NUMBER("p", "the chance of dropping an element", "0.5")
#define WORDS "random_bits:w cast:w bitwise_left_shift:l bitwise_or:l bitwise_and:l cast:l "

const tn_builtin tn_random_ops[] = {
    {"random_bits", infer_bits,
     .doc = "Words from Philox4x32-10.\n"
            "Element i, in row-major order, is word i % 4 for the counter whose first two words\n"
            "are the low and high half of offset + i / 4, and whose others are 0. The key is\n"
            "seed, low half first.",
     .dtypes = "int32", .arguments = {START, DTYPE("int32")}, RESULT, .since = 1,
     .primitive = TN_RANDOM},
    {"uniform", infer_uniform,
     .doc =
         "Values from min to max: u * (max - min) + min, which may round to max.\n"
         "u is the low 24 bits of a word of random_bits over 2^24. For float64 it is the low 53\n"
         "bits of two words, the high half first, over 2^53.",
     .dtypes = TENON_FLOATS,
     .arguments = {START, TN_NUMBER("min", "the least value", "0"),
                   TN_NUMBER("max", "the bound above", "1"), DTYPE("float32")},
     RESULT, TN_DERIVED(uniform, WORDS "bitwise_and:w multiply add")},
    {"randint", infer_randint,
     .doc = "Integers from low to below high.\n"
            "Each is low + remainder(w, high - low), for the int64 w of two words, the high half\n"
            "first.",
     .dtypes = TENON_INTEGERS,
     .arguments = {START, TN_PARAM(INT, "low", "the least value", .default_text = "0"),
                   TN_PARAM(INT, "high", "the bound above", .default_text = "2"), DTYPE("int64")},
     RESULT, TN_DERIVED(randint, WORDS "remainder:l add:l cast")},
    {"gaussian", infer_gaussian,
     .doc = "Normal values: mean + std * sqrt(-2 log(1 - u)) * cos(2 pi v).\n"
            "u and v are values 2i and 2i + 1 of uniform.",
     .dtypes = TENON_FLOATS,
     .arguments = {START, TN_NUMBER("mean", "their mean", "0"),
                   TN_NUMBER("std", "their standard deviation", "1"), DTYPE("float32")},
     RESULT, TN_DERIVED(gaussian, "uniform subtract log multiply sqrt cos scale")},
    {"dropout", infer_dropout,
     .doc = "Sets elements to 0 at random, and divides the others by 1 - p.\n"
            "An element is kept if float32's u, as in uniform, is at least p.",
     .dtypes = TENON_FLOATS, .arguments = {TN_KEY("x", "the elements"), STREAM, P},
     .outputs = {TN_TENSOR("out", "in the shape of x"), TN_TENSOR("mask", "bool: which were kept")},
     TN_DERIVED(dropout, "random_bits:w bitwise_and:w less_equal:w dropout_grad")},
    {"dropout_grad", infer_dropout_grad,
     .doc = "The gradient of dropout: out_grad / (1 - p) where mask holds, else 0.\n"
            "For a p of 1, the factor is 0.",
     .dtypes = TENON_FLOATS, .arguments = {TN_TENSOR("mask", "as dropout gave it"), TN_OUT_GRAD, P},
     .outputs = {TN_X_GRAD}, TN_DERIVED(dropout_grad, "multiply where")},
};
