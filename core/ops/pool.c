/* Pooling. Its derivations hold a few tensors the size of the padded x. */
#include "ops/window.h"

/* The gradient has out_grad after x, and then the same attributes; so from its second argument on,
 * it reads as the op does. */
static tn_window window_of(const tenon_view *x, const tenon_arg *in) {
  return tn_window_of(x, ARG(POOL2D_KERNEL_SIZE)->as.ints.items, ARG(POOL2D_STRIDES),
                      ARG(POOL2D_PADDINGS), NULL, ARG(POOL2D_DATA_FORMAT), INT(POOL2D_CEIL_MODE));
}

static tenon_status pooled_shape(tenon_context *ctx, const tenon_view *x, tenon_arg *in,
                                 tenon_output_shape *out) {
  TN_TRY(tn_expect_pair(ctx, "kernel_size", ARG(POOL2D_KERNEL_SIZE)->as.ints));
  TN_TRY(tn_expect_flag(ctx, "ceil_mode", ARG(POOL2D_CEIL_MODE)));
  TN_TRY(tn_expect_flag(ctx, "exclusive", ARG(POOL2D_EXCLUSIVE)));
  if (!ARG(POOL2D_STRIDES)->as.ints.count) {
    *ARG(POOL2D_STRIDES) = *ARG(POOL2D_KERNEL_SIZE);
  }
  TN_TRY(tn_window_check(ctx, x, ARG(POOL2D_STRIDES), ARG(POOL2D_PADDINGS), NULL));
  const tn_window window = window_of(x, in);
  for (int i = 0; i < 2; i++) {
    if (!window.image[i] || tn_most(window.before[i], window.after[i]) >= window.kernel[i]) {
      return tn_reject(ctx,
                       "x has shape %s and paddings is %s, but each window needs an element of x, "
                       "so each pad must be below kernel_size, which is %s",
                       tn_view_text(x).chars,
                       tn_shape_text(4, ARG(POOL2D_PADDINGS)->as.ints.items).chars,
                       tn_shape_text(2, window.kernel).chars);
    }
  }
  return tn_window_shape(ctx, &window, window.channels, out);
}

INFER(pool2d) { return pooled_shape(ctx, VIEW(POOL2D_X), in, out[0]); }

INFER(pool2d_grad) {
  const tenon_view *x = VIEW(POOL2D_GRAD_X);
  TN_TRY(pooled_shape(ctx, x, in + 1, out[0]));
  TN_TRY(tn_expect_like(ctx, "out_grad", VIEW(POOL2D_GRAD_OUT_GRAD), "pool2d gives", x->dtype, 4,
                        out[0]->shape));
  tn_set_shape(out[0], 4, x->shape);
  return TENON_OK;
}

/* The windows of one image of one channel that is 1 where an element counts, and else 0. */
static tensor counted(tn_derivation *d, tn_window window, bool exclusive, tenon_dtype dtype) {
  window.batch = window.channels = 1;
  for (int i = 0; i < 2 && !exclusive; i++) {
    window.image[i] += window.before[i] + window.after[i];
    window.before[i] = 0;
  }
  tensor canvas = tn_window_canvas(d, &window, 0, dtype);
  FILL(tn_window_interior(d, &window, canvas), 1);
  return tn_windows(d, &window, canvas);
}

static bool averages(const tenon_arg *in) {
  return ARG(POOL2D_POOLING_TYPE)->as.string.choice == TENON_POOL_AVG;
}

DERIVATION(pool2d) {
  const tn_window window = window_of(VIEW(POOL2D_X), in);
  tensor windows =
      tn_windows(d, &window, tn_window_pad(d, &window, IN(POOL2D_X), averages(in) ? 0 : -INFINITY));
  tensor to = tn_channels_first(d, &window, OUT(0));
  if (averages(in)) {
    INTO(to, divide, OP(sum, windows, INTS(4, 5)),
         OP(sum, counted(d, window, INT(POOL2D_EXCLUSIVE), to->view.dtype), INTS(4, 5)));
  } else {
    INTO(to, max, windows, INTS(4, 5));
  }
}

