/* Validation, outputs and aliasing: what the core does for every backend. */
#include "harness.h"

SUITE(calls);

#define REFUSED(call, part) FAILS(call, TENON_INVALID_ARGUMENT, part)

static tenon_status pad(tenon_tensor *x, tenon_ints paddings, int32_t mode) {
  return tenon_pad3d(runtime, x, paddings.items, mode, tenon_scalar_int(0), TENON_NCDHW, fresh(),
                     NULL);
}

Test(calls, pad3d_errors_name_the_argument_its_value_and_the_rule) {
  START(NULL);
  tenon_tensor *x = counting("cpu", SHAPE(1, 1, 2, 3, 4));
  cr_assert_neq(pad(x, INTS(4, 0, 0, 0, 0, 0), TENON_PAD_REFLECT), TENON_OK);
  cr_assert_str_eq(
      tenon_last_error(),
      "pad3d: paddings[0] is 4, but reflect needs it below the width of x, which is 4");
  REFUSED(pad(x, INTS(0, 0, 0, -8353862602220610428, 0, 0), 0),
          "paddings[3] is -8353862602220610428");
  REFUSED(pad(x, INTS(0, 0, 0, 0, -1, -2), 0), "paddings[4] and paddings[5] are -1 and -2");
  REFUSED(pad(x, INTS((1LL << 62) - 1, (1LL << 62) - 1, 0, 0, 0, 0), 0), "below 2^63");
  REFUSED(pad(x, INTS(1LL << 40, 0, 1LL << 40, 0, 0, 0), 0), "overflows");
  REFUSED(pad(x, INTS(0, 0, 0, 0, 0, 0), 4), "mode is 4");
  REFUSED(pad(counting("cpu", SHAPE(0, 1, 0, 1, 1)), INTS(0, 0, 0, 0, 0, 0), TENON_PAD_CIRCULAR),
          "depth of x is 0");
  REFUSED(pad(counting("cpu", SHAPE(2)), INTS(0, 0, 0, 0, 0, 0), 0), "must have rank 5");
  REFUSED(tenon_pad3d_grad(runtime, x, x, INTS(1, 0, 0, 0, 0, 0).items, 0, 0, fresh(), NULL),
          "[1, 1, 2, 3, 5]");
}

Test(calls, attributes_are_checked_even_for_empty_tensors) {
  START(NULL);
  tenon_tensor *empty = counting("cpu", SHAPE(10, 0));
  tenon_tensor *pair[] = {empty, counting("cpu", SHAPE(0, 10))};
  tenon_tensor *complex = tensor_from(TENON_COMPLEX64, SHAPE(0), NULL);
  REFUSED(tenon_cummin(runtime, empty, 2, TENON_INT64, fresh(), fresh(), NULL), "axis is 2");
  REFUSED(tenon_cummin(runtime, empty, 0, TENON_INT16, fresh(), fresh(), NULL), "dtype is int16");
  REFUSED(tenon_cummin(runtime, complex, 0, TENON_INT64, fresh(), fresh(), NULL),
          "x has dtype complex64");
  REFUSED(tenon_cummax(runtime, counting("cpu", SHAPE(1LL << 31, 0)), 0, TENON_INT32, fresh(),
                       fresh(), NULL),
          "2147483648");
  REFUSED(tenon_flatten(runtime, empty, -1, 0, fresh(), NULL), "stop_axis is 0");
  REFUSED(tenon_stack(runtime, (tenon_list){pair, 2}, 0, fresh(), NULL), "x[1] has shape [0, 10]");
  REFUSED(tenon_stack(runtime, (tenon_list){pair, 0}, 0, fresh(), NULL), "empty list");
  REFUSED(tenon_stack(runtime, (tenon_list){pair, 1}, -4, fresh(), NULL), "from -3 to 2");
  REFUSED(tenon_full(runtime, SHAPE(0), tenon_scalar_int(300), TENON_INT8, fresh(), NULL),
          "value is 300");
  REFUSED(tenon_embedding(runtime, tensor_from(TENON_INT32, SHAPE(1), (int32_t[]){10}), empty, -1,
                          fresh(), NULL),
          "ids is 10");
  tenon_list slices = {NULL, 0};
  REFUSED(tenon_stack_grad(runtime, counting("cpu", SHAPE(1LL << 40, 0)), 0, &slices, NULL),
          "1048576");
}

