/* The place of each built-in op among a runtime's. */
#ifndef TENON_CORE_OPS_GENERATED_H
#define TENON_CORE_OPS_GENERATED_H

// clang-format off
/* `make generate` begins here. */
enum { TN_OP_flatten, TN_OP_flatten_grad, TN_OP_stack, TN_OP_stack_grad, TN_OP_cummax, TN_OP_cummin,
    TN_OP_cummax_grad, TN_OP_cummin_grad, TN_OP_pad3d, TN_OP_pad3d_grad, TN_OP_full, TN_OP_full_sr,
    TN_OP_full_with_tensor_sr, TN_OP_embedding, TN_OP_embedding_sparse_grad,
    TN_OP_merge_selected_rows, TN_OP_sgd_dense_param_sparse_grad, TN_OP_embedding_grad,
    TN_OP_arange, TN_OP_attention, TN_OP_attention_grad, TN_OP_add, TN_OP_subtract, TN_OP_multiply,
    TN_OP_divide, TN_OP_remainder, TN_OP_pow, TN_OP_maximum, TN_OP_minimum, TN_OP_bitwise_and,
    TN_OP_bitwise_or, TN_OP_bitwise_xor, TN_OP_bitwise_left_shift, TN_OP_bitwise_right_shift,
    TN_OP_equal, TN_OP_less_than, TN_OP_not_equal, TN_OP_less_equal, TN_OP_greater_than,
    TN_OP_greater_equal, TN_OP_logical_and, TN_OP_logical_or, TN_OP_logical_xor, TN_OP_floor_divide,
    TN_OP_where, TN_OP_clip, TN_OP_lerp, TN_OP_addcmul, TN_OP_addcdiv, TN_OP_conv2d,
    TN_OP_conv2d_input_grad, TN_OP_conv2d_filter_grad, TN_OP_cast, TN_OP_reshape, TN_OP_transpose,
    TN_OP_concat, TN_OP_take_along_axis, TN_OP_put_along_axis, TN_OP_index_select, TN_OP_nonzero,
    TN_OP_matmul, TN_OP_linear, TN_OP_layer_norm, TN_OP_layer_norm_grad, TN_OP_rms_norm,
    TN_OP_rms_norm_grad, TN_OP_batch_norm, TN_OP_batch_norm_grad, TN_OP_adamw, TN_OP_pool2d,
    TN_OP_pool2d_grad, TN_OP_random_bits, TN_OP_uniform, TN_OP_randint, TN_OP_gaussian,
    TN_OP_dropout, TN_OP_dropout_grad, TN_OP_sum, TN_OP_prod, TN_OP_max, TN_OP_min, TN_OP_mean,
    TN_OP_sum_of_squares, TN_OP_argmax, TN_OP_argmin, TN_OP_cumsum, TN_OP_softmax,
    TN_OP_log_softmax, TN_OP_softmax_grad, TN_OP_log_softmax_grad, TN_OP_cross_entropy,
    TN_OP_cross_entropy_grad, TN_OP_argsort, TN_OP_topk, TN_OP_negative, TN_OP_abs, TN_OP_floor,
    TN_OP_sqrt, TN_OP_exp, TN_OP_expm1, TN_OP_log, TN_OP_log1p, TN_OP_sin, TN_OP_cos, TN_OP_tanh,
    TN_OP_erf, TN_OP_bitwise_not, TN_OP_logical_not, TN_OP_ceil, TN_OP_trunc, TN_OP_round,
    TN_OP_sign, TN_OP_reciprocal, TN_OP_rsqrt, TN_OP_relu, TN_OP_sigmoid, TN_OP_silu,
    TN_OP_softplus, TN_OP_isnan, TN_OP_gelu, TN_OP_leaky_relu, TN_OP_scale, TN_OP_relu_grad,
    TN_OP_sigmoid_grad, TN_OP_tanh_grad, TN_OP_silu_grad, TN_OP_gelu_grad };
/* `make generate` ends here. */
// clang-format on

#endif
