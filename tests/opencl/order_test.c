/* Order, failure and waits. A gate holds a stream back, so a call that wrongly blocks hangs its
 * test, and work that wrongly overtakes reads old data. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <tenon/ext_opencl.h>
#include <unistd.h>

#include "fixture.h"

TestSuite(order, .fini = stop, .timeout = 300);

static const float ramp[] = {1, 2, 3, 4};

static const tenon_opencl_extension *native;
static cl_command_queue queue;
static cl_event gate;
static tenon_options gated;

static void make_stream(cl_command_queue_properties properties) {
  native = tenon_device_extension(device, TENON_OPENCL_EXTENSION);
  queue = clCreateCommandQueue(native->context, native->device, properties, NULL);
  gated = on_device;
  OK(tenon_stream_create(device, queue, &gated.stream));
}

static void end_stream(void) {
  tenon_stream_release(gated.stream);
  clReleaseCommandQueue(queue);
}

static void close_gate(void) {
  gate = clCreateUserEvent(native->context, NULL);
  cr_assert_eq(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL), CL_SUCCESS);
}

static void open_gate(void) {
  cr_assert_eq(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
  clReleaseEvent(gate);
}

static tenon_tensor *fill(tenon_tensor *out, int value, const tenon_options *options) {
  OK(tenon_full(runtime, 1, (int64_t[]){4}, tenon_scalar_int(value), TENON_FLOAT32, &out, options));
  return out;
}

static cl_mem buffer_of_ramp(void) {
  return clCreateBuffer(native->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof ramp,
                        (void *)ramp, NULL);
}

static tenon_tensor *wrap(cl_mem memory, void (*release)(void *), void *user_data) {
  const tenon_buffer buffer = {sizeof buffer, 0, TENON_FLOAT32, 1,        (int64_t[]){4}, NULL,
                               memory,        0, release,       user_data};
  tenon_tensor *tensor = NULL;
  OK(tenon_tensor_wrap(device, &buffer, &tensor));
  return tensor;
}

Test(order, two_wraps_of_one_buffer_are_one_memory) {
  start();
  make_stream(0);
  cl_mem memory = buffer_of_ramp();
  tenon_tensor *written = keep(wrap(memory, NULL, NULL)), *read = keep(wrap(memory, NULL, NULL));
  tenon_tensor *copy = NULL;
  close_gate();
  fill(written, 9, &gated);
  OK(tenon_flatten(runtime, read, 0, 0, &copy, &on_device));
  cr_expect_eq(tenon_device_wait_for(device, 0.05), TENON_NOT_READY);
  open_gate();
  expect_elements(keep(copy), (float[]){9, 9, 9, 9});
  release_kept();
  end_stream();
  clReleaseMemObject(memory);
}

static tenon_tensor *look_up(tenon_tensor *table, int32_t id, const tenon_options *options) {
  tenon_tensor *out = NULL;
  OK(tenon_embedding(runtime, upload(TENON_INT32, SHAPE(1), &id), table, -1, &out, options));
  return keep(out);
}

Test(order, a_bad_id_spares_the_table_just_uploaded_and_an_earlier_look_up) {
  start();
  tenon_tensor *table = upload(TENON_FLOAT32, SHAPE(4, 1), ramp);
  tenon_tensor *good = look_up(table, 2, &on_device), *bad = look_up(table, 77, &on_device);
  float row = 0;
  FAILS(tenon_tensor_read(bad, &row, sizeof row), TENON_INVALID_ARGUMENT, "ids holds 77");
  expect_elements(table, ramp);
  expect_elements(good, (float[]){3});
  expect_elements(look_up(table, 3, &on_device), (float[]){4});
}

Test(order, a_look_up_is_known_to_be_good_while_its_stream_is_still_held) {
  start();
  make_stream(0);
  tenon_tensor *table = upload(TENON_FLOAT32, SHAPE(4, 1), ramp);
  tenon_tensor *good = look_up(table, 2, &gated);
  look_up(table, 77, &gated);
  close_gate();
  look_up(table, 78, &gated);
  /* A read of `good` itself would queue behind the gate. */
  tenon_tensor *copy = NULL;
  OK(tenon_flatten(runtime, good, 0, 1, &copy, &on_device));
  expect_elements(keep(copy), (float[]){3});
  open_gate();
  FAILS(tenon_stream_wait(gated.stream), TENON_INVALID_ARGUMENT, "ids holds 77");
  end_stream();
}

static atomic_bool is_waiting, has_waited;

static int note_wait(void *user_data) {
  (void)user_data;
  is_waiting = true;
  return 0;
}

