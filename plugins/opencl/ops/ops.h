/* The host side of each op: it plans the tasks and queues the kernels. */
#ifndef OPENCL_OPS_H
#define OPENCL_OPS_H

#include "launch.h"

#define OPENCL_OP(name)                                                                            \
  tenon_status name(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out)

OPENCL_OP(opencl_flatten);
OPENCL_OP(opencl_flatten_grad);
OPENCL_OP(opencl_full);
OPENCL_OP(opencl_full_with_tensor);
OPENCL_OP(opencl_stack);
OPENCL_OP(opencl_stack_grad);
OPENCL_OP(opencl_pad3d);
OPENCL_OP(opencl_pad3d_grad);
OPENCL_OP(opencl_cummax);
OPENCL_OP(opencl_cummin);
OPENCL_OP(opencl_cummax_grad);
OPENCL_OP(opencl_cummin_grad);
OPENCL_OP(opencl_embedding);
OPENCL_OP(opencl_embedding_sparse_grad);
OPENCL_OP(opencl_merge_selected_rows);
OPENCL_OP(opencl_sgd);
tenon_status opencl_sgd_supports(tenon_context *ctx, const tenon_arg *in);

tenon_status opencl_copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes);
tenon_status opencl_copy_strided(tenon_context *ctx, const tenon_view *to, const tenon_view *from);
tenon_status opencl_zero(tenon_context *ctx, tenon_memory to, uint64_t bytes);
/* The scalar, repeated, as it lies when an element begins at byte `phase`. */
fill_pattern opencl_pattern(const tenon_scalar *value, uint64_t phase);

#endif
