#include "compare.h"

#include <stdio.h>

static bool is_chosen(tenon_dtype dtype) {
  const char *chosen = getenv("TENON_TEST_DTYPES");
  char list[256], word[32];
  snprintf(list, sizeof list, ",%s,", chosen ? chosen : "");
  snprintf(word, sizeof word, ",%s,", tenon_dtype_name(dtype));
  return !chosen || strstr(list, word);
}

tenon_dtype next_dtype(const char *name, tenon_dtype previous) {
  const tenon_op *op = NULL;
  OK(tenon_op_find(runtime, name, &op));
  bool passed = previous == 0;
  tenon_dtype dtype = 0;
  for (size_t i = 0; (dtype = tenon_dtype_at(i)) != 0; i++) {
    if (passed && is_chosen(dtype) && tenon_device_kernel(op, device, dtype)) {
      return dtype;
    }
    passed = passed || dtype == previous;
  }
  cr_assert_neq(previous, 0, "the device has no %s for the chosen dtypes", name);
  return 0;
}

int64_t draw(int64_t low, int64_t high) {
  static uint64_t state = 1;
  state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return low + (int64_t)((state >> 24) % (uint64_t)(high - low + 1));
}

static void store_whole(uint8_t *at, tenon_dtype dtype, int64_t value) {
  tenon_scalar cast;
  const int64_t real = dtype == TENON_UINT8 ? value + 128 : value;
  OK(tenon_scalar_cast(tenon_scalar_complex((double)real, (double)draw(-3, 3)), dtype, &cast));
  memcpy(at, cast.as.bytes, tenon_dtype_size(dtype));
}

static void store_special(uint8_t *at, tenon_dtype dtype) {
  const size_t size = tenon_dtype_size(dtype);
  const uint64_t sign = UINT64_C(1) << (size * 8 - 1);
  const int fraction = dtype == TENON_FLOAT16 ? 10 : size == 2 ? 7 : size == 4 ? 23 : 52;
  const uint64_t infinity = (sign - 1) >> fraction << fraction;
  const uint64_t luck = draw(0, 399);
  uint64_t bits = luck == 0 ? infinity + draw(1, 9) : luck < 3 ? infinity : luck < 20 ? luck : 0;
  bits |= draw(0, 1) ? sign : 0;
  memcpy(at, &bits, size);
}

tenon_tensor *random_tensor(tenon_dtype dtype, shape s, contents what) {
  const size_t size = tenon_dtype_size(dtype);
  const int64_t count = count_of(s);
  uint8_t *data = malloc(count * size + 1);
  cr_assert_not_null(data);
  for (int64_t i = 0; i < count; i++) {
    uint8_t *at = data + i * size;
    if (dtype == TENON_BOOL) {
      *at = draw(0, 1);
    } else if (what == ANY_BITS) {
      for (size_t byte = 0; byte < size; byte++) {
        at[byte] = draw(0, 255);
      }
    } else if (what == SPECIALS) {
      store_special(at, dtype);
    } else {
      const int64_t reach = what == DRIFT ? 1 + 120 * i / count : 4;
      store_whole(at, dtype, draw(-reach, reach));
    }
  }
  tenon_tensor *tensor = upload(dtype, s, data);
  free(data);
  return tensor;
}

tenon_tensor *index_tensor(tenon_dtype dtype, shape s, const int64_t *values) {
  int32_t *narrow = malloc(count_of(s) * sizeof *narrow + 1);
  cr_assert_not_null(narrow);
  for (int64_t i = 0; i < count_of(s); i++) {
    narrow[i] = (int32_t)values[i];
  }
  tenon_tensor *tensor = upload(dtype, s, dtype == TENON_INT32 ? (const void *)narrow : values);
  free(narrow);
  return tensor;
}

