/* The Tenon backend "frozen": one device, six driver slots and one kernel. Every other op
 * already works on it, by falling back to the CPU.
 *
 * Host memory stands in for the device. Put your own calls where a comment says "SDK". */
#include <stdlib.h>
#include <string.h>

#include <tenon/ops.h>

#define MAX_ALLOCATION ((uint64_t)1 << 36)

/* ---- The driver. A slot that fails returns tenon_fail(ctx, status, "why"). ---- */

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  /* SDK: start the driver. With no device, fail with TENON_UNAVAILABLE and say what to install. */
  (void)ctx;
  *out_count = 1;
  return TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  /* SDK: ask for the properties of device ctx->device_index. */
  snprintf(info->name, sizeof info->name, "frozen %d", ctx->device_index);
  snprintf(info->detail, sizeof info->detail, "host memory stands in for the device");
  info->max_allocation = MAX_ALLOCATION;
  info->alignment = _Alignof(max_align_t);
  return TENON_OK;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  /* SDK: allocate device memory. Tenon never reads through the handle, and pools what it gets. */
  *out_handle = bytes <= MAX_ALLOCATION ? malloc(bytes) : NULL;
  if (!*out_handle) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "no room for %llu bytes",
                      (unsigned long long)bytes);
  }
  return TENON_OK;
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  /* SDK: free device memory. */
  (void)ctx, (void)bytes;
  free(handle);
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  /* SDK: copy from the host to the device, and wait for the copy. Mind the offset. */
  (void)ctx;
  memcpy((char *)to.handle + to.offset, from, bytes);
  return TENON_OK;
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  /* SDK: copy from the device to the host, and wait for the copy. */
  (void)ctx;
  memcpy(to, (const char *)from.handle + from.offset, bytes);
  return TENON_OK;
}

/* tenon/plugin.h describes the optional slots: device state, device copies, streams and events. */
static const tenon_driver driver = {
    .struct_size = sizeof driver,
    .count_devices = count_devices,
    .describe_device = describe_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy_in = copy_in,
    .copy_out = copy_out,
};

/* ---- Kernels. Arguments arrive checked, and outputs allocated; tenon/ops.h lists both. ---- */

/* The gradient is the same bytes in another shape, so the driver's copies are all that it needs. */
static tenon_status flatten_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return tenon_copy_view(ctx, out[0].as.tensor, in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor);
}

/* Runs in every process that finds the plugin, so it only registers: no SDK call belongs here. A
 * registration that fails also fails the load. */
static tenon_status load(tenon_context *ctx) {
  tenon_add_kernel(ctx, "flatten_grad", TENON_INTEGERS ",float16,float32,float64", flatten_grad);
  return TENON_OK;
}

/* ---- The one exported symbol ---- */

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = TENON_ABI_MINOR,
      .name = "frozen",
      .vendor = "Example vendor",
      .version = "0.1.0",
      .device_class = TENON_CLASS_CUSTOM,
      .driver = &driver,
      .load = load,
  };
  return &plugin;
}
