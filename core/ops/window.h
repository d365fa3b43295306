/* A window that slides over the height and width of images, for convolution and pooling. */
#ifndef TENON_CORE_OPS_WINDOW_H
#define TENON_CORE_OPS_WINDOW_H

#include "ops/rules.h"

typedef struct tn_window {
  bool channels_last;
  int64_t batch, channels;
  /* For the height, then the width. `padded` reaches to the end of the last window too. */
  int64_t image[2], kernel[2], stride[2], dilation[2], before[2], after[2], padded[2], out[2];
} tn_window;

/* Checks the attributes, and gives `paddings` its four entries. `dilations` may be NULL. */
tenon_status tn_window_check(tenon_context *ctx, const tenon_view *x, const tenon_arg *strides,
                             tenon_arg *paddings, const tenon_arg *dilations);
/* For checked attributes. An extent of `out` is 0 if the kernel does not fit. */
tn_window tn_window_of(const tenon_view *x, const int64_t *kernel, const tenon_arg *strides,
                       const tenon_arg *paddings, const tenon_arg *dilations,
                       const tenon_arg *data_format, bool ceil_mode);
tenon_status tn_window_shape(tenon_context *ctx, const tn_window *window, int64_t channels,
                             tenon_output_shape *out);
tenon_status tn_expect_pair(tenon_context *ctx, const char *name, tenon_ints pair);

/* The rest give [batch, channels, height, width, ...]. */
tensor tn_channels_first(tn_derivation *d, const tn_window *window, tensor x);
/* A new padded image, all of one value, and the part of one that the image takes. */
tensor tn_window_canvas(tn_derivation *d, const tn_window *window, double value, tenon_dtype dtype);
tensor tn_window_interior(tn_derivation *d, const tn_window *window, tensor canvas);
/* x with that value around it; a copy only if it needs any. */
tensor tn_window_pad(tn_derivation *d, const tn_window *window, tensor x, double value);
/* Each window of a padded image: [batch, channels, out height, out width, kernel height, width]. */
tensor tn_windows(tn_derivation *d, const tn_window *window, tensor padded);
/* The element that each window has at one place of the kernel, counted in row-major order. */
tensor tn_window_tap(tn_derivation *d, tensor windows, int64_t place);

#define TN_PADDINGS                                                                                \
  TN_PARAM(INT_LIST, "paddings", "height and width; or top, bottom, left, right",                  \
           .default_text = "0,0")
#define TN_IMAGE_FORMAT                                                                            \
  TN_PARAM(STRING, "data_format", "the order of the axes of x and out", .default_text = "NCHW",    \
           .choices = "NCHW,NHWC")

#endif
