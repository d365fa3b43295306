/* The host side of each op: it plans the tasks and queues the kernels. */
#ifndef OPENCL_OPS_H
#define OPENCL_OPS_H

#include "launch.h"

#define KERNEL(name)                                                                               \
  static tenon_status name(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out)

/* Ends a file, and registers its kernels: KERNELS(file, {.op = "name", dtypes, kernel}, ...). */
#define KERNELS(file, ...) const tenon_kernel opencl_##file##_kernels[] = {__VA_ARGS__, {0}}

/* Flags of a row that are the plugin's own. One that COMPUTES is withdrawn for the dtypes in which
 * the device cannot. An op SINCE_1_1 is not offered to an older host, nor is any with VIEWS. */
enum { COMPUTES = 1 << 30, SINCE_1_1 = 1 << 29 };
#define VIEWS .layout = TENON_LAYOUT_VIEWS

/* For a kernel that only moves elements. */
#define ANY_DTYPE TENON_BASIC_DTYPES "," TENON_WIDE_UNSIGNED
#define REALS TENON_INTEGERS "," TENON_FLOATS
#define ORDERED "bool," REALS

static inline const tenon_view *opencl_optional(const tenon_arg *arg) {
  return arg->kind == TENON_KIND_TENSOR ? arg->as.tensor : NULL;
}

tenon_status opencl_copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes);
tenon_status opencl_copy_strided(tenon_context *ctx, const tenon_view *to, const tenon_view *from);
/* A table's rows are its first axis. This is the widest unit that moves them and divides `sizes`.
 */
opencl_unit opencl_table_unit(const tenon_view *table, uint64_t sizes);
table_layout opencl_table_layout(const tenon_view *table, opencl_unit unit);
/* The elements in row-major order: the view's own memory, or a copy in scratch. */
tenon_status opencl_contiguous(tenon_context *ctx, const tenon_view *view,
                               tenon_memory *out_memory);
/* The value has the view's dtype. */
tenon_status opencl_fill_view(tenon_context *ctx, const tenon_view *to, const tenon_scalar *value);
bool opencl_is_contiguous(const tenon_view *view);
/* A contiguous view of scratch, with the shape of `like`. It points to `strides`. */
tenon_status opencl_scratch_like(tenon_context *ctx, const tenon_view *like, tenon_dtype dtype,
                                 int64_t strides[TENON_MAX_RANK], tenon_view *out_view);
tenon_status opencl_zero(tenon_context *ctx, tenon_memory to, uint64_t bytes);
/* The scalar, repeated, as it lies when an element begins at byte `phase`. */
fill_pattern opencl_pattern(const tenon_scalar *value, uint64_t phase);

#endif
