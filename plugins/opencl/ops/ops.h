/* The host side of each op: it plans the tasks and queues the kernels. */
#ifndef OPENCL_OPS_H
#define OPENCL_OPS_H

#include "launch.h"

#define KERNEL(name)                                                                               \
  static tenon_status name(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out)

/* Ends a file, and registers its kernels: KERNELS(file, {.op = "name", dtypes, kernel}, ...). */
#define KERNELS(file, ...) const tenon_kernel opencl_##file##_kernels[] = {__VA_ARGS__, {0}}

#define ORDERED "bool," TENON_INTEGERS "," TENON_FLOATS

tenon_status opencl_copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes);
tenon_status opencl_copy_strided(tenon_context *ctx, const tenon_view *to, const tenon_view *from);
tenon_status opencl_zero(tenon_context *ctx, tenon_memory to, uint64_t bytes);
/* The scalar, repeated, as it lies when an element begins at byte `phase`. */
fill_pattern opencl_pattern(const tenon_scalar *value, uint64_t phase);

#endif
