/* Arguments of every built-in op, made from its schema: mostly of the right kind, with strided
 * views, aliased outputs and extreme numbers. The CPU and the simulated XPU must agree on each
 * call. */
#include "fuzz.h"

enum { MOST_ITEMS = TENON_MAX_RANK + 1, MOST_TENSORS = 256, MOST_VALUES = 32 };

/* Turns the input into choices, and owns what they make. */
typedef struct maker {
  const uint8_t *data;
  size_t size;
  tenon_device *cpu, *device;
  tenon_dtype dtype; /* with rank and shape: those of the latest tensor */
  int32_t rank;
  int64_t shape[MOST_ITEMS];
  tenon_tensor *tensors[MOST_TENSORS];
  size_t tensor_count, value_count;
  struct {
    tenon_tensor *items[MOST_ITEMS];
    int64_t integers[MOST_ITEMS];
    tenon_selected_rows *rows;
  } values[MOST_VALUES];
} maker;

static unsigned choose(maker *m, unsigned count) {
  if (m->size == 0) {
    return 0;
  }
  m->size--;
  return *m->data++ % count;
}

/* Small, or so large that no allocation of that size can succeed. */
static int64_t make_integer(maker *m) {
  static const int64_t extremes[] = {INT64_MAX,
                                     INT64_MIN,
                                     INT64_C(1) << 62,
                                     INT64_C(1) << 50,
                                     (INT64_C(1) << 62) - 1,
                                     1 - (INT64_C(1) << 62),
                                     -(INT64_C(1) << 50),
                                     INT64_C(1) << 61};
  static const int64_t small[] = {0, 1, 2, 3, 4, -1, -2, -3};
  unsigned choice = choose(m, 256);
  return choice >= 240 ? extremes[choice % 8] : small[choice % 8];
}

static tenon_dtype make_dtype(maker *m) { return tenon_dtype_at(choose(m, 15)); }

static void fill(maker *m, tenon_tensor *tensor) {
  size_t bytes = tenon_tensor_bytes(tensor), width = tenon_dtype_size(m->dtype);
  uint8_t *data = calloc(bytes + 1, 1);
  REQUIRE(data);
  for (unsigned n = choose(m, 8); bytes && n > 0; n--) {
    size_t at = choose(m, 256) * width % bytes;
    int64_t value = make_integer(m);
    memcpy(data + at, &value, width < sizeof value ? width : sizeof value);
  }
  REQUIRE(tenon_tensor_write(tensor, data, bytes) == TENON_OK);
  free(data);
}

static tenon_tensor *keep(maker *m, tenon_tensor *tensor) {
  REQUIRE(m->tensor_count < MOST_TENSORS);
  return m->tensors[m->tensor_count++] = tensor;
}

/* NULL where the core refuses to make it, which is one more thing to pass. */
static tenon_tensor *make_tensor(maker *m) {
  enum { NEW_DTYPE = 1, NEW_SHAPE = 2, ON_DEVICE = 4, VIEW = 8, REUSE = 16, NO_STORAGE = 128 };
  unsigned how = choose(m, 256);
  if ((how & REUSE) && m->tensor_count) {
    return m->tensors[choose(m, (unsigned)m->tensor_count)];
  }
  m->dtype = how & NEW_DTYPE ? make_dtype(m) : m->dtype;
  m->rank = how & NEW_SHAPE ? (int32_t)choose(m, MOST_ITEMS + 1) : m->rank;
  for (int32_t axis = 0; (how & NEW_SHAPE) && axis < m->rank; axis++) {
    m->shape[axis] = make_integer(m);
  }
  tenon_tensor *tensor = NULL, *view = NULL;
  if (how & NO_STORAGE) {
    tenon_tensor_shape_only(m->dtype, m->rank, m->shape, &tensor);
    return keep(m, tensor);
  }
  if (tenon_tensor_create(how & ON_DEVICE ? m->device : m->cpu, m->dtype, m->rank, m->shape,
                          &tensor) != TENON_OK) {
    return NULL;
  }
  fill(m, keep(m, tensor));
  if (!(how & VIEW)) {
    return tensor;
  }
  int64_t strides[MOST_ITEMS];
  for (int32_t axis = 0; axis < m->rank; axis++) {
    strides[axis] = make_integer(m);
  }
  tenon_tensor_view(tensor, make_integer(m), m->rank, m->shape, strides, &view);
  return keep(m, view);
}

static tenon_ints make_integers(maker *m, int64_t *items) {
  int64_t count = choose(m, MOST_ITEMS + 1);
  for (int64_t i = 0; i < count; i++) {
    items[i] = make_integer(m);
  }
  return (tenon_ints){items, count};
}

static tenon_scalar make_scalar(maker *m) {
  tenon_scalar scalar = {.dtype = choose(m, 2) ? make_dtype(m) : TENON_INT64};
  for (unsigned i = 0, count = choose(m, sizeof scalar.as.bytes + 1); i < count; i++) {
    scalar.as.bytes[i] = (uint8_t)choose(m, 256);
  }
  return scalar;
}

