/* Small cases worked by hand. */
#include "fixture.h"

OP_SUITE(examples);

#define F32 TENON_FLOAT32

Test(examples, flatten_merges_axes_and_its_gradient_restores_them) {
  tenon_tensor *x = tensor_of(F32, INTS(1, 2, 3), VALUES(1, 2, 3, 4, 5, -0.0));
  tenon_tensor **out = slot();
  tenon_tensor **back = slot();
  OK(tenon_flatten(runtime, x, 1, 2, out, NULL));
  EXPECT(*out, INTS(1, 6), VALUES(1, 2, 3, 4, 5, -0.0));
  OK(tenon_flatten_grad(runtime, x, *out, back, NULL));
  EXPECT(*back, INTS(1, 2, 3), VALUES(1, 2, 3, 4, 5, -0.0));
}

Test(examples, stack_interleaves_on_the_last_axis) {
  tenon_tensor *x[] = {tensor_of(F32, INTS(3), VALUES(1, 2, 3)),
                       tensor_of(F32, INTS(3), VALUES(4, 5, 6))};
  tenon_tensor **out = slot();
  OK(tenon_stack(runtime, (tenon_list){x, 2}, -1, out, NULL));
  EXPECT(*out, INTS(3, 2), VALUES(1, 4, 2, 5, 3, 6));
}

Test(examples, stack_takes_thousands_of_inputs) {
  enum { COUNT = 3000 };
  static tenon_tensor *x[COUNT];
  tenon_tensor *kinds[] = {tensor_of(TENON_INT16, INTS(2), VALUES(1, 2)),
                           tensor_of(TENON_INT16, INTS(2), VALUES(3, 4))};
  for (int k = 0; k < COUNT; k++) {
    x[k] = kinds[k % 7 == 0];
  }
  tenon_tensor **out = slot();
  OK(tenon_stack(runtime, (tenon_list){x, COUNT}, 1, out, NULL));
  const int16_t *values = bytes_of(*out);
  for (int i = 0; i < 2 * COUNT; i++) {
    cr_assert_eq(values[i], (i % COUNT % 7 == 0 ? 3 : 1) + i / COUNT);
  }
}

Test(examples, stack_grad_keeps_slices_in_place_around_an_absent_one) {
  tenon_tensor *x_grad[] = {tensor_of(F32, INTS(2), VALUES(0)), NULL,
                            tensor_of(F32, INTS(2), VALUES(0))};
  OK(tenon_stack_grad(runtime, tensor_of(F32, INTS(2, 3), VALUES(1, 2, 3, 4, 5, 6)), 1,
                      &(tenon_list){x_grad, 3}, NULL));
  EXPECT(x_grad[0], INTS(2), VALUES(1, 4));
  EXPECT(x_grad[2], INTS(2), VALUES(3, 6));
}

Test(examples, the_two_zeros_tie_and_the_later_wins) {
  tenon_tensor **out = slot();
  tenon_tensor **indices = slot();
  OK(tenon_cummin(runtime, tensor_of(F32, INTS(4), VALUES(1, -0.0, 0.0, 2)), 0, TENON_INT32, out,
                  indices, NULL));
  EXPECT(*out, INTS(4), VALUES(1, -0.0, 0.0, 0.0));
  EXPECT(*indices, INTS(4), VALUES(0, 1, 2, 2));
}

Test(examples, a_scan_of_rank_0_is_itself) {
  tenon_tensor **out = slot();
  tenon_tensor **indices = slot();
  OK(tenon_cummax(runtime, tensor_of(F32, RANK_0, VALUES(7)), -1, TENON_INT64, out, indices, NULL));
  EXPECT(*out, RANK_0, VALUES(7));
  EXPECT(*indices, RANK_0, VALUES(0));
}

Test(examples, a_scan_starts_from_the_extreme_integer) {
  int64_t x[100];
  for (int i = 0; i < 100; i++) {
    x[i] = i == 90 ? INT64_MIN + 1 : INT64_MIN;
  }
  tenon_tensor **indices = slot();
  OK(tenon_cummax(runtime, tensor_of_bytes(TENON_INT64, INTS(100), x), 0, TENON_INT64, slot(),
                  indices, NULL));
  const int64_t *found = bytes_of(*indices);
  for (int i = 0; i < 100; i++) {
    cr_assert_eq(found[i], i < 90 ? i : 90);
  }
}

Test(examples, cummax_grad_adds_at_unsorted_indices_from_plus_zero) {
  tenon_tensor *grad = tensor_of(F32, INTS(4), VALUES(1, 2, 4, -0.0));
  tenon_tensor **x_grad = slot();
  OK(tenon_cummax_grad(runtime, grad, tensor_of(TENON_INT64, INTS(4), VALUES(2, 0, 2, 3)), grad, 0,
                       x_grad, NULL));
  EXPECT(*x_grad, INTS(4), VALUES(2, 0, 5, 0));
}

