/* The list of built-in ops, and the typed function of each. */
#include "ops/generated.h"
#include "ops/builtins.h"

#define VALUE(what, member, ...)                                                                   \
  { .kind = TENON_KIND_##what, .as.member = __VA_ARGS__ }
#define TENSOR(x) VALUE(TENSOR, tensor, x)
#define INT(x) VALUE(INT, integer, x)
#define INTS(items, count) VALUE(INT_LIST, ints, {items, count})
#define SCALAR(x) VALUE(SCALAR, scalar, x)
#define DTYPE(x) VALUE(DTYPE, dtype, x)
#define LIST(x) VALUE(TENSOR_LIST, list, x)
#define ROWS(x) VALUE(SELECTED_ROWS, rows, x)

#define OPTIONAL_TENSOR(x)                                                                         \
  { (x) ? TENON_KIND_TENSOR : TENON_KIND_NONE, .as.tensor = (x) }
#define OPTIONAL_SCALAR(x)                                                                         \
  { (x).dtype ? TENON_KIND_SCALAR : TENON_KIND_NONE, .as.scalar = (x) }
#define CALL(op, ...)                                                                              \
  tn_call_typed(runtime, TN_OP_##op, in, TN_COUNT(in), (void *[]){__VA_ARGS__}, options)

// clang-format off
/* `make generate` begins here. */
extern const tn_builtin tn_flatten_ops[], tn_stack_ops[], tn_scan_ops[], tn_pad3d_ops[],
    tn_full_ops[], tn_sparse_ops[], tn_arange_ops[], tn_attention_ops[], tn_binary_ops[],
    tn_conv_ops[], tn_copy_ops[], tn_index_ops[], tn_matmul_ops[], tn_norm_ops[],
    tn_optimizer_ops[], tn_pool_ops[], tn_random_ops[], tn_reduce_ops[], tn_softmax_ops[],
    tn_sort_ops[], tn_unary_ops[];

const tn_builtin *const tn_builtins[] = {&tn_flatten_ops[0], &tn_flatten_ops[1], &tn_stack_ops[0],
    &tn_stack_ops[1], &tn_scan_ops[0], &tn_scan_ops[1], &tn_scan_ops[2], &tn_scan_ops[3],
    &tn_pad3d_ops[0], &tn_pad3d_ops[1], &tn_full_ops[0], &tn_full_ops[1], &tn_full_ops[2],
    &tn_sparse_ops[0], &tn_sparse_ops[1], &tn_sparse_ops[2], &tn_sparse_ops[3], &tn_sparse_ops[4],
    &tn_arange_ops[0], &tn_attention_ops[0], &tn_attention_ops[1], &tn_binary_ops[0],
    &tn_binary_ops[1], &tn_binary_ops[2], &tn_binary_ops[3], &tn_binary_ops[4], &tn_binary_ops[5],
    &tn_binary_ops[6], &tn_binary_ops[7], &tn_binary_ops[8], &tn_binary_ops[9], &tn_binary_ops[10],
    &tn_binary_ops[11], &tn_binary_ops[12], &tn_binary_ops[13], &tn_binary_ops[14],
    &tn_binary_ops[15], &tn_binary_ops[16], &tn_binary_ops[17], &tn_binary_ops[18],
    &tn_binary_ops[19], &tn_binary_ops[20], &tn_binary_ops[21], &tn_binary_ops[22],
    &tn_binary_ops[23], &tn_binary_ops[24], &tn_binary_ops[25], &tn_binary_ops[26],
    &tn_binary_ops[27], &tn_conv_ops[0], &tn_conv_ops[1], &tn_conv_ops[2], &tn_copy_ops[0],
    &tn_copy_ops[1], &tn_copy_ops[2], &tn_copy_ops[3], &tn_index_ops[0], &tn_index_ops[1],
    &tn_index_ops[2], &tn_index_ops[3], &tn_matmul_ops[0], &tn_matmul_ops[1], &tn_norm_ops[0],
    &tn_norm_ops[1], &tn_norm_ops[2], &tn_norm_ops[3], &tn_norm_ops[4], &tn_norm_ops[5],
    &tn_optimizer_ops[0], &tn_pool_ops[0], &tn_pool_ops[1], &tn_random_ops[0], &tn_random_ops[1],
    &tn_random_ops[2], &tn_random_ops[3], &tn_random_ops[4], &tn_random_ops[5], &tn_reduce_ops[0],
    &tn_reduce_ops[1], &tn_reduce_ops[2], &tn_reduce_ops[3], &tn_reduce_ops[4], &tn_reduce_ops[5],
    &tn_reduce_ops[6], &tn_reduce_ops[7], &tn_reduce_ops[8], &tn_softmax_ops[0], &tn_softmax_ops[1],
    &tn_softmax_ops[2], &tn_softmax_ops[3], &tn_softmax_ops[4], &tn_softmax_ops[5], &tn_sort_ops[0],
    &tn_sort_ops[1], &tn_unary_ops[0], &tn_unary_ops[1], &tn_unary_ops[2], &tn_unary_ops[3],
    &tn_unary_ops[4], &tn_unary_ops[5], &tn_unary_ops[6], &tn_unary_ops[7], &tn_unary_ops[8],
    &tn_unary_ops[9], &tn_unary_ops[10], &tn_unary_ops[11], &tn_unary_ops[12], &tn_unary_ops[13],
    &tn_unary_ops[14], &tn_unary_ops[15], &tn_unary_ops[16], &tn_unary_ops[17], &tn_unary_ops[18],
    &tn_unary_ops[19], &tn_unary_ops[20], &tn_unary_ops[21], &tn_unary_ops[22], &tn_unary_ops[23],
    &tn_unary_ops[24], &tn_unary_ops[25], &tn_unary_ops[26], &tn_unary_ops[27], &tn_unary_ops[28],
    &tn_unary_ops[29], &tn_unary_ops[30], &tn_unary_ops[31], &tn_unary_ops[32], NULL};

tenon_status tenon_flatten(tenon_runtime *runtime, tenon_tensor *x, int64_t start_axis,
    int64_t stop_axis, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(start_axis), INT(stop_axis)};
  return CALL(flatten, out);
}

tenon_status tenon_flatten_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad)};
  return CALL(flatten_grad, x_grad);
}

