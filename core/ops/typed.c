/* The typed function of each built-in op, over tenon_call. */
#include "ops/rules.h"

#define VALUE(what, member, ...)                                                                   \
  { .kind = TENON_KIND_##what, .as.member = __VA_ARGS__ }
#define TENSOR(x) VALUE(TENSOR, tensor, x)
#define INT(x) VALUE(INT, integer, x)
#define INTS(items, count) VALUE(INT_LIST, ints, {items, count})
#define SCALAR(x) VALUE(SCALAR, scalar, x)
#define DTYPE(x) VALUE(DTYPE, dtype, x)
#define ROWS(x) VALUE(SELECTED_ROWS, rows, x)

/* Calls `op` with the array `in`. The rest are the caller's pointers, one for each output. */
#define CALL(op, ...) call(runtime, TN_OP_##op, in, TN_COUNT(in), (void *[2]){__VA_ARGS__}, options)

static void read_place(int32_t kind, void *place, tenon_value *value) {
  bool present;
  if (kind == TENON_KIND_TENSOR) {
    present = (value->as.tensor = *(tenon_tensor **)place);
  } else if (kind == TENON_KIND_SELECTED_ROWS) {
    present = (value->as.rows = *(tenon_selected_rows **)place);
  } else {
    present = (value->as.list = *(tenon_list *)place).items;
  }
  value->kind = present ? kind : TENON_KIND_NONE;
  value->reserved = 0;
}

static tenon_status call(tenon_runtime *runtime, size_t index, const tenon_value *in, size_t count,
                         void *const places[2], const tenon_options *options) {
  if (!runtime) {
    return tn_invalid("%s: runtime is NULL, but it is required", tn_builtins[index]->schema.name);
  }
  const tenon_op *op = runtime->ops[index];
  const size_t outputs = op->schema.output_count > 1 ? 2 : 1;
  tenon_value out[2];
  for (size_t i = 0; i < outputs; i++) {
    if (!places[i]) {
      return tn_invalid("%s: %s is NULL, but it must point to an output, or to NULL for a new one",
                        op->schema.name, op->outputs[i].spec.name);
    }
    read_place(op->outputs[i].spec.kind, places[i], &out[i]);
  }
  TN_TRY(tenon_call(op, in, count, out, outputs, options));
  for (size_t i = 0; i < outputs; i++) {
    if (out[i].kind == TENON_KIND_TENSOR) {
      *(tenon_tensor **)places[i] = out[i].as.tensor;
    } else if (out[i].kind == TENON_KIND_SELECTED_ROWS) {
      *(tenon_selected_rows **)places[i] = out[i].as.rows;
    } else {
      *(tenon_list *)places[i] = out[i].as.list;
    }
  }
  return TENON_OK;
}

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
  const tenon_value in[] = {VALUE(TENSOR_LIST, list, x), INT(axis)};
  return CALL(stack, out);
}

tenon_status tenon_stack_grad(tenon_runtime *runtime, tenon_tensor *out_grad, int64_t axis,
                              tenon_list *x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(out_grad), INT(axis)};
  return CALL(stack_grad, x_grad);
}

tenon_status tenon_cummax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_dtype dtype,
                          tenon_tensor **out, tenon_tensor **indices,
                          const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), DTYPE(dtype)};
  return CALL(cummax, out, indices);
}

tenon_status tenon_cummin(tenon_runtime *runtime, tenon_tensor *x, int64_t axis, tenon_dtype dtype,
                          tenon_tensor **out, tenon_tensor **indices,
                          const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INT(axis), DTYPE(dtype)};
  return CALL(cummin, out, indices);
}

tenon_status tenon_cummax_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *indices,
                               tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad,
                               const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(indices), TENSOR(out_grad), INT(axis)};
  return CALL(cummax_grad, x_grad);
}

tenon_status tenon_cummin_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *indices,
                               tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad,
                               const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(indices), TENSOR(out_grad), INT(axis)};
  return CALL(cummin_grad, x_grad);
}

tenon_status tenon_pad3d(tenon_runtime *runtime, tenon_tensor *x, const int64_t paddings[6],
                         int32_t mode, tenon_scalar pad_value, int32_t data_format,
                         tenon_tensor **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), INTS(paddings, 6), INT(mode), SCALAR(pad_value),
                            INT(data_format)};
  return CALL(pad3d, out);
}

tenon_status tenon_pad3d_grad(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *out_grad,
                              const int64_t paddings[6], int32_t mode, int32_t data_format,
                              tenon_tensor **x_grad, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(x), TENSOR(out_grad), INTS(paddings, 6),
                            INT(mode), INT(0),           INT(data_format)};
  return CALL(pad3d_grad, x_grad);
}

tenon_status tenon_full(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
                        tenon_scalar value, tenon_dtype dtype, tenon_tensor **out,
                        const tenon_options *options) {
  const tenon_value in[] = {INTS(shape, rank), SCALAR(value), DTYPE(dtype)};
  return CALL(full, out);
}

tenon_status tenon_full_sr(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
                           tenon_scalar value, tenon_dtype dtype, tenon_selected_rows **out,
                           const tenon_options *options) {
  const tenon_value in[] = {INTS(shape, rank), SCALAR(value), DTYPE(dtype)};
  return CALL(full_sr, out);
}

tenon_status tenon_full_with_tensor_sr(tenon_runtime *runtime, tenon_tensor *value, int32_t rank,
                                       const int64_t *shape, tenon_dtype dtype,
                                       tenon_selected_rows **out, const tenon_options *options) {
  const tenon_value in[] = {TENSOR(value), INTS(shape, rank), DTYPE(dtype)};
  return CALL(full_with_tensor_sr, out);
}

tenon_status tenon_embedding(tenon_runtime *runtime, tenon_tensor *ids, tenon_tensor *weight,
                             int64_t padding_idx, tenon_tensor **out,
                             const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), INT(padding_idx)};
  return CALL(embedding, out);
}

tenon_status tenon_embedding_sparse_grad(tenon_runtime *runtime, tenon_tensor *ids,
                                         tenon_tensor *weight, tenon_tensor *out_grad,
                                         int64_t padding_idx, tenon_selected_rows **weight_grad,
                                         const tenon_options *options) {
  const tenon_value in[] = {TENSOR(ids), TENSOR(weight), TENSOR(out_grad), INT(padding_idx)};
  return CALL(embedding_sparse_grad, weight_grad);
}

tenon_status tenon_merge_selected_rows(tenon_runtime *runtime, tenon_selected_rows *x,
                                       tenon_selected_rows **out, const tenon_options *options) {
  const tenon_value in[] = {ROWS(x)};
  return CALL(merge_selected_rows, out);
}

tenon_status tenon_sgd_dense_param_sparse_grad(tenon_runtime *runtime, tenon_tensor *param,
                                               tenon_tensor *learning_rate,
                                               tenon_selected_rows *grad, tenon_tensor **param_out,
                                               const tenon_options *options) {
  const tenon_value in[] = {TENSOR(param), TENSOR(learning_rate), ROWS(grad)};
  return CALL(sgd_dense_param_sparse_grad, param_out);
}
