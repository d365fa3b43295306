/* Normalisations. Each sees x as [outer, middle, inner], and takes its statistics over some of
 * those axes; its scale and bias run along the others. */
#include "ops/rules.h"

static tenon_status read_epsilon(tenon_context *ctx, tenon_arg *epsilon) {
  return tn_read_real(ctx, "epsilon", epsilon, 0, DBL_MAX);
}

static void set_statistic(tenon_output_shape *out, int32_t rank, const int64_t *shape) {
  tn_set_shape(out, rank, shape);
  out->dtype = tn_compute_dtype(out->dtype);
}

static tenon_status expect_statistic(tenon_context *ctx, const char *name, const tenon_view *view,
                                     const tenon_view *x, int32_t rank, const int64_t *shape) {
  return tn_expect_like(ctx, name, view, "a statistic of x has", tn_compute_dtype(x->dtype), rank,
                        shape);
}

static tenon_status expect_out_grad(tenon_context *ctx, const tenon_view *out_grad,
                                    const tenon_view *x) {
  return tn_expect_like(ctx, "out_grad", out_grad, "x has", x->dtype, x->rank, x->shape);
}

/* NULL gives NULL. */
static tensor shaped(tn_derivation *d, tensor x, int64_t outer, int64_t middle, int64_t inner) {
  return x ? tn_reshaped(d, x, INTS(outer, middle, inner)) : NULL;
}

/* Two passes, since the mean of the squares would cancel. It gives x less its mean. */
static tensor measure(tn_derivation *d, tensor x, tenon_ints axes, tensor mean, tensor variance) {
  tensor centred = OP(subtract, x, INTO(mean, mean, x, axes, 1));
  INTO(variance, mean, OP(multiply, centred, centred), axes, 1);
  return centred;
}

static tensor inverse_deviation(tn_derivation *d, tensor variance, double epsilon) {
  return OP(rsqrt, OP(add, variance, epsilon));
}

static void normalise(tn_derivation *d, tensor to, tensor centred, tensor factor, tensor scale,
                      tensor bias) {
  INTO(to, multiply, centred, factor);
  if (scale) {
    INTO(to, multiply, to, scale);
  }
  if (bias) {
    INTO(to, add, to, bias);
  }
}

typedef struct backward {
  tensor centred, factor, scale, out_grad;
  tensor x_grad, scale_grad, bias_grad;
  tenon_ints statistic_axes; /* none if the statistics do not depend on x */
  tenon_ints sample_axes;    /* those along which scale does not run */
} backward;

/* Without a bias_grad, no mean was taken away. */
static void normalise_grad(tn_derivation *d, backward of) {
  tensor normal = OP(multiply, of.centred, of.factor);
  INTO(of.scale_grad, sum, OP(multiply, of.out_grad, normal), of.sample_axes, 1);
  if (of.bias_grad) {
    INTO(of.bias_grad, sum, of.out_grad, of.sample_axes, 1);
  }
  tensor scaled = of.scale ? OP(multiply, of.out_grad, of.scale) : of.out_grad;
  tensor grad = scaled;
  if (of.statistic_axes.count) {
    grad = OP(subtract, grad,
              OP(multiply, normal, OP(mean, OP(multiply, scaled, normal), of.statistic_axes, 1)));
    grad = of.bias_grad ? INTO(grad, subtract, grad, OP(mean, scaled, of.statistic_axes, 1)) : grad;
  }
  INTO(of.x_grad, multiply, grad, of.factor);
}

/* ---- Over the last axes ---- */

static tenon_status check_rows(tenon_context *ctx, const tenon_view *x, int64_t *axis,
                               const tenon_view *scale, tenon_output_shape *out) {
  TN_TRY(tn_expect_rank(ctx, "x", x, 1, TENON_MAX_RANK));
  TN_TRY(tn_wrap_axis(ctx, "begin_norm_axis", axis, x->rank, "x"));
  tn_set_shape(out, x->rank, x->shape);
  return tn_expect_like(ctx, "scale", scale, "the normalised axes of x have", x->dtype,
                        x->rank - (int32_t)*axis, x->shape + *axis);
}