Test(examples, an_index_out_of_range_is_an_error_anywhere_on_any_axis) {
  static int64_t indices[40 * 40];
  const int64_t bad[] = {-1, 40, INT64_MIN, (int64_t)1 << 32};
  const int places[] = {0, 39, 817, 40 * 40 - 1};
  tenon_tensor *grad = tensor_of(F32, INTS(40, 40), VALUES(1));
  for (int i = 0; i < 32; i++) {
    indices[places[i % 4]] = bad[i / 4 % 4];
    REFUSED(tenon_cummax_grad(runtime, grad, tensor_of_bytes(TENON_INT64, INTS(40, 40), indices),
                              grad, i / 16, slot(), NULL),
            "ind");
    indices[places[i % 4]] = 0;
  }
}

static tenon_tensor *padded_line(int32_t mode, int64_t left, int64_t right) {
  tenon_tensor **out = slot();
  OK(tenon_pad3d(runtime, tensor_of(F32, INTS(1, 1, 1, 1, 4), VALUES(1, 2, 3, 4)),
                 INTS(left, right, 0, 0, 0, 0).items, mode, tenon_scalar_int(9), TENON_NCDHW, out,
                 NULL));
  return *out;
}

Test(examples, pad3d_pads_a_line_in_each_mode) {
  EXPECT(padded_line(TENON_PAD_CONSTANT, 2, 1), INTS(1, 1, 1, 1, 7), VALUES(9, 9, 1, 2, 3, 4, 9));
  EXPECT(padded_line(TENON_PAD_REFLECT, 2, 1), INTS(1, 1, 1, 1, 7), VALUES(3, 2, 1, 2, 3, 4, 3));
  EXPECT(padded_line(TENON_PAD_REPLICATE, 2, 1), INTS(1, 1, 1, 1, 7), VALUES(1, 1, 1, 2, 3, 4, 4));
  EXPECT(padded_line(TENON_PAD_CIRCULAR, 2, 1), INTS(1, 1, 1, 1, 7), VALUES(3, 4, 1, 2, 3, 4, 1));
}

Test(examples, circular_pads_crop_and_wrap_by_one_formula) {
  EXPECT(padded_line(TENON_PAD_CIRCULAR, -1, 1), INTS(1, 1, 1, 1, 4), VALUES(2, 3, 4, 1));
  EXPECT(padded_line(TENON_PAD_CIRCULAR, 5, 0), INTS(1, 1, 1, 1, 9),
         VALUES(4, 1, 2, 3, 4, 1, 2, 3, 4));
}

Test(examples, pads_that_nearly_overflow_but_cancel_work) {
  const int64_t huge = ((int64_t)1 << 62) - 1;
  const tenon_ints line = INTS(1, 1, 1, 1, 4);
  EXPECT(padded_line(TENON_PAD_CONSTANT, huge, -huge), line, VALUES(9, 9, 9, 9));
  EXPECT(padded_line(TENON_PAD_REPLICATE, -huge, huge), line, VALUES(4, 4, 4, 4));
  EXPECT(padded_line(TENON_PAD_CIRCULAR, huge, -huge), line, VALUES(2, 3, 4, 1));
  tenon_tensor *grad = tensor_of(F32, INTS(1, 1, 1, 2, 2), VALUES(1, 2, 3, 4));
  tenon_tensor **x_grad = slot();
  OK(tenon_pad3d_grad(runtime, grad, grad, INTS(huge, -huge, -huge, huge, 0, 0).items,
                      TENON_PAD_REPLICATE, TENON_NCDHW, x_grad, NULL));
  EXPECT(*x_grad, INTS(1, 1, 1, 2, 2), VALUES(0, 0, 10, 0));
}

Test(examples, an_empty_side_of_pad3d_gives_the_constant_or_zeros) {
  tenon_tensor *empty = tensor_of(F32, INTS(1, 1, 1, 1, 0), NO_VALUES);
  tenon_tensor **out = slot();
  tenon_tensor **x_grad = slot();
  OK(tenon_pad3d(runtime, empty, INTS(1, 1, 0, 0, 0, 0).items, TENON_PAD_CONSTANT,
                 tenon_scalar_int(5), TENON_NCDHW, out, NULL));
  EXPECT(*out, INTS(1, 1, 1, 1, 2), VALUES(5, 5));
  OK(tenon_pad3d_grad(runtime, *out, empty, INTS(-1, -1, 0, 0, 0, 0).items, TENON_PAD_REPLICATE,
                      TENON_NCDHW, x_grad, NULL));
  EXPECT(*x_grad, INTS(1, 1, 1, 1, 2), VALUES(0, 0));
}