void expect_same_bits(tenon_tensor *actual, tenon_tensor *expected, const char *label) {
  cr_assert_eq(tenon_tensor_bytes(actual), tenon_tensor_bytes(expected), "%s", label);
  uint8_t *got = download(actual), *wanted = download(expected);
  const tenon_dtype dtype = tenon_tensor_dtype(actual);
  size_t byte = 0;
  while (byte < tenon_tensor_bytes(actual) && got[byte] == wanted[byte]) {
    byte++;
  }
  char extents[256] = "";
  for (int32_t axis = 0, used = 0; axis < tenon_tensor_rank(actual); axis++) {
    used += sprintf(extents + used, " %lld", (long long)tenon_tensor_shape(actual)[axis]);
  }
  cr_assert_eq(byte, tenon_tensor_bytes(actual), "%s, %s [%s ]: element %zu differs from the CPU's",
               label, tenon_dtype_name(dtype), extents, byte / tenon_dtype_size(dtype));
  free(got);
  free(wanted);
}

static void expect_same_value(tenon_value actual, tenon_value expected, const char *label) {
  if (actual.kind == TENON_KIND_TENSOR) {
    cr_assert_eq(tenon_tensor_device(actual.as.tensor), device);
    cr_assert_eq(tenon_tensor_device(expected.as.tensor), cpu);
    expect_same_bits(actual.as.tensor, expected.as.tensor, label);
  } else if (actual.kind == TENON_KIND_SELECTED_ROWS) {
    expect_same_bits(tenon_selected_rows_value(actual.as.rows),
                     tenon_selected_rows_value(expected.as.rows), label);
  } else {
    cr_assert_eq(actual.as.list.count, expected.as.list.count);
    for (int64_t i = 0; i < actual.as.list.count; i++) {
      expect_same_bits(actual.as.list.items[i], expected.as.list.items[i], label);
    }
  }
}

static tenon_tensor *to_cpu(tenon_tensor *tensor) {
  tenon_tensor *copy = NULL;
  OK(tenon_tensor_to(tensor, cpu, &copy));
  return keep(copy);
}

/* The same argument with its tensors on the CPU, for release_copy. */
static tenon_value copy_to_cpu(tenon_value value) {
  tenon_value copy = value;
  if (value.kind == TENON_KIND_TENSOR) {
    copy.as.tensor = to_cpu(value.as.tensor);
  } else if (value.kind == TENON_KIND_SELECTED_ROWS) {
    OK(tenon_selected_rows_create(tenon_selected_rows_rows(value.as.rows),
                                  tenon_selected_rows_height(value.as.rows),
                                  to_cpu(tenon_selected_rows_value(value.as.rows)), &copy.as.rows));
  } else if (value.kind == TENON_KIND_TENSOR_LIST) {
    copy.as.list.items = calloc(value.as.list.count, sizeof(tenon_tensor *));
    cr_assert_not_null(copy.as.list.items);
    for (int64_t i = 0; i < value.as.list.count; i++) {
      copy.as.list.items[i] = to_cpu(value.as.list.items[i]);
    }
  }
  return copy;
}

static void release_copy(tenon_value copy) {
  if (copy.kind == TENON_KIND_SELECTED_ROWS) {
    tenon_selected_rows_release(copy.as.rows);
  } else if (copy.kind == TENON_KIND_TENSOR_LIST) {
    free(copy.as.list.items);
  }
}

void agree(const char *name, const tenon_value *arguments, size_t count) {
  const tenon_op *op = NULL;
  OK(tenon_op_find(runtime, name, &op));
  const size_t outputs = tenon_op_schema(op)->output_count;
  tenon_value copies[TENON_MAX_ARGUMENTS], actual[2] = {0}, expected[2] = {0};
  for (size_t i = 0; i < count; i++) {
    copies[i] = copy_to_cpu(arguments[i]);
  }
  const tenon_options on_cpu = {.struct_size = sizeof on_cpu, .device = cpu};
  OK(tenon_call(op, arguments, count, actual, outputs, &on_device));
  OK(tenon_call(op, copies, count, expected, outputs, &on_cpu));
  for (size_t i = 0; i < outputs; i++) {
    expect_same_value(actual[i], expected[i], name);
    tenon_value_release(&actual[i]);
    tenon_value_release(&expected[i]);
  }
  for (size_t i = 0; i < count; i++) {
    release_copy(copies[i]);
  }
}
