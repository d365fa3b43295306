/* Every op on more than 2^31 one-byte elements, checked to the last. Needs about 14 GB: the indices
 * of a scan take four bytes each. */
#include "ops/fixture.h"

OP_SUITE(huge);

/* 2^31 + 2^16 elements. */
#define ROWS ((int64_t)32769)
#define COLUMNS ((int64_t)65536)
#define COUNT (ROWS * COLUMNS)

static uint8_t *data_of(tenon_tensor *tensor) {
  void *data = NULL;
  OK(tenon_tensor_data(tensor, &data));
  return data;
}

/* Element i is i % PERIOD. It is prime, so that an offset which wraps at 2^31 or 2^32 shows. */
enum { PERIOD = 251 };

static tenon_tensor *ramp(tenon_ints shape) {
  tenon_device *device = NULL;
  tenon_tensor **tensor = slot();
  OK(tenon_device_get(runtime, "cpu", &device));
  OK(tenon_tensor_create(device, TENON_UINT8, (int32_t)shape.count, shape.items, tensor));
  uint8_t *data = data_of(*tensor);
  const int64_t count = tenon_tensor_count(*tensor);
  for (int i = 0; i < PERIOD; i++) {
    data[i] = (uint8_t)i;
  }
  for (int64_t done = PERIOD; done < count; done *= 2) {
    memcpy(data + done, data, (size_t)(done < count - done ? done : count - done));
  }
  return *tensor;
}

#define EXPECT_EACH(first, end, condition)                                                         \
  do {                                                                                             \
    int64_t i = (first);                                                                           \
    while (i < (end) && (condition)) {                                                             \
      i++;                                                                                         \
    }                                                                                              \
    cr_assert_eq(i, (end), "wrong at %lld", (long long)i);                                         \
  } while (0)

Test(huge, full_and_flatten) {
  tenon_tensor **out = slot();
  OK(tenon_full(runtime, 1, INTS(COUNT).items, tenon_scalar_int(255), TENON_UINT8, out, NULL));
  const uint8_t *result = data_of(*out);
  cr_assert(result[0] == 255 && memcmp(result, result + 1, COUNT - 1) == 0);
  tenon_tensor *x = ramp(INTS(ROWS, COLUMNS));
  OK(tenon_flatten(runtime, x, 0, 1, out, NULL));
  cr_assert_eq(memcmp(result, data_of(x), COUNT), 0);
}

Test(huge, stack_and_its_gradient) {
  tenon_tensor **again = slot();
  for (int axis = 0; axis < 2; axis++) {
    tenon_tensor *whole = ramp(axis ? INTS(COUNT / 2, 2) : INTS(2, COUNT / 2));
    tenon_list slices = {NULL, 0};
    OK(tenon_stack_grad(runtime, whole, axis, &slices, NULL));
    const uint8_t *all = data_of(whole);
    const uint8_t *second = data_of(slices.items[1]);
    EXPECT_EACH(0, COUNT / 2, second[i] == all[axis ? 2 * i + 1 : COUNT / 2 + i]);
    OK(tenon_stack(runtime, slices, axis, again, NULL));
    cr_assert_eq(memcmp(data_of(*again), all, COUNT), 0);
    tenon_list_release(&slices);
    tenon_tensor_release(*again);
    *again = NULL;
  }
}

Test(huge, pad3d_and_its_gradient_on_one_row) {
  const int64_t paddings[6] = {1, 2};
  tenon_tensor *x = ramp(INTS(1, 1, 1, 1, COUNT));
  tenon_tensor **out = slot();
  tenon_tensor **x_grad = slot();
  OK(tenon_pad3d(runtime, x, paddings, TENON_PAD_CIRCULAR, tenon_scalar_int(0), TENON_NCDHW, out,
                 NULL));
  const uint8_t *in = data_of(x);
  const uint8_t *padded = data_of(*out);
  cr_assert(padded[0] == in[COUNT - 1] && padded[COUNT + 2] == 1);
  cr_assert_eq(memcmp(padded + 1, in, COUNT), 0);
  OK(tenon_pad3d_grad(runtime, x, *out, paddings, TENON_PAD_CIRCULAR, TENON_NCDHW, x_grad, NULL));
  const uint8_t *sums = data_of(*x_grad);
  cr_assert(sums[1] == 2 && sums[COUNT - 1] == (uint8_t)(2 * in[COUNT - 1]));
  cr_assert_eq(memcmp(sums + 2, in + 2, COUNT - 3), 0);
}

Test(huge, cummax_and_its_gradient_on_rows_and_columns) {
  tenon_tensor *x = ramp(INTS(ROWS, COLUMNS));
  tenon_tensor **out = slot();
  tenon_tensor **indices = slot();
  const uint8_t *in = data_of(x);
  for (int axis = 0; axis < 2; axis++) {
    OK(tenon_cummax(runtime, x, axis, TENON_INT32, out, indices, NULL));
    const uint8_t *result = data_of(*out);
    const int32_t *index = (const int32_t *)data_of(*indices);
    const int64_t step = axis ? 1 : COLUMNS;
#define POSITION(i) (axis ? (i) % COLUMNS : (i) / COLUMNS)
    EXPECT_EACH(0, COUNT,
                POSITION(i) == 0 || in[i] >= result[i - step]
                    ? result[i] == in[i] && index[i] == POSITION(i)
                    : result[i] == result[i - step] && index[i] == index[i - step]);

    /* Checks the last line, which ends past 2^31, or lies wholly past it. */
    static uint8_t sums[COLUMNS];
    const int64_t extent = axis ? COLUMNS : ROWS;
    const int64_t first = COUNT - 1 - (extent - 1) * step;
    memset(sums, 0, sizeof sums);
    for (int64_t i = 0; i < extent; i++) {
      sums[index[first + i * step]] += in[first + i * step];
    }
    OK(tenon_cummax_grad(runtime, x, *indices, x, axis, out, NULL));
    EXPECT_EACH(0, extent, result[first + i * step] == sums[i]);
  }
}

Test(huge, the_sparse_ops_reach_the_last_row) {
  tenon_tensor *table = ramp(INTS(ROWS, COLUMNS));
  tenon_tensor **row = slot();
  const uint8_t *last = data_of(table) + COUNT - COLUMNS;
  OK(tenon_embedding(runtime, tensor_of(TENON_INT32, INTS(1), VALUES(ROWS - 1)), table, -1, row,
                     NULL));
  cr_assert_eq(memcmp(data_of(*row), last, COLUMNS), 0);
  OK(tenon_sgd_dense_param_sparse_grad(runtime, table, tensor_of(TENON_INT32, RANK_0, VALUES(1)),
                                       rows_of(INTS(ROWS - 1), ROWS, *row), &table, NULL));
  EXPECT_EACH(0, COLUMNS, last[i] == 0);
  cr_assert_eq(last[-1], (COUNT - COLUMNS - 1) % PERIOD);
}