Test(examples, a_sum_of_one_term_keeps_every_16_bit_value) {
  static uint16_t all[1 << 16];
  const tenon_dtype dtypes[] = {TENON_FLOAT16, TENON_BFLOAT16};
  const int infinities[] = {0x7c00, 0x7f80};
  for (int i = 0; i < 1 << 16; i++) {
    all[i] = (uint16_t)i;
  }
  for (int d = 0; d < 2; d++) {
    tenon_selected_rows **merged = rows_slot();
    OK(tenon_merge_selected_rows(
        runtime, rows_of(INTS(0), 1, tensor_of_bytes(dtypes[d], INTS(1, 1 << 16), all)), merged,
        NULL));
    const uint16_t *sums = bytes_of(tenon_selected_rows_value(*merged));
    int wrong = 0;
    for (int i = 0; i < 1 << 16; i++) {
      wrong += (i & 0x7fff) > infinities[d] ? (sums[i] & 0x7fff) <= infinities[d]
                                            : sums[i] != (i == 0x8000 ? 0 : i);
    }
    cr_assert_eq(wrong, 0, "%d %s values changed", wrong, tenon_dtype_name(dtypes[d]));
  }
}

Test(examples, float16_sums_round_to_even_and_overflow_to_infinity) {
  tenon_tensor *value =
      tensor_of(TENON_FLOAT16, INTS(2, 4), VALUES(2048, 2050, 65504, 65504, 1, 1, 15, 16));
  tenon_selected_rows **merged = rows_slot();
  OK(tenon_merge_selected_rows(runtime, rows_of(INTS(3, 3), 4, value), merged, NULL));
  EXPECT(tenon_selected_rows_value(*merged), INTS(1, 4), VALUES(2048, 2052, 65504, INFINITY));
}

Test(examples, embedding_gives_zeros_for_the_padding_id_and_refuses_a_bad_one) {
  tenon_tensor *weight = tensor_of(F32, INTS(3, 2), VALUES(1, 2, 3, 4, 5, 6));
  tenon_tensor **out = slot();
  OK(tenon_embedding(runtime, tensor_of(TENON_INT32, INTS(3), VALUES(2, 1, 0)), weight, 1, out,
                     NULL));
  EXPECT(*out, INTS(3, 2), VALUES(5, 6, 0, 0, 1, 2));
  REFUSED(tenon_embedding(runtime, tensor_of(TENON_INT64, INTS(2), VALUES(0, 3)), weight, -1,
                          slot(), NULL),
          "id");
  REFUSED(tenon_embedding(runtime, tensor_of(TENON_INT32, INTS(1), VALUES(-1)), weight, -1, slot(),
                          NULL),
          "id");
}

Test(examples, sgd_sums_repeats_and_leaves_other_rows_alone) {
  tenon_tensor *param = tensor_of(F32, INTS(3, 1), VALUES(10, -0.0, 30));
  tenon_selected_rows *grad =
      rows_of(INTS(2, 0, 2), 3, tensor_of(F32, INTS(3, 1), VALUES(2, 4, 6)));
  OK(tenon_sgd_dense_param_sparse_grad(runtime, param, tensor_of(F32, INTS(1), VALUES(0.5)), grad,
                                       &param, NULL));
  EXPECT(param, INTS(3, 1), VALUES(8, -0.0, 26));
}

Test(examples, sgd_rounds_once) {
  /* The exact result is just above a float16 tie; a float32 on the way would land on the tie. */
  tenon_tensor *param = tensor_of(TENON_FLOAT16, INTS(1), VALUES(2048));
  tenon_selected_rows *grad = rows_of(INTS(0), 1, tensor_of(TENON_FLOAT16, INTS(1), VALUES(-1)));
  OK(tenon_sgd_dense_param_sparse_grad(runtime, param, tensor_of(F32, RANK_0, VALUES(1 + 0x1p-20)),
                                       grad, &param, NULL));
  EXPECT(param, INTS(1), VALUES(2050));
}

Test(examples, sgd_multiplies_by_a_complex_rate) {
  tenon_tensor *param = tensor_of_bytes(TENON_COMPLEX64, INTS(1), (float[]){10, 20});
  tenon_selected_rows *grad =
      rows_of(INTS(0), 1, tensor_of_bytes(TENON_COMPLEX64, INTS(1), (float[]){3, 4}));
  OK(tenon_sgd_dense_param_sparse_grad(runtime, param,
                                       tensor_of_bytes(TENON_COMPLEX64, RANK_0, (float[]){1, 2}),
                                       grad, &param, NULL));
  const float *parts = bytes_of(param);
  cr_assert(parts[0] == 15 && parts[1] == 10);
}