tenon_status tenon_stack(tenon_runtime *runtime, tenon_list x, int64_t axis, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {LIST(x), INT(axis)};
  return CALL(stack, out);
}

tenon_status tenon_stack_grad(tenon_runtime *runtime, tenon_tensor *out_grad, int64_t axis,
    tenon_list *x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out_grad), INT(axis)};
  return CALL(stack_grad, x_grad);
}

tenon_status tenon_cummax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_dtype dtype,
    tenon_tensor **out, tenon_tensor **indices, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), DTYPE(dtype)};
  return CALL(cummax, out, indices);
}

tenon_status tenon_cummin(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_dtype dtype,
    tenon_tensor **out, tenon_tensor **indices, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), DTYPE(dtype)};
  return CALL(cummin, out, indices);
}

tenon_status tenon_cummax_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *indices,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(indices), TENSOR(out_grad), INT(axis), {0}};
  return CALL(cummax_grad, x_grad);
}

tenon_status tenon_cummin_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *indices,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(indices), TENSOR(out_grad), INT(axis), {0}};
  return CALL(cummin_grad, x_grad);
}

tenon_status tenon_pad3d(tenon_runtime *runtime, tenon_tensor *x, const int64_t paddings[6],
    int32_t mode, tenon_scalar pad_value, int32_t data_format, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(paddings, 6), INT(mode), SCALAR(pad_value),
    INT(data_format)};
  return CALL(pad3d, out);
}

tenon_status tenon_pad3d_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    const int64_t paddings[6], int32_t mode, int32_t data_format, tenon_tensor **x_grad,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad), INTS(paddings, 6), INT(mode), {0},
    INT(data_format)};
  return CALL(pad3d_grad, x_grad);
}

tenon_status tenon_full(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
    tenon_scalar value, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {INTS(shape, rank), SCALAR(value), DTYPE(dtype)};
  return CALL(full, out);
}

tenon_status tenon_full_sr(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
    tenon_scalar value, tenon_dtype dtype, tenon_selected_rows **out,
    const tenon_options *options) {
  const tenon_value in[] = {INTS(shape, rank), SCALAR(value), DTYPE(dtype)};
  return CALL(full_sr, out);
}