#define ROWS_OF(x, axis)                                                                           \
  const int64_t rows = tenon_view_span(&(x)->view, 0, axis);                                       \
  const int64_t width = tenon_view_span(&(x)->view, axis, TENON_MAX_RANK)
#define WHOLE(x) shaped(d, x, rows, 1, width)
#define PER_ROW(x) shaped(d, x, rows, 1, 1)
#define PER_COLUMN(x) shaped(d, x, 1, 1, width)

INFER(layer_norm) {
  const tenon_view *x = VIEW(LAYER_NORM_X);
  TN_TRY(check_rows(ctx, x, &INT(LAYER_NORM_BEGIN_NORM_AXIS), VIEW(LAYER_NORM_SCALE), out[0]));
  const int32_t axis = (int32_t)INT(LAYER_NORM_BEGIN_NORM_AXIS);
  set_statistic(out[1], axis, x->shape);
  set_statistic(out[2], axis, x->shape);
  TN_TRY(tn_expect_like(ctx, "bias", VIEW(LAYER_NORM_BIAS), "the normalised axes of x have",
                        x->dtype, x->rank - axis, x->shape + axis));
  return read_epsilon(ctx, ARG(LAYER_NORM_EPSILON));
}

DERIVATION(layer_norm) {
  ROWS_OF(OUT(0), INT(LAYER_NORM_BEGIN_NORM_AXIS));
  tensor variance = PER_ROW(OUT(2));
  tensor centred = measure(d, WHOLE(IN(LAYER_NORM_X)), INTS(2), PER_ROW(OUT(1)), variance);
  normalise(d, WHOLE(OUT(0)), centred, inverse_deviation(d, variance, REAL(LAYER_NORM_EPSILON)),
            PER_COLUMN(IN(LAYER_NORM_SCALE)), PER_COLUMN(IN(LAYER_NORM_BIAS)));
}

INFER(layer_norm_grad) {
  const tenon_view *x = VIEW(LAYER_NORM_GRAD_X);
  TN_TRY(check_rows(ctx, x, &INT(LAYER_NORM_GRAD_BEGIN_NORM_AXIS), VIEW(LAYER_NORM_GRAD_SCALE),
                    out[0]));
  const int32_t axis = (int32_t)INT(LAYER_NORM_GRAD_BEGIN_NORM_AXIS);
  tn_set_shape(out[1], x->rank - axis, x->shape + axis);
  tn_set_shape(out[2], x->rank - axis, x->shape + axis);
  TN_TRY(expect_statistic(ctx, "mean", VIEW(LAYER_NORM_GRAD_MEAN), x, axis, x->shape));
  TN_TRY(expect_statistic(ctx, "variance", VIEW(LAYER_NORM_GRAD_VARIANCE), x, axis, x->shape));
  TN_TRY(expect_out_grad(ctx, VIEW(LAYER_NORM_GRAD_OUT_GRAD), x));
  return read_epsilon(ctx, ARG(LAYER_NORM_GRAD_EPSILON));
}

DERIVATION(layer_norm_grad) {
  ROWS_OF(OUT(0), INT(LAYER_NORM_GRAD_BEGIN_NORM_AXIS));
  normalise_grad(
      d, (backward){OP(subtract, WHOLE(IN(LAYER_NORM_GRAD_X)), PER_ROW(IN(LAYER_NORM_GRAD_MEAN))),
                    inverse_deviation(d, PER_ROW(IN(LAYER_NORM_GRAD_VARIANCE)),
                                      REAL(LAYER_NORM_GRAD_EPSILON)),
                    PER_COLUMN(IN(LAYER_NORM_GRAD_SCALE)), WHOLE(IN(LAYER_NORM_GRAD_OUT_GRAD)),
                    WHOLE(OUT(0)), PER_COLUMN(OUT(1)), PER_COLUMN(OUT(2)), INTS(2), INTS(0)});
}

