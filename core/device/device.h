/* An open device.
 *
 * One lock for each device covers its driver calls, its streams, and the stream fields of its
 * storages. A "direct" device (thread-safe, with no streams, as the CPU is) needs no lock. */
#ifndef TENON_CORE_DEVICE_DEVICE_H
#define TENON_CORE_DEVICE_DEVICE_H

#include "device/pool.h"
#include "loader/context.h"
#include "loader/forks.h"

struct tenon_device {
  tenon_device *next;
  tenon_runtime *runtime;
  tn_plugin *backend;
  const tenon_driver *driver;
  int32_t index;
  void *state;
  bool is_cpu;
  bool direct;
  bool asynchronous;
  unsigned generation;
  tn_slot *slots;
  tn_arena arena;
  tn_mutex lock;
  tenon_stream stream; /* its own, and the head of the list of them all */
  tn_pool pool;
  tenon_device_info info;
  char name[80];
};

/* The caller holds the backend's start lock. */
tenon_status tn_device_open(tn_plugin *backend, int32_t index, tenon_device **out_device);
void tn_device_close(tenon_device *device);
tenon_status tn_host_withdraw(tenon_context *ctx, const char *op, const char *dtypes,
                              const char *reason);

static inline bool tn_device_is_lost(const tenon_device *device) {
  return device->backend->finding.device_class != TENON_CLASS_CPU &&
         device->generation != tn_fork_generation();
}

/* Takes the device's lock, unless the device was lost in a fork. */
static inline tenon_status tn_device_enter(tenon_device *device) {
  if (tn_device_is_lost(device)) {
    return tn_backend_lost(device->backend);
  }
  if (!device->direct) {
    tn_mutex_lock(&device->lock);
  }
  return TENON_OK;
}

static inline void tn_device_leave(tenon_device *device) {
  if (!device->direct) {
    tn_mutex_unlock(&device->lock);
  }
}

/* A context for a call to `plugin` about the stream's device. */
static inline tenon_context *tn_stream_context(tn_context *context, tenon_stream *stream,
                                               tn_plugin *plugin) {
  tenon_device *device = stream->device;
  tenon_context *ctx = tn_context_init(context, device->runtime, plugin);
  ctx->device_index = device->index;
  ctx->device_state = device->state;
  ctx->stream = stream->handle;
  context->device = device;
  context->device_name = device->name;
  return ctx;
}

static inline tenon_context *tn_driver_context(tn_context *context, tenon_stream *stream) {
  return tn_stream_context(context, stream, stream->device->backend);
}

/* Makes a driver's failure, if it is one, this thread's error. */
static inline tenon_status tn_driver_result(tn_context *context, tenon_status status) {
  return status == TENON_OK ? TENON_OK
                            : tn_fail(tn_known_failure(status), "%s: %s", context->device->name,
                                      tn_context_reason(context));
}

#endif