tenon_status tenon_full_with_tensor_sr(tenon_runtime *runtime, tenon_tensor *value,
    int32_t rank, const int64_t *shape, tenon_dtype dtype, tenon_selected_rows **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(value), INTS(shape, rank), DTYPE(dtype)};
  return CALL(full_with_tensor_sr, out);
}

tenon_status tenon_embedding(tenon_runtime *runtime, tenon_tensor *ids, tenon_tensor *weight,
    int64_t padding_idx, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), INT(padding_idx)};
  return CALL(embedding, out);
}

tenon_status tenon_embedding_sparse_grad(tenon_runtime *runtime, tenon_tensor *ids,
    tenon_tensor *weight, tenon_tensor *out_grad, int64_t padding_idx,
    tenon_selected_rows **weight_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), TENSOR(out_grad), INT(padding_idx)};
  return CALL(embedding_sparse_grad, weight_grad);
}

tenon_status tenon_merge_selected_rows(tenon_runtime *runtime, tenon_selected_rows *x,
    tenon_selected_rows **out, const tenon_options *options) {
  const tenon_value in[] = {ROWS(x)};
  return CALL(merge_selected_rows, out);
}

tenon_status tenon_sgd_dense_param_sparse_grad(tenon_runtime *runtime, tenon_tensor *param,
    tenon_tensor *learning_rate, tenon_selected_rows *grad, tenon_tensor **param_out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(param), TENSOR(learning_rate), ROWS(grad)};
  return CALL(sgd_dense_param_sparse_grad, param_out);
}

tenon_status tenon_embedding_grad(tenon_runtime *runtime, tenon_tensor *ids, tenon_tensor *weight,
    tenon_tensor *out_grad, int64_t padding_idx, tenon_tensor **weight_grad,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), TENSOR(out_grad), INT(padding_idx)};
  return CALL(embedding_grad, weight_grad);
}

tenon_status tenon_arange(tenon_runtime *runtime, tenon_scalar start, tenon_scalar end,
    tenon_scalar step, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {SCALAR(start), SCALAR(end), SCALAR(step), DTYPE(dtype)};
  return CALL(arange, out);
}

tenon_status tenon_attention(tenon_runtime *runtime, tenon_tensor *query, tenon_tensor *key,
    tenon_tensor *value, tenon_tensor *mask, int64_t causal, tenon_scalar scale, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(query), TENSOR(key), TENSOR(value), OPTIONAL_TENSOR(mask),
    INT(causal), OPTIONAL_SCALAR(scale)};
  return CALL(attention, out);
}

tenon_status tenon_attention_grad(tenon_runtime *runtime, tenon_tensor *query, tenon_tensor *key,
    tenon_tensor *value, tenon_tensor *mask, tenon_tensor *out_grad, int64_t causal,
    tenon_scalar scale, tenon_tensor **query_grad, tenon_tensor **key_grad,
    tenon_tensor **value_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(query), TENSOR(key), TENSOR(value), OPTIONAL_TENSOR(mask),
    TENSOR(out_grad), INT(causal), OPTIONAL_SCALAR(scale)};
  return CALL(attention_grad, query_grad, key_grad, value_grad);
}

tenon_status tenon_add(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(add, out);
}

tenon_status tenon_subtract(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(subtract, out);
}

tenon_status tenon_multiply(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(multiply, out);
}

tenon_status tenon_divide(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(divide, out);
}

tenon_status tenon_remainder(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(remainder, out);
}

tenon_status tenon_pow(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(pow, out);
}

tenon_status tenon_maximum(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(maximum, out);
}

tenon_status tenon_minimum(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(minimum, out);
}

tenon_status tenon_bitwise_and(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(bitwise_and, out);
}

tenon_status tenon_bitwise_or(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(bitwise_or, out);
}

tenon_status tenon_bitwise_xor(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(bitwise_xor, out);
}

tenon_status tenon_bitwise_left_shift(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(bitwise_left_shift, out);
}

tenon_status tenon_bitwise_right_shift(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(bitwise_right_shift, out);
}

tenon_status tenon_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(equal, out);
}

tenon_status tenon_less_than(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(less_than, out);
}

tenon_status tenon_not_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(not_equal, out);
}

tenon_status tenon_less_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(less_equal, out);
}

tenon_status tenon_greater_than(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(greater_than, out);
}

tenon_status tenon_greater_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(greater_equal, out);
}