static void *wait_for_gated(void *out_status) {
  *(tenon_status *)out_status = tenon_stream_wait(gated.stream);
  has_waited = true;
  return NULL;
}

static void note_release(void *flag) { *(atomic_bool *)flag = true; }

static void start_from(tenon_config *config) {
  OK(tenon_config_set(config, "TENON_FALLBACK", "error"));
  OK(tenon_runtime_create(config, &runtime));
  tenon_config_destroy(config);
  OK(tenon_device_get(runtime, "opencl", &device));
  on_device = (tenon_options){.struct_size = sizeof on_device, .device = device};
}

/* The interrupt hook runs only in a timed wait that has run out, so it shows that one is on. */
Test(order, nothing_blocks_behind_a_waiting_thread_or_on_releasing_a_wrap) {
  tenon_config *config = NULL;
  OK(tenon_config_create(&config));
  tenon_config_set_interrupt(config, note_wait, NULL);
  start_from(config);
  make_stream(0);
  cl_mem memory = buffer_of_ramp();
  atomic_bool is_released = false;
  tenon_tensor *wrapped = wrap(memory, note_release, &is_released);
  close_gate();
  fill(wrapped, 9, &gated);
  pthread_t waiter;
  tenon_status waited = TENON_NOT_READY;
  cr_assert_eq(pthread_create(&waiter, NULL, wait_for_gated, &waited), 0);
  while (!is_waiting) {
    usleep(1000);
  }
  tenon_tensor *behind = keep(fill(NULL, 7, &gated));
  tenon_tensor_release(wrapped);
  expect_elements(keep(fill(NULL, 5, &on_device)), (float[]){5, 5, 5, 5});
  cr_expect(!is_released && !has_waited);
  open_gate();
  pthread_join(waiter, NULL);
  OK(waited);
  OK(tenon_stream_wait(gated.stream));
  cr_expect(is_released);
  expect_elements(behind, (float[]){7, 7, 7, 7});
  end_stream();
  clReleaseMemObject(memory);
}

static double field(const char *line, const char *name) {
  const char *at = strstr(line, name);
  cr_assert_not_null(at, "no %s in %s", name, line);
  return strtod(at + strlen(name), NULL);
}

/* Both fills are queued at once, and the gate parts them on the device. */
Test(order, a_trace_has_the_devices_times_and_holds_nothing_up) {
  char path[] = P_tmpdir "/tenon-trace-XXXXXX", line[1024];
  FILE *file = fdopen(mkstemp(path), "r");
  start_with((const char *[]){"TENON_TRACE", path, NULL}, NULL);
  make_stream(CL_QUEUE_PROFILING_ENABLE);
  tenon_tensor *out = keep(fill(NULL, 1, &gated));
  OK(tenon_stream_wait(gated.stream));
  close_gate();
  fill(out, 2, &gated);
  cr_expect_eq(tenon_stream_wait_for(gated.stream, 0.3), TENON_NOT_READY);
  open_gate();
  expect_elements(out, (float[]){2, 2, 2, 2});
  end_stream();
  stop();
  file = freopen(path, "r", file);
  unlink(path);
  double starts[2] = {0}, ends[2] = {0};
  int count = 0;
  while (count < 2 && fgets(line, sizeof line, file)) {
    if (strstr(line, "\"full\"")) {
      starts[count] = field(line, "\"ts\":");
      ends[count] = starts[count] + field(line, "\"dur\":");
      count++;
    }
  }
  fclose(file);
  cr_assert_eq(count, 2);
  cr_expect_geq(starts[1] - ends[0], 290000);
  cr_expect_gt(ends[1], starts[1]);
}

Test(order, a_device_opens_on_the_callers_context_and_takes_its_buffers) {
  start();
  cr_expect(tenon_device_describe(device)->flags & TENON_DEVICE_UNIFIED_MEMORY);
  native = tenon_device_extension(device, TENON_OPENCL_EXTENSION);
  cl_device_id id = native->device;
  cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
  stop();
  OK(tenon_runtime_create(NULL, &runtime));
  OK(tenon_device_adopt(runtime, "opencl", context, &device));
  clReleaseContext(context);
  native = tenon_device_extension(device, TENON_OPENCL_EXTENSION);
  cr_assert_eq(native->context, context);
  cl_mem memory = buffer_of_ramp();
  const tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, device};
  expect_elements(fill(keep(wrap(memory, NULL, NULL)), 8, &options), (float[]){8, 8, 8, 8});
  release_kept();
  clReleaseMemObject(memory);
}