INFER(rms_norm) {
  const tenon_view *x = VIEW(RMS_NORM_X);
  TN_TRY(check_rows(ctx, x, &(int64_t){-1}, VIEW(RMS_NORM_SCALE), out[0]));
  set_statistic(out[1], x->rank - 1, x->shape);
  return read_epsilon(ctx, ARG(RMS_NORM_EPSILON));
}

DERIVATION(rms_norm) {
  ROWS_OF(OUT(0), OUT(0)->view.rank - 1);
  tensor x = WHOLE(IN(RMS_NORM_X));
  tensor factor = INTO(PER_ROW(OUT(1)), rsqrt,
                       OP(add, OP(mean, OP(multiply, x, x), INTS(2), 1), REAL(RMS_NORM_EPSILON)));
  normalise(d, WHOLE(OUT(0)), x, factor, PER_COLUMN(IN(RMS_NORM_SCALE)), NULL);
}

INFER(rms_norm_grad) {
  const tenon_view *x = VIEW(RMS_NORM_GRAD_X);
  TN_TRY(check_rows(ctx, x, &(int64_t){-1}, VIEW(RMS_NORM_GRAD_SCALE), out[0]));
  tn_set_shape(out[1], 1, x->shape + x->rank - 1);
  TN_TRY(expect_statistic(ctx, "inverse_rms", VIEW(RMS_NORM_GRAD_INVERSE_RMS), x, x->rank - 1,
                          x->shape));
  return expect_out_grad(ctx, VIEW(RMS_NORM_GRAD_OUT_GRAD), x);
}

DERIVATION(rms_norm_grad) {
  ROWS_OF(OUT(0), OUT(0)->view.rank - 1);
  normalise_grad(d,
                 (backward){WHOLE(IN(RMS_NORM_GRAD_X)), PER_ROW(IN(RMS_NORM_GRAD_INVERSE_RMS)),
                            PER_COLUMN(IN(RMS_NORM_GRAD_SCALE)), WHOLE(IN(RMS_NORM_GRAD_OUT_GRAD)),
                            WHOLE(OUT(0)), PER_COLUMN(OUT(1)), NULL, INTS(2), INTS(0)});
}

/* ---- For each channel ---- */

static int32_t channel_axis(const tenon_view *x, const tenon_arg *data_format) {
  return data_format->as.string.choice == TENON_NHWC ? x->rank - 1 : 1;
}

/* `in` starts with x, mean, variance and scale, in the order that the op and its gradient share. */
static tenon_status check_channels(tenon_context *ctx, const tenon_arg *in,
                                   const tenon_arg *data_format, tenon_output_shape *const *out) {
  const tenon_view *x = VIEW(BATCH_NORM_X);
  TN_TRY(tn_expect_rank(ctx, "x", x, 2, TENON_MAX_RANK));
  const int64_t *channels = &x->shape[channel_axis(x, data_format)];
  tn_set_shape(out[0], x->rank, x->shape);
  tn_set_shape(out[1], 1, channels);
  tn_set_shape(out[2], 1, channels);
  TN_TRY(expect_statistic(ctx, "mean", VIEW(BATCH_NORM_MEAN), x, 1, channels));
  TN_TRY(expect_statistic(ctx, "variance", VIEW(BATCH_NORM_VARIANCE), x, 1, channels));
  return tn_expect_like(ctx, "scale", VIEW(BATCH_NORM_SCALE), "the channels of x have", x->dtype, 1,
                        channels);
}

#define CHANNELS_OF(x, data_format)                                                                \
  const int32_t axis = channel_axis(&(x)->view, data_format);                                      \
  const int64_t outer = tenon_view_span(&(x)->view, 0, axis);                                      \
  const int64_t channels = (x)->shape[axis];                                                       \
  const int64_t inner = tenon_view_span(&(x)->view, axis + 1, TENON_MAX_RANK)