tenon_status tenon_logical_and(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(logical_and, out);
}

tenon_status tenon_logical_or(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(logical_or, out);
}

tenon_status tenon_logical_xor(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(logical_xor, out);
}

tenon_status tenon_floor_divide(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(floor_divide, out);
}

tenon_status tenon_where(tenon_runtime *runtime, tenon_tensor *condition, tenon_tensor *x,
    tenon_tensor *y, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(condition), TENSOR(x), TENSOR(y)};
  return CALL(where, out);
}

tenon_status tenon_clip(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *min,
    tenon_tensor *max, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), OPTIONAL_TENSOR(min), OPTIONAL_TENSOR(max)};
  return CALL(clip, out);
}

tenon_status tenon_lerp(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor *weight, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y), TENSOR(weight)};
  return CALL(lerp, out);
}

tenon_status tenon_addcmul(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor *z, tenon_scalar value, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y), TENSOR(z), SCALAR(value)};
  return CALL(addcmul, out);
}

tenon_status tenon_addcdiv(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor *z, tenon_scalar value, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y), TENSOR(z), SCALAR(value)};
  return CALL(addcdiv, out);
}

tenon_status tenon_conv2d(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *filter,
    tenon_tensor *bias, tenon_ints strides, tenon_ints paddings, tenon_ints dilations,
    int64_t groups, int32_t data_format, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(filter), OPTIONAL_TENSOR(bias),
    INTS(strides.items, strides.count), INTS(paddings.items, paddings.count),
    INTS(dilations.items, dilations.count), INT(groups), INT(data_format)};
  return CALL(conv2d, out);
}

tenon_status tenon_conv2d_input_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *filter,
    tenon_tensor *out_grad, tenon_ints strides, tenon_ints paddings, tenon_ints dilations,
    int64_t groups, int32_t data_format, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(filter), TENSOR(out_grad),
    INTS(strides.items, strides.count), INTS(paddings.items, paddings.count),
    INTS(dilations.items, dilations.count), INT(groups), INT(data_format)};
  return CALL(conv2d_input_grad, x_grad);
}

tenon_status tenon_conv2d_filter_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *filter,
    tenon_tensor *out_grad, tenon_ints strides, tenon_ints paddings, tenon_ints dilations,
    int64_t groups, int32_t data_format, tenon_tensor **filter_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(filter), TENSOR(out_grad),
    INTS(strides.items, strides.count), INTS(paddings.items, paddings.count),
    INTS(dilations.items, dilations.count), INT(groups), INT(data_format)};
  return CALL(conv2d_filter_grad, filter_grad);
}

tenon_status tenon_cast(tenon_runtime *runtime, tenon_tensor *x, tenon_dtype dtype,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), DTYPE(dtype)};
  return CALL(cast, out);
}

tenon_status tenon_reshape(tenon_runtime *runtime, tenon_tensor *x, tenon_ints shape,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(shape.items, shape.count)};
  return CALL(reshape, out);
}

tenon_status tenon_transpose(tenon_runtime *runtime, tenon_tensor *x, tenon_ints perm,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(perm.items, perm.count)};
  return CALL(transpose, out);
}

tenon_status tenon_concat(tenon_runtime *runtime, tenon_list x, int64_t axis, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {LIST(x), INT(axis)};
  return CALL(concat, out);
}

tenon_status tenon_take_along_axis(tenon_runtime *runtime, tenon_tensor *arr, tenon_tensor *indices,
    int64_t axis, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(arr), TENSOR(indices), INT(axis)};
  return CALL(take_along_axis, out);
}

tenon_status tenon_put_along_axis(tenon_runtime *runtime, tenon_tensor *arr, tenon_tensor *indices,
    tenon_tensor *values, int64_t axis, int32_t reduce, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(arr), TENSOR(indices), TENSOR(values), INT(axis), INT(reduce)};
  return CALL(put_along_axis, out);
}

tenon_status tenon_index_select(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *index,
    int64_t axis, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(index), INT(axis)};
  return CALL(index_select, out);
}

tenon_status tenon_nonzero(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(nonzero, out);
}

tenon_status tenon_matmul(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    int64_t transpose_x, int64_t transpose_y, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y), INT(transpose_x), INT(transpose_y)};
  return CALL(matmul, out);
}

