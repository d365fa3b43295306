#include "device/device.h"

#include "device/backend.h"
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
  tn_text unknown = {""};
  const uint32_t mask = dtypes ? tn_dtype_mask(dtypes, &unknown) : ~0U;
  for (size_t i = 0; i < device->runtime->op_count * TN_DTYPE_COUNT; i++) {
    const char *name = device->runtime->ops[i / TN_DTYPE_COUNT]->schema.name;
    if (!(mask >> i % TN_DTYPE_COUNT & 1) || (op && !tn_word_is(tn_word_of(op), name))) {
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
  device->direct = !device->asynchronous && (device->info.flags & TENON_DEVICE_THREAD_SAFE);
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
  tn_pool_init(device);
  return TENON_OK;
}

static void close_in_driver(tenon_device *device) {
  tn_context context;
  if (device->driver->close_device) {
    device->driver->close_device(tn_driver_context(&context, &device->stream));
  }
}

static tenon_status open_in_driver(tenon_device *device) {
  tn_context context;
  if (device->driver->open_device) {
    tenon_context *ctx = tn_driver_context(&context, &device->stream);
    context.opening = device;
    TN_TRY(tn_driver_result(&context, device->driver->open_device(ctx)));
    device->state = ctx->device_state;
  }
  if (device->asynchronous) {
    void *handle = NULL;
    const tenon_status status = tn_driver_result(
        &context,
        device->driver->create_stream(tn_driver_context(&context, &device->stream), NULL, &handle));
    if (status != TENON_OK) {
      close_in_driver(device);
      return status;
    }
    device->stream.handle = handle;
  }
  device->stream.open = true;
  return TENON_OK;
}

tenon_status tn_device_open(tn_plugin *backend, int32_t index, tenon_device **out_device) {
  tenon_device *device = calloc(1, sizeof *device);
  if (!device) {
    return tn_no_memory();
  }
  device->runtime = backend->runtime;
  device->backend = backend;
  device->driver = &backend->driver;
  device->index = index;
  device->generation = tn_fork_generation();
  device->stream.device = device;
  tenon_status status = prepare(device);
  if (status == TENON_OK) {
    status = open_in_driver(device);
  }
  if (status != TENON_OK) {
    tn_arena_free(&device->arena);
    free(device);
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
  if (!tn_device_is_lost(device)) {
    tn_stream_close(&device->stream);
    close_in_driver(device);
  }
  tn_arena_free(&device->arena);
  free(device);
}

const char *tenon_device_name(const tenon_device *device) { return device ? device->name : ""; }

const tenon_finding *tenon_device_backend(const tenon_device *device) {
  return device ? &device->backend->finding : NULL;
}

const tenon_device_info *tenon_device_describe(const tenon_device *device) {
  return device ? &device->info : NULL;
}

const void *tenon_device_extension(tenon_device *device, const char *name) {
  if (!device || !name || !device->driver->get_extension || tn_device_enter(device) != TENON_OK) {
    return NULL;
  }
  tn_context context;
  const void *table =
      device->driver->get_extension(tn_driver_context(&context, &device->stream), name);
  tn_device_leave(device);
  return table;
}

const tenon_finding *tenon_device_kernel(const tenon_op *op, const tenon_device *device,
                                         tenon_dtype dtype) {
  return op && device && op->runtime == device->runtime ? tn_slot_provider(device->slots, op, dtype)
                                                        : NULL;
}
