/* A backend whose kernels are as fast as can be, because they write nothing. Only its `cast` and
 * `add` work, so that a float16 `add` can be derived. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

#include "bench/numbers.h"

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  (void)ctx;
  *out_count = 1;
  return TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  (void)ctx, (void)info;
  return TENON_OK;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  *out_handle = calloc(1, bytes);
  return *out_handle ? TENON_OK : tenon_fail(ctx, TENON_OUT_OF_MEMORY, "out of memory");
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)ctx, (void)bytes;
  free(handle);
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  (void)ctx;
  memcpy((char *)to.handle + to.offset, from, bytes);
  return TENON_OK;
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  (void)ctx;
  memcpy(to, (char *)from.handle + from.offset, bytes);
  return TENON_OK;
}

static tenon_status idle(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  (void)ctx, (void)in, (void)out;
  return TENON_OK;
}

static void *data_of(const tenon_arg *arg) {
  return (char *)arg->as.tensor->memory.handle + arg->as.tensor->memory.offset;
}

static double element(const tenon_arg *arg, int64_t i) {
  return number_get(data_of(arg), arg->as.tensor->dtype, i);
}

/* A cast is a sum of one tensor. */
static tenon_status add(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  (void)ctx;
  for (int64_t i = 0; i < out->as.tensor->count; i++) {
    const double sum = element(in, i) + (in[1].kind == TENON_KIND_TENSOR ? element(in + 1, i) : 0);
    number_set(data_of(out), out->as.tensor->dtype, i, (float)sum);
  }
  return TENON_OK;
}

static tenon_status load(tenon_context *ctx) {
  static const char *const ops[] = {"stack",          "stack_grad", "cummax", "cummax_grad",
                                    "pad3d",          "pad3d_grad", "full",   "exp",
                                    "where",          "sum",        "matmul", "take_along_axis",
                                    "put_along_axis", "cumsum",     "argsort"};
  tenon_status status = tenon_add_kernel(ctx, "cast", "float16,float32", add);
  status = status ? status : tenon_add_kernel(ctx, "add", "float32", add);
  status = status ? status : tenon_add_kernel(ctx, "random_bits", "int32", idle);
  for (size_t i = 0; i < sizeof ops / sizeof *ops && !status; i++) {
    status = tenon_add_kernel(ctx, ops[i], "float32", idle);
  }
  return status;
}

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_driver driver = {sizeof driver, 0,          count_devices, describe_device,
                                      allocate,      deallocate, copy_in,       copy_out};
  static const tenon_plugin plugin = {sizeof plugin,
                                      TENON_ABI_MAJOR,
                                      TENON_ABI_MINOR,
                                      "idle",
                                      "Tenon",
                                      "1",
                                      TENON_CLASS_CUSTOM,
                                      0,
                                      &driver,
                                      load};
  return &plugin;
}
