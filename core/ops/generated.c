/* The list of built-in ops, and the typed function of each. */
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

#define CALL(index, ...)                                                                           \
  tn_call_typed(runtime, index, in, TN_COUNT(in), (void *[]){__VA_ARGS__}, options)

// clang-format off
/* `make generate` begins here. */
extern const tn_builtin tn_flatten_ops[], tn_stack_ops[], tn_scan_ops[], tn_pad3d_ops[],
    tn_full_ops[], tn_sparse_ops[], tn_binary_ops[];

const tn_builtin *const tn_builtins[] = {&tn_flatten_ops[0], &tn_flatten_ops[1], &tn_stack_ops[0],
    &tn_stack_ops[1], &tn_scan_ops[0], &tn_scan_ops[1], &tn_scan_ops[2], &tn_scan_ops[3],
    &tn_pad3d_ops[0], &tn_pad3d_ops[1], &tn_full_ops[0], &tn_full_ops[1], &tn_full_ops[2],
    &tn_sparse_ops[0], &tn_sparse_ops[1], &tn_sparse_ops[2], &tn_sparse_ops[3], &tn_binary_ops[0],
    NULL};

tenon_status tenon_flatten(tenon_runtime *runtime, tenon_tensor *x, int64_t start_axis,
    int64_t stop_axis, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(start_axis), INT(stop_axis)};
  return CALL(0, out);
}

tenon_status tenon_flatten_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad)};
  return CALL(1, x_grad);
}

tenon_status tenon_stack(tenon_runtime *runtime, tenon_list x, int64_t axis, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {LIST(x), INT(axis)};
  return CALL(2, out);
}

tenon_status tenon_stack_grad(tenon_runtime *runtime, tenon_tensor *out_grad, int64_t axis,
    tenon_list *x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out_grad), INT(axis)};
  return CALL(3, x_grad);
}

tenon_status tenon_cummax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_dtype dtype,
    tenon_tensor **out, tenon_tensor **indices, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), DTYPE(dtype)};
  return CALL(4, out, indices);
}

tenon_status tenon_cummin(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_dtype dtype,
    tenon_tensor **out, tenon_tensor **indices, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), DTYPE(dtype)};
  return CALL(5, out, indices);
}

tenon_status tenon_cummax_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *indices,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(indices), TENSOR(out_grad), INT(axis), {0}};
  return CALL(6, x_grad);
}

tenon_status tenon_cummin_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *indices,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(indices), TENSOR(out_grad), INT(axis), {0}};
  return CALL(7, x_grad);
}

tenon_status tenon_pad3d(tenon_runtime *runtime, tenon_tensor *x, const int64_t paddings[6],
    int32_t mode, tenon_scalar pad_value, int32_t data_format, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(paddings, 6), INT(mode), SCALAR(pad_value),
    INT(data_format)};
  return CALL(8, out);
}

tenon_status tenon_pad3d_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
    const int64_t paddings[6], int32_t mode, int32_t data_format, tenon_tensor **x_grad,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad), INTS(paddings, 6), INT(mode), {0},
    INT(data_format)};
  return CALL(9, x_grad);
}

tenon_status tenon_full(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
    tenon_scalar value, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {INTS(shape, rank), SCALAR(value), DTYPE(dtype)};
  return CALL(10, out);
}

tenon_status tenon_full_sr(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
    tenon_scalar value, tenon_dtype dtype, tenon_selected_rows **out,
    const tenon_options *options) {
  const tenon_value in[] = {INTS(shape, rank), SCALAR(value), DTYPE(dtype)};
  return CALL(11, out);
}

tenon_status tenon_full_with_tensor_sr(tenon_runtime *runtime, tenon_tensor *value,
    int32_t rank, const int64_t *shape, tenon_dtype dtype, tenon_selected_rows **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(value), INTS(shape, rank), DTYPE(dtype)};
  return CALL(12, out);
}

tenon_status tenon_embedding(tenon_runtime *runtime, tenon_tensor *ids, tenon_tensor *weight,
    int64_t padding_idx, tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), INT(padding_idx)};
  return CALL(13, out);
}

tenon_status tenon_embedding_sparse_grad(tenon_runtime *runtime, tenon_tensor *ids,
    tenon_tensor *weight, tenon_tensor *out_grad, int64_t padding_idx,
    tenon_selected_rows **weight_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), TENSOR(out_grad), INT(padding_idx)};
  return CALL(14, weight_grad);
}

tenon_status tenon_merge_selected_rows(tenon_runtime *runtime, tenon_selected_rows *x,
    tenon_selected_rows **out, const tenon_options *options) {
  const tenon_value in[] = {ROWS(x)};
  return CALL(15, out);
}

tenon_status tenon_sgd_dense_param_sparse_grad(tenon_runtime *runtime, tenon_tensor *param,
    tenon_tensor *learning_rate, tenon_selected_rows *grad, tenon_tensor **param_out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(param), TENSOR(learning_rate), ROWS(grad)};
  return CALL(16, param_out);
}

tenon_status tenon_add(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y, tenon_tensor **out,
    const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(y)};
  return CALL(17, out);
}
/* `make generate` ends here. */
// clang-format on
