/* The device as a host meets it: errors, limits, streams, threads and native handles. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <tenon/ext_opencl.h>

#include "fixture.h"

TestSuite(device, .fini = stop, .timeout = 300);

static const float ramp[] = {1, 2, 3, 4};

Test(device, a_bad_index_fails_the_next_wait_once_and_names_its_value) {
  start();
  tenon_tensor *grad = upload(TENON_FLOAT32, SHAPE(4), ramp);
  OK(tenon_device_wait(device));
  const struct {
    int64_t value;
    const char *text;
  } cases[] = {{4, "cummin_grad: indices holds 4, but"},
               {-1, "holds -1"},
               {INT64_MIN, "holds -9223372036854775808"},
               {INT64_C(1) << 32, "holds 4294967296"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    tenon_tensor *bad = upload(TENON_INT64, SHAPE(4), (int64_t[]){0, 1, cases[i].value, 3});
    tenon_tensor *x_grad = NULL;
    OK(tenon_cummin_grad(runtime, grad, bad, grad, 0, &x_grad, &on_device));
    keep(x_grad);
    FAILS(tenon_device_wait(device), TENON_INVALID_ARGUMENT, cases[i].text);
    OK(tenon_device_wait(device));
  }
  tenon_tensor *good = upload(TENON_INT64, SHAPE(4), (int64_t[]){0, 0, 2, 2}), *x_grad = NULL;
  OK(tenon_cummin_grad(runtime, grad, good, grad, 0, &x_grad, &on_device));
  expect_elements(keep(x_grad), (float[]){3, 0, 7, 0});
}

Test(device, a_bad_id_fails_the_read_of_the_result) {
  start();
  tenon_tensor *ids = upload(TENON_INT32, SHAPE(2), (int32_t[]){1, 77});
  OK(tenon_device_wait(device));
  for (int64_t height = 0; height <= 4; height += 4) {
    tenon_tensor *out = NULL;
    OK(tenon_embedding(runtime, ids, upload(TENON_FLOAT32, SHAPE(height, 1), ramp), -1, &out,
                       &on_device));
    float rows[2];
    FAILS(tenon_tensor_read(keep(out), rows, sizeof rows), TENON_INVALID_ARGUMENT,
          height ? "embedding: ids holds 77, but" : "which is 0");
  }
}

Test(device, an_allocation_past_the_limit_names_the_limit) {
  start();
  const uint64_t limit = tenon_device_describe(device)->max_allocation;
  char text[32];
  snprintf(text, sizeof text, "%llu", (unsigned long long)limit);
  tenon_tensor *tensor = NULL;
  FAILS(tenon_tensor_create(device, TENON_UINT8, 1, (int64_t[]){limit + 1}, &tensor),
        TENON_OUT_OF_MEMORY, text);
  expect_elements(upload(TENON_FLOAT32, SHAPE(4), ramp), ramp);
}

Test(device, thousands_of_inputs_stack_and_absent_outputs_keep_their_places) {
  enum { SLICES = 3000 };
  static tenon_tensor *slices[SLICES], *parts[SLICES];
  static float expected[2][SLICES];
  start();
  for (int k = 0; k < SLICES; k++) {
    expected[0][k] = (float)k;
    expected[1][k] = (float)-k;
    slices[k] = upload(TENON_FLOAT32, SHAPE(2), (float[]){expected[0][k], expected[1][k]});
    parts[k] = k % 7 == 3 ? upload(TENON_FLOAT32, SHAPE(2), ramp) : NULL;
  }
  tenon_tensor *whole = NULL;
  OK(tenon_stack(runtime, (tenon_list){slices, SLICES}, 1, &whole, &on_device));
  expect_elements(keep(whole), expected);
  OK(tenon_stack_grad(runtime, whole, 1, &(tenon_list){parts, SLICES}, &on_device));
  for (int k = 3; k < SLICES; k += 7) {
    expect_elements(parts[k], (float[]){expected[0][k], expected[1][k]});
  }
}

typedef struct worker {
  pthread_t thread;
  tenon_stream *stream;
  int64_t number, right;
} worker;

enum { ROUNDS = 300 };

static void *fill_and_check(void *argument) {
  worker *w = argument;
  const tenon_options options = {sizeof options, 0, device, w->stream};
  for (int64_t round = 0; round < ROUNDS; round++) {
    const int64_t count = 1 + w->number * 10, value = w->number * ROUNDS + round;
    int64_t values[64] = {0};
    tenon_tensor *out = NULL;
    w->right +=
        !tenon_full(runtime, 1, &count, tenon_scalar_int(value), TENON_INT64, &out, &options) &&
        !tenon_tensor_read(out, values, count * sizeof *values) && values[0] == value &&
        values[count - 1] == value;
    tenon_tensor_release(out);
  }
  return NULL;
}

Test(device, threads_do_not_mix_arguments_on_one_stream_or_on_their_own) {
  start();
  worker workers[4] = {0};
  for (int i = 0; i < 4; i++) {
    workers[i].number = i;
    if (i >= 2) {
      OK(tenon_stream_create(device, NULL, &workers[i].stream));
    }
    cr_assert_eq(pthread_create(&workers[i].thread, NULL, fill_and_check, &workers[i]), 0);
  }
  for (int i = 0; i < 4; i++) {
    pthread_join(workers[i].thread, NULL);
    tenon_stream_release(workers[i].stream);
    cr_expect_eq(workers[i].right, ROUNDS);
  }
}

static const tenon_opencl_extension *native_handles(void) {
  const tenon_opencl_extension *native = tenon_device_extension(device, TENON_OPENCL_EXTENSION);
  cr_assert_not_null(native);
  return native;
}

/* Were any of these calls to wait for the device, the closed gate would hang the test. */
Test(device, work_on_a_callers_queue_and_buffer_waits_its_turn_across_streams) {
  start();
  const tenon_opencl_extension *native = native_handles();
  cl_command_queue queue = clCreateCommandQueue(native->context, native->device, 0, NULL);
  cl_mem memory = clCreateBuffer(native->context, CL_MEM_READ_WRITE, 4 + sizeof ramp, NULL, NULL);
  cl_event gate = clCreateUserEvent(native->context, NULL);
  cr_assert_eq(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 4, sizeof ramp, ramp, 1, &gate, NULL),
               CL_SUCCESS);
  tenon_stream *stream = NULL;
  OK(tenon_stream_create(device, queue, &stream));
  clReleaseCommandQueue(queue);

  const tenon_buffer buffer = {sizeof buffer, 0, TENON_FLOAT32, 1, (int64_t[]){4}, NULL, memory, 4};
  const tenon_options adopted = {sizeof adopted, 0, device, stream};
  tenon_tensor *x = NULL, *first = NULL, *second = NULL;
  OK(tenon_tensor_wrap(device, &buffer, &x));
  OK(tenon_flatten(runtime, keep(x), 0, 0, &first, &adopted));
  OK(tenon_flatten(runtime, keep(first), 0, 0, &second, &on_device));
  cr_assert_eq(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
  expect_elements(keep(second), ramp);
  tenon_stream_release(stream);
  release_kept();
  clReleaseEvent(gate);
  clReleaseMemObject(memory);
}

