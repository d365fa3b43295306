#include "device/device.h"

#include "device/backend.h"
#include "device/stream.h"
#include "loader/log.h"
#include "loader/registry.h"

tenon_status tn_host_withdraw(tenon_context *ctx, const char *op, const char *dtypes,
                              const char *reason) {
  tenon_device *device = ((tn_context *)ctx)->opening;
  if (!device) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "withdraw works only in `open_device`");
  }
  reason = tn_arena_copy(&device->arena, reason ? reason : "it gave no reason");
  if (!reason) {
    return tn_context_relay(ctx, tn_no_memory());
  }
  const tenon_op *meant = op ? tn_op_meant_by(device->backend, op) : NULL;
  tn_text unknown = {""};
  const uint32_t mask = dtypes ? tn_dtype_mask(dtypes, &unknown) : ~0U;
  for (size_t i = 0; i < device->runtime->op_count * TN_DTYPE_COUNT; i++) {
    if (!(mask >> i % TN_DTYPE_COUNT & 1) ||
        (op && device->runtime->ops[i / TN_DTYPE_COUNT] != meant)) {
      continue;
    }
    tn_slot *slot = &device->slots[i];
    for (size_t layout = 0; layout < TN_COUNT(slot->by_layout); layout++) {
      if (slot->by_layout[layout] && slot->by_layout[layout]->plugin == device->backend) {
        slot->by_layout[layout] = NULL;
        slot->withdrawn = reason;
      }
    }
  }
  return TENON_OK;
}

static tenon_status prepare(tenon_device *device) {
  tn_plugin *backend = device->backend;
  TN_TRY(tn_backend_describe(backend, device->index, &device->info));
  snprintf(device->name, sizeof device->name, "%s:%d", backend->finding.name, device->index);
  device->is_cpu = device->index == 0 && tn_word_is(tn_word_of(backend->finding.name), TN_CPU_NAME);
  device->asynchronous = device->driver->create_stream != NULL;
  device->is_thread_safe = device->info.flags & TENON_DEVICE_THREAD_SAFE;
  if (device->is_cpu &&
      (device->asynchronous || !(device->info.flags & TENON_DEVICE_HOST_MEMORY))) {
    return tn_fail(TENON_UNAVAILABLE,
                   "%s is named cpu, so it needs TENON_DEVICE_HOST_MEMORY and no streams",
                   backend->finding.path);
  }
  const size_t bytes = device->runtime->op_count * TN_DTYPE_COUNT * sizeof *device->slots;
  device->slots = tn_arena_take(&device->arena, bytes);
  if (!device->slots) {
    return tn_no_memory();
  }
  memcpy(device->slots, backend->slots, bytes);
  tn_mutex_init(&device->lock);
  tn_stream_init(&device->stream, device);
  tn_pool_init(device);
  return TENON_OK;
}

static void close_in_driver(tenon_device *device) {
  tn_context context;
  if (device->driver->close_device) {
    device->driver->close_device(tn_driver_context(&context, &device->stream));
  }
}

static tenon_status open_in_driver(tenon_device *device, void *native) {
  const tenon_driver *driver = device->driver;
  if (native && !driver->adopt_device) {
    return tn_fail(TENON_UNSUPPORTED, "%s cannot adopt a context", device->name);
  }
  if (native || driver->open_device) {
    tn_context context;
    tenon_context *ctx = tn_driver_context(&context, &device->stream);
    context.opening = device;
    TN_TRY(tn_driver_result(&context,
                            native ? driver->adopt_device(ctx, native) : driver->open_device(ctx)));
    device->state = ctx->device_state;
  }
  const tenon_status status = tn_stream_open(&device->stream, NULL);
  if (status != TENON_OK) {
    close_in_driver(device);
  }
  return status;
}

static void destroy(tenon_device *device) {
  tn_lists_lock();
  for (tenon_stream *stream = &device->stream; stream; stream = stream->next) {
    tn_memory_untrack(&stream->history);
  }
  tn_lists_unlock();
  tn_failure_release(device->lost);
  tn_arena_free(&device->arena);
  free(device);
}

tenon_status tn_device_open(tn_plugin *backend, int32_t index, void *native,
                            tenon_device **out_device) {
  tenon_device *device = calloc(1, sizeof *device);
  if (!device) {
    return tn_no_memory();
  }
  device->runtime = backend->runtime;
  device->backend = backend;
  device->driver = &backend->driver;
  device->index = index;
  device->generation = tn_fork_generation();
  tenon_status status = prepare(device);
  if (status == TENON_OK) {
    status = open_in_driver(device, native);
  }
  if (status != TENON_OK) {
    destroy(device);
    return status;
  }
  tn_lists_lock();
  device->next = backend->runtime->open_devices;
  backend->runtime->open_devices = device;
  tn_lists_unlock();
  *out_device = device;
  return TENON_OK;
}

void tn_device_close(tenon_device *device) {
  tenon_device_trim(device);
  if (!tn_device_is_inherited(device)) {
    if (device->reading_stream) {
      tn_stream_close(device->reading_stream);
    }
    tn_stream_close(&device->stream);
    close_in_driver(device);
  }
  destroy(device);
}

tenon_status tn_device_refuse(const tenon_device *device) {
  return tn_device_is_inherited(device)
             ? tn_backend_refuse_child(device->backend)
             : tn_fail(TENON_DEVICE_LOST, "%s is lost, and all that it held: %s", device->name,
                       device->lost->message);
}

tenon_status tn_driver_failure(tn_context *context, tenon_status status) {
  status = tn_known_failure(context, status);
  if (status == TENON_DEVICE_LOST) {
    tn_failure *failure = tn_failure_create(status, tn_context_reason(context));
    tn_failure *none = NULL;
    if (!atomic_compare_exchange_strong(&context->device->lost, &none, failure)) {
      tn_failure_release(failure);
    }
  }
  return status;
}

void tn_driver_warn(tn_context *context, tenon_status status, const char *what) {
  if (tn_driver_failure(context, status) != TENON_DEVICE_LOST) {
    tn_text text = {""};
    tn_text_add(&text, "%s: %s: %s", context->device->name, what, tn_context_reason(context));
    tn_log(context->runtime, TENON_LOG_WARNING, text.chars);
  }
}

const char *tenon_device_name(const tenon_device *device) { return device ? device->name : ""; }

const tenon_finding *tenon_device_backend(const tenon_device *device) {
  return device ? &device->backend->finding : NULL;
}

const tenon_device_info *tenon_device_describe(const tenon_device *device) {
  return device ? &device->info : NULL;
}

const void *tn_stream_extension(tenon_stream *stream, const char *name) {
  const tenon_driver *driver = stream->device->driver;
  tn_context context;
  return name && driver->get_extension
             ? driver->get_extension(tn_driver_context(&context, stream), name)
             : NULL;
}

const void *tenon_device_extension(tenon_device *device, const char *name) {
  if (!device || tn_device_is_inherited(device)) {
    return NULL;
  }
  tn_stream_enter(&device->stream);
  const void *table = tn_stream_extension(&device->stream, name);
  tn_stream_leave(&device->stream);
  return table;
}

const tenon_finding *tenon_device_kernel(const tenon_op *op, const tenon_device *device,
                                         tenon_dtype dtype) {
  return op && device && op->runtime == device->runtime ? tn_slot_provider(device->slots, op, dtype)
                                                        : NULL;
}
