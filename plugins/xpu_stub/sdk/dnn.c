/* Device code, written to be plain and not fast. */
#include <stdbool.h>
#include <string.h>

#include "xpu_dnn.h"

/* ---- Copy and fill ---- */

static xpu_result run_copy_2d(xpu_device *device, const void *parameters) {
  const xpu_copy_2d *c = parameters;
  char *to = xpu_access(device, c->to, (c->rows - 1) * c->to_pitch + c->row_bytes);
  const char *from = xpu_access(device, c->from, (c->rows - 1) * c->from_pitch + c->row_bytes);
  if (!to || !from) {
    return XPU_ERROR_ILLEGAL_ADDRESS;
  }
  for (uint64_t row = 0; row < c->rows; row++) {
    memmove(to + row * c->to_pitch, from + row * c->from_pitch, c->row_bytes);
  }
  return XPU_SUCCESS;
}

xpu_result xpu_dnn_copy_2d(xpu_queue *queue, const xpu_copy_2d *copy) {
  if (copy->rows == 0 || copy->row_bytes == 0) {
    return XPU_ERROR_INVALID_VALUE;
  }
  return xpu_launch(queue, run_copy_2d, copy, sizeof *copy);
}

typedef struct fill {
  xpu_address to;
  uint64_t bytes, element_bytes;
  char element[8];
} fill;

static xpu_result run_fill(xpu_device *device, const void *parameters) {
  const fill *f = parameters;
  char *to = xpu_access(device, f->to, f->bytes);
  if (!to) {
    return XPU_ERROR_ILLEGAL_ADDRESS;
  }
  memcpy(to, f->element, f->element_bytes);
  for (uint64_t done = f->element_bytes; done < f->bytes; done *= 2) {
    memcpy(to + done, to, done < f->bytes - done ? done : f->bytes - done);
  }
  return XPU_SUCCESS;
}

xpu_result xpu_dnn_fill(xpu_queue *queue, xpu_address to, uint64_t count, const void *element,
                        size_t element_bytes) {
  fill f = {to, count * element_bytes, element_bytes, {0}};
  if (f.bytes == 0 || element_bytes > sizeof f.element) {
    return XPU_ERROR_INVALID_VALUE;
  }
  memcpy(f.element, element, element_bytes);
  return xpu_launch(queue, run_fill, &f, sizeof f);
}

/* ---- Padding. Elements move as integers, so that every NaN keeps its bits. ---- */

typedef struct pad_job {
  xpu_pad_3d pad;
  xpu_address workspace;
  bool backward;
} pad_job;

typedef struct pad_arrays {
  uint32_t *plain, *padded;
  double *sums; /* NULL unless gradients have to be added up */
} pad_arrays;

static uint64_t element_count(const xpu_pad_3d *pad, const int64_t extents[3]) {
  return (uint64_t)pad->outer * (uint64_t)extents[0] * (uint64_t)extents[1] * (uint64_t)extents[2] *
         (uint64_t)pad->inner;
}

/* Goes one axis further into the plain array, to what a padded position reads; -1 is outside. */
static int64_t descend(const xpu_pad_3d *pad, int64_t index, int axis, int64_t position) {
  int64_t last = pad->plain_extents[axis] - 1, i = position - pad->leading_pads[axis];
  if (pad->mode == XPU_PAD_EDGE) {
    i = i < 0 ? 0 : i > last ? last : i;
  } else if (pad->mode == XPU_PAD_REFLECT) {
    i = i < 0 ? -i : i > last ? last - (i - last) : i;
  }
  return index < 0 || i < 0 || i > last ? -1 : index * (last + 1) + i;
}

static void pad_row(const pad_job *job, const pad_arrays *arrays, int64_t row, uint32_t *padded) {
  const xpu_pad_3d *pad = &job->pad;
  for (int64_t w = 0; w < pad->padded_extents[2]; w++) {
    int64_t cell = descend(pad, row, 2, w);
    for (int64_t c = 0; c < pad->inner; c++, padded++) {
      if (!job->backward) {
        *padded = cell < 0 ? pad->value_bits : arrays->plain[cell * pad->inner + c];
      } else if (cell >= 0 && arrays->sums) {
        float term;
        memcpy(&term, padded, sizeof term);
        arrays->sums[cell * pad->inner + c] += term;
      } else if (cell >= 0) {
        arrays->plain[cell * pad->inner + c] = *padded;
      }
    }
  }
}

static void pad_rows(const pad_job *job, const pad_arrays *arrays, bool plain_is_empty) {
  const xpu_pad_3d *pad = &job->pad;
  uint32_t *padded = arrays->padded;
  for (int64_t n = 0; n < pad->outer; n++) {
    for (int64_t d = 0; d < pad->padded_extents[0]; d++) {
      int64_t plane = descend(pad, plain_is_empty ? -1 : n, 0, d);
      for (int64_t h = 0; h < pad->padded_extents[1]; h++) {
        pad_row(job, arrays, descend(pad, plane, 1, h), padded);
        padded += pad->padded_extents[2] * pad->inner;
      }
    }
  }
}

static xpu_result run_pad(xpu_device *device, const void *parameters) {
  const pad_job *job = parameters;
  uint64_t plain_count = element_count(&job->pad, job->pad.plain_extents);
  uint64_t padded_count = element_count(&job->pad, job->pad.padded_extents);
  uint64_t sum_bytes = job->backward ? xpu_dnn_pad_3d_workspace(&job->pad) : 0;
  pad_arrays arrays = {xpu_access(device, job->pad.plain, plain_count * sizeof(float)),
                       xpu_access(device, job->pad.padded, padded_count * sizeof(float)),
                       sum_bytes ? xpu_access(device, job->workspace, sum_bytes) : NULL};
  if ((plain_count && !arrays.plain) || (padded_count && !arrays.padded) ||
      (sum_bytes && !arrays.sums)) {
    return XPU_ERROR_ILLEGAL_ADDRESS;
  }
  if (arrays.sums) {
    memset(arrays.sums, 0, sum_bytes);
  } else if (job->backward && plain_count) {
    memset(arrays.plain, 0, plain_count * sizeof(float));
  }
  if (padded_count) {
    pad_rows(job, &arrays, plain_count == 0);
  }
  for (uint64_t i = 0; arrays.sums && i < plain_count; i++) {
    float sum = (float)arrays.sums[i];
    memcpy(&arrays.plain[i], &sum, sizeof sum);
  }
  return XPU_SUCCESS;
}

xpu_result xpu_dnn_pad_3d(xpu_queue *queue, const xpu_pad_3d *pad) {
  pad_job job = {*pad, 0, false};
  return xpu_launch(queue, run_pad, &job, sizeof job);
}

uint64_t xpu_dnn_pad_3d_workspace(const xpu_pad_3d *pad) {
  bool adds = pad->mode != XPU_PAD_CONSTANT;
  return adds ? element_count(pad, pad->plain_extents) * sizeof(double) : 0;
}

xpu_result xpu_dnn_pad_3d_backward(xpu_queue *queue, const xpu_pad_3d *pad, xpu_address workspace) {
  pad_job job = {*pad, workspace, true};
  return xpu_launch(queue, run_pad, &job, sizeof job);
}
