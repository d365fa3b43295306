/* A host written for release 1.1, built against its frozen headers. It calls each function that the
 * release added, the typed ops apart, on the frozen plugin beside it. */
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/tenon.h>

#define CHECK(condition) check(condition, #condition)
#define OK(call) CHECK((call) == TENON_OK)

/* The plugin's extension "frozen.device". */
typedef struct frozen_device {
  void *context;
  atomic_int stalls;
  atomic_int flushes, pinned_blocks, peer_copies;
} frozen_device;

static tenon_runtime *runtime;
static tenon_device *device;
static frozen_device *state;
static tenon_options on_device = {sizeof on_device, TENON_CALL_NO_FALLBACK};

static void check(int holds, const char *condition) {
  if (!holds) {
    fprintf(stderr, "%s does not hold; the last error: %s\n", condition, tenon_last_error());
    exit(1);
  }
}

static int interrupt(void *user_data) { return *(int *)user_data; }

static const tenon_op *op(const char *name) {
  const tenon_op *found = NULL;
  OK(tenon_op_find(runtime, name, &found));
  return found;
}

/* Writes *out, or makes it. */
static tenon_status times(const char *name, tenon_tensor *x, double factor, tenon_tensor **out) {
  const tenon_value in[] = {{TENON_KIND_TENSOR, .as.tensor = x},
                            {TENON_KIND_SCALAR, .as.scalar = tenon_scalar_float(factor)}};
  tenon_value result = {*out ? TENON_KIND_TENSOR : TENON_KIND_NONE, .as.tensor = *out};
  const tenon_status status = tenon_call(op(name), in, 2, &result, 1, &on_device);
  *out = result.as.tensor;
  return status;
}

/* An untyped block, filled from pinned memory, with a matrix of floats from its ninth byte. */
static tenon_tensor *upload(void) {
  const float data[] = {0, 0, 1, 2, 3, 4};
  void *pinned = NULL;
  tenon_tensor *block = NULL, *x = NULL, *words = NULL, *flat = NULL;
  OK(tenon_device_allocate_host(device, sizeof data, &pinned));
  CHECK(state->pinned_blocks > 0);
  OK(tenon_tensor_create(device, TENON_UINT8, 1, &(int64_t){sizeof data}, &block));
  OK(tenon_tensor_write(block, memcpy(pinned, data, sizeof data), sizeof data));
  tenon_device_free_host(device, pinned, sizeof data);
  OK(tenon_tensor_view_as(block, 8, TENON_FLOAT32, 2, (int64_t[]){2, 2}, NULL, &x));

  uint32_t bits[4];
  OK(tenon_tensor_view_as(block, 8, TENON_UINT32, 2, (int64_t[]){2, 2}, NULL, &words));
  OK(tenon_flatten(runtime, words, 0, -1, &flat, &on_device));
  OK(tenon_tensor_read(flat, bits, sizeof bits));
  CHECK(memcmp(bits, data + 2, sizeof bits) == 0);
  return x;
}

static void ask_what_runs(tenon_tensor *x) {
  const tenon_op *linear = op("linear"), *sum = op("sum");
  CHECK(tenon_op_plugin(op("multiply")) && !tenon_op_plugin(op("tenon.multiply")));
  CHECK(tenon_device_runs(op("matmul"), device, TENON_FLOAT32));
  CHECK(!tenon_device_runs(sum, device, TENON_FLOAT32));
  CHECK(!tenon_device_derives(linear, device, TENON_FLOAT32));
  CHECK(tenon_backend_derives(linear, "cpu", TENON_FLOAT32));
  const uint32_t lacking = tenon_backend_lacks(sum, "frozen", TENON_FLOAT32);
  CHECK(lacking && !strcmp(tenon_primitive_at(__builtin_ctz(lacking)), tenon_op_primitive(sum)));

  tenon_tensor *batch = NULL, *out = NULL;
  OK(tenon_tensor_view(x, 0, 3, (int64_t[]){2, 1, 2}, NULL, &batch));
  CHECK(tenon_matmul(runtime, batch, x, 0, 0, &out, &on_device) == TENON_UNSUPPORTED);
  OK(tenon_fallback_report(device, "aten::det", TENON_FLOAT32, "it has no such op"));
  CHECK(tenon_fallback_total(runtime) == 1);
}

