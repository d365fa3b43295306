/* embedding and the sparse SGD on tables that are views. */
#include "fixture.h"

TestSuite(tables, .fini = stop, .timeout = 300);

enum { UNITS = 1200, HEIGHT = 5 };

typedef struct layout {
  int64_t first, width, pitch, step;
} layout;

/* A column slice, every other column, a transpose, both axes reversed, and one column. */
static const layout layouts[] = {
    {3, 37, 50, 1}, {1, 20, 50, 2}, {0, 18, 1, HEIGHT}, {249, 19, -50, -1}, {7, 1, 50, 1}};

static tenon_tensor *view_of(tenon_tensor *storage, int64_t first, shape s,
                             const int64_t *strides) {
  tenon_tensor *view = NULL;
  OK(tenon_tensor_view(storage, first, s.rank, s.extents, strides, &view));
  return keep(view);
}

static void step(tenon_tensor *table, const int64_t rows[3], int64_t height, tenon_tensor *value,
                 tenon_tensor **out) {
  tenon_selected_rows *grad = NULL;
  OK(tenon_selected_rows_create((tenon_ints){rows, 3}, height, value, &grad));
  OK(tenon_sgd_dense_param_sparse_grad(
      runtime, table, upload(TENON_FLOAT32, SHAPE(1), (float[]){2}), grad, out, &on_device));
  tenon_selected_rows_release(grad);
}

/* An element is `parts` floats. */
static void check_layout(layout l, tenon_dtype dtype, int parts) {
  static const int64_t rows[] = {4, 1, 4};
  float all[UNITS], value[UNITS], found[UNITS];
  for (int i = 0; i < UNITS; i++) {
    all[i] = (float)i;
    value[i] = (float)(i % 7 + 1);
  }
  tenon_tensor *storage = upload(dtype, SHAPE(UNITS / parts), all), *out = NULL, *fresh = NULL;
  tenon_tensor *table =
      view_of(storage, l.first, SHAPE(HEIGHT, l.width), (int64_t[]){l.pitch, l.step});
  tenon_tensor *ids = view_of(upload(TENON_INT32, SHAPE(5), (int32_t[]){4, -9, 1, -9, 4}), 0,
                              SHAPE(3), (int64_t[]){2});
  OK(tenon_embedding(runtime, ids, table, -1, &out, &on_device));
  tenon_tensor *grad = upload(dtype, SHAPE(3, l.width), value);
  step(table, rows, HEIGHT, grad, &fresh);
  step(table, rows, HEIGHT, grad, &table);
  for (int pass = 0; pass < 2; pass++) {
    for (int64_t i = 0; i < 3 * l.width * parts; i++) {
      const int64_t row = rows[i / parts / l.width], column = i / parts % l.width;
      float *at = &all[(l.first + row * l.pitch + column * l.step) * parts + i % parts];
      if (pass == 0) {
        found[i] = *at;
      } else {
        *at -= 2 * value[i];
      }
    }
  }
  expect_elements(keep(out), found);
  expect_elements(storage, all);
  void *updated = download(table);
  expect_elements(keep(fresh), updated);
  free(updated);
}

Test(tables, only_the_named_rows_of_a_view_are_read_and_written) {
  for (int gpu = 0; gpu < 2; gpu++) {
    start_with((const char *[]){"TENON_OPENCL_STYLE", gpu ? "gpu" : "cpu", NULL}, NULL);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
      check_layout(layouts[i], TENON_FLOAT32, 1);
      check_layout(layouts[i], TENON_COMPLEX64, 2);
    }
    stop();
  }
}

Test(tables, a_tall_view_is_never_copied) {
  enum { TALL = 1 << 22 };
  static const int64_t rows[] = {TALL - 1, 0, TALL - 1};
  start();
  tenon_tensor *storage = NULL, *out = NULL;
  OK(tenon_full(runtime, 1, (int64_t[]){TALL * INT64_C(4)}, tenon_scalar_int(9), TENON_FLOAT32,
                &storage, &on_device));
  tenon_tensor *table = view_of(keep(storage), 1, SHAPE(TALL, 2), (int64_t[]){4, 2});
  step(table, rows, TALL, upload(TENON_FLOAT32, SHAPE(3, 2), (float[]){1, 2, 3, 4, 5, 6}), &table);
  OK(tenon_embedding(runtime, upload(TENON_INT64, SHAPE(2), rows), table, -1, &out, &on_device));
  expect_elements(keep(out), (float[]){-3, -7, 3, 1});
  tenon_memory_stats stats = {.struct_size = sizeof stats};
  tenon_device_memory(device, &stats);
  cr_expect_lt(stats.peak_bytes, tenon_tensor_bytes(storage) + TALL);
}

Test(tables, the_wide_unsigned_dtypes_are_moved_on_the_device) {
  static const uint64_t bits[] = {UINT64_MAX - 1, 0x8000800080008001};
  static const tenon_dtype dtypes[] = {TENON_UINT16, TENON_UINT32, TENON_UINT64};
  start();
  for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
    const int64_t width = sizeof bits / tenon_dtype_size(dtypes[i]);
    tenon_tensor *row = upload(dtypes[i], SHAPE(width), bits);
    tenon_tensor *table = NULL, *found = NULL, *flat = NULL;
    OK(tenon_stack(runtime, (tenon_list){(tenon_tensor *[]){row, row}, 2}, 0, &table, &on_device));
    OK(tenon_embedding(runtime, upload(TENON_INT32, SHAPE(1), (int32_t[]){1}), keep(table), -1,
                       &found, &on_device));
    OK(tenon_flatten(runtime, keep(found), 0, -1, &flat, &on_device));
    expect_elements(keep(flat), bits);
  }
}
