/* Cases that similar software has got wrong. Those too big for every run are in large.c and huge.c.
 */
#include "fixture.h"

OP_SUITE(field_reports);

static const tenon_dtype floats[] = {TENON_FLOAT16, TENON_BFLOAT16, TENON_FLOAT32, TENON_FLOAT64};

Test(field_reports, nan_sticks_and_a_later_nan_moves_the_index) {
  for (int i = 0; i < 4; i++) {
    tenon_tensor **out = slot();
    tenon_tensor **indices = slot();
    OK(tenon_cummax(runtime, tensor_of(floats[i], INTS(5), VALUES(1, 3, NAN, 5, 4)), 0, TENON_INT64,
                    out, indices, NULL));
    EXPECT(*out, INTS(5), VALUES(1, 3, NAN, NAN, NAN));
    EXPECT(*indices, INTS(5), VALUES(0, 1, 2, 2, 2));
    OK(tenon_cummin(runtime, tensor_of(floats[i], INTS(5), VALUES(1, NAN, -INFINITY, -NAN, 0)), 0,
                    TENON_INT64, out, indices, NULL));
    EXPECT(*indices, INTS(5), VALUES(0, 1, 1, 3, 3));
  }
}

Test(field_reports, a_tie_takes_the_later_index) {
  tenon_tensor **indices = slot();
  OK(tenon_cummax(runtime, tensor_of(TENON_INT32, INTS(3), VALUES(1)), 0, TENON_INT64, slot(),
                  indices, NULL));
  EXPECT(*indices, INTS(3), VALUES(0, 1, 2));
}

Test(field_reports, a_transposed_view_scans_as_its_copy_does) {
  tenon_tensor *base =
      tensor_of(TENON_FLOAT32, INTS(4, 10), VALUES(3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9));
  tenon_tensor *view = view_of(base, 0, INTS(10, 4), INTS(1, 10));
  tenon_tensor *copy = tensor_of_bytes(TENON_FLOAT32, INTS(10, 4), bytes_of(view));
  for (int axis = 0; axis < 2; axis++) {
    tenon_tensor **results[] = {slot(), slot(), slot(), slot()};
    OK(tenon_cummax(runtime, view, axis, TENON_INT32, results[0], results[1], NULL));
    OK(tenon_cummax(runtime, copy, axis, TENON_INT32, results[2], results[3], NULL));
    cr_assert_arr_eq(bytes_of(*results[0]), bytes_of(*results[2]), 160);
    cr_assert_arr_eq(bytes_of(*results[1]), bytes_of(*results[3]), 160);
  }
}

Test(field_reports, an_empty_scan_keeps_its_shape) {
  for (int axis = 0; axis < 2; axis++) {
    tenon_tensor **out = slot();
    tenon_tensor **indices = slot();
    OK(tenon_cummin(runtime, tensor_of(TENON_FLOAT32, INTS(10, 0), NO_VALUES), axis, TENON_INT64,
                    out, indices, NULL));
    EXPECT(*out, INTS(10, 0), NO_VALUES);
    EXPECT(*indices, INTS(10, 0), NO_VALUES);
  }
}

Test(field_reports, impossible_pads_are_errors) {
  tenon_tensor *x = tensor_of(TENON_FLOAT32, INTS(1, 1, 4, 4, 4), VALUES(1));
  for (int side = 0; side < 6; side++) {
    int64_t paddings[6] = {0};
    paddings[side] = 4;
    REFUSED(tenon_pad3d(runtime, x, paddings, TENON_PAD_REFLECT, tenon_scalar_int(0), TENON_NCDHW,
                        slot(), NULL),
            "paddings");
    paddings[side] = -8353862602220610428;
    for (int mode = 0; mode < 4; mode++) {
      REFUSED(
          tenon_pad3d(runtime, x, paddings, mode, tenon_scalar_int(0), TENON_NCDHW, slot(), NULL),
          "paddings");
    }
  }
}

