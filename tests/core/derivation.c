/* When an op is derived, and the names of ops from after 1.0. The kit checks the derived values. */
#include "harness.h"

SUITE(derivation);

#define ON_STARTER                                                                                 \
  "TENON_PLUGIN_PATH", build_path("tests/plugins/starter"), "TENON_BACKEND", "starter"

static const tenon_op *op(const char *name) {
  const tenon_op *found = NULL;
  OK(tenon_op_find(runtime, name, &found));
  return found;
}

static tenon_status rectify(tenon_tensor **out) {
  return tenon_relu(runtime, tensor_from(TENON_FLOAT32, SHAPE(2), (float[]){-1, 2}), out, NULL);
}

Test(derivation, it_is_no_fallback_and_the_trace_shows_it_around_its_kernels) {
  const char *path = text("%s/trace.json", scratch_folder());
  START(ON_STARTER, "TENON_FALLBACK", "error", "TENON_TRACE", path);
  tenon_tensor **out = fresh();
  OK(rectify(out));
  const char *trace = contents(path);
  CONTAINS(trace, "\"cat\":\"kernel\",\"name\":\"maximum\"");
  CONTAINS(trace, "\"cat\":\"derived\",\"name\":\"relu\"");
  cr_assert(!strstr(trace, "copy_out") && !tenon_fallback_total(runtime));
  HOLDS(*out, float, 0, 2);
}

Test(derivation, the_setting_and_the_deny_list_can_forbid_it) {
  START(ON_STARTER, "TENON_FALLBACK", "error", "TENON_DERIVE", "never");
  FAILS(rectify(fresh()), TENON_UNSUPPORTED, "starter:0 has no kernel");
  OK(tenon_runtime_set(runtime, "TENON_DERIVE", NULL));
  cr_assert(tenon_device_derives(op("relu"), device(NULL), TENON_FLOAT32));
  cr_assert(!tenon_device_derives(op("relu"), device(NULL), TENON_FLOAT64));
  const char *const denied[] = {"relu", "maximum"};
  for (int i = 0; i < 2; i++) {
    OK(tenon_runtime_set(runtime, "TENON_DENY_KERNELS", denied[i]));
    FAILS(rectify(fresh()), TENON_UNSUPPORTED, "forbids fallback");
    cr_assert(!tenon_device_runs(op(denied[i]), device(NULL), TENON_FLOAT32));
    cr_assert(tenon_device_runs(op("silu"), device(NULL), TENON_FLOAT32));
  }
  FAILS(tenon_runtime_set(runtime, "TENON_DERIVE", "often"), TENON_INVALID_ARGUMENT,
        "missing, never or always");
}

Test(derivation, always_passes_over_a_fused_kernel) {
  const char *path = text("%s/trace.json", scratch_folder());
  START("TENON_TRACE", path);
  tenon_tensor *x = counting("cpu", SHAPE(3));
  OK(tenon_cummax(runtime, x, 0, TENON_INT64, fresh(), fresh(), NULL));
  cr_assert(!strstr(contents(path), "derived"));
  OK(tenon_runtime_set(runtime, "TENON_DERIVE", "always"));
  OK(tenon_cummax(runtime, x, 0, TENON_INT64, fresh(), fresh(), NULL));
  CONTAINS(contents(path), "\"cat\":\"derived\",\"name\":\"cummax\"");
}

Test(derivation, the_cpu_derives_what_falls_back_to_it) {
  START("TENON_BACKEND", "xpu_stub", "TENON_DERIVE", "never");
  tenon_tensor **out = fresh();
  tenon_tensor *x = counting("xpu_stub", SHAPE(2));
  OK(tenon_lerp(runtime, x, x, x, out, NULL));
  HOLDS(*out, float, 1, 2);
  cr_assert_eq(tenon_fallback_total(runtime), 1);
}

Test(derivation, a_plugin_without_primitives_derives_nothing) {
  START("TENON_FALLBACK", "error");
  for (size_t i = 0; tenon_op_at(runtime, i); i++) {
    for (size_t k = 0; tenon_dtype_at(k); k++) {
      cr_assert(
          !tenon_backend_derives(tenon_op_at(runtime, i), "xpu_stub", tenon_dtype_at(k)) &&
          !tenon_backend_derives(tenon_op_at(runtime, i), "custom_device", tenon_dtype_at(k)));
    }
  }
  cr_assert_str_eq(tenon_primitive_at((size_t)__builtin_ctz(
                       tenon_backend_lacks(op("relu"), "xpu_stub", TENON_FLOAT32))),
                   "binary");
}

Test(derivation, a_kernel_from_before_a_built_in_op_never_binds_to_it) {
  START("TENON_PLUGIN_PATH", plugin_folder("older"));
  cr_assert(!tenon_backend_kernel(op("add"), "older", TENON_FLOAT32));
  cr_assert(tenon_backend_kernel(op("flatten"), "older", TENON_FLOAT32));
  CONTAINS(finding_of("_older.so")->notes, "from a later ABI");
}

Test(derivation, a_manifests_op_keeps_its_name_and_the_built_in_one_stays_in_reach) {
  START("TENON_BINDINGS", "examples/bindings/openblas.json");
  if (!tenon_op_plugin(op("matmul"))) {
    cr_skip_test("the foreign plugin or OpenBLAS is missing");
  }
  cr_assert(!tenon_op_plugin(op("tenon.matmul")));
  cr_assert_str_eq(tenon_op_schema(op("tenon.matmul"))->name, "tenon.matmul");
  CONTAINS(tenon_op_plugin(op("matmul"))->notes, "the built-in op is tenon.matmul");
  tenon_tensor **out = fresh();
  OK(tenon_linear(runtime, counting("cpu", SHAPE(2)), counting("cpu", SHAPE(2, 2)), NULL, 1, out,
                  NULL));
  HOLDS(*out, float, 5, 11);
}
