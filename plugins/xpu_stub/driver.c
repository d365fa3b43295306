/* The driver's slots, each a call or two of the SDK. ctx->device_state is the extension table. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/ext_fault.h>

#include "extension.h"
#include "stub.h"

typedef struct stub_stream {
  xpu_queue *queue;
  bool adopted;
} stub_stream;

xpu_queue *stub_queue(void *stream) { return ((stub_stream *)stream)->queue; }

xpu_queue *stub_work_queue(const tenon_context *ctx) {
  xpu_queue_set_tag(stub_queue(ctx->stream), tenon_work(ctx));
  return stub_queue(ctx->stream);
}

/* Another plugin's kernel gives no number, so its fault puts all work in doubt. */
static xpu_queue *untagged_queue(void *stream) {
  xpu_queue_set_tag(stub_queue(stream), 1);
  return stub_queue(stream);
}

static xpu_system *system_of(const tenon_context *ctx) {
  return ((stub_state *)ctx->plugin_state)->system;
}

static xpu_device *device_of(const tenon_context *ctx) {
  return ((xpu_stub_extension *)ctx->device_state)->device;
}

tenon_status stub_check(tenon_context *ctx, const char *call, xpu_result result) {
  if (result == XPU_SUCCESS) {
    return TENON_OK;
  }
  bool no_memory = result == XPU_ERROR_OUT_OF_MEMORY || result == XPU_ERROR_OUT_OF_HOST_MEMORY;
  return tenon_fail(ctx,
                    no_memory                         ? TENON_OUT_OF_MEMORY
                    : result == XPU_ERROR_DEVICE_LOST ? TENON_DEVICE_LOST
                                                      : TENON_DEVICE_ERROR,
                    "%s failed with %s (%d)", call, xpu_result_name(result), (int)result);
}

static tenon_status out_of_host_memory(tenon_context *ctx) {
  return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "out of host memory");
}

/* ---- Devices ---- */

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  stub_state *state = ctx->plugin_state;
  if (!state->system) {
    xpu_simulation simulation;
    tenon_status status = stub_read_settings(ctx, &simulation);
    if (status != TENON_OK) {
      return status;
    }
    state->system = xpu_system_create(&simulation);
    if (!state->system) {
      return out_of_host_memory(ctx);
    }
  }
  int count = 0;
  xpu_result result = xpu_system_start(state->system, &count);
  if (result == XPU_ERROR_NO_DEVICE) {
    return tenon_fail(ctx, TENON_UNAVAILABLE,
                      "no XPU was found; take no_device out of XPU_STUB_FAULT");
  }
  *out_count = count;
  return stub_check(ctx, "xpu_system_start", result);
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  uint64_t bytes = 0;
  tenon_status status =
      STUB_CALL(ctx, xpu_device_memory_size, system_of(ctx), ctx->device_index, &bytes);
  info->flags = TENON_DEVICE_THREAD_SAFE;
  info->memory_bytes = bytes;
  info->max_allocation = bytes;
  info->alignment = XPU_ALIGNMENT;
  snprintf(info->name, sizeof info->name, "Simulated XPU %d", ctx->device_index);
  snprintf(info->detail, sizeof info->detail, "a simulation on host threads, not real hardware");
  return status;
}

static tenon_status open_device(tenon_context *ctx) {
  xpu_stub_extension *table = malloc(sizeof *table);
  if (!table) {
    return out_of_host_memory(ctx);
  }
  *table = (xpu_stub_extension){
      .struct_size = sizeof *table,
      .system = system_of(ctx),
      .queue_of = untagged_queue,
      .system_counters = xpu_system_counters,
      .queue_create = xpu_queue_create,
      .queue_synchronize = xpu_queue_synchronize,
      .queue_destroy = xpu_queue_destroy,
      .launch = xpu_launch,
      .access = xpu_access,
  };
  tenon_status status =
      STUB_CALL(ctx, xpu_device_open, table->system, ctx->device_index, &table->device);
  if (status != TENON_OK) {
    free(table);
    return status;
  }
  ctx->device_state = table;
  return TENON_OK;
}

static void close_device(tenon_context *ctx) {
  xpu_device_close(device_of(ctx));
  free(ctx->device_state);
}

static xpu_result failing_kernel(xpu_device *device, const void *parameters) {
  (void)device, (void)parameters;
  return XPU_ERROR_LAUNCH_FAILED;
}

static tenon_status queue_failure(tenon_context *ctx) {
  return STUB_CALL(ctx, xpu_launch, stub_work_queue(ctx), failing_kernel, NULL, 0);
}

static const void *get_extension(tenon_context *ctx, const char *name) {
  static const tenon_fault_extension fault = {.struct_size = sizeof fault,
                                              .queue_failure = queue_failure};
  if (strcmp(name, TENON_FAULT_EXTENSION) == 0) {
    return &fault;
  }
  return strcmp(name, XPU_STUB_EXTENSION) == 0 ? ctx->device_state : NULL;
}