Test(calls, the_generic_call_takes_defaults_and_any_letter_case) {
  START(NULL);
  const tenon_op *op;
  size_t index;
  FAILS(tenon_op_find(runtime, "pad3", &op), TENON_NOT_FOUND, "did you mean pad3d?");
  OK(tenon_op_find(runtime, "pad3d", &op));
  FAILS(tenon_op_find_argument(op, "padding", &index), TENON_NOT_FOUND, "did you mean paddings?");
  tenon_value in[] = {{TENON_KIND_TENSOR, .as.tensor = counting("cpu", SHAPE(1, 1, 1, 1, 2))},
                      {TENON_KIND_INT_LIST, .as.ints = INTS(1, 0, 0, 0, 0, 0)},
                      {TENON_KIND_STRING, .as.string = "Circular"}};
  tenon_value out = {TENON_KIND_NONE};
  REFUSED(tenon_call(op, in, 1, &out, 1, NULL), "paddings is missing");
  OK(tenon_call(op, in, 3, &out, 1, NULL));
  HOLDS(out.as.tensor, float, 2, 1, 2);
  in[2].as.string = "wrap";
  REFUSED(tenon_call(op, in, 3, &out, 1, NULL), "mode is 'wrap', but it must be one of constant,");
  in[1] = in[2];
  REFUSED(tenon_call(op, in, 2, &out, 1, NULL), "paddings is a string");
  tenon_value_release(&out);
}

Test(calls, a_supplied_output_must_fit_and_be_writable) {
  START(NULL);
  tenon_tensor *x = counting("cpu", SHAPE(2, 2));
  tenon_tensor *out = counting("cpu", SHAPE(3));
  REFUSED(tenon_flatten(runtime, x, 0, 1, &out, NULL),
          "out is float32 [3], but the result is float32 [4]");
  out = view_of(out, 0, SHAPE(4), INTS(0).items);
  REFUSED(tenon_flatten(runtime, x, 0, 1, &out, NULL), "stride 0");
  static const float constant[4];
  const tenon_buffer buffer = {sizeof buffer, TENON_BUFFER_READ_ONLY, TENON_FLOAT32, SHAPE(4),
                               NULL,          (void *)constant};
  tenon_tensor **frozen = fresh();
  OK(tenon_tensor_wrap(device("cpu"), &buffer, frozen));
  REFUSED(tenon_flatten(runtime, x, 0, 1, frozen, NULL), "read-only");
}

Test(calls, outputs_overlap_only_what_the_schema_allows) {
  START(NULL);
  tenon_tensor *line = counting("cpu", SHAPE(6));
  tenon_tensor *front = view_of(line, 0, SHAPE(4), NULL);
  tenon_tensor *back = view_of(line, 2, SHAPE(4), NULL);
  REFUSED(tenon_flatten(runtime, front, 0, 0, &back, NULL), "out overlaps x");
  REFUSED(tenon_cummax(runtime, front, 0, TENON_INT64, &front, fresh(), NULL), "out overlaps x");
  tenon_list both = {(tenon_tensor *[]){back, front}, 2};
  REFUSED(tenon_stack_grad(runtime, counting("cpu", SHAPE(2, 4)), 0, &both, NULL),
          "x_grad[0] overlaps x_grad[1]");
  HOLDS(line, float, 1, 2, 3, 4, 5, 6);
  tenon_tensor *odd = view_of(line, 1, SHAPE(3), INTS(2).items);
  OK(tenon_flatten(runtime, view_of(line, 0, SHAPE(3), INTS(2).items), 0, 0, &odd, NULL));
  HOLDS(line, float, 1, 1, 3, 3, 5, 5);
}

Test(calls, flatten_in_place_moves_nothing_and_needs_no_kernel) {
  START("TENON_FALLBACK", "error");
  tenon_tensor *x = counting("custom_device", SHAPE(2, 2));
  tenon_tensor **out = fresh();
  OK(tenon_flatten(runtime, x, 0, -1, out, WITH(TENON_CALL_IN_PLACE)));
  OK(tenon_flatten(runtime, x, 0, -1, out, NULL));
  HAS_SHAPE(*out, 4);
  OK(tenon_tensor_write(x, (float[]){5, 6, 7, 8}, 16));
  HOLDS(*out, float, 5, 6, 7, 8);
}

Test(calls, stack_grad_skips_absent_and_empty_outputs_in_place) {
  START(NULL);
  tenon_tensor *grad = counting("cpu", SHAPE(4, 2));
  tenon_tensor *items[5] = {NULL, counting("cpu", SHAPE(0)), counting("xpu_stub", SHAPE(2))};
  OK(tenon_stack_grad(runtime, grad, 0, &(tenon_list){items, 3}, NULL));
  HOLDS(items[2], float, 5, 6);
  REFUSED(tenon_stack_grad(runtime, grad, 0, &(tenon_list){items, 5}, NULL), "has 5 entries");
  tenon_list all = {NULL, 0};
  OK(tenon_stack_grad(runtime, grad, 1, &all, NULL));
  cr_assert_eq(all.count, 2);
  HOLDS(all.items[1], float, 2, 4, 6, 8);
  tenon_list_release(&all);
}

