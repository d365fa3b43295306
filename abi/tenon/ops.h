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

/* embedding_sparse_grad, embedding_grad -> weight_grad. For embedding_sparse_grad, the core has
 * checked `ids` and put them in the output's rows. The kernel copies `out_grad` to its value,
 * with zeros where the row is `padding_idx`. */
enum { TENON_EMBEDDING_GRAD_IDS, TENON_EMBEDDING_GRAD_WEIGHT, TENON_EMBEDDING_GRAD_OUT_GRAD,
    TENON_EMBEDDING_GRAD_PADDING_IDX };

/* merge_selected_rows -> out. `x` is grouped; row g of the output's value is the sum of group g. */
enum { TENON_MERGE_X };

/* sgd_dense_param_sparse_grad -> param_out. `param_out` may be `param` itself: see
 * tenon_is_in_place. `grad` is grouped and may have no rows. `learning_rate` is a scalar:
 * float64 for a real float `param`, complex128 for a complex one, and int64 for an integer one,
 * whose arithmetic wraps. */
enum { TENON_SGD_PARAM, TENON_SGD_LEARNING_RATE, TENON_SGD_GRAD };

/* arange -> out. The three numbers are int64 for an integer dtype, and else float64. `out` has
 * the count. */
enum { TENON_ARANGE_START, TENON_ARANGE_END, TENON_ARANGE_STEP, TENON_ARANGE_DTYPE };

/* attention -> out. `scale` is always there. S may be 0. */
enum { TENON_ATTENTION_QUERY, TENON_ATTENTION_KEY, TENON_ATTENTION_VALUE, TENON_ATTENTION_MASK,
    TENON_ATTENTION_CAUSAL, TENON_ATTENTION_SCALE };

/* attention_grad -> query_grad, key_grad, value_grad. `scale` is always there. */
enum { TENON_ATTENTION_GRAD_QUERY, TENON_ATTENTION_GRAD_KEY, TENON_ATTENTION_GRAD_VALUE,
    TENON_ATTENTION_GRAD_MASK, TENON_ATTENTION_GRAD_OUT_GRAD, TENON_ATTENTION_GRAD_CAUSAL,
    TENON_ATTENTION_GRAD_SCALE };

/* add, subtract, multiply, divide, remainder, pow, maximum, minimum, bitwise_and, bitwise_or,
 * bitwise_xor, bitwise_left_shift, bitwise_right_shift, equal, less_than, not_equal, less_equal,
 * greater_than, greater_equal, logical_and, logical_or, logical_xor, floor_divide -> out. */
enum { TENON_BINARY_X, TENON_BINARY_Y };

/* where -> out. */
enum { TENON_WHERE_CONDITION, TENON_WHERE_X, TENON_WHERE_Y };

/* clip -> out. */
enum { TENON_CLIP_X, TENON_CLIP_MIN, TENON_CLIP_MAX };

/* lerp -> out. */
enum { TENON_LERP_X, TENON_LERP_Y, TENON_LERP_WEIGHT };

/* addcmul -> out. */
enum { TENON_ADDCMUL_X, TENON_ADDCMUL_Y, TENON_ADDCMUL_Z, TENON_ADDCMUL_VALUE };

/* addcdiv -> out. */
enum { TENON_ADDCDIV_X, TENON_ADDCDIV_Y, TENON_ADDCDIV_Z, TENON_ADDCDIV_VALUE };

/* conv2d -> out. `paddings` has four entries, and the `choice` of `data_format` is TENON_NCHW or
 * TENON_NHWC. */
enum { TENON_CONV2D_X, TENON_CONV2D_FILTER, TENON_CONV2D_BIAS, TENON_CONV2D_STRIDES,
    TENON_CONV2D_PADDINGS, TENON_CONV2D_DILATIONS, TENON_CONV2D_GROUPS, TENON_CONV2D_DATA_FORMAT };

/* conv2d_input_grad -> x_grad; conv2d_filter_grad -> filter_grad. `paddings` has four entries,
 * and the `choice` of `data_format` is TENON_NCHW or TENON_NHWC. */
enum { TENON_CONV2D_GRAD_X, TENON_CONV2D_GRAD_FILTER, TENON_CONV2D_GRAD_OUT_GRAD,
    TENON_CONV2D_GRAD_STRIDES, TENON_CONV2D_GRAD_PADDINGS, TENON_CONV2D_GRAD_DILATIONS,
    TENON_CONV2D_GRAD_GROUPS, TENON_CONV2D_GRAD_DATA_FORMAT };

/* cast -> out. The key dtype is that of `x`; decline in `supports` a `dtype` that the device
 * lacks. */
enum { TENON_CAST_X, TENON_CAST_DTYPE };

/* reshape -> out. */
enum { TENON_RESHAPE_X, TENON_RESHAPE_SHAPE };

/* transpose -> out. */
enum { TENON_TRANSPOSE_X, TENON_TRANSPOSE_PERM };

/* concat -> out. */
enum { TENON_CONCAT_X, TENON_CONCAT_AXIS };