Test(device, a_foreign_or_unordered_queue_is_refused) {
  start();
  const tenon_opencl_extension *native = native_handles();
  cl_device_id id = native->device;
  cl_context other = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
  cl_command_queue foreign = clCreateCommandQueue(other, id, 0, NULL);
  cl_command_queue unordered =
      clCreateCommandQueue(native->context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  tenon_stream *stream = NULL;
  FAILS(tenon_stream_create(device, foreign, &stream), TENON_INVALID_ARGUMENT,
        "another cl_context");
  if (unordered) {
    FAILS(tenon_stream_create(device, unordered, &stream), TENON_UNSUPPORTED, "out of order");
    clReleaseCommandQueue(unordered);
  }
  clReleaseCommandQueue(foreign);
  clReleaseContext(other);
}

Test(device, a_kernel_only_plugin_runs_on_the_streams_queue) {
  start_with(NULL, "libtenon_doubler.so");
  const tenon_op *op = NULL;
  OK(tenon_op_find(runtime, "doubled", &op));
  tenon_value value = {TENON_KIND_TENSOR, .as.tensor = upload(TENON_FLOAT32, SHAPE(4), ramp)};
  for (int i = 0; i < 3; i++) {
    tenon_value out = {0};
    tenon_tensor *copy = NULL;
    OK(tenon_call(op, &value, 1, &out, 1, &on_device));
    OK(tenon_flatten(runtime, keep(out.as.tensor), 0, 0, &copy, &on_device));
    value.as.tensor = keep(copy);
  }
  expect_elements(value.as.tensor, (float[]){8, 16, 24, 32});
}

static bool has_kernel(const char *name, tenon_dtype dtype) {
  const tenon_op *op = NULL;
  OK(tenon_op_find(runtime, name, &op));
  return tenon_device_kernel(op, device, dtype) != NULL;
}

Test(device, without_fp64_double_sums_are_withdrawn) {
  start_with((const char *[]){"TENON_OPENCL_FP64", "0", NULL}, NULL);
  cr_expect(!has_kernel("cummax_grad", TENON_FLOAT64));
  cr_expect(!has_kernel("pad3d_grad", TENON_COMPLEX128));
  cr_expect(has_kernel("pad3d_grad", TENON_COMPLEX64));
  cr_expect(has_kernel("pad3d", TENON_COMPLEX128));
  cr_expect(has_kernel("cummax", TENON_FLOAT64));
  tenon_tensor *x = upload(TENON_FLOAT64, SHAPE(2), (double[]){1, 2}), *x_grad = NULL;
  tenon_tensor *indices = upload(TENON_INT64, SHAPE(2), (int64_t[]){0, 0});
  FAILS(tenon_cummax_grad(runtime, x, indices, x, 0, &x_grad, &on_device), TENON_UNSUPPORTED,
        "no fp64");
  OK(tenon_runtime_set(runtime, "TENON_FALLBACK", "silent"));
  OK(tenon_cummax_grad(runtime, x, indices, x, 0, &x_grad, &on_device));
  expect_elements(keep(x_grad), (double[]){3, 0});
}

Test(device, without_fp64_doubles_still_move_and_sort_and_the_rest_computes) {
  start_with((const char *[]){"TENON_OPENCL_FP64", "0", NULL}, NULL);
  cr_expect(!has_kernel("add", TENON_FLOAT64) && !has_kernel("matmul", TENON_FLOAT64));
  PASSES("where float64 shape=70 data=bits");
  PASSES("argsort float64 shape=70 data=special");
  PASSES("cast int64 shape=70 data=bits .dtype=float16");
  PASSES("cast float32 shape=70 data=bits .dtype=int64");
  tenon_tensor *x = upload(TENON_FLOAT32, SHAPE(4), ramp), *out = NULL;
  FAILS(tenon_cast(runtime, x, TENON_FLOAT64, &out, &on_device), TENON_UNSUPPORTED, "no fp64");
  OK(tenon_arange(runtime, tenon_scalar_int(1), tenon_scalar_int(5), tenon_scalar_int(1),
                  TENON_FLOAT32, &out, &on_device));
  expect_elements(keep(out), ramp);
}

Test(device, a_large_copy_at_an_odd_offset_keeps_every_byte) {
  start();
  PASSES("flatten uint8 shape=5242883 data=bits offset=1");
}
