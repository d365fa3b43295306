/* Where a kernel for a built-in op finds its arguments, and what the core has done to them.
 * Outputs are in the order shown, and an axis is never negative. `tenon ops` prints each op's
 * meaning. */
#ifndef TENON_OPS_H
#define TENON_OPS_H

#include "plugin.h"

// clang-format off
/* `make generate` begins here. */
/* flatten -> out. It only copies; in place, it is not launched. */
enum { TENON_FLATTEN_X, TENON_FLATTEN_START_AXIS, TENON_FLATTEN_STOP_AXIS };

/* flatten_grad -> x_grad. It only copies; in place, it is not launched. */
enum { TENON_FLATTEN_GRAD_X, TENON_FLATTEN_GRAD_OUT_GRAD };

/* stack -> out. */
enum { TENON_STACK_X, TENON_STACK_AXIS };

/* stack_grad -> x_grad[]. `x_grad` has one entry for each slice, NULL to skip it. */
enum { TENON_STACK_GRAD_OUT_GRAD, TENON_STACK_GRAD_AXIS };

/* cummax, cummin -> out, indices. Rank 0 has axis 0 and counts as one line of one element. */
enum { TENON_SCAN_X, TENON_SCAN_AXIS, TENON_SCAN_DTYPE };

/* cummax_grad, cummin_grad -> x_grad. The kernel checks the values of `indices`. */
enum { TENON_SCAN_GRAD_X, TENON_SCAN_GRAD_INDICES, TENON_SCAN_GRAD_OUT_GRAD, TENON_SCAN_GRAD_AXIS,
    TENON_SCAN_GRAD_DTYPE };

/* pad3d -> out. `pad_value` is one element of the key dtype; the `choice` of `mode` is a
 * TENON_PAD_*, and that of `data_format` is TENON_NCDHW or TENON_NDHWC. A pad may be negative
 * and is less than 2^62 in magnitude. `x` may be empty. */
enum { TENON_PAD3D_X, TENON_PAD3D_PADDINGS, TENON_PAD3D_MODE, TENON_PAD3D_PAD_VALUE,
    TENON_PAD3D_DATA_FORMAT };

/* pad3d_grad -> x_grad. The attributes are as in pad3d. `out_grad` may be empty. */
enum { TENON_PAD3D_GRAD_X, TENON_PAD3D_GRAD_OUT_GRAD, TENON_PAD3D_GRAD_PADDINGS,
    TENON_PAD3D_GRAD_MODE, TENON_PAD3D_GRAD_PAD_VALUE, TENON_PAD3D_GRAD_DATA_FORMAT };

/* full, full_sr -> out. `value` is one element of the key dtype. Of a SelectedRows, the kernel
 * fills the value. */
enum { TENON_FULL_SHAPE, TENON_FULL_VALUE, TENON_FULL_DTYPE };

/* full_with_tensor_sr -> out. `value` arrives as a scalar, as in full_sr. */
enum { TENON_FULL_WITH_TENSOR_VALUE, TENON_FULL_WITH_TENSOR_SHAPE, TENON_FULL_WITH_TENSOR_DTYPE };

/* embedding -> out. The kernel checks the values of `ids`; `weight` may have no rows. */
enum { TENON_EMBEDDING_IDS, TENON_EMBEDDING_WEIGHT, TENON_EMBEDDING_PADDING_IDX };

/* embedding_sparse_grad -> weight_grad. The core has checked `ids` and put them in the output's
 * rows. The kernel copies `out_grad` to its value, with zeros where the row is `padding_idx`. */
enum { TENON_EMBEDDING_GRAD_IDS, TENON_EMBEDDING_GRAD_WEIGHT, TENON_EMBEDDING_GRAD_OUT_GRAD,
    TENON_EMBEDDING_GRAD_PADDING_IDX };

/* merge_selected_rows -> out. `x` is grouped; row g of the output's value is the sum of group g. */
enum { TENON_MERGE_X };

/* sgd_dense_param_sparse_grad -> param_out. `param_out` may be `param` itself: see
 * tenon_is_in_place. `grad` is grouped and may have no rows. `learning_rate` is a scalar:
 * float64 for a real float `param`, complex128 for a complex one, and int64 for an integer one,
 * whose arithmetic wraps. */
enum { TENON_SGD_PARAM, TENON_SGD_LEARNING_RATE, TENON_SGD_GRAD };

/* add -> out. */
enum { TENON_BINARY_X, TENON_BINARY_Y };
/* `make generate` ends here. */
// clang-format on

static inline int tenon_is_in_place(const tenon_view *out, const tenon_view *in) {
  return out->memory.handle == in->memory.handle && out->memory.offset == in->memory.offset;
}

#endif
