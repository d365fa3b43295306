/* Makes tensors, and checks their shapes and strides. */
#ifndef TENON_CORE_TENSOR_TENSOR_H
#define TENON_CORE_TENSOR_TENSOR_H

#include "device/device.h"

/* The bytes that a tensor spans: offsets behind a handle, or host addresses if `space` is NULL. */
typedef struct tn_span {
  const void *space;
  uint64_t low;
  uint64_t high;
} tn_span;

struct tenon_tensor {
  tenon_view view; /* what a kernel gets, so a call builds no descriptor */
  atomic_size_t references;
  tn_storage *storage;  /* NULL if shape-only */
  tenon_device *device; /* likewise */
  tn_span span;
  bool dense;   /* row-major with no gaps */
  bool aligned; /* as tenon_view promises */
  bool read_only;
  int64_t shape[TENON_MAX_RANK];
  int64_t strides[TENON_MAX_RANK];
};

static inline bool tn_is_plain_on(const tenon_tensor *tensor, const tenon_device *device) {
  return tensor->device == device && tensor->dense && tensor->aligned;
}

/* Two devices may give out equal handles, but host memory is one space. */
static inline bool tn_tensors_overlap(const tenon_tensor *a, const tenon_tensor *b) {
  return a->span.space == b->span.space && a->span.low < b->span.high &&
         b->span.low < a->span.high && (!a->span.space || a->device == b->device);
}

static inline bool tn_has_shape(const tenon_view *view, int32_t rank, const int64_t *shape) {
  bool same = view->rank == rank;
  for (int32_t axis = 0; same && axis < rank; axis++) {
    same = view->shape[axis] == shape[axis];
  }
  return same;
}

static inline tn_text tn_view_text(const tenon_view *view) {
  return tn_shape_text(view->rank, view->shape);
}

/* How a write of all the tensor's elements touches its storage. */
static inline tn_access tn_write_access(const tenon_tensor *tensor) {
  const tn_storage *storage = tensor->storage;
  return tensor->dense && tenon_view_bytes(&tensor->view) == storage->end - storage->first
             ? TN_WRITE_ALL
             : TN_WRITE_PART;
}

/* Checks a dtype and shape, and counts the elements. `name` is the tensor's, for the message. */
tenon_status tn_check_shape(const char *name, tenon_dtype dtype, int64_t rank, const int64_t *shape,
                            int64_t *out_count);
tenon_status tn_check_writable(const char *name, const tenon_tensor *tensor);

#endif
