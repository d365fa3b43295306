#include "ops/rules.h"

static const char *const axis_names[] = {"width", "height", "depth"};

/* Pads one axis, by paddings[2 * pair] and paddings[2 * pair + 1]. */
static tenon_status pad_extent(tenon_context *ctx, const int64_t *paddings, int pair,
                               const tenon_arg *mode, int64_t *extent) {
  const int64_t limit = (int64_t)1 << 62;
  const int64_t choice = mode->as.string.choice;
  const char *name = axis_names[pair];
  const int first = 2 * pair;
  for (int i = first; i < first + 2; i++) {
    if (paddings[i] >= limit || paddings[i] <= -limit) {
      return tn_reject(ctx, "paddings[%d] is %lld, but a pad must be below 2^62 in magnitude", i,
                       (long long)paddings[i]);
    }
    if (choice == TENON_PAD_REFLECT && paddings[i] >= *extent) {
      return tn_reject(
          ctx, "paddings[%d] is %lld, but reflect needs it below the %s of x, which is %lld", i,
          (long long)paddings[i], name, (long long)*extent);
    }
  }
  if (choice != TENON_PAD_CONSTANT && *extent == 0) {
    return tn_reject(ctx, "the %s of x is 0, but %s needs it above 0", name, mode->as.string.text);
  }
  int64_t padded;
  if (__builtin_add_overflow(*extent, paddings[first] + paddings[first + 1], &padded) ||
      padded < 0) {
    return tn_reject(ctx,
                     "paddings[%d] and paddings[%d] are %lld and %lld, but added to the %s of x, "
                     "which is %lld, they must give an extent that is not negative and below 2^63",
                     first, first + 1, (long long)paddings[first], (long long)paddings[first + 1],
                     name, (long long)*extent);
  }
  *extent = padded;
  return TENON_OK;
}

/* `attributes` starts at paddings, in the order that the op and its gradient share. */
static tenon_status padded_shape(tenon_context *ctx, const tenon_view *x,
                                 const tenon_arg *attributes, int64_t *shape) {
  const tenon_ints paddings = attributes->as.ints;
  const tenon_arg *mode = attributes + (TENON_PAD3D_MODE - TENON_PAD3D_PADDINGS);
  const tenon_arg *format = attributes + (TENON_PAD3D_DATA_FORMAT - TENON_PAD3D_PADDINGS);
  if (x->rank != 5) {
    return tn_reject(ctx, "x has shape %s, of rank %d, but it must have rank 5, as %s",
                     tn_view_text(x).chars, x->rank, format->as.string.text);
  }
  if (paddings.count != 6) {
    return tn_reject(ctx,
                     "paddings has %lld entries, but it needs 6: left, right, top, bottom, "
                     "front, back",
                     (long long)paddings.count);
  }
  memcpy(shape, x->shape, 5 * sizeof *shape);
  const int width_axis = format->as.string.choice == TENON_NCDHW ? 4 : 3;
  for (int pair = 0; pair < 3; pair++) {
    TN_TRY(pad_extent(ctx, paddings.items, pair, mode, &shape[width_axis - pair]));
  }
  return TENON_OK;
}

static tenon_status infer_pad3d(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  out[0]->rank = 5;
  return padded_shape(ctx, in[TENON_PAD3D_X].as.tensor, &in[TENON_PAD3D_PADDINGS], out[0]->shape);
}

static tenon_status infer_pad3d_grad(tenon_context *ctx, tenon_arg *in,
                                     tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_PAD3D_GRAD_X].as.tensor;
  int64_t padded[5];
  TN_TRY(padded_shape(ctx, x, &in[TENON_PAD3D_GRAD_PADDINGS], padded));
  tn_set_shape(out[0], x->rank, x->shape);
  return tn_expect_shape(ctx, "out_grad", in[TENON_PAD3D_GRAD_OUT_GRAD].as.tensor, "pad3d gives", 5,
                         padded);
}

/* The functions from here on take `attributes` as padded_shape does. */

static int padded_axis(const tenon_arg *attributes, int pair) {
  return (attributes[TENON_PAD3D_DATA_FORMAT - TENON_PAD3D_PADDINGS].as.string.choice == TENON_NCDHW
              ? 4
              : 3) -
         pair;
}

/* Narrows both tensors to the elements that they share in constant mode. */
static void narrow(tn_derivation *d, const tenon_arg *attributes, tensor *plain, tensor *padded) {
  for (int pair = 0; pair < 3; pair++) {
    const int axis = padded_axis(attributes, pair);
    const int64_t lead = attributes->as.ints.items[2 * pair];
    const int64_t first = tn_least(tn_most(-lead, 0), (*plain)->shape[axis]);
    const int64_t count =
        tn_most(tn_least((*plain)->shape[axis], (*padded)->shape[axis] - lead) - first, 0);
    *plain = tn_sliced(d, *plain, axis, count ? first : 0, count);
    *padded = tn_sliced(d, *padded, axis, count ? first + lead : 0, count);
  }
}