/* take_along_axis -> out. The kernel checks the values of `indices`; `arr` may be empty. */
enum { TENON_TAKE_ALONG_AXIS_ARR, TENON_TAKE_ALONG_AXIS_INDICES, TENON_TAKE_ALONG_AXIS_AXIS };

/* put_along_axis -> out. The `choice` of `reduce` is a TENON_PUT_*. The kernel checks the values
 * of `indices`, which may be empty, and first copies `arr` unless it is in place. */
enum { TENON_PUT_ALONG_AXIS_ARR, TENON_PUT_ALONG_AXIS_INDICES, TENON_PUT_ALONG_AXIS_VALUES,
    TENON_PUT_ALONG_AXIS_AXIS, TENON_PUT_ALONG_AXIS_REDUCE };

/* index_select -> out. */
enum { TENON_INDEX_SELECT_X, TENON_INDEX_SELECT_INDEX, TENON_INDEX_SELECT_AXIS };

/* nonzero -> out. */
enum { TENON_NONZERO_X };

/* matmul -> out. tenon_product_of, in views.h, reads the shapes and strides. K may be 0. */
enum { TENON_MATMUL_X, TENON_MATMUL_Y, TENON_MATMUL_TRANSPOSE_X, TENON_MATMUL_TRANSPOSE_Y };

/* linear -> out. */
enum { TENON_LINEAR_X, TENON_LINEAR_WEIGHT, TENON_LINEAR_BIAS, TENON_LINEAR_TRANSPOSE_WEIGHT };

/* layer_norm -> out, mean, variance. */
enum { TENON_LAYER_NORM_X, TENON_LAYER_NORM_SCALE, TENON_LAYER_NORM_BIAS, TENON_LAYER_NORM_EPSILON,
    TENON_LAYER_NORM_BEGIN_NORM_AXIS };

/* layer_norm_grad -> x_grad, scale_grad, bias_grad. */
enum { TENON_LAYER_NORM_GRAD_X, TENON_LAYER_NORM_GRAD_SCALE, TENON_LAYER_NORM_GRAD_MEAN,
    TENON_LAYER_NORM_GRAD_VARIANCE, TENON_LAYER_NORM_GRAD_OUT_GRAD, TENON_LAYER_NORM_GRAD_EPSILON,
    TENON_LAYER_NORM_GRAD_BEGIN_NORM_AXIS };

/* rms_norm -> out, inverse_rms. */
enum { TENON_RMS_NORM_X, TENON_RMS_NORM_SCALE, TENON_RMS_NORM_EPSILON };

/* rms_norm_grad -> x_grad, scale_grad. */
enum { TENON_RMS_NORM_GRAD_X, TENON_RMS_NORM_GRAD_SCALE, TENON_RMS_NORM_GRAD_INVERSE_RMS,
    TENON_RMS_NORM_GRAD_OUT_GRAD };

/* batch_norm -> out, saved_mean, saved_variance. */
enum { TENON_BATCH_NORM_X, TENON_BATCH_NORM_MEAN, TENON_BATCH_NORM_VARIANCE, TENON_BATCH_NORM_SCALE,
    TENON_BATCH_NORM_BIAS, TENON_BATCH_NORM_EPSILON, TENON_BATCH_NORM_DATA_FORMAT };

/* batch_norm_grad -> x_grad, scale_grad, bias_grad. */
enum { TENON_BATCH_NORM_GRAD_X, TENON_BATCH_NORM_GRAD_MEAN, TENON_BATCH_NORM_GRAD_VARIANCE,
    TENON_BATCH_NORM_GRAD_SCALE, TENON_BATCH_NORM_GRAD_OUT_GRAD, TENON_BATCH_NORM_GRAD_IS_TEST,
    TENON_BATCH_NORM_GRAD_EPSILON, TENON_BATCH_NORM_GRAD_DATA_FORMAT };

/* adamw -> param_out, moment1_out, moment2_out. */
enum { TENON_ADAMW_PARAM, TENON_ADAMW_GRAD, TENON_ADAMW_MOMENT1, TENON_ADAMW_MOMENT2,
    TENON_ADAMW_LEARNING_RATE, TENON_ADAMW_STEP, TENON_ADAMW_BETA1, TENON_ADAMW_BETA2,
    TENON_ADAMW_EPSILON, TENON_ADAMW_WEIGHT_DECAY };

/* pool2d -> out. `strides` has two entries and `paddings` four. The `choice` of `pooling_type`
 * is a TENON_POOL_*. */
enum { TENON_POOL2D_X, TENON_POOL2D_KERNEL_SIZE, TENON_POOL2D_STRIDES, TENON_POOL2D_PADDINGS,
    TENON_POOL2D_POOLING_TYPE, TENON_POOL2D_CEIL_MODE, TENON_POOL2D_EXCLUSIVE,
    TENON_POOL2D_DATA_FORMAT };

/* pool2d_grad -> x_grad. */
enum { TENON_POOL2D_GRAD_X, TENON_POOL2D_GRAD_OUT_GRAD, TENON_POOL2D_GRAD_KERNEL_SIZE,
    TENON_POOL2D_GRAD_STRIDES, TENON_POOL2D_GRAD_PADDINGS, TENON_POOL2D_GRAD_POOLING_TYPE,
    TENON_POOL2D_GRAD_CEIL_MODE, TENON_POOL2D_GRAD_EXCLUSIVE, TENON_POOL2D_GRAD_DATA_FORMAT };