#define BATCH(x) shaped(d, x, outer, channels, inner)
#define PER_CHANNEL(x) shaped(d, x, 1, channels, 1)

INFER(batch_norm) {
  TN_TRY(check_channels(ctx, in, ARG(BATCH_NORM_DATA_FORMAT), out));
  if (!VIEW(BATCH_NORM_MEAN) != !VIEW(BATCH_NORM_VARIANCE)) {
    return tn_reject(ctx, "%s is absent, but mean and variance go together",
                     VIEW(BATCH_NORM_MEAN) ? "variance" : "mean");
  }
  TN_TRY(tn_expect_like(ctx, "bias", VIEW(BATCH_NORM_BIAS), "the channels of x have", out[0]->dtype,
                        1, out[1]->shape));
  out[1]->dtype = out[2]->dtype = tn_compute_dtype(out[0]->dtype);
  return read_epsilon(ctx, ARG(BATCH_NORM_EPSILON));
}

DERIVATION(batch_norm) {
  CHANNELS_OF(OUT(0), ARG(BATCH_NORM_DATA_FORMAT));
  tensor x = BATCH(IN(BATCH_NORM_X));
  tensor to = BATCH(OUT(0));
  tensor variance = PER_CHANNEL(OUT(2));
  tensor centred = to;
  if (IN(BATCH_NORM_MEAN)) {
    COPY(OUT(2), IN(BATCH_NORM_VARIANCE));
    INTO(to, subtract, x, PER_CHANNEL(COPY(OUT(1), IN(BATCH_NORM_MEAN))));
  } else {
    centred = measure(d, x, INTS(0, 2), PER_CHANNEL(OUT(1)), variance);
  }
  normalise(d, to, centred, inverse_deviation(d, variance, REAL(BATCH_NORM_EPSILON)),
            PER_CHANNEL(IN(BATCH_NORM_SCALE)), PER_CHANNEL(IN(BATCH_NORM_BIAS)));
}

INFER(batch_norm_grad) {
  TN_TRY(check_channels(ctx, in, ARG(BATCH_NORM_GRAD_DATA_FORMAT), out));
  TN_TRY(expect_out_grad(ctx, VIEW(BATCH_NORM_GRAD_OUT_GRAD), VIEW(BATCH_NORM_GRAD_X)));
  TN_TRY(tn_expect_flag(ctx, "is_test", ARG(BATCH_NORM_GRAD_IS_TEST)));
  return read_epsilon(ctx, ARG(BATCH_NORM_GRAD_EPSILON));
}

DERIVATION(batch_norm_grad) {
  CHANNELS_OF(OUT(0), ARG(BATCH_NORM_GRAD_DATA_FORMAT));
  const tenon_ints samples = INTS(0, 2);
  normalise_grad(
      d,
      (backward){OP(subtract, BATCH(IN(BATCH_NORM_GRAD_X)), PER_CHANNEL(IN(BATCH_NORM_GRAD_MEAN))),
                 inverse_deviation(d, PER_CHANNEL(IN(BATCH_NORM_GRAD_VARIANCE)),
                                   REAL(BATCH_NORM_GRAD_EPSILON)),
                 PER_CHANNEL(IN(BATCH_NORM_GRAD_SCALE)), BATCH(IN(BATCH_NORM_GRAD_OUT_GRAD)),
                 BATCH(OUT(0)), PER_CHANNEL(OUT(1)), PER_CHANNEL(OUT(2)),
                 INT(BATCH_NORM_GRAD_IS_TEST) ? (tenon_ints){0} : samples, samples});
}

