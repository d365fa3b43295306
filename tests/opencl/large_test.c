/* More than 2^31 elements, checked at both ends and on both sides of 2^31. Needs about 13 GB. */
#include "fixture.h"

#define HALF ((INT64_C(1) << 30) + 24)
#define COUNT (2 * HALF)
#define EDGE (INT64_C(1) << 31)

static const int64_t marks[] = {0, EDGE - 1, EDGE, COUNT - 1};
static tenon_tensor *x;

static tenon_tensor *view_of(tenon_tensor *base, int64_t offset, shape s) {
  tenon_tensor *view = NULL;
  OK(tenon_tensor_view(base, offset, s.rank, s.extents, NULL, &view));
  return keep(view);
}

static int64_t element(tenon_tensor *tensor, int64_t at) {
  int64_t value = 0;
  OK(tenon_tensor_read(view_of(tensor, at, SHAPE(1)), &value,
                       tenon_dtype_size(tenon_tensor_dtype(tensor))));
  return value;
}

/* x is all ones, but mark k holds 10 + k. */
static void make_x(void) {
  start();
  if (tenon_device_describe(device)->max_allocation < COUNT + 64) {
    cr_skip_test("the device allows no allocation of more than 2^31 bytes");
  }
  OK(tenon_full(runtime, 1, (int64_t[]){COUNT}, tenon_scalar_int(1), TENON_UINT8, &x, &on_device));
  keep(x);
  cr_assert_eq(element(x, COUNT - 1), 1);
  for (size_t k = 0; k < COUNT_OF(marks); k++) {
    OK(tenon_tensor_write(view_of(x, marks[k], SHAPE(1)), (uint8_t[]){10 + k}, 1));
  }
}

static void expect_marks(tenon_tensor *tensor, int64_t shift) {
  for (size_t k = 0; k < COUNT_OF(marks); k++) {
    cr_assert_eq(element(tensor, marks[k] + shift), 10 + (int64_t)k, "mark %zu", k);
  }
  cr_assert_eq(element(tensor, EDGE + 1 + shift), 1);
}

TestSuite(large, .fini = stop, .timeout = 600);

Test(large, flatten) {
  make_x();
  tenon_tensor *out = NULL;
  OK(tenon_flatten(runtime, x, 0, 0, &out, &on_device));
  expect_marks(keep(out), 0);
}

Test(large, stack) {
  make_x();
  tenon_tensor *halves[] = {view_of(x, 0, SHAPE(HALF)), view_of(x, HALF, SHAPE(HALF))}, *out = NULL;
  OK(tenon_stack(runtime, (tenon_list){halves, 2}, 1, &out, &on_device));
  cr_assert_eq(element(keep(out), COUNT - 1), 13);
  cr_assert_eq(element(out, 2 * (EDGE - HALF) + 1), 12);
  cr_assert_eq(element(out, COUNT - 2), 1);
}

Test(large, pad3d_and_its_gradient) {
  make_x();
  tenon_tensor *volume = view_of(x, 0, SHAPE(1, 1, 1, 1, COUNT)), *out = NULL;
  const int64_t paddings[] = {3, 2, 0, 0, 0, 0};
  OK(tenon_pad3d(runtime, volume, paddings, TENON_PAD_CIRCULAR, tenon_scalar_int(0), TENON_NCDHW,
                 &out, &on_device));
  expect_marks(keep(out), 3);
  cr_assert_eq(element(out, 2), 13);
  cr_assert_eq(element(out, COUNT + 3), 10);
  OK(tenon_pad3d_grad(runtime, volume, out, paddings, TENON_PAD_CIRCULAR, TENON_NCDHW, &volume,
                      &on_device));
  cr_assert_eq(element(x, 0), 20);
  cr_assert_eq(element(x, EDGE), 12);
  cr_assert_eq(element(x, COUNT - 1), 26);
}

Test(large, embedding_and_sgd) {
  make_x();
  tenon_tensor *table = view_of(x, 0, SHAPE(COUNT, 1)), *out = NULL;
  OK(tenon_embedding(runtime, upload(TENON_INT64, SHAPE(4), marks), table, -1, &out, &on_device));
  expect_elements(keep(out), (uint8_t[]){10, 11, 12, 13});
  tenon_selected_rows *grad = NULL;
  OK(tenon_selected_rows_create((tenon_ints){marks, 4}, COUNT, out, &grad));
  OK(tenon_sgd_dense_param_sparse_grad(
      runtime, table, upload(TENON_INT64, SHAPE(1), &(int64_t){-2}), grad, &table, &on_device));
  tenon_selected_rows_release(grad);
  cr_assert_eq(element(x, EDGE), 36);
  cr_assert_eq(element(x, COUNT - 1), 39);
}

Test(large, elementwise_ops_and_reductions) {
  make_x();
  tenon_tensor *sum = NULL, *place = NULL;
  OK(tenon_add(runtime, x, x, &x, &on_device));
  cr_assert_eq(element(x, EDGE), 24);
  cr_assert_eq(element(x, EDGE + 1), 2);
  OK(tenon_argmax(runtime, x, 0, 1, &place, &on_device));
  cr_assert_eq(element(keep(place), 0), COUNT - 1);
  OK(tenon_sum(runtime, x, (tenon_ints){0}, 1, &sum, &on_device));
  cr_assert_eq(element(keep(sum), 0), (uint8_t)(2 * (COUNT + 9 + 10 + 11 + 12)));
}

/* The indices take four bytes each, so this stops at the device's limit: 2^31 on PoCL with 24 GB.
 */
Test(large, cummax_and_its_gradient_up_to_the_allocation_limit) {
  make_x();
  const int64_t most = tenon_device_describe(device)->max_allocation / (2 * sizeof(int32_t));
  const int64_t half = most < HALF ? most : HALF, last = 2 * half - 1;
  OK(tenon_tensor_write(view_of(x, last - 3, SHAPE(4)), (uint8_t[]){50, 1, 2, 60}, 4));
  tenon_tensor *rows = view_of(x, 0, SHAPE(2, half)), *out = NULL, *indices = NULL;
  OK(tenon_cummax(runtime, rows, 1, TENON_INT32, &out, &indices, &on_device));
  cr_assert_eq(element(keep(out), last - 1), 50);
  cr_assert_eq(element(keep(indices), last - 1), half - 4);
  cr_assert_eq(element(indices, last), half - 1);
  OK(tenon_cummax_grad(runtime, rows, indices, rows, 1, &out, &on_device));
  cr_assert_eq(element(out, last - 3), 53);
  cr_assert_eq(element(out, last), 60);
}