tenon_status tenon_linear(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *weight,
    tenon_tensor *bias, int64_t transpose_weight, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(weight), OPTIONAL_TENSOR(bias),
    INT(transpose_weight)};
  return CALL(linear, out);
}

tenon_status tenon_layer_norm(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *scale,
    tenon_tensor *bias, tenon_scalar epsilon, int64_t begin_norm_axis, tenon_tensor **out,
    tenon_tensor **mean, tenon_tensor **variance, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), OPTIONAL_TENSOR(scale), OPTIONAL_TENSOR(bias),
    SCALAR(epsilon), INT(begin_norm_axis)};
  return CALL(layer_norm, out, mean, variance);
}

tenon_status tenon_layer_norm_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *scale,
    tenon_tensor *mean, tenon_tensor *variance, tenon_tensor *out_grad, tenon_scalar epsilon,
    int64_t begin_norm_axis, tenon_tensor **x_grad, tenon_tensor **scale_grad,
    tenon_tensor **bias_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), OPTIONAL_TENSOR(scale), TENSOR(mean), TENSOR(variance),
    TENSOR(out_grad), SCALAR(epsilon), INT(begin_norm_axis)};
  return CALL(layer_norm_grad, x_grad, scale_grad, bias_grad);
}

tenon_status tenon_rms_norm(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *scale,
    tenon_scalar epsilon, tenon_tensor **out, tenon_tensor **inverse_rms,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), OPTIONAL_TENSOR(scale), SCALAR(epsilon)};
  return CALL(rms_norm, out, inverse_rms);
}

tenon_status tenon_rms_norm_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *scale,
    tenon_tensor *inverse_rms, tenon_tensor *out_grad, tenon_tensor **x_grad,
    tenon_tensor **scale_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), OPTIONAL_TENSOR(scale), TENSOR(inverse_rms),
    TENSOR(out_grad)};
  return CALL(rms_norm_grad, x_grad, scale_grad);
}

tenon_status tenon_batch_norm(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *mean,
    tenon_tensor *variance, tenon_tensor *scale, tenon_tensor *bias, tenon_scalar epsilon,
    int32_t data_format, tenon_tensor **out, tenon_tensor **saved_mean,
    tenon_tensor **saved_variance, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), OPTIONAL_TENSOR(mean), OPTIONAL_TENSOR(variance),
    OPTIONAL_TENSOR(scale), OPTIONAL_TENSOR(bias), SCALAR(epsilon), INT(data_format)};
  return CALL(batch_norm, out, saved_mean, saved_variance);
}

tenon_status tenon_batch_norm_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *mean,
    tenon_tensor *variance, tenon_tensor *scale, tenon_tensor *out_grad, int64_t is_test,
    tenon_scalar epsilon, int32_t data_format, tenon_tensor **x_grad, tenon_tensor **scale_grad,
    tenon_tensor **bias_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(mean), TENSOR(variance), OPTIONAL_TENSOR(scale),
    TENSOR(out_grad), INT(is_test), SCALAR(epsilon), INT(data_format)};
  return CALL(batch_norm_grad, x_grad, scale_grad, bias_grad);
}

tenon_status tenon_adamw(tenon_runtime *runtime, tenon_tensor *param, tenon_tensor *grad,
    tenon_tensor *moment1, tenon_tensor *moment2, tenon_scalar learning_rate, int64_t step,
    tenon_scalar beta1, tenon_scalar beta2, tenon_scalar epsilon, tenon_scalar weight_decay,
    tenon_tensor **param_out, tenon_tensor **moment1_out, tenon_tensor **moment2_out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(param), TENSOR(grad), TENSOR(moment1), TENSOR(moment2),
    SCALAR(learning_rate), INT(step), SCALAR(beta1), SCALAR(beta2), SCALAR(epsilon),
    SCALAR(weight_decay)};
  return CALL(adamw, param_out, moment1_out, moment2_out);
}

tenon_status tenon_pool2d(tenon_runtime *runtime, tenon_tensor *x, tenon_ints kernel_size,
    tenon_ints strides, tenon_ints paddings, int32_t pooling_type, int64_t ceil_mode,
    int64_t exclusive, int32_t data_format, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(kernel_size.items, kernel_size.count),
    INTS(strides.items, strides.count), INTS(paddings.items, paddings.count), INT(pooling_type),
    INT(ceil_mode), INT(exclusive), INT(data_format)};
  return CALL(pool2d, out);
}