static tenon_value make_value(maker *m, int32_t kind) {
  static const char *const words[] = {"constant", "reflect", "REPLICATE", "circular",
                                      "NCDHW",    "ndhwc",   "",          NULL};
  tenon_value value = {.kind = choose(m, 256) < 240 ? kind : (int32_t)choose(m, 10)};
  size_t slot = m->value_count++;
  REQUIRE(slot < MOST_VALUES);
  switch (value.kind) {
  case TENON_KIND_TENSOR: value.as.tensor = make_tensor(m); break;
  case TENON_KIND_TENSOR_LIST:
    value.as.list = (tenon_list){m->values[slot].items, choose(m, MOST_ITEMS + 1)};
    for (int64_t i = 0; i < value.as.list.count; i++) {
      value.as.list.items[i] = make_tensor(m);
    }
    break;
  case TENON_KIND_SELECTED_ROWS: {
    tenon_ints rows = make_integers(m, m->values[slot].integers);
    int64_t height = make_integer(m);
    tenon_selected_rows_create(rows, height, make_tensor(m), &m->values[slot].rows);
    value.as.rows = m->values[slot].rows;
    break;
  }
  case TENON_KIND_SCALAR: value.as.scalar = make_scalar(m); break;
  case TENON_KIND_INT: value.as.integer = make_integer(m); break;
  case TENON_KIND_INT_LIST: value.as.ints = make_integers(m, m->values[slot].integers); break;
  case TENON_KIND_STRING: value.as.string = words[choose(m, 8)]; break;
  case TENON_KIND_DTYPE: value.as.dtype = make_dtype(m); break;
  default: break;
  }
  return value;
}

static void digest_tensor(tenon_tensor *tensor, uint64_t *digest) {
  if (!tensor || tenon_tensor_count(tensor) == 0) {
    return;
  }
  size_t bytes = tenon_tensor_bytes(tensor);
  uint8_t *data = malloc(bytes);
  REQUIRE(data && tenon_tensor_read(tensor, data, bytes) == TENON_OK);
  for (size_t i = 0; i < bytes && i < 4096; i++) {
    *digest = *digest * 1099511628211U + data[i] + 1;
  }
  free(data);
}

static void digest_output(const tenon_value *output, uint64_t *digest) {
  if (output->kind == TENON_KIND_TENSOR) {
    digest_tensor(output->as.tensor, digest);
  } else if (output->kind == TENON_KIND_SELECTED_ROWS) {
    digest_tensor(tenon_selected_rows_value(output->as.rows), digest);
  } else {
    REQUIRE(output->kind == TENON_KIND_TENSOR_LIST);
    for (int64_t i = 0; i < output->as.list.count; i++) {
      digest_tensor(output->as.list.items[i], digest);
    }
  }
}

static tenon_status call_on(const char *backend, const tenon_op *op, const uint8_t *data,
                            size_t size, uint64_t *digest) {
  const tenon_schema *schema = tenon_op_schema(op);
  maker m = {data, size, .dtype = TENON_FLOAT32, .rank = 5, .shape = {1, 2, 2, 3, 4}};
  REQUIRE(tenon_device_get(fuzz_runtime(), "cpu", &m.cpu) == TENON_OK);
  REQUIRE(tenon_device_get(fuzz_runtime(), backend, &m.device) == TENON_OK);
  tenon_value in[TENON_MAX_ARGUMENTS], out[TENON_MAX_OUTPUTS];
  bool is_new[TENON_MAX_OUTPUTS];
  for (int32_t i = 0; i < schema->argument_count; i++) {
    in[i] = make_value(&m, schema->arguments[i]->kind);
  }
  for (int32_t i = 0; i < schema->output_count; i++) {
    out[i] = make_value(&m, choose(&m, 2) ? schema->outputs[i]->kind : TENON_KIND_NONE);
    is_new[i] = out[i].kind == TENON_KIND_NONE;
  }
  const tenon_options options = {sizeof options, choose(&m, 2) ? TENON_CALL_IN_PLACE : 0, m.device};
  tenon_status status = tenon_call(op, in, (size_t)schema->argument_count, out,
                                   (size_t)schema->output_count, &options);
  REQUIRE(tenon_runtime_wait(fuzz_runtime()) == TENON_OK);
  for (int32_t i = 0; i < schema->output_count; i++) {
    if (status == TENON_OK) {
      digest_output(&out[i], digest);
    }
    if (is_new[i]) {
      REQUIRE(status == TENON_OK || out[i].kind == TENON_KIND_NONE);
      tenon_value_release(&out[i]);
    }
  }
  for (size_t i = 0; i < m.value_count; i++) {
    tenon_selected_rows_release(m.values[i].rows);
  }
  for (size_t i = 0; i < m.tensor_count; i++) {
    tenon_tensor_release(m.tensors[i]);
  }
  return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t count = 1;
  while (tenon_op_at(fuzz_runtime(), count)) {
    count++;
  }
  const tenon_op *op = size ? tenon_op_at(fuzz_runtime(), data[0] % count) : NULL;
  if (!op) {
    return 0;
  }
  uint64_t on_cpu = 0, on_xpu = 0;
  tenon_status cpu = call_on("cpu", op, data + 1, size - 1, &on_cpu);
  tenon_status xpu = call_on("xpu_stub", op, data + 1, size - 1, &on_xpu);
  REQUIRE(cpu != TENON_DEVICE_ERROR && (cpu == TENON_OK) == (xpu == TENON_OK));
  /* Of the XPU's kernels only this one adds, and each backend does so in its own order. */
  REQUIRE(on_cpu == on_xpu || strcmp(tenon_op_schema(op)->name, "pad3d_grad") == 0);
  return 0;
}