/* ---- Memory ---- */

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  xpu_address address = 0;
  tenon_status status = STUB_CALL(ctx, xpu_malloc, device_of(ctx), bytes, &address);
  if (status == TENON_OK) {
    *out_handle = (void *)(uintptr_t)address;
  }
  return status;
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)bytes;
  xpu_free(device_of(ctx), (uintptr_t)handle);
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  return STUB_CALL(ctx, xpu_upload, stub_work_queue(ctx), stub_address(to), from, bytes);
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  return STUB_CALL(ctx, xpu_download, stub_work_queue(ctx), to, stub_address(from), bytes);
}

static tenon_status copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes) {
  return STUB_CALL(ctx, xpu_copy, stub_work_queue(ctx), stub_address(to), stub_address(from),
                   bytes);
}

static tenon_status copy_peer(tenon_context *ctx, tenon_memory to, void *from_device_state,
                              tenon_memory from, uint64_t bytes) {
  return STUB_CALL(ctx, xpu_copy_peer, stub_work_queue(ctx), stub_address(to),
                   ((xpu_stub_extension *)from_device_state)->device, stub_address(from), bytes);
}

static tenon_status allocate_host(tenon_context *ctx, uint64_t bytes, void **out_address) {
  return STUB_CALL(ctx, xpu_host_malloc, device_of(ctx), bytes, out_address);
}

static void deallocate_host(tenon_context *ctx, void *address, uint64_t bytes) {
  (void)bytes;
  xpu_host_free(device_of(ctx), address);
}

/* ---- Streams and events ---- */

static tenon_status create_stream(tenon_context *ctx, void *native, void **out_stream) {
  if (native && xpu_queue_device(native) != device_of(ctx)) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "the queue belongs to another device");
  }
  stub_stream *stream = malloc(sizeof *stream);
  if (!stream) {
    return out_of_host_memory(ctx);
  }
  *stream = (stub_stream){native, native != NULL};
  tenon_status status =
      native ? TENON_OK : STUB_CALL(ctx, xpu_queue_create, device_of(ctx), &stream->queue);
  if (status != TENON_OK) {
    free(stream);
    return status;
  }
  *out_stream = stream;
  return TENON_OK;
}

static void destroy_stream(tenon_context *ctx) {
  stub_stream *stream = ctx->stream;
  if (!stream->adopted) {
    xpu_queue_destroy(stream->queue);
  }
  free(stream);
}

static tenon_status wait_stream(tenon_context *ctx) {
  return STUB_CALL(ctx, xpu_queue_synchronize, stub_queue(ctx->stream));
}

static tenon_status record_event(tenon_context *ctx, void **out_event) {
  xpu_event *event = NULL;
  tenon_status status = STUB_CALL(ctx, xpu_event_record, stub_queue(ctx->stream), &event);
  if (status == TENON_OK) {
    *out_event = event;
  }
  return status;
}

static tenon_status queue_event_wait(tenon_context *ctx, void *event) {
  return STUB_CALL(ctx, xpu_queue_wait_event, stub_queue(ctx->stream), event);
}

static tenon_status wait_event(tenon_context *ctx, void *event) {
  return STUB_CALL(ctx, xpu_event_synchronize, event);
}

static void destroy_event(tenon_context *ctx, void *event) {
  (void)ctx;
  xpu_event_destroy(event);
}

static tenon_status flush(tenon_context *ctx) {
  return STUB_CALL(ctx, xpu_queue_flush, stub_queue(ctx->stream));
}

static uint64_t first_failure(tenon_context *ctx) {
  return xpu_queue_take_fault_tag(stub_queue(ctx->stream));
}

static tenon_status query_event(tenon_context *ctx, void *event, int64_t nanoseconds,
                                int32_t *out_done) {
  (void)nanoseconds;
  return STUB_CALL(ctx, xpu_event_query, event, out_done);
}

static tenon_status time_events(tenon_context *ctx, void *from, void *to,
                                int64_t *out_nanoseconds) {
  (void)ctx;
  *out_nanoseconds = xpu_event_nanoseconds(to) - xpu_event_nanoseconds(from);
  return TENON_OK;
}

const tenon_driver stub_driver = {
    .struct_size = sizeof stub_driver,
    .count_devices = count_devices,
    .describe_device = describe_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy_in = copy_in,
    .copy_out = copy_out,
    .open_device = open_device,
    .close_device = close_device,
    .copy = copy,
    .get_extension = get_extension,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .wait_stream = wait_stream,
    .record_event = record_event,
    .queue_event_wait = queue_event_wait,
    .wait_event = wait_event,
    .destroy_event = destroy_event,
    .flush = flush,
    .first_failure = first_failure,
    .query_event = query_event,
    .time_events = time_events,
    .allocate_host = allocate_host,
    .deallocate_host = deallocate_host,
    .copy_peer = copy_peer,
};
