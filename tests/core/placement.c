/* Where a call runs, fallback, and the trace of both. */
#include "harness.h"

SUITE(placement);

static tenon_status scan(tenon_tensor **out, const tenon_options *options) {
  return tenon_cummax(runtime, counting("cpu", SHAPE(3)), 0, TENON_INT64, out, fresh(), options);
}

static tenon_status wrap_around(tenon_tensor **out) {
  return tenon_pad3d(runtime, counting("cpu", SHAPE(1, 1, 1, 1, 2)), INTS(1, 0, 0, 0, 0, 0).items,
                     TENON_PAD_CIRCULAR, tenon_scalar_int(0), TENON_NCDHW, out, NULL);
}

Test(placement, options_come_before_tensors_and_tensors_before_the_selection) {
  START("TENON_BACKEND", "xpu_stub:1");
  tenon_tensor **out[] = {fresh(), fresh(), fresh()};
  tenon_tensor *there = counting("xpu_stub:0", SHAPE(2));
  OK(tenon_flatten(runtime, counting("cpu", SHAPE(2)), 0, 0, out[0], NULL));
  OK(tenon_flatten(runtime, there, 0, 0, out[1], NULL));
  OK(tenon_flatten(runtime, there, 0, 0, out[2], ON(device("cpu"))));
  const char *const expected[] = {"xpu_stub:1", "xpu_stub:0", "cpu:0"};
  for (int i = 0; i < 3; i++) {
    cr_assert_str_eq(tenon_device_name(tenon_tensor_device(*out[i])), expected[i]);
    HOLDS(*out[i], float, 1, 2);
  }
}

Test(placement, two_devices_in_one_call_are_an_error_that_names_both) {
  START(NULL);
  tenon_tensor *pair[] = {counting("xpu_stub", SHAPE(2)), counting("custom_device", SHAPE(2))};
  FAILS(tenon_stack(runtime, (tenon_list){pair, 2}, 0, fresh(), NULL), TENON_INVALID_ARGUMENT,
        "x[0] is on xpu_stub:0 and x[1] is on custom_device:0");
  FAILS(tenon_flatten(runtime, pair[0], 0, 0, fresh(), ON(device("xpu_stub:1"))),
        TENON_INVALID_ARGUMENT, "x is on xpu_stub:0 and the call is placed on xpu_stub:1");
}

Test(placement, a_fallback_warns_once_is_counted_and_returns_to_the_device) {
  START("TENON_BACKEND", "xpu_stub");
  tenon_tensor **out = fresh();
  OK(scan(fresh(), NULL));
  OK(scan(out, NULL));
  cr_assert_eq(tenon_tensor_device(*out), device("xpu_stub"));
  HOLDS(*out, float, 1, 2, 3);
  cr_assert_str_eq(warnings,
                   "cummax (float32) falls back to cpu: xpu_stub:0 has no kernel for it\n");
  OK(tenon_runtime_set(runtime, "TENON_FALLBACK", "Silent"));
  OK(wrap_around(out = fresh()));
  HOLDS(*out, float, 2, 1, 2);
  cr_assert_null(strstr(warnings, "pad3d"));
  tenon_fallback record = {sizeof record};
  cr_assert(tenon_fallback_at(runtime, 0, &record) && record.count == 2);
  cr_assert(tenon_fallback_at(runtime, 1, &record) && record.count == 1);
  CONTAINS(record.reason, "declined");
  cr_assert_not(tenon_fallback_at(runtime, 2, &record));
  cr_assert_eq(tenon_fallback_total(runtime), 3);
}

Test(placement, no_path_falls_back_when_it_is_forbidden) {
  START("TENON_BACKEND", "xpu_stub", "TENON_FALLBACK", "error", "TENON_DENY_KERNELS", "stack, FULL",
        "TENON_PLUGIN_PATH", plugin_folder("withdraws"));
  FAILS(scan(fresh(), NULL), TENON_UNSUPPORTED, "TENON_FALLBACK=error");
  FAILS(wrap_around(fresh()), TENON_UNSUPPORTED, "declined");
  FAILS(tenon_full(runtime, SHAPE(1), tenon_scalar_int(1), TENON_INT32, fresh(), NULL),
        TENON_UNSUPPORTED, "TENON_DENY_KERNELS");
  FAILS(tenon_flatten(runtime, tensor_from(TENON_FLOAT64, 0, NULL, (double[]){1}), 0, 0, fresh(),
                      ON(device("withdraws"))),
        TENON_UNSUPPORTED, "withdrew its kernel: no fp64 unit");
  cr_assert_null(tenon_device_kernel(tenon_op_at(runtime, 0), device("withdraws"), TENON_FLOAT64));
  OK(tenon_runtime_set(runtime, "TENON_FALLBACK", NULL));
  FAILS(scan(fresh(), WITH(TENON_CALL_NO_FALLBACK)), TENON_UNSUPPORTED, "the call forbids");
  cr_assert_eq(tenon_fallback_total(runtime), 0);
  OK(tenon_full(runtime, SHAPE(1), tenon_scalar_int(1), TENON_INT32, fresh(), NULL));
  cr_assert_eq(tenon_fallback_total(runtime), 1);
}

Test(placement, with_no_cpu_kernel_either_the_error_gives_both_reasons) {
  START("TENON_BACKEND", "custom_device");
  FAILS(tenon_flatten(runtime, tensor_from(TENON_FLOAT8_E5M2, SHAPE(1), "x"), 0, 0, fresh(), NULL),
        TENON_UNSUPPORTED, "custom_device:0 has no kernel for it, and cpu:0 has no kernel for it");
  START("TENON_DENY_KERNELS", "cummax");
  FAILS(scan(fresh(), NULL), TENON_UNSUPPORTED, "TENON_DENY_KERNELS keeps it off cpu:0");
}

Test(placement, the_trace_is_whole_json_while_the_runtime_lives) {
  const char *path = text("%s/trace.json", scratch_folder());
  START("TENON_BACKEND", "xpu_stub", "TENON_TRACE", path);
  OK(scan(fresh(), NULL));
  const char *trace = contents(path);
  CONTAINS(trace, "\"cat\":\"kernel\",\"name\":\"cummax\"");
  CONTAINS(trace, "\"cat\":\"copy\",\"name\":\"copy_in\"");
  CONTAINS(trace, "\"cat\":\"fallback\"");
  CONTAINS(trace, "\"device\":\"xpu_stub:0\",\"dtype\":\"float32\",\"inputs\":\"x [3]\"");
  cr_assert_str_eq(trace + strlen(trace) - 5, "}}\n]\n");
  START("TENON_TRACE", path);
  CONTAINS(contents(text("%s.1", path)), "process_name");
}

Test(placement, a_cpu_run_starts_no_other_driver) {
  START(NULL);
  OK(scan(fresh(), NULL));
  FILE *maps = fopen("/proc/self/maps", "r");
  cr_assert_not_null(maps);
  for (char line[4096]; fgets(line, sizeof line, maps);) {
    cr_assert(!strstr(line, "libOpenCL") && !strstr(line, "pocl"), "%s", line);
  }
  fclose(maps);
}