tenon_status tenon_pool2d_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    tenon_ints kernel_size, tenon_ints strides, tenon_ints paddings, int32_t pooling_type,
    int64_t ceil_mode, int64_t exclusive, int32_t data_format, tenon_tensor **x_grad,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad), INTS(kernel_size.items, kernel_size.count),
    INTS(strides.items, strides.count), INTS(paddings.items, paddings.count), INT(pooling_type),
    INT(ceil_mode), INT(exclusive), INT(data_format)};
  return CALL(pool2d_grad, x_grad);
}

tenon_status tenon_random_bits(tenon_runtime *runtime, tenon_ints shape, int64_t seed,
    int64_t offset, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {INTS(shape.items, shape.count), INT(seed), INT(offset), DTYPE(dtype)};
  return CALL(random_bits, out);
}

tenon_status tenon_uniform(tenon_runtime *runtime, tenon_ints shape, int64_t seed, int64_t offset,
    tenon_scalar min, tenon_scalar max, tenon_dtype dtype, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {INTS(shape.items, shape.count), INT(seed), INT(offset), SCALAR(min),
    SCALAR(max), DTYPE(dtype)};
  return CALL(uniform, out);
}

tenon_status tenon_randint(tenon_runtime *runtime, tenon_ints shape, int64_t seed, int64_t offset,
    int64_t low, int64_t high, tenon_dtype dtype, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {INTS(shape.items, shape.count), INT(seed), INT(offset), INT(low),
    INT(high), DTYPE(dtype)};
  return CALL(randint, out);
}

tenon_status tenon_gaussian(tenon_runtime *runtime, tenon_ints shape, int64_t seed, int64_t offset,
    tenon_scalar mean, tenon_scalar std, tenon_dtype dtype, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {INTS(shape.items, shape.count), INT(seed), INT(offset), SCALAR(mean),
    SCALAR(std), DTYPE(dtype)};
  return CALL(gaussian, out);
}

tenon_status tenon_dropout(tenon_runtime *runtime, tenon_tensor *x, int64_t seed, int64_t offset,
    tenon_scalar p, tenon_tensor **out, tenon_tensor **mask, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(seed), INT(offset), SCALAR(p)};
  return CALL(dropout, out, mask);
}

tenon_status tenon_dropout_grad(tenon_runtime *runtime, tenon_tensor *mask, tenon_tensor *out_grad,
    tenon_scalar p, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(mask), TENSOR(out_grad), SCALAR(p)};
  return CALL(dropout_grad, x_grad);
}

tenon_status tenon_sum(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(axis.items, axis.count), INT(keepdim)};
  return CALL(sum, out);
}

tenon_status tenon_prod(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(axis.items, axis.count), INT(keepdim)};
  return CALL(prod, out);
}

tenon_status tenon_max(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(axis.items, axis.count), INT(keepdim)};
  return CALL(max, out);
}

tenon_status tenon_min(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(axis.items, axis.count), INT(keepdim)};
  return CALL(min, out);
}

tenon_status tenon_mean(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(axis.items, axis.count), INT(keepdim)};
  return CALL(mean, out);
}

tenon_status tenon_sum_of_squares(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(axis.items, axis.count), INT(keepdim)};
  return CALL(sum_of_squares, out);
}

tenon_status tenon_argmax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), INT(keepdim)};
  return CALL(argmax, out);
}

tenon_status tenon_argmin(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, int64_t keepdim,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), INT(keepdim)};
  return CALL(argmin, out);
}

tenon_status tenon_cumsum(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis)};
  return CALL(cumsum, out);
}

tenon_status tenon_softmax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis)};
  return CALL(softmax, out);
}

tenon_status tenon_log_softmax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis)};
  return CALL(log_softmax, out);
}

tenon_status tenon_softmax_grad(tenon_runtime *runtime, tenon_tensor *out, tenon_tensor *out_grad,
    int64_t axis, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out), TENSOR(out_grad), INT(axis)};
  return CALL(softmax_grad, x_grad);
}

tenon_status tenon_log_softmax_grad(tenon_runtime *runtime, tenon_tensor *out,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out), TENSOR(out_grad), INT(axis)};
  return CALL(log_softmax_grad, x_grad);
}