static void spread_evenly(tn_derivation *d, const tn_window *window, bool exclusive, tensor grad,
                          tensor sums) {
  tensor share =
      OP(divide, grad, OP(sum, counted(d, *window, exclusive, grad->view.dtype), INTS(4, 5)));
  const size_t mark = d->held_count;
  for (int64_t tap = 0; tap < window->kernel[0] * window->kernel[1];
       tap++, tn_release_since(d, mark)) {
    tensor reached = tn_window_tap(d, sums, tap);
    INTO(reached, add, reached, share);
  }
}

static void give_to_first_maximum(tn_derivation *d, const tn_window *window, tensor x, tensor grad,
                                  tensor sums) {
  tensor windows = tn_windows(d, window, tn_window_pad(d, window, x, -INFINITY));
  tensor inside = counted(d, *window, true, TENON_BOOL);
  tensor maximum = OP(max, windows, INTS(4, 5));
  tensor left = CAST(grad, grad->view.dtype);
  const size_t mark = d->held_count;
  for (int64_t tap = 0; tap < window->kernel[0] * window->kernel[1];
       tap++, tn_release_since(d, mark)) {
    tensor values = tn_window_tap(d, windows, tap);
    tensor wins = OP(bitwise_and, OP(bitwise_or, OP(equal, values, maximum), OP(isnan, values)),
                     tn_window_tap(d, inside, tap));
    tensor reached = tn_window_tap(d, sums, tap);
    INTO(reached, add, reached, OP(where, wins, left, 0));
    INTO(left, where, wins, 0, left);
  }
}

DERIVATION(pool2d_grad) {
  const tn_window window = window_of(VIEW(POOL2D_GRAD_X), in + 1);
  tensor grad = tn_channels_first(d, &window, IN(POOL2D_GRAD_OUT_GRAD));
  tensor canvas = tn_window_canvas(d, &window, 0, grad->view.dtype);
  if (averages(in + 1)) {
    spread_evenly(d, &window, INT(POOL2D_GRAD_EXCLUSIVE), grad, tn_windows(d, &window, canvas));
  } else {
    give_to_first_maximum(d, &window, IN(POOL2D_GRAD_X), grad, tn_windows(d, &window, canvas));
  }
  COPY(tn_channels_first(d, &window, OUT(0)), tn_window_interior(d, &window, canvas));
}

#define X TN_KEY("x", "the images, of rank 4")
#define ATTRIBUTES                                                                                 \
  TN_PARAM(INT_LIST, "kernel_size", "height and width"),                                           \
      TN_PARAM(INT_LIST, "strides", "height and width; [] for kernel_size", .default_text = "[]"), \
      TN_PADDINGS,                                                                                 \
      TN_PARAM(STRING, "pooling_type", "what a window gives", .default_text = "max",               \
               .choices = "max,avg"),                                                              \
      TN_FLAG("ceil_mode", "to add a last window that overhangs, if it starts in x or before it",  \
              "0"),                                                                                \
      TN_FLAG("exclusive", "if an average does not count the padding", "1"), TN_IMAGE_FORMAT

const tn_builtin tn_pool_ops[] = {
    {"pool2d", infer_pool2d,
     .doc =
         "The maximum or the average of each window.\n"
         "Each pad is below the kernel's extent. A NaN wins, padding never does, and an overhang\n"
         "never counts.",
     .dtypes = TENON_FLOATS, .arguments = {X, ATTRIBUTES},
     .outputs = {TN_TENSOR("out", "in the format of x")},
     TN_DERIVED(pool2d, "full cast sum max divide"), .writes_views = true,
     .for_kernels = "`strides` has two entries and `paddings` four. The `choice` of `pooling_type` "
                    "is a TENON_POOL_*."},
    {"pool2d_grad", infer_pool2d_grad,
     .doc =
         "The gradient of pool2d. Of a window's maxima, the first in row-major order takes it all.",
     .dtypes = TENON_FLOATS,
     .arguments = {X, TN_TENSOR("out_grad", "the gradient of out"), ATTRIBUTES},
     .outputs = {TN_X_GRAD},
     TN_DERIVED(pool2d_grad,
                "full full:b cast sum max divide add equal isnan where bitwise_or:b bitwise_and:b"),
     .writes_views = true},
};
