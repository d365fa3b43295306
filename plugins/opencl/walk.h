/* Plans how a kernel goes through strided operands. */
#ifndef OPENCL_WALK_H
#define OPENCL_WALK_H

#include "launch.h"

enum {
  WIDE_LANES = 16,      /* LANES in common.cl */
  MOST_GROUPS = 1 << 20 /* for a kernel that uses FOR_EACH_GROUP_TASK */
};

/* The axes of `shape` in order. Each operand broadcasts to it, or is NULL for strides of 0. */
walk_plan opencl_walk_over(const tenon_view *shape, const tenon_view *const *operands, int count);

/* Takes an axis out, and leaves one of extent 1. Rank 0 has such an axis too. */
walk_axis opencl_walk_remove(walk_plan *walk, int64_t axis);

/* Counts in `parts` of an element for the operands in the bit set, and adds an axis for those. */
void opencl_walk_split(walk_plan *walk, int64_t parts, unsigned operands);

/* Orders the axes so that operand `key` is densest along axis 0, and merges those that it can. */
void opencl_walk_merge(walk_plan *walk, int key);

/* After that, makes tasks of `span` elements along axis 0. */
void opencl_walk_cut(walk_plan *walk, int64_t span);

/* Both steps, for a kernel that takes each element by itself. */
void opencl_walk_share(const tenon_context *ctx, walk_plan *walk);

/* The dtype of a complex element's parts; any other is its own. */
static inline tenon_dtype opencl_part_dtype(tenon_dtype dtype) {
  return dtype == TENON_COMPLEX64    ? TENON_FLOAT32
         : dtype == TENON_COMPLEX128 ? TENON_FLOAT64
                                     : dtype;
}

/* The integer dtype that moves such a part bit for bit. */
static inline tenon_dtype opencl_bits_dtype(tenon_dtype dtype) {
  return TENON_DTYPE(tenon_dtype_code(TENON_UINT8), tenon_dtype_bits(opencl_part_dtype(dtype)), 1U);
}

/* The dtype in which a program computes that one. */
static inline tenon_dtype opencl_unrounded_dtype(tenon_dtype dtype) {
  static const tenon_dtype dtypes[UNIT_COUNT] = {[UNIT_32] = TENON_INT32,
                                                 [UNIT_64] = TENON_INT64,
                                                 [UNIT_FLOAT32] = TENON_FLOAT32,
                                                 [UNIT_FLOAT64] = TENON_FLOAT64};
  return dtypes[opencl_unit_computing(dtype)];
}

/* A real number as the params hold it, for a program that computes in the dtype. */
int64_t opencl_real(tenon_dtype dtype, double number);

#endif
