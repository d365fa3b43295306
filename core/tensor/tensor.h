/* Makes tensors, and checks their shapes and strides. */
#ifndef TENON_CORE_TENSOR_TENSOR_H
#define TENON_CORE_TENSOR_TENSOR_H

#include "device/work.h"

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
  return tn_spans_overlap(a->span, b->span) && (!a->span.space || a->device == b->device);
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

static inline tn_use tn_read_of(const tenon_tensor *tensor) {
  return (tn_use){&tensor->storage->memory, tensor->span, TN_READ};
}

/* Of all its elements. */
static inline tn_use tn_write_of(const tenon_tensor *tensor) {
  const bool has_gaps = tenon_view_bytes(&tensor->view) != tensor->span.high - tensor->span.low;
  return (tn_use){&tensor->storage->memory, tensor->span, has_gaps ? TN_WRITE_SOME : TN_WRITE_ALL};
}

/* tenon_tensor_create, for a tensor that this stream will write first. */
tenon_status tn_tensor_create(tenon_stream *stream, tenon_dtype dtype, int32_t rank,
                              const int64_t *shape, tenon_tensor **out_tensor);
/* Widens a shape to its broadcast with another. False, and no change, if there is none. */
bool tn_broadcast_with(int32_t *rank, int64_t *shape, int32_t other_rank, const int64_t *other);
/* Lists the axes of more than one element, from the smallest stride in magnitude, and counts them.
 */
int tn_sort_axes(const tenon_view *view, int *axes);
/* Whether two of its elements may share memory. */
bool tn_overlaps_itself(const tenon_view *view);
/* Checks a dtype and shape, and counts the elements. `name` is the tensor's, for the message. */
tenon_status tn_check_shape(const char *name, tenon_dtype dtype, int64_t rank, const int64_t *shape,
                            int64_t *out_count);
tenon_status tn_check_writable(const char *name, const tenon_tensor *tensor);

#endif
