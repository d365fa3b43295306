/* The SDK's kernel library. Each function queues one launch. */
#ifndef XPU_DNN_H
#define XPU_DNN_H

#include "xpu.h"

/* Copies `rows` runs of `row_bytes`, which start a pitch apart on each side. */
typedef struct xpu_copy_2d {
  xpu_address to, from;
  uint64_t to_pitch, from_pitch;
  uint64_t rows, row_bytes;
} xpu_copy_2d;
xpu_result xpu_dnn_copy_2d(xpu_queue *queue, const xpu_copy_2d *copy);

/* Repeats an element of up to 8 bytes. */
xpu_result xpu_dnn_fill(xpu_queue *queue, xpu_address to, uint64_t count, const void *element,
                        size_t element_bytes);

/* The library has no circular padding. */
typedef enum xpu_pad_mode { XPU_PAD_CONSTANT, XPU_PAD_REFLECT, XPU_PAD_EDGE } xpu_pad_mode;

/* float32 arrays of shape [outer, depth, height, width, inner]. */
typedef struct xpu_pad_3d {
  xpu_address plain, padded;
  int64_t outer, inner;
  int64_t plain_extents[3], padded_extents[3], leading_pads[3];
  xpu_pad_mode mode;
  uint32_t value_bits;
} xpu_pad_3d;
xpu_result xpu_dnn_pad_3d(xpu_queue *queue, const xpu_pad_3d *pad);
/* Sums `padded` back into `plain`, in a workspace of the size that the next function gives. */
xpu_result xpu_dnn_pad_3d_backward(xpu_queue *queue, const xpu_pad_3d *pad, xpu_address workspace);
uint64_t xpu_dnn_pad_3d_workspace(const xpu_pad_3d *pad);

#endif