tenon_status tenon_cross_entropy(tenon_runtime *runtime, tenon_tensor *logits, tenon_tensor *label,
    int64_t ignore_index, tenon_tensor **loss, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(logits), TENSOR(label), INT(ignore_index)};
  return CALL(cross_entropy, loss);
}

tenon_status tenon_cross_entropy_grad(tenon_runtime *runtime, tenon_tensor *logits,
    tenon_tensor *label, tenon_tensor *loss_grad, int64_t ignore_index, tenon_tensor **logits_grad,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(logits), TENSOR(label), TENSOR(loss_grad), INT(ignore_index)};
  return CALL(cross_entropy_grad, logits_grad);
}

tenon_status tenon_argsort(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    int64_t descending, tenon_tensor **out, tenon_tensor **indices, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), INT(descending)};
  return CALL(argsort, out, indices);
}

tenon_status tenon_topk(tenon_runtime *runtime, tenon_tensor *x, int64_t k, int64_t axis,
    int64_t largest, tenon_tensor **out, tenon_tensor **indices, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(k), INT(axis), INT(largest)};
  return CALL(topk, out, indices);
}

tenon_status tenon_negative(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(negative, out);
}

tenon_status tenon_abs(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(abs, out);
}

tenon_status tenon_floor(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(floor, out);
}

tenon_status tenon_sqrt(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(sqrt, out);
}

tenon_status tenon_exp(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(exp, out);
}

tenon_status tenon_expm1(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(expm1, out);
}

tenon_status tenon_log(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(log, out);
}

tenon_status tenon_log1p(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(log1p, out);
}

tenon_status tenon_sin(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(sin, out);
}

tenon_status tenon_cos(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(cos, out);
}

tenon_status tenon_tanh(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(tanh, out);
}

tenon_status tenon_erf(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(erf, out);
}

tenon_status tenon_bitwise_not(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(bitwise_not, out);
}

tenon_status tenon_logical_not(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(logical_not, out);
}

tenon_status tenon_ceil(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(ceil, out);
}

tenon_status tenon_trunc(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(trunc, out);
}

tenon_status tenon_round(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(round, out);
}

tenon_status tenon_sign(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(sign, out);
}

tenon_status tenon_reciprocal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(reciprocal, out);
}

tenon_status tenon_rsqrt(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(rsqrt, out);
}

tenon_status tenon_relu(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(relu, out);
}

tenon_status tenon_sigmoid(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(sigmoid, out);
}

tenon_status tenon_silu(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(silu, out);
}

tenon_status tenon_softplus(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(softplus, out);
}

tenon_status tenon_isnan(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x)};
  return CALL(isnan, out);
}

tenon_status tenon_gelu(tenon_runtime *runtime, tenon_tensor *x, int64_t approximate,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(approximate)};
  return CALL(gelu, out);
}

tenon_status tenon_leaky_relu(tenon_runtime *runtime, tenon_tensor *x, tenon_scalar negative_slope,
    tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), SCALAR(negative_slope)};
  return CALL(leaky_relu, out);
}

tenon_status tenon_scale(tenon_runtime *runtime, tenon_tensor *x, tenon_scalar scale,
    tenon_scalar bias, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), SCALAR(scale), SCALAR(bias)};
  return CALL(scale, out);
}

tenon_status tenon_relu_grad(tenon_runtime *runtime, tenon_tensor *out, tenon_tensor *out_grad,
    tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out), TENSOR(out_grad)};
  return CALL(relu_grad, x_grad);
}

tenon_status tenon_sigmoid_grad(tenon_runtime *runtime, tenon_tensor *out, tenon_tensor *out_grad,
    tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out), TENSOR(out_grad)};
  return CALL(sigmoid_grad, x_grad);
}

tenon_status tenon_tanh_grad(tenon_runtime *runtime, tenon_tensor *out, tenon_tensor *out_grad,
    tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out), TENSOR(out_grad)};
  return CALL(tanh_grad, x_grad);
}

tenon_status tenon_silu_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad)};
  return CALL(silu_grad, x_grad);
}

tenon_status tenon_gelu_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    int64_t approximate, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad), INT(approximate)};
  return CALL(gelu_grad, x_grad);
}
/* `make generate` ends here. */
// clang-format on
