/* The simulated XPU through the core. The conformance kit checks its kernels. */
#include <string.h>

#include "fixture.h"

static tenon_status fill(const fixture *r, int64_t count, double value,
                         const tenon_options *options, tenon_tensor **out) {
  return tenon_full(r->runtime, 1, &count, tenon_scalar_float(value), TENON_FLOAT32, out, options);
}

static void assert_works(const fixture *r, const char *device, tenon_stream *stream) {
  tenon_options options = {.struct_size = sizeof options, .stream = stream};
  tenon_tensor *tensor = NULL;
  float value = 0;
  OK(tenon_device_get(r->runtime, device, &options.device));
  OK(fill(r, 1, 7, &options, &tensor));
  OK(tenon_tensor_read(tensor, &value, sizeof value));
  cr_assert_eq(value, 7);
  tenon_tensor_release(tensor);
}

static void assert_error_has(const char *part) {
  cr_assert_not_null(strstr(tenon_last_error(), part), "%s", tenon_last_error());
}

Test(plugin, a_wait_reports_an_asynchronous_fault_and_every_device_goes_on) {
  fixture r;
  tenon_device *device = NULL;
  tenon_tensor *lost = NULL;
  float value = 0;
  fixture_start(&r, "XPU_STUB_FAULT", "launch:1");
  OK(tenon_device_get(r.runtime, NULL, &device));
  OK(fill(&r, 1, 1, NULL, &lost));
  cr_assert_eq(tenon_device_wait(device), TENON_DEVICE_ERROR);
  assert_error_has("XPU_ERROR_LAUNCH_FAILED");
  OK(tenon_device_wait(device));
  cr_assert_eq(tenon_tensor_read(lost, &value, sizeof value), TENON_DEVICE_ERROR);
  assert_works(&r, "xpu_stub:0", NULL);
  assert_works(&r, "xpu_stub:1", NULL);
  assert_works(&r, "cpu", NULL);
  tenon_tensor_release(lost);
  fixture_stop(&r);
}

Test(plugin, a_full_device_refuses_and_then_recovers) {
  fixture r;
  tenon_tensor *first = NULL, *second = NULL;
  fixture_start(&r, "XPU_STUB_MEMORY", "1000000");
  OK(fill(&r, 150000, 1, NULL, &first));
  cr_assert_eq(fill(&r, 200000, 1, NULL, &second), TENON_OUT_OF_MEMORY);
  tenon_tensor_release(first);
  OK(fill(&r, 200000, 1, NULL, &second));
  tenon_tensor_release(second);
  fixture_stop(&r);
}

Test(plugin, only_circular_padding_falls_back) {
  static const float expected[][4] = {{0, 1, 2, 0}, {2, 1, 2, 1}, {1, 1, 2, 2}, {2, 1, 2, 1}};
  fixture r;
  tenon_tensor *x = NULL;
  fixture_start(&r, "XPU_STUB_DELAY", "2000");
  OK(tenon_tensor_from_host(r.runtime, TENON_FLOAT32, 5, (int64_t[]){1, 1, 1, 1, 2},
                            (float[]){1, 2}, &x));
  for (int32_t mode = TENON_PAD_CONSTANT; mode <= TENON_PAD_CIRCULAR; mode++) {
    tenon_tensor *out = NULL;
    float actual[4];
    OK(tenon_pad3d(r.runtime, x, (int64_t[6]){1, 1}, mode, tenon_scalar_int(0), TENON_NCDHW, &out,
                   NULL));
    OK(tenon_tensor_read(out, actual, sizeof actual));
    cr_assert_arr_eq(actual, expected[mode], sizeof actual);
    cr_assert_eq(tenon_fallback_total(r.runtime), mode == TENON_PAD_CIRCULAR);
    tenon_tensor_release(out);
  }
  tenon_tensor_release(x);
  fixture_stop(&r);
}

Test(plugin, a_callers_queue_is_adopted_and_stays_the_callers) {
  fixture r;
  tenon_device *device = NULL, *other = NULL;
  tenon_stream *stream = NULL;
  xpu_queue *queue = NULL;
  fixture_start(&r, "XPU_STUB_FAULT", "");
  OK(tenon_device_get(r.runtime, "xpu_stub:0", &device));
  OK(tenon_device_get(r.runtime, "xpu_stub:1", &other));
  const xpu_stub_extension *sdk = tenon_device_extension(device, XPU_STUB_EXTENSION);
  cr_assert_eq(sdk->queue_create(sdk->device, &queue), XPU_SUCCESS);
  uint64_t queues = sdk->system_counters(sdk->system).queues;

  cr_assert_neq(tenon_stream_create(other, queue, &stream), TENON_OK);
  assert_error_has("another device");
  OK(tenon_stream_create(device, queue, &stream));
  cr_assert_eq(sdk->system_counters(sdk->system).queues, queues);
  assert_works(&r, "xpu_stub:0", stream);
  tenon_stream_release(stream);
  cr_assert_eq(sdk->queue_synchronize(queue), XPU_SUCCESS);
  sdk->queue_destroy(queue);
  fixture_stop(&r);
}

Test(plugin, a_leak_is_reported) {
  fixture r;
  tenon_device *device = NULL;
  fixture_start(&r, "XPU_STUB_REPORT", "0");
  OK(tenon_device_get(r.runtime, NULL, &device));
  const xpu_stub_extension *sdk = tenon_device_extension(device, XPU_STUB_EXTENSION);
  xpu_address leaked = 0;
  cr_assert_eq(xpu_malloc(sdk->device, 1, &leaked), XPU_SUCCESS);
  tenon_runtime_release(r.runtime);
  cr_assert_eq(fixture_count(&r, "leaks"), 1);
}

Test(plugin, a_wrong_setting_is_named) {
  static const char *const settings[][2] = {{"XPU_STUB_FAULT", "launch"},
                                            {"XPU_STUB_FAULT", "launch:0"},
                                            {"XPU_STUB_FAULT", "call:1,call:2"},
                                            {"XPU_STUB_MEMORY", "1G"},
                                            {"XPU_STUB_DELAY", "-1"},
                                            {"XPU_STUB_MEMORY", "99999999999999999999"}};
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    fixture r;
    tenon_device *device = NULL;
    fixture_start(&r, settings[i][0], settings[i][1]);
    cr_assert_neq(tenon_device_get(r.runtime, NULL, &device), TENON_OK);
    assert_error_has(settings[i][0]);
    assert_error_has(settings[i][1]);
    tenon_runtime_release(r.runtime);
  }
}