Test(calls, shape_only_arguments_need_no_storage_and_choose_no_device) {
  START(NULL);
  tenon_tensor **shape = fresh();
  tenon_tensor **out = fresh();
  OK(tenon_tensor_shape_only(TENON_INT8, SHAPE(2, 1), shape));
  OK(tenon_flatten_grad(runtime, *shape, counting("cpu", SHAPE(2)), fresh(), NULL));
  REFUSED(tenon_flatten(runtime, *shape, 0, 0, fresh(), NULL), "x is shape-only");
  OK(tenon_flatten_grad(runtime, counting("xpu_stub", SHAPE(2)), counting("cpu", SHAPE(2)), out,
                        NULL));
  cr_assert_eq(tenon_tensor_device(*out), device("cpu"));
}

Test(calls, selected_rows_outputs_follow_their_rules) {
  START(NULL);
  tenon_selected_rows *rows = NULL;
  tenon_selected_rows *merged = NULL;
  OK(tenon_full_sr(runtime, SHAPE(3, 1), tenon_scalar_int(2), TENON_FLOAT32, &rows, NULL));
  cr_assert(tenon_selected_rows_rows(rows).count == 0 && tenon_selected_rows_height(rows) == 3);
  REFUSED(tenon_merge_selected_rows(runtime, rows, &merged, NULL), "x has 0 rows");
  OK(tenon_selected_rows_set_rows(rows, INTS(1LL << 40, 7, 1LL << 40, 300)));
  OK(tenon_selected_rows_set_height(rows, 1LL << 41));
  OK(tenon_full_with_tensor_sr(runtime, counting("xpu_stub", 0, NULL), SHAPE(4, 1), TENON_INT8,
                               &rows, NULL));
  REFUSED(tenon_merge_selected_rows(runtime, rows, &rows, NULL), "cannot work in place");
  OK(tenon_merge_selected_rows(runtime, rows, &merged, NULL));
  cr_assert_eq(tenon_selected_rows_rows(merged).count, 3);
  cr_assert_arr_eq(tenon_selected_rows_rows(merged).items, INTS(7, 300, 1LL << 40).items, 24);
  HOLDS(tenon_selected_rows_value(merged), int8_t, 1, 1, 2);
  tenon_selected_rows_release(rows);
  tenon_selected_rows_release(merged);
}

Test(calls, a_bad_row_or_rate_leaves_the_parameter_untouched) {
  START(NULL);
  tenon_tensor *param = tensor_from(TENON_INT32, SHAPE(2), (int32_t[]){10, 20});
  tenon_tensor *one = counting("cpu", SHAPE(1));
  tenon_selected_rows *grad;
  OK(tenon_selected_rows_create(INTS(0, 2), 2,
                                tensor_from(TENON_INT32, SHAPE(2), (int32_t[]){1, 2}), &grad));
  REFUSED(tenon_sgd_dense_param_sparse_grad(runtime, param, one, grad, &param, NULL),
          "grad.rows[1] is 2");
  OK(tenon_selected_rows_set_rows(grad, INTS(1, 1)));
  REFUSED(tenon_sgd_dense_param_sparse_grad(runtime, param,
                                            tensor_from(TENON_FLOAT32, 0, NULL, (float[]){0.5F}),
                                            grad, &param, NULL),
          "whole number");
  HOLDS(param, int32_t, 10, 20);
  OK(tenon_sgd_dense_param_sparse_grad(runtime, param, one, grad, &param, NULL));
  HOLDS(param, int32_t, 10, 17);
  tenon_selected_rows_release(grad);
}

Test(calls, a_struct_with_no_size_or_unknown_flags_is_refused_and_a_longer_one_is_not) {
  START(NULL);
  tenon_tensor *x = counting("cpu", SHAPE(1));
  tenon_options unsized = {.device = device("xpu_stub")};
  REFUSED(tenon_flatten(runtime, x, 0, 0, fresh(), &unsized), "options->struct_size is 0");
  REFUSED(tenon_flatten(runtime, x, 0, 0, fresh(), WITH(1 << 9)), "options->flags is 0x200");
  REFUSED(tenon_tensor_wrap(unsized.device, &(tenon_buffer){0}, fresh()), "buffer->struct_size");
  REFUSED(tenon_device_memory(unsized.device, &(tenon_memory_stats){0}), "stats->struct_size");
  struct {
    tenon_device_info known;
    int64_t later;
  } info = {{sizeof info}, 7};
  OK(tenon_backend_describe_device(runtime, "cpu", 0, &info.known));
  cr_assert(info.known.name[0] && info.known.struct_size == sizeof info && info.later == 7);
  cr_assert(TENON_HAS(tenon_device_info, &info.known, detail));
  cr_assert_not(TENON_HAS(tenon_options, &unsized, device));
}
