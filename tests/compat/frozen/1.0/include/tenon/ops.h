/* Where a kernel for a built-in op finds its arguments, and what the core has done to them.
 * Outputs are in the order shown. `tenon ops` prints each op's meaning. */
#ifndef TENON_OPS_H
#define TENON_OPS_H

#include "plugin.h"

/* flatten -> out, and flatten_grad -> x_grad. Both only copy; in place, neither is launched. */
enum { TENON_FLATTEN_X, TENON_FLATTEN_START_AXIS, TENON_FLATTEN_STOP_AXIS };
enum { TENON_FLATTEN_GRAD_X, TENON_FLATTEN_GRAD_OUT_GRAD };

/* stack -> out, and stack_grad -> x_grad[], which has one entry for each slice, NULL to skip it.
 * Here and below, an axis is never negative. */
enum { TENON_STACK_X, TENON_STACK_AXIS };
enum { TENON_STACK_GRAD_OUT_GRAD, TENON_STACK_GRAD_AXIS };

/* cummax and cummin -> out, indices. Rank 0 has axis 0 and counts as one line of one element. */
enum { TENON_SCAN_X, TENON_SCAN_AXIS, TENON_SCAN_DTYPE };

/* cummax_grad and cummin_grad -> x_grad. The kernel checks the values of `indices`. */
enum {
  TENON_SCAN_GRAD_X,
  TENON_SCAN_GRAD_INDICES,
  TENON_SCAN_GRAD_OUT_GRAD,
  TENON_SCAN_GRAD_AXIS,
  TENON_SCAN_GRAD_DTYPE
};

/* pad3d -> out, and pad3d_grad -> x_grad. `pad_value` is one element of the key dtype; the `choice`
 * of `mode` is a TENON_PAD_*, and that of `data_format` is TENON_NCDHW or TENON_NDHWC. A pad may be
 * negative and is less than 2^62 in magnitude. The input that holds the data may be empty. */
enum {
  TENON_PAD3D_X,
  TENON_PAD3D_PADDINGS,
  TENON_PAD3D_MODE,
  TENON_PAD3D_PAD_VALUE,
  TENON_PAD3D_DATA_FORMAT
};
enum {
  TENON_PAD3D_GRAD_X,
  TENON_PAD3D_GRAD_OUT_GRAD,
  TENON_PAD3D_GRAD_PADDINGS,
  TENON_PAD3D_GRAD_MODE,
  TENON_PAD3D_GRAD_PAD_VALUE,
  TENON_PAD3D_GRAD_DATA_FORMAT
};

/* full -> out; full_sr and full_with_tensor_sr -> out, a SelectedRows whose value the kernel fills.
 * In all three, `value` is a scalar: one element of the key dtype. */
enum { TENON_FULL_SHAPE, TENON_FULL_VALUE, TENON_FULL_DTYPE };
enum { TENON_FULL_WITH_TENSOR_VALUE, TENON_FULL_WITH_TENSOR_SHAPE, TENON_FULL_WITH_TENSOR_DTYPE };

/* embedding -> out. The kernel checks the values of `ids`; `weight` may have no rows. */
enum { TENON_EMBEDDING_IDS, TENON_EMBEDDING_WEIGHT, TENON_EMBEDDING_PADDING_IDX };

/* embedding_sparse_grad -> weight_grad. The core has checked `ids` and put them in the output's
 * rows. The kernel copies `out_grad` to its value, with zeros where the row is `padding_idx`. */
enum {
  TENON_EMBEDDING_GRAD_IDS,
  TENON_EMBEDDING_GRAD_WEIGHT,
  TENON_EMBEDDING_GRAD_OUT_GRAD,
  TENON_EMBEDDING_GRAD_PADDING_IDX
};

/* merge_selected_rows -> out. `x` is grouped; row g of the output's value is the sum of group g. */
enum { TENON_MERGE_X };

/* sgd_dense_param_sparse_grad -> param_out, which may be `param` itself: see tenon_is_in_place.
 * `grad` is grouped and may have no rows. `learning_rate` is a scalar: float64 for a real float
 * `param`, complex128 for a complex one, and int64 for an integer one, whose arithmetic wraps. */
enum { TENON_SGD_PARAM, TENON_SGD_LEARNING_RATE, TENON_SGD_GRAD };

static inline int tenon_is_in_place(const tenon_view *out, const tenon_view *in) {
  return out->memory.handle == in->memory.handle && out->memory.offset == in->memory.offset;
}

#endif
