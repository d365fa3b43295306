/* Queued work: its order, its failures, forks, and a plugin's own op on a caller's stream. */
#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include "plugins/xpu_stub/extension.h"
#include "tests/sanitized.h"

SUITE(streams);

#define SLOW "XPU_STUB_DELAY", "5000", "TENON_BACKEND", "xpu_stub"

static tenon_status fill(int value, tenon_tensor **out, const tenon_options *options) {
  return tenon_full(runtime, SHAPE(2), tenon_scalar_int(value), TENON_FLOAT32, out, options);
}

static tenon_stream *new_stream(void *native) {
  tenon_stream *stream = NULL;
  OK(tenon_stream_create(device("xpu_stub"), native, &stream));
  return stream;
}

Test(streams, a_call_has_finished_with_host_memory_when_it_returns) {
  START(SLOW);
  static float data[1 << 19];
  const int64_t counts[] = {2, 1 << 19};
  for (int i = 0; i < 2; i++) {
    const tenon_buffer buffer = {sizeof buffer, 0, TENON_FLOAT32, 1, &counts[i], NULL, data};
    tenon_tensor **lent = fresh();
    tenon_tensor **out = fresh();
    OK(tenon_tensor_wrap(device("cpu"), &buffer, lent));
    data[1] = 7;
    OK(tenon_flatten(runtime, *lent, 0, 0, out, NULL));
    data[1] = -1;
    HOLDS(view_of(*out, 0, SHAPE(2), NULL), float, 0, 7);
  }
}

Test(streams, uses_of_a_tensor_are_ordered_across_streams) {
  START(SLOW);
  tenon_stream *first = new_stream(NULL);
  tenon_stream *second = new_stream(NULL);
  tenon_tensor *shared = NULL;
  tenon_tensor **copy = fresh();
  for (int i = 0; i <= 5; i++) {
    OK(fill(i, &shared, IN(first)));
  }
  OK(tenon_flatten(runtime, shared, 0, 0, copy, IN(second)));
  tenon_tensor_release(shared);
  /* This takes the same block from the pool, while the other streams still use it. */
  OK(fill(9, fresh(), NULL));
  tenon_stream_release(first);
  HOLDS(*copy, float, 5, 5);
  tenon_stream_release(second);
}

Test(streams, memory_is_not_freed_under_queued_work) {
  START(SLOW, "TENON_POOL_LIMIT", "0");
  tenon_tensor *dropped = NULL;
  tenon_tensor **copy = fresh();
  OK(fill(3, &dropped, NULL));
  OK(tenon_flatten(runtime, dropped, 0, 0, copy, NULL));
  tenon_tensor_release(dropped);
  HOLDS(*copy, float, 3, 3);
}

