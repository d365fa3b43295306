#include "dispatch/services.h"

#include "device/transfer.h"
#include "dispatch/launch.h"
#include "loader/load.h"
#include "loader/log.h"

static const char *setting(tenon_context *ctx, const char *name) {
  return name ? tn_setting(((tn_context *)ctx)->runtime, name) : NULL;
}

static void log_text(tenon_context *ctx, int32_t level, const char *text) {
  const tn_context *context = (tn_context *)ctx;
  char line[TN_MESSAGE_BYTES];
  snprintf(line, sizeof line, "%s: %s", context->plugin ? context->plugin->finding.name : "core",
           text ? text : "");
  tn_log(context->runtime, level, line);
}

static tenon_status host_scratch(tenon_context *ctx, uint64_t bytes, void **out_address) {
  tn_arena *arena = ((tn_context *)ctx)->arena;
  if (!arena) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "host_scratch works only in a kernel, `supports` or a shape function");
  }
  *out_address = bytes <= SIZE_MAX ? tn_arena_take(arena, (size_t)bytes) : NULL;
  return *out_address ? TENON_OK : tn_context_relay(ctx, tn_no_memory());
}

/* Declares `call`, the one whose kernel is running. */
#define IN_KERNEL(service)                                                                         \
  tn_call *call = ((tn_context *)ctx)->launching;                                                  \
  if (!call) {                                                                                     \
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, service " works only in a kernel");             \
  }

static tenon_status scratch(tenon_context *ctx, uint64_t bytes, tenon_memory *out_memory) {
  IN_KERNEL("scratch")
  return tn_context_relay(ctx, tn_call_scratch(call, bytes, out_memory));
}

static tenon_status copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes) {
  IN_KERNEL("copy")
  return tn_context_relay(ctx, tn_copy_on_device(&call->work, to, from, bytes));
}

static tenon_status write_bytes(tenon_context *ctx, tenon_memory to, const void *from,
                                uint64_t bytes) {
  IN_KERNEL("write")
  return tn_context_relay(ctx, tn_write_now(&call->work, to, from, bytes));
}

static tenon_status read_bytes(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  IN_KERNEL("read")
  if (!(call->kernel->spec.flags & TENON_KERNEL_WAITS)) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "read waits for the device, so the kernel must have TENON_KERNEL_WAITS");
  }
  return tn_context_relay(ctx, tn_read_now(&call->work, to, from, bytes));
}

static tenon_status allocate_output(tenon_context *ctx, int32_t index, int32_t rank,
                                    const int64_t *shape, const tenon_view **out_view) {
  IN_KERNEL("allocate_output")
  return tn_context_relay(ctx, tn_call_allocate_output(call, index, rank, shape, out_view));
}

static const void *get_extension(tenon_context *ctx, const char *name) {
  const tn_context *context = (tn_context *)ctx;
  return context->stream ? tn_stream_extension(context->stream, name)
                         : tenon_device_extension(context->device, name);
}

const tenon_host tn_host = {
    .struct_size = sizeof tn_host,
    .abi_major = TENON_ABI_MAJOR,
    .abi_minor = TENON_ABI_MINOR,
    .setting = setting,
    .log = log_text,
    .add_kernel = tn_host_add_kernel,
    .define_op = tn_host_define_op,
    .withdraw = tn_host_withdraw,
    .host_scratch = host_scratch,
    .scratch = scratch,
    .copy = copy,
    .write = write_bytes,
    .read = read_bytes,
    .allocate_output = allocate_output,
    .get_extension = get_extension,
};
