/* The host side of each op: it plans the tasks and queues the kernels. */
#ifndef OPENCL_OPS_H
#define OPENCL_OPS_H

#include "launch.h"

#define KERNEL(name)                                                                               \
  static tenon_status name(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out)

/* Ends a file, and registers its kernels: KERNELS(file, {.op = "name", dtypes, kernel}, ...). */
#define KERNELS(file, ...) const tenon_kernel opencl_##file##_kernels[] = {__VA_ARGS__, {0}}

/* For a kernel that only moves elements. */
#define ANY_DTYPE TENON_BASIC_DTYPES "," TENON_WIDE_UNSIGNED
#define ORDERED "bool," TENON_INTEGERS "," TENON_FLOATS

tenon_status opencl_copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes);
tenon_status opencl_copy_strided(tenon_context *ctx, const tenon_view *to, const tenon_view *from);
/* A table's rows are its first axis. This is the widest unit that moves them and divides `sizes`.
 */
opencl_unit opencl_table_unit(const tenon_view *table, uint64_t sizes);
table_layout opencl_table_layout(const tenon_view *table, opencl_unit unit);
/* The elements in row-major order: the view's own memory, or a copy in scratch. */
tenon_status opencl_contiguous(tenon_context *ctx, const tenon_view *view,
                               tenon_memory *out_memory);
tenon_status opencl_zero(tenon_context *ctx, tenon_memory to, uint64_t bytes);
/* The scalar, repeated, as it lies when an element begins at byte `phase`. */
fill_pattern opencl_pattern(const tenon_scalar *value, uint64_t phase);

#endif