Test(streams, a_failure_is_reported_once_and_marks_what_it_spoilt) {
  START(SLOW, "XPU_STUB_FAULT", "launch:2");
  tenon_tensor **good = fresh();
  tenon_tensor **bad = fresh();
  tenon_tensor **after = fresh();
  float data[2];
  OK(fill(1, good, NULL));
  OK(tenon_device_wait(device(NULL)));
  OK(fill(2, bad, NULL));
  OK(fill(3, after, NULL));
  FAILS(tenon_runtime_wait(runtime), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  OK(tenon_runtime_wait(runtime));
  HOLDS(*good, float, 1, 1);
  FAILS(tenon_tensor_read(*bad, data, sizeof data), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  FAILS(tenon_flatten(runtime, *after, 0, 0, fresh(), NULL), TENON_DEVICE_ERROR, "flatten: x: ");
  OK(tenon_tensor_write(view_of(*bad, 0, SHAPE(1), NULL), data, sizeof(float)));
  FAILS(tenon_tensor_read(*bad, data, sizeof data), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  OK(fill(4, bad, NULL));
  HOLDS(*bad, float, 4, 4);
}

Test(streams, a_failure_follows_the_data_to_another_stream) {
  START(SLOW, "XPU_STUB_FAULT", "launch:1");
  tenon_stream *first = new_stream(NULL);
  tenon_stream *second = new_stream(NULL);
  tenon_tensor **source = fresh();
  tenon_tensor **copy = fresh();
  float data[2];
  OK(fill(1, source, IN(first)));
  OK(tenon_flatten(runtime, *source, 0, 0, copy, IN(second)));
  FAILS(tenon_stream_wait(second), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  FAILS(tenon_tensor_read(*copy, data, sizeof data), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  tenon_stream_release(second);
  tenon_stream_release(first);
  CONTAINS(warnings, "work that nobody waited for failed");
}

Test(streams, a_failure_met_by_the_pool_is_kept_for_the_next_wait) {
  START(SLOW, "XPU_STUB_FAULT", "launch:1", "TENON_POOL_LIMIT", "0");
  tenon_tensor *dropped = NULL;
  OK(fill(1, &dropped, NULL));
  tenon_tensor_release(dropped);
  FAILS(tenon_device_wait(device(NULL)), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
}

Test(streams, a_copy_through_the_host_never_hands_out_a_lost_result) {
  START("TENON_PLUGIN_PATH", plugin_folder("loses_upload"));
  FAILS(tenon_flatten(runtime, counting("loses_upload", SHAPE(2)), 0, 0, fresh(), NULL),
        TENON_DEVICE_ERROR, "an upload was lost");
  tenon_tensor **out = fresh();
  OK(tenon_flatten(runtime, counting("loses_upload", SHAPE(2)), 0, 0, out, NULL));
  HOLDS(*out, float, 1, 2);
}

static int in_child(tenon_tensor *on_device, tenon_tensor *large) {
  tenon_runtime *own = NULL;
  tenon_device *found = NULL;
  tenon_tensor *out = NULL;
  float data[2];
  alarm(60);
  return (tenon_tensor_read(on_device, data, sizeof data) != TENON_UNAVAILABLE) |
         (fill(1, &out, NULL) != TENON_UNAVAILABLE) << 1 |
         (tenon_runtime_create(NULL, &own) ||
          tenon_device_get(own, "xpu_stub", &found) != TENON_UNAVAILABLE)
             << 2 |
         (tenon_flatten(runtime, large, 0, -1, &out, ON(tenon_tensor_device(large))) ||
          tenon_runtime_wait(runtime))
             << 3;
}

Test(streams, after_a_fork_the_cpu_works_and_a_started_device_gives_an_error) {
#ifdef SANITIZED
  cr_skip_test("the sanitizers' own locks do not survive a fork among threads");
#endif
  START(SLOW, "TENON_NUM_THREADS", "2");
  tenon_tensor **on_device = fresh();
  tenon_tensor *large = counting("cpu", SHAPE(2, 1 << 21));
  OK(tenon_flatten(runtime, large, 0, -1, fresh(), ON(device("cpu"))));
  OK(fill(1, on_device, NULL));
  const pid_t child = fork();
  if (child == 0) {
    const int faults = in_child(*on_device, large);
    tenon_tensor_release(*on_device);
    _exit(faults);
  }
  int status = -1;
  waitpid(child, &status, 0);
  cr_assert_eq(status, 0, "the child's status is %#x", status);
  HOLDS(*on_device, float, 1, 1);
}

static tenon_status keep_nonzero(tenon_tensor *x, int64_t limit, tenon_tensor **out,
                                 const tenon_options *options) {
  const tenon_op *op;
  OK(tenon_op_find(runtime, "keep_nonzero", &op));
  const tenon_value in[] = {{TENON_KIND_TENSOR, .as.tensor = x},
                            {TENON_KIND_INT, .as.integer = limit}};
  tenon_value result = {*out ? TENON_KIND_TENSOR : TENON_KIND_NONE, .as.tensor = *out};
  const tenon_status status = tenon_call(op, in, 2, &result, 1, options);
  *out = result.as.tensor;
  return status;
}

Test(streams, a_plugin_op_sizes_its_output_from_strided_float8_on_the_callers_queue) {
  START(SLOW, "TENON_PLUGIN_PATH", plugin_folder("extras"), "TENON_FALLBACK", "error");
  const xpu_stub_extension *sdk = tenon_device_extension(device(NULL), XPU_STUB_EXTENSION);
  xpu_queue *queue;
  cr_assert_eq(sdk->queue_create(sdk->device, &queue), XPU_SUCCESS);
  tenon_stream *stream = new_stream(queue);
  tenon_tensor **x = fresh();
  tenon_tensor **out = fresh();
  OK(tenon_tensor_to(
      tensor_from(TENON_FLOAT8_E4M3FN, SHAPE(7), (uint8_t[]){0x38, 1, 0, 2, 0x7f, 3, 0xc0}),
      device(NULL), x));
  OK(tenon_runtime_wait(runtime));
  const xpu_counters before = sdk->system_counters(sdk->system);
  OK(keep_nonzero(view_of(*x, 6, SHAPE(4), INTS(-2).items), -1, out, IN(stream)));
  cr_assert_eq(sdk->queue_synchronize(queue), XPU_SUCCESS);
  const xpu_counters after = sdk->system_counters(sdk->system);
  cr_assert_eq(after.steps[XPU_STEP_LAUNCH] - before.steps[XPU_STEP_LAUNCH], 2);
  cr_assert_eq(after.steps[XPU_STEP_COPY] - before.steps[XPU_STEP_COPY], 1, "only the count moved");
  HAS_SHAPE(*out, 3);
  HOLDS(*out, uint8_t, 0xc0, 0x7f, 0x38);
  FAILS(keep_nonzero(*x, -1, out, NULL), TENON_INVALID_ARGUMENT, "depends on the data");
  tenon_stream_release(stream);
  sdk->queue_destroy(queue);
}

Test(streams, an_argument_that_a_kernel_predates_counts_as_a_decline) {
  START(SLOW, "TENON_PLUGIN_PATH", plugin_folder("extras"));
  tenon_tensor **out = fresh();
  OK(keep_nonzero(tensor_from(TENON_FLOAT8_E4M3FN, SHAPE(4), (uint8_t[]){0, 5, 6, 7}), 2, out,
                  NULL));
  HOLDS(*out, uint8_t, 5, 6);
  CONTAINS(warnings, "predates the argument limit");
  cr_assert_eq(tenon_tensor_device(*out), device("xpu_stub"));
}