#define X TN_KEY("x", "the elements")
#define SCALE TN_OPTIONAL("scale", "the factors, in the dtype of x")
#define BIAS TN_OPTIONAL("bias", "the terms, likewise")
#define EPSILON TN_NUMBER("epsilon", "added under the root", "1e-5")
#define BEGIN TN_PARAM(INT, "begin_norm_axis", "the first axis to normalise", .default_text = "-1")
#define FORMAT                                                                                     \
  TN_PARAM(STRING, "data_format", "whether the channels are axis 1 or the last",                   \
           .default_text = "NCHW", .choices = "NCHW,NHWC")
#define RESULT TN_TENSOR("out", "in the shape of x")
#define STATISTIC(name) TN_TENSOR(name, "float32 for a 16-bit x")
#define SAVED(name) TN_TENSOR(name, "as the forward op gave it")
#define OUT_GRAD TN_TENSOR("out_grad", "the gradient of out")
#define GRAD(name) TN_TENSOR(name "_grad", "the gradient of " name ", present or not")
#define FORWARD "cast mean subtract multiply add rsqrt"

const tn_builtin tn_norm_ops[] = {
    {"layer_norm", infer_layer_norm,
     .doc =
         "(x - mean) / sqrt(variance + epsilon) * scale + bias, over the last axes.\n"
         "scale and bias have the shape of those axes, and the statistics that of the others. The\n"
         "variance divides by the count.",
     .dtypes = TENON_FLOATS, .arguments = {X, SCALE, BIAS, EPSILON, BEGIN},
     .outputs = {RESULT, STATISTIC("mean"), STATISTIC("variance")},
     TN_DERIVED(layer_norm, FORWARD)},
    {"layer_norm_grad", infer_layer_norm_grad, .doc = "The gradients of layer_norm.",
     .dtypes = TENON_FLOATS,
     .arguments = {X, SCALE, SAVED("mean"), SAVED("variance"), OUT_GRAD, EPSILON, BEGIN},
     .outputs = {TN_X_GRAD, GRAD("scale"), GRAD("bias")},
     TN_DERIVED(layer_norm_grad, FORWARD " sum")},
    {"rms_norm", infer_rms_norm,
     .doc = "x / sqrt(mean(x^2) + epsilon) * scale, over the last axis.", .dtypes = TENON_FLOATS,
     .arguments = {X, SCALE, EPSILON}, .outputs = {RESULT, STATISTIC("inverse_rms")},
     TN_DERIVED(rms_norm, "cast mean multiply add rsqrt")},
    {"rms_norm_grad", infer_rms_norm_grad, .doc = "The gradients of rms_norm.",
     .dtypes = TENON_FLOATS, .arguments = {X, SCALE, SAVED("inverse_rms"), OUT_GRAD},
     .outputs = {TN_X_GRAD, GRAD("scale")},
     TN_DERIVED(rms_norm_grad, "cast mean multiply subtract sum")},
    {"batch_norm", infer_batch_norm,
     .doc = "As layer_norm, but with statistics, a scale and a bias for each channel.\n"
            "It uses mean and variance if they are given, and else those of the batch. To keep\n"
            "running statistics, lerp toward the saved ones.",
     .dtypes = TENON_FLOATS,
     .arguments = {X, TN_OPTIONAL("mean", "float32 for a 16-bit x"),
                   TN_OPTIONAL("variance", "likewise"), SCALE, BIAS, EPSILON, FORMAT},
     .outputs = {RESULT, STATISTIC("saved_mean"), STATISTIC("saved_variance")},
     TN_DERIVED(batch_norm, FORWARD)},
    {"batch_norm_grad", infer_batch_norm_grad, .doc = "The gradients of batch_norm.",
     .dtypes = TENON_FLOATS,
     .arguments = {X, SAVED("mean"), SAVED("variance"), SCALE, OUT_GRAD,
                   TN_FLAG("is_test", "if the forward op was given its statistics", "0"), EPSILON,
                   FORMAT},
     .outputs = {TN_X_GRAD, GRAD("scale"), GRAD("bias")},
     TN_DERIVED(batch_norm_grad, FORWARD " sum")},
};
