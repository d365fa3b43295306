/* The `opencl` backend: every op on any OpenCL 1.2 device. */
#include <stdlib.h>

#include "event.h"
#include "memory.h"
#include "ops/ops.h"
#include "registry.h"

static tenon_status load(tenon_context *ctx) {
  TRY(opencl_add_kernels(ctx));
  ctx->plugin_state = calloc(1, sizeof(opencl_backend));
  return ctx->plugin_state ? TENON_OK : opencl_no_host_memory(ctx);
}

static void unload(tenon_context *ctx) {
  opencl_backend *backend = ctx->plugin_state;
  free(backend->devices);
  free(backend);
}

static const tenon_driver driver = {
    .struct_size = sizeof driver,
    .count_devices = opencl_count_devices,
    .describe_device = opencl_describe_device,
    .allocate = opencl_allocate,
    .deallocate = opencl_deallocate,
    .copy_in = opencl_copy_in,
    .copy_out = opencl_copy_out,
    .open_device = opencl_open_device,
    .close_device = opencl_close_device,
    .copy = opencl_copy,
    .copy_strided = opencl_copy_strided,
    .get_extension = opencl_get_extension,
    .create_stream = opencl_create_stream,
    .destroy_stream = opencl_destroy_stream,
    .wait_stream = opencl_wait_stream,
    .record_event = opencl_record_event,
    .queue_event_wait = opencl_queue_event_wait,
    .wait_event = opencl_wait_event,
    .destroy_event = opencl_destroy_event,
    .flush = opencl_flush,
    .first_failure = opencl_first_failure,
    .query_event = opencl_query_event,
    .time_events = opencl_time_events,
    .allocate_host = opencl_allocate_host,
    .deallocate_host = opencl_deallocate_host,
    .adopt_device = opencl_adopt_device,
};

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = TENON_ABI_MINOR,
      .name = "opencl",
      .vendor = "Tenon",
      .version = "1.1.0",
      .device_class = TENON_CLASS_GPU,
      .driver = &driver,
      .load = load,
      .unload = unload,
  };
  return &plugin;
}