Test(field_reports, full_keeps_the_largest_int64) {
  tenon_tensor **out = slot();
  OK(tenon_full(runtime, 1, INTS(3).items, tenon_scalar_int(INT64_MAX), TENON_INT64, out, NULL));
  cr_assert_arr_eq(bytes_of(*out), INTS(INT64_MAX, INT64_MAX, INT64_MAX).items, 24);
}

Test(field_reports, empty_tensors_stack) {
  tenon_tensor *empty = tensor_of(TENON_FLOAT32, INTS(2, 0), NO_VALUES);
  tenon_tensor **out = slot();
  OK(tenon_stack(runtime, (tenon_list){(tenon_tensor *[]){empty, empty}, 2}, 0, out, NULL));
  EXPECT(*out, INTS(2, 2, 0), NO_VALUES);
}

Test(field_reports, column_views_stack) {
  tenon_tensor *base = tensor_of(TENON_FLOAT32, INTS(1, 2), VALUES(1, 2));
  tenon_tensor *columns[] = {view_of(base, 0, INTS(1), INTS(2)),
                             view_of(base, 1, INTS(1), INTS(2))};
  tenon_tensor **out = slot();
  OK(tenon_stack(runtime, (tenon_list){columns, 2}, 0, out, NULL));
  EXPECT(*out, INTS(2, 1), VALUES(1, 2));
}

Test(field_reports, a_row_past_the_height_leaves_the_parameter_untouched) {
  tenon_tensor *param = tensor_of(TENON_FLOAT32, INTS(2, 1), VALUES(1, 2));
  tenon_tensor *rate = tensor_of(TENON_FLOAT32, INTS(1), VALUES(1));
  const int64_t bad_rows[] = {2, 3, -1};
  for (int i = 0; i < 3; i++) {
    tenon_selected_rows *grad =
        rows_of(INTS(0, bad_rows[i]), 2, tensor_of(TENON_FLOAT32, INTS(2, 1), VALUES(5)));
    REFUSED(tenon_sgd_dense_param_sparse_grad(runtime, param, rate, grad, &param, NULL), "rows");
    EXPECT(param, INTS(2, 1), VALUES(1, 2));
  }
}

/* In 16 bits, adding 1 stops having any effect at 2048 or at 256. */
Test(field_reports, thousands_of_small_16_bit_terms_do_not_stall) {
  enum { TERMS = 4096 };
  static const int64_t rows[TERMS];
  for (int i = 0; i < 2; i++) {
    tenon_tensor *ones = tensor_of(floats[i], INTS(TERMS), VALUES(1));
    for (int target = 0; target < 2; target++) {
      tenon_tensor **x_grad = slot();
      OK(tenon_cummax_grad(runtime, ones, tensor_of(TENON_INT64, INTS(TERMS), VALUES(target)), ones,
                           0, x_grad, NULL));
      EXPECT(view_of(*x_grad, target, INTS(1), INTS(1)), INTS(1), VALUES(TERMS));
    }

    tenon_tensor *one = tensor_of(floats[i], INTS(1, 1, 1, 1, 1), VALUES(0));
    tenon_tensor **sum = slot();
    OK(tenon_pad3d_grad(runtime, one, tensor_of(floats[i], INTS(1, 1, 16, 16, 16), VALUES(1)),
                        INTS(7, 8, 15, 0, 0, 15).items, TENON_PAD_REPLICATE, TENON_NCDHW, sum,
                        NULL));
    EXPECT(*sum, INTS(1, 1, 1, 1, 1), VALUES(TERMS));

    tenon_selected_rows *grad = rows_of((tenon_ints){rows, TERMS}, 1, ones);
    tenon_selected_rows **merged = rows_slot();
    OK(tenon_merge_selected_rows(runtime, grad, merged, NULL));
    EXPECT(tenon_selected_rows_value(*merged), INTS(1), VALUES(TERMS));

    tenon_tensor *param = tensor_of(floats[i], INTS(1), VALUES(0));
    OK(tenon_sgd_dense_param_sparse_grad(
        runtime, param, tensor_of(TENON_FLOAT32, RANK_0, VALUES(1)), grad, &param, NULL));
    EXPECT(param, INTS(1), VALUES(-TERMS));
  }
}
