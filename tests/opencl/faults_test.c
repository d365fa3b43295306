/* Drivers that fail, or can do less than PoCL, played by the shim. */
#include <dlfcn.h>

#include "fixture.h"
#include "shim.h"

static shim_controls *shim;

static void load_shim(void) {
  const char *path = test_library("shim.so");
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  cr_assert_not_null(library, "%s", dlerror());
  shim = dlsym(library, "shim_state");
  cr_assert_not_null(shim);
  setenv("TENON_OPENCL_LIBRARY", path, 1);
}

TestSuite(faults, .init = load_shim, .fini = stop, .timeout = 300);

static bool reported;

static void look_for_failed_call(void *user_data, int32_t level, const char *text) {
  (void)user_data;
  (void)level;
  reported = reported || (shim->failed && strstr(text, shim->failed) &&
                          strstr(text, "CL_OUT_OF_RESOURCES (-5)"));
}

/* Uses two streams, a kernel, a copy each way and a copy within the device. */
static tenon_status run_job(tenon_runtime *own, float result[4]) {
  tenon_options first = {.struct_size = sizeof first}, second = first;
  tenon_tensor *filled = NULL, *flat = NULL;
  tenon_status status = tenon_device_get(own, "opencl", &first.device);
  status = status ? status : tenon_stream_create(first.device, NULL, &second.stream);
  status = status ? status
                  : tenon_full(own, 1, (int64_t[]){4}, tenon_scalar_int(6), TENON_FLOAT32, &filled,
                               &first);
  status = status ? status : tenon_flatten(own, filled, 0, 0, &flat, &second);
  status = status ? status : tenon_tensor_write(filled, result, 4 * sizeof *result);
  status = status ? status : tenon_tensor_read(flat, result, 4 * sizeof *result);
  status = status ? status : tenon_runtime_wait(own);
  if (status != TENON_OK) {
    look_for_failed_call(NULL, 0, tenon_last_error());
    tenon_runtime_wait(own);
  }
  tenon_tensor_release(filled);
  tenon_tensor_release(flat);
  tenon_stream_release(second.stream);
  return status;
}

static void fail_each_call_in_turn(bool is_gpu) {
  tenon_config *config = NULL;
  OK(tenon_config_create(&config));
  OK(tenon_config_set(config, "TENON_DEBUG", "1"));
  OK(tenon_config_set(config, "TENON_OPENCL_STYLE", "cpu"));
  tenon_config_set_log(config, look_for_failed_call, NULL);
  long turn = 0;
  do {
    *shim = (shim_controls){.countdown = turn++, .is_gpu = is_gpu};
    reported = false;
    tenon_runtime *own = NULL;
    float result[4] = {0};
    OK(tenon_runtime_create(config, &own));
    const tenon_status status = run_job(own, result);
    tenon_runtime_release(own);
    const char *call = shim->failed ? shim->failed : "nothing";
    cr_assert(status != TENON_OK || (result[0] == 6 && result[3] == 6), "after %s", call);
    cr_assert(status == TENON_OK || reported, "%s failed, but: %s", call, tenon_last_error());
    cr_assert_eq(shim->live_objects, 0, "%ld objects left after %s", shim->live_objects, call);
  } while (turn == 1 || shim->failed);
  tenon_config_destroy(config);
  cr_assert_gt(turn, 60);
  cr_log_info("failed %ld OpenCL calls in turn", turn - 2);
}

Test(faults, each_call_failed_in_turn_is_named_and_leaks_nothing) { fail_each_call_in_turn(false); }

Test(faults, so_it_is_on_a_device_with_memory_of_its_own) { fail_each_call_in_turn(true); }

Test(faults, uploads_to_a_gpu_pass_through_pinned_memory_that_is_given_back) {
  shim->is_gpu = true;
  start();
  cr_expect_not(tenon_device_describe(device)->flags & TENON_DEVICE_UNIFIED_MEMORY);
  tenon_tensor *x = upload(TENON_INT32, SHAPE(2), (int32_t[]){4, 5});
  cr_expect_eq(shim->mappings, 1);
  expect_elements(x, (int32_t[]){4, 5});
  stop();
  cr_expect_eq(shim->mappings, 0);
  cr_expect_eq(shim->live_objects, 0);
}

static tenon_status fill(tenon_tensor **out) {
  return tenon_full(runtime, 1, (int64_t[]){1}, tenon_scalar_int(6), TENON_INT32, out, &on_device);
}

Test(faults, commands_are_flushed_in_batches) {
  start();
  tenon_tensor *out = NULL;
  for (int i = 0; i < 256; i++) {
    OK(fill(&out));
  }
  cr_expect(shim->flushes > 0 && shim->flushes < 64, "%ld flushes", shim->flushes);
  expect_elements(keep(out), (int32_t[]){6});
}

Test(faults, a_context_that_refuses_everything_is_a_lost_device) {
  start();
  tenon_tensor *out = NULL;
  int32_t value = 0;
  OK(fill(&out));
  keep(out);
  OK(tenon_device_wait(device));
  OK(fill(&out));
  shim->is_lost = true;
  FAILS(tenon_device_wait(device), TENON_DEVICE_LOST, "refuses all work");
  FAILS(fill(&out), TENON_DEVICE_LOST, "CL_OUT_OF_RESOURCES");
  FAILS(tenon_tensor_read(out, &value, sizeof value), TENON_DEVICE_LOST, "refuses all work");
  stop();
  cr_expect_eq(shim->live_objects, 0);
}

Test(faults, a_command_that_fails_as_it_runs_is_reported_by_the_next_wait) {
  start();
  tenon_tensor *out = NULL;
  shim->commands_fail = true;
  OK(tenon_full(runtime, 1, (int64_t[]){1}, tenon_scalar_int(6), TENON_INT32, &out, &on_device));
  keep(out);
  FAILS(tenon_device_wait(device), TENON_DEVICE_ERROR,
        "clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES (-5)");
  shim->commands_fail = false;
  OK(tenon_full(runtime, 1, (int64_t[]){1}, tenon_scalar_int(7), TENON_INT32, &out, &on_device));
  expect_elements(out, (int32_t[]){7});
}

Test(faults, a_device_that_flushes_denormals_withdraws_float32_sums) {
  shim->no_denormals = true;
  start();
  tenon_tensor *x = upload(TENON_FLOAT32, SHAPE(50), (float[50]){0}), *x_grad = NULL;
  tenon_tensor *indices = upload(TENON_INT32, SHAPE(50), (int32_t[50]){0});
  PASSES("cummax float32 shape=50 data=tiny");
  FAILS(tenon_cummax_grad(runtime, x, indices, x, 0, &x_grad, &on_device), TENON_UNSUPPORTED,
        "flushes denormals");
}

Test(faults, a_kernels_own_group_limit_is_kept) {
  shim->kernel_group = 3;
  start_with((const char *[]){"TENON_OPENCL_STYLE", "gpu", NULL}, NULL);
  PASSES("cummax float32 shape=5000 data=rising");
  PASSES("sum float32 shape=5000 data=small");
  PASSES("matmul float32 shape=9,37,21 data=small");
}
