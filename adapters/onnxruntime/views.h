/* Other looks at a tensor's elements, which copy nothing unless they say so. They check their
 * arguments, since those come from the model. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_VIEWS_H
#define TENON_ADAPTERS_ONNXRUNTIME_VIEWS_H

#include "call.h"

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamped(int64_t x, int64_t low, int64_t high) {
  return least(most(x, low), high);
}

static inline int64_t rank_of(tensor x) { return tenon_tensor_rank(x); }
static inline tenon_dtype dtype_of(tensor x) { return tenon_tensor_dtype(x); }
static inline tenon_ints shape_of(tensor x) {
  return (tenon_ints){tenon_tensor_shape(x), rank_of(x)};
}
/* The extents of the axes from `first` to before `end`. */
static inline tenon_ints extents(tensor x, int64_t first, int64_t end) {
  return (tenon_ints){tenon_tensor_shape(x) + first, end - first};
}

/* From 0, for an axis that may count from the end. */
int64_t axis_in(int64_t rank, int64_t axis);
/* Bit i is set for axis i. */
unsigned axes_in(int64_t rank, tenon_ints axes);
int64_t extent(tensor x, int64_t axis);
int64_t product(tenon_ints items);
int64_t total(tenon_ints items);
bool same_ints(tenon_ints a, tenon_ints b);
const char *ints_text(call *c, tenon_ints items);
void expect_count(const char *name, tenon_ints items, int64_t count);
void expect_rank(const char *name, tensor x, int64_t low, int64_t high);
/* One list, then the other. */
tenon_ints chained(call *c, tenon_ints a, tenon_ints b);
/* A shape with `middle` in place of the axis. */
tenon_ints replaced(call *c, tenon_ints shape, int64_t axis, tenon_ints middle);

/* One extent may be -1. It copies where strides cannot give the shape. */
tensor reshaped(call *c, tensor x, tenon_ints shape);
/* As [the axes before `axis`, the rest], likewise. */
tensor as_matrix(call *c, tensor x, int64_t axis);
/* With extents of 1 at those axes of the result. */
tensor unsqueezed(call *c, tensor x, tenon_ints axes);
tensor permuted(call *c, tensor x, tenon_ints order);
tensor swapped(call *c, tensor x, int64_t axis, int64_t other);
/* Broadcast with the shape. */
tensor expanded(call *c, tensor x, tenon_ints shape);
/* `step` may be negative. */
tensor stepped(call *c, tensor x, int64_t axis, int64_t start, int64_t count, int64_t step);
tensor sliced(call *c, tensor x, int64_t axis, int64_t start, int64_t count);
tensor flipped(call *c, tensor x, int64_t axis);
/* Without the axis. */
tensor selected(call *c, tensor x, int64_t axis, int64_t position);
/* A line's elements along an axis, so as to broadcast with a tensor of that rank. */
tensor along(call *c, tensor line, int64_t rank, int64_t axis);

#endif