static void wait_in_each_way(tenon_tensor *x, int *is_interrupted) {
  tenon_stream *own = tenon_device_stream(device), *other = NULL;
  tenon_event *start = NULL, *end = NULL;
  tenon_tensor *out = NULL;
  OK(tenon_stream_create(device, NULL, &other));
  state->stalls = 1;
  OK(tenon_event_record(own, &start));
  OK(times("multiply", x, 2, &out));
  OK(tenon_event_record(own, &end));
  CHECK(state->flushes > 0);
  OK(tenon_stream_follow(other, end));
  CHECK(tenon_event_wait_for(end, 0) == TENON_NOT_READY);
  CHECK(tenon_stream_wait_for(own, 0) == TENON_NOT_READY);
  CHECK(tenon_device_wait_for(device, 0.001) == TENON_NOT_READY);
  *is_interrupted = 1;
  CHECK(tenon_device_wait(device) == TENON_INTERRUPTED);
  *is_interrupted = 0;

  tenon_memory_stats stats = {sizeof stats, .deferred_bytes = 1};
  double seconds = -1;
  state->stalls = 0;
  OK(tenon_device_wait_for(device, 60));
  OK(tenon_device_memory(device, &stats));
  OK(tenon_event_elapsed(start, end, &seconds));
  CHECK(stats.deferred_bytes == 0 && seconds > 0 && seconds < 600);
  tenon_event_release(start);
  tenon_event_release(end);
}

/* A failure spares the work before it; a loss spares nothing. */
static void fail(tenon_tensor *x) {
  float data[4];
  tenon_tensor *good = NULL, *bad = NULL;
  OK(times("multiply", x, 2, &good));
  OK(times("multiply", x, NAN, &bad));
  CHECK(tenon_device_wait(device) == TENON_DEVICE_ERROR);
  OK(tenon_tensor_read(good, data, sizeof data));
  CHECK(tenon_tensor_read(bad, data, sizeof data) == TENON_DEVICE_ERROR);
  CHECK(times("multiply", x, INFINITY, &bad) == TENON_DEVICE_LOST);
  CHECK(tenon_tensor_read(good, data, sizeof data) == TENON_DEVICE_LOST);
}

int main(int argc, char **argv) {
  int is_interrupted = 0, context = 0;
  tenon_config *config = NULL;
  tenon_device *second = NULL;
  CHECK(argc == 2);
  OK(tenon_config_create(&config));
  OK(tenon_config_add_plugin(config, argv[1]));
  OK(tenon_config_set(config, "TENON_FALLBACK", "silent"));
  tenon_config_set_interrupt(config, interrupt, &is_interrupted);
  OK(tenon_runtime_create(config, &runtime));
  OK(tenon_device_adopt(runtime, "frozen", &context, &device));
  OK(tenon_device_get(runtime, "frozen:1", &second));
  on_device.device = device;
  state = (frozen_device *)tenon_device_extension(device, "frozen.device");
  CHECK(state->context == &context);
  CHECK(tenon_device_describe(device)->flags & TENON_DEVICE_UNIFIED_MEMORY);

  /* x times its transpose; then the first column times 10, in place; then to the other device. */
  float data[4];
  tenon_tensor *x = upload(), *product = NULL, *column = NULL, *moved = NULL;
  OK(tenon_matmul(runtime, x, x, 0, 1, &product, &on_device));
  OK(tenon_tensor_view(product, 0, 1, &(int64_t){2}, &(int64_t){2}, &column));
  OK(times("tenon.multiply", column, 10, &column));
  OK(tenon_tensor_to(product, second, &moved));
  OK(tenon_tensor_read(moved, data, sizeof data));
  CHECK(state->peer_copies == 1);

  ask_what_runs(x);
  wait_in_each_way(x, &is_interrupted);
  fail(x);
  printf("%g %g %g %g on %s\n", data[0], data[1], data[2], data[3],
         tenon_device_name(tenon_tensor_device(moved)));
  return 0;
}
