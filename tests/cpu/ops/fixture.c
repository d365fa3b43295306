#include "fixture.h"

#include <stdlib.h>

enum { SLOTS = 4096 };

tenon_runtime *runtime;
static tenon_tensor *tensors[SLOTS];
static tenon_selected_rows *selections[SLOTS];
static void *copies[SLOTS];
static size_t used;

void case_failed(const char *label, const char *what) {
  cr_assert_fail("%s: %s", label, what);
  abort();
}

void fixture_start(void) { OK(tenon_runtime_create(NULL, &runtime)); }

void fixture_stop(void) {
  for (size_t i = 0; i < used; i++) {
    tenon_tensor_release(tensors[i]);
    tenon_selected_rows_release(selections[i]);
    free(copies[i]);
  }
  tenon_runtime_release(runtime);
}

static size_t next_slot(void) {
  if (used == SLOTS) {
    case_failed("the fixture", "out of slots");
  }
  return used++;
}

tenon_tensor **slot(void) { return &tensors[next_slot()]; }

tenon_selected_rows **rows_slot(void) { return &selections[next_slot()]; }

static char *room(size_t bytes) {
  char *memory = malloc(bytes + 1);
  if (!memory) {
    case_failed("the fixture", "out of memory");
  }
  copies[next_slot()] = memory;
  return memory;
}

tenon_tensor *tensor_of_bytes(tenon_dtype dtype, tenon_ints shape, const void *bytes) {
  tenon_device *device = NULL;
  tenon_tensor **tensor = slot();
  OK(tenon_device_get(runtime, NULL, &device));
  OK(tenon_tensor_create(device, dtype, (int32_t)shape.count, shape.items, tensor));
  OK(tenon_tensor_write(*tensor, bytes, tenon_tensor_bytes(*tensor)));
  return *tensor;
}

tenon_tensor *tensor_of(tenon_dtype dtype, tenon_ints shape, const double *values, size_t count) {
  const size_t size = tenon_dtype_size(dtype);
  size_t total = 1;
  for (int64_t i = 0; i < shape.count; i++) {
    total *= (size_t)shape.items[i];
  }
  char *bytes = room(total * size);
  for (size_t i = 0; i < total; i++) {
    tenon_scalar element;
    if (i < count) {
      OK(tenon_scalar_cast(tenon_scalar_float(values[i]), dtype, &element));
    }
    memcpy(bytes + i * size, i < count ? (char *)element.as.bytes : bytes + (i - count) * size,
           size);
  }
  return tensor_of_bytes(dtype, shape, bytes);
}

tenon_tensor *view_of(tenon_tensor *base, int64_t offset, tenon_ints shape, tenon_ints strides) {
  tenon_tensor **view = slot();
  OK(tenon_tensor_view(base, offset, (int32_t)shape.count, shape.items, strides.items, view));
  return *view;
}

tenon_selected_rows *rows_of(tenon_ints rows, int64_t height, tenon_tensor *value) {
  tenon_selected_rows **selected = rows_slot();
  OK(tenon_selected_rows_create(rows, height, value, selected));
  return *selected;
}

const void *bytes_of(tenon_tensor *tensor) {
  char *bytes = room(tenon_tensor_bytes(tensor));
  OK(tenon_tensor_read(tensor, bytes, tenon_tensor_bytes(tensor)));
  return bytes;
}

void expect_values(int line, tenon_tensor *tensor, tenon_ints shape, const double *values,
                   size_t count) {
  cr_assert_eq(tenon_tensor_rank(tensor), shape.count, "line %d: wrong rank", line);
  for (int64_t i = 0; i < shape.count; i++) {
    cr_assert_eq(tenon_tensor_shape(tensor)[i], shape.items[i], "line %d: wrong shape", line);
  }
  cr_assert_eq((size_t)tenon_tensor_count(tensor), count, "line %d: wrong count", line);
  const char *bytes = bytes_of(tensor);
  for (size_t i = 0; i < count; i++) {
    tenon_scalar element = {.dtype = tenon_tensor_dtype(tensor)};
    const size_t size = tenon_dtype_size(element.dtype);
    memcpy(element.as.bytes, bytes + i * size, size);
    OK(tenon_scalar_cast(element, TENON_FLOAT64, &element));
    const double actual = element.as.float64;
    cr_assert(isnan(values[i]) ? isnan(actual)
                               : actual == values[i] && !signbit(actual) == !signbit(values[i]),
              "line %d: element %zu is %g, not %g", line, i, actual, values[i]);
  }
}

void expect_refusal(tenon_status status, const char *word, int line) {
  status = status == TENON_OK ? tenon_runtime_wait(runtime) : status;
  cr_assert_eq(status, TENON_INVALID_ARGUMENT, "line %d: the status is %d", line, status);
  cr_assert_not_null(strstr(tenon_last_error(), word), "line %d: no \"%s\" in: %s", line, word,
                     tenon_last_error());
}