/* The position in x that each padded one reads. */
static tensor sources(tn_derivation *d, const tenon_arg *attributes, int pair, tensor plain,
                      tensor padded) {
  const int axis = padded_axis(attributes, pair);
  const int64_t lead = attributes->as.ints.items[2 * pair];
  const int64_t last = plain->shape[axis] - 1;
  tensor i = tn_along(d, ARANGE(-lead, padded->shape[axis] - lead), 5, axis);
  switch (attributes[TENON_PAD3D_MODE - TENON_PAD3D_PADDINGS].as.string.choice) {
  case TENON_PAD_REFLECT: return OP(subtract, last, OP(abs, OP(subtract, last, OP(abs, i))));
  case TENON_PAD_REPLICATE: return OP(clip, i, 0, last);
  default: return OP(remainder, i, last + 1);
  }
}

DERIVATION(pad3d) {
  const tenon_arg *attributes = ARG(PAD3D_PADDINGS);
  tensor x = IN(PAD3D_X);
  tensor padded = OUT(0);
  if (ARG(PAD3D_MODE)->as.string.choice == TENON_PAD_CONSTANT) {
    FILL(padded, VALUE(PAD3D_PAD_VALUE));
    narrow(d, attributes, &x, &padded);
    COPY(padded, x);
    return;
  }
  for (int pair = 0; pair < 3; pair++) {
    x = INTO(pair == 2 ? padded : NULL, take_along_axis, x, sources(d, attributes, pair, x, padded),
             padded_axis(attributes, pair));
  }
}

DERIVATION(pad3d_grad) {
  const tenon_arg *attributes = ARG(PAD3D_GRAD_PADDINGS);
  tensor plain = OUT(0);
  tensor grad = IN(PAD3D_GRAD_OUT_GRAD);
  if (ARG(PAD3D_GRAD_MODE)->as.string.choice == TENON_PAD_CONSTANT) {
    FILL(plain, 0);
    narrow(d, attributes, &plain, &grad);
    COPY(plain, grad);
    return;
  }
  grad = tn_as(d, grad, tn_compute_dtype(grad->view.dtype));
  for (int pair = 0; pair < 3; pair++) {
    const int axis = padded_axis(attributes, pair);
    int64_t shape[5];
    memcpy(shape, grad->shape, sizeof shape);
    shape[axis] = plain->shape[axis];
    tensor sums = FULL(((tenon_ints){shape, 5}), 0, grad->view.dtype);
    grad = INTO(sums, put_along_axis, sums, sources(d, attributes, pair, plain, grad), grad, axis,
                "add");
  }
  COPY(plain, grad);
}

#define SOURCES "full cast arange:l subtract:l abs:l clip:l remainder:l "

#define ATTRIBUTES                                                                                 \
  TN_PARAM(INT_LIST, "paddings", "left, right (W), top, bottom (H), front, back (D)"),             \
      TN_PARAM(STRING, "mode", "what lies outside x", .default_text = "constant",                  \
               .choices = "constant,reflect,replicate,circular"),                                  \
      TN_PARAM(SCALAR, "pad_value", "what constant mode pads with", .flags = TENON_PARAM_CAST,     \
               .default_text = "0"),                                                               \
      TN_PARAM(STRING, "data_format", "the order of the axes", .default_text = "NCDHW",            \
               .choices = "NCDHW,NDHWC")

const tn_builtin tn_pad3d_ops[] = {
    {"pad3d", infer_pad3d, .derive = derive_pad3d, .needs = SOURCES "take_along_axis",
     .keeps_dtype = true, .writes_views = true,
     .doc = "Pads or crops the depth, height and width of a rank-5 tensor.\n"
            "On an axis of extent n, output position p reads i = p - the leading pad:\n"
            "  constant   x[i] inside x, and pad_value outside\n"
            "  reflect    x[min(|i|, 2(n-1) - |i|)]; each pad must be below n\n"
            "  replicate  x[clamp(i, 0, n-1)]; n must be above 0\n"
            "  circular   x[i mod n]; n must be above 0\n"
            "A negative pad crops, but no extent may become negative.",
     .arguments = {TN_PARAM(TENSOR, "x", "of rank 5", .flags = TENON_PARAM_KEY), ATTRIBUTES},
     .outputs = {TN_PARAM(TENSOR, "out", "the padded tensor")},
     .for_kernels = "`pad_value` is one element of the key dtype; the `choice` of `mode` is a "
                    "TENON_PAD_*, and that of `data_format` is TENON_NCDHW or TENON_NDHWC. A pad "
                    "may be negative and is less than 2^62 in magnitude. `x` may be empty."},
    {"pad3d_grad", infer_pad3d_grad, .derive = derive_pad3d_grad,
     .needs = SOURCES "cast:c full:c put_along_axis:c", .keeps_dtype = true, .writes_views = true,
     .doc = "The gradient of pad3d: each element sums out_grad over the outputs that read it.\n"
            "out_grad has the shape that pad3d gives. In constant mode, bits only move.",
     .dtypes = TENON_NUMBERS, .arguments = {TN_FORWARD_X, TN_OUT_GRAD, ATTRIBUTES},
     .outputs = {TN_X_GRAD},
     .for_kernels = "The attributes are as in pad3d. `out_grad` may be empty."},
};