/* random_bits -> out. */
enum { TENON_RANDOM_BITS_SHAPE, TENON_RANDOM_BITS_SEED, TENON_RANDOM_BITS_OFFSET,
    TENON_RANDOM_BITS_DTYPE };

/* uniform -> out. */
enum { TENON_UNIFORM_SHAPE, TENON_UNIFORM_SEED, TENON_UNIFORM_OFFSET, TENON_UNIFORM_MIN,
    TENON_UNIFORM_MAX, TENON_UNIFORM_DTYPE };

/* randint -> out. */
enum { TENON_RANDINT_SHAPE, TENON_RANDINT_SEED, TENON_RANDINT_OFFSET, TENON_RANDINT_LOW,
    TENON_RANDINT_HIGH, TENON_RANDINT_DTYPE };

/* gaussian -> out. */
enum { TENON_GAUSSIAN_SHAPE, TENON_GAUSSIAN_SEED, TENON_GAUSSIAN_OFFSET, TENON_GAUSSIAN_MEAN,
    TENON_GAUSSIAN_STD, TENON_GAUSSIAN_DTYPE };

/* dropout -> out, mask. */
enum { TENON_DROPOUT_X, TENON_DROPOUT_SEED, TENON_DROPOUT_OFFSET, TENON_DROPOUT_P };

/* dropout_grad -> x_grad. */
enum { TENON_DROPOUT_GRAD_MASK, TENON_DROPOUT_GRAD_OUT_GRAD, TENON_DROPOUT_GRAD_P };

/* sum, prod, max, min, mean, sum_of_squares -> out. `axis` lists every axis to reduce,
 * ascending. `x` may be empty. */
enum { TENON_REDUCE_X, TENON_REDUCE_AXIS, TENON_REDUCE_KEEPDIM };

/* argmax, argmin -> out. */
enum { TENON_POSITION_X, TENON_POSITION_AXIS, TENON_POSITION_KEEPDIM };

/* cumsum -> out. Rank 0 has axis 0 and counts as one line of one element. */
enum { TENON_CUMSUM_X, TENON_CUMSUM_AXIS };

/* softmax, log_softmax -> out. */
enum { TENON_SOFTMAX_X, TENON_SOFTMAX_AXIS };

/* softmax_grad, log_softmax_grad -> x_grad. */
enum { TENON_SOFTMAX_GRAD_OUT, TENON_SOFTMAX_GRAD_OUT_GRAD, TENON_SOFTMAX_GRAD_AXIS };

/* cross_entropy -> loss. */
enum { TENON_CROSS_ENTROPY_LOGITS, TENON_CROSS_ENTROPY_LABEL, TENON_CROSS_ENTROPY_IGNORE_INDEX };

/* cross_entropy_grad -> logits_grad. */
enum { TENON_CROSS_ENTROPY_GRAD_LOGITS, TENON_CROSS_ENTROPY_GRAD_LABEL,
    TENON_CROSS_ENTROPY_GRAD_LOSS_GRAD, TENON_CROSS_ENTROPY_GRAD_IGNORE_INDEX };

/* argsort -> out, indices. */
enum { TENON_ARGSORT_X, TENON_ARGSORT_AXIS, TENON_ARGSORT_DESCENDING };

/* topk -> out, indices. */
enum { TENON_TOPK_X, TENON_TOPK_K, TENON_TOPK_AXIS, TENON_TOPK_LARGEST };

/* negative, abs, floor, sqrt, exp, expm1, log, log1p, sin, cos, tanh, erf, bitwise_not,
 * logical_not, ceil, trunc, round, sign, reciprocal, rsqrt, relu, sigmoid, silu, softplus, isnan
 * -> out. */
enum { TENON_UNARY_X };

/* gelu -> out. */
enum { TENON_GELU_X, TENON_GELU_APPROXIMATE };

/* leaky_relu -> out. */
enum { TENON_LEAKY_RELU_X, TENON_LEAKY_RELU_NEGATIVE_SLOPE };

/* scale -> out. */
enum { TENON_SCALE_X, TENON_SCALE_SCALE, TENON_SCALE_BIAS };

/* relu_grad, sigmoid_grad, tanh_grad -> x_grad. */
enum { TENON_OUTPUT_GRAD_OUT, TENON_OUTPUT_GRAD_OUT_GRAD };

/* silu_grad -> x_grad. */
enum { TENON_SILU_GRAD_X, TENON_SILU_GRAD_OUT_GRAD };

/* gelu_grad -> x_grad. */
enum { TENON_GELU_GRAD_X, TENON_GELU_GRAD_OUT_GRAD, TENON_GELU_GRAD_APPROXIMATE };
/* `make generate` ends here. */
// clang-format on

static inline int tenon_is_in_place(const tenon_view *out, const tenon_view *in) {
  return out->memory.handle == in->memory.handle && out->memory.offset == in->memory.offset;
}

#endif
