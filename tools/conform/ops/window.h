/* A window that slides over images, for convolution and pooling. */
#ifndef TENON_KIT_WINDOW_H
#define TENON_KIT_WINDOW_H

#include "shapes.h"

/* Each pair is for the height, then the width. */
typedef struct kit_window {
  int64_t image[2], kernel[2], stride[2], dilation[2], before[2], after[2], out[2];
  bool channels_last;
} kit_window;

/* A list attribute of two numbers from 1. */
void kit_pair_attribute(kit_call *call, const char *name, int64_t *pair);
/* Reads the strides, paddings and format into a window that has the rest, and counts its places. */
void kit_place_window(kit_call *call, kit_window *window, bool ceil_mode);
/* The row or column of x under that tap of the window at that place; it may lie outside x. */
static inline int64_t kit_under(const kit_window *w, int side, int64_t place, int64_t tap) {
  return place * w->stride[side] + tap * w->dilation[side] - w->before[side];
}

/* The shape of images in the window's format, and the index of an element of such a tensor. */
void kit_image_shape(const kit_window *window, int64_t batch, int64_t channels,
                     const int64_t *extents, int64_t *out_shape);
static inline int64_t kit_pixel(const kit_window *window, const kit_tensor *images, int64_t image,
                                int64_t channel, int64_t row, int64_t column) {
  const int64_t *n = images->shape;
  return window->channels_last ? ((image * n[1] + row) * n[2] + column) * n[3] + channel
                               : ((image * n[1] + channel) * n[2] + row) * n[3] + column;
}

/* Sets the strides, the format, and paddings below the kernel's extents. */
kit_case *kit_with_window(kit_plan *plan, kit_case *test, const int64_t *kernel);

#endif
