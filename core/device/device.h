/* An open device and its streams.
 *
 * A thread enters a stream for each call that names it, and the device for each call that names
 * none. On a thread-safe device each stream has a lock of its own and the device needs none; any
 * other has one lock for all. A thread is in one stream at a time. */
#ifndef TENON_CORE_DEVICE_DEVICE_H
#define TENON_CORE_DEVICE_DEVICE_H

#include "device/memory.h"
#include "device/pool.h"
#include "loader/context.h"
#include "loader/forks.h"

struct tenon_stream {
  _Atomic(tenon_stream *)
      next; /* a closed stream stays listed, as memories still hold its numbers */
  tenon_device *device;
  size_t index;
  tn_mutex *lock; /* NULL on a thread-safe device without streams, such as the CPU */
  tn_mutex own_lock;

  /* For whoever has entered the stream. */
  void *handle;
  bool is_open;
  int64_t opened_at; /* a closed stream is opened again for its next owner */
  atomic_bool is_adopted;
  uint64_t first_indexed;  /* the first work since the last drain that may meet a bad index, or 0 */
  uint64_t first_failed;   /* what the driver has said since then, or 0 */
  _Atomic uint64_t polled; /* stands for an adopted queue's own work, until a wait has passed it */
  struct tn_staging *staging;
  struct tn_timeline *timeline;

  /* Under the lists lock. The numbers only rise, so they may also be read without it. */
  _Atomic uint64_t queued;   /* the number of the last work begun */
  _Atomic uint64_t finished; /* all work up to this one is known to have ended */
  _Atomic uint64_t checked;  /* and up to this one, whether it failed is known too */
  uint64_t closed_at;        /* the works up to this one were an earlier owner's */
  bool is_taken;
  bool is_working; /* `worker` is between tn_work_begin and tn_work_end */
  pthread_t worker;
  /* As if the stream were a memory that all its work wrote. `written` holds how far it has waited
   * for each other stream, and `failure` is one that no caller has been given yet. */
  tn_memory history;
  struct tn_event *oldest_event;
  struct tn_event *newest_event;
  size_t event_count;
};

struct tenon_device {
  tenon_device *next;
  tenon_runtime *runtime;
  tn_plugin *backend;
  const tenon_driver *driver;
  int32_t index;
  void *state;
  bool is_cpu;
  bool is_thread_safe;
  bool asynchronous;
  unsigned generation;
  _Atomic(tn_failure *) lost;
  tn_slot *slots;
  tn_arena arena;
  tn_mutex lock;
  tenon_stream stream; /* its own, and the head of the list of them all */
  /* Opened when the host first reads a finished tensor past a busy stream, if the driver can. */
  _Atomic(tenon_stream *) reading_stream;
  bool asked_for_reading_stream; /* under the backend's start lock */
  tenon_device_info info;
  char name[80];

  /* Under the lists lock. */
  size_t stream_count;
  _Atomic size_t open_stream_count; /* but for reading_stream */
  tn_memories memories;
  tn_pool pool;
};

/* The caller holds the backend's start lock. `native` is NULL, or a context to adopt. */
tenon_status tn_device_open(tn_plugin *backend, int32_t index, void *native,
                            tenon_device **out_device);
void tn_device_close(tenon_device *device);
tenon_status tn_host_withdraw(tenon_context *ctx, const char *op, const char *dtypes,
                              const char *reason);
/* The backend's table of that name, for one who has entered the stream. */
const void *tn_stream_extension(tenon_stream *stream, const char *name);

/* Whether it was opened before a fork that its driver cannot survive. Nothing of it may be used. */
static inline bool tn_device_is_inherited(const tenon_device *device) {
  return device->backend->finding.device_class != TENON_CLASS_CPU &&
         device->generation != tn_fork_generation();
}

tenon_status tn_device_refuse(const tenon_device *device);

/* Fails if the device is inherited or lost. */
static inline tenon_status tn_device_check(const tenon_device *device) {
  return device->lost || tn_device_is_inherited(device) ? tn_device_refuse(device) : TENON_OK;
}

static inline void tn_stream_enter(tenon_stream *stream) {
  if (stream->lock) {
    tn_mutex_lock(stream->lock);
  }
}

static inline void tn_stream_leave(tenon_stream *stream) {
  if (stream->lock) {
    tn_mutex_unlock(stream->lock);
  }
}

static inline void tn_device_enter(tenon_device *device) {
  if (!device->is_thread_safe) {
    tn_mutex_lock(&device->lock);
  }
}

static inline void tn_device_leave(tenon_device *device) {
  if (!device->is_thread_safe) {
    tn_mutex_unlock(&device->lock);
  }
}

/* A context for a call that names no stream. It gets the device's own, as in ABI 1.0. */
static inline tenon_context *tn_device_context(tn_context *context, tenon_device *device,
                                               tn_plugin *plugin) {
  tenon_context *ctx = tn_context_init(context, device->runtime, plugin);
  ctx->device_index = device->index;
  ctx->device_state = device->state;
  ctx->stream = device->stream.handle;
  context->device = device;
  context->device_name = device->name;
  return ctx;
}

/* A context for a call to `plugin` by one who has entered the stream. */
static inline tenon_context *tn_stream_context(tn_context *context, tenon_stream *stream,
                                               tn_plugin *plugin) {
  tenon_context *ctx = tn_device_context(context, stream->device, plugin);
  ctx->stream = stream->handle;
  ctx->work = atomic_load_explicit(&stream->queued, memory_order_relaxed);
  context->stream = stream;
  return ctx;
}

static inline tenon_context *tn_driver_context(tn_context *context, tenon_stream *stream) {
  return tn_stream_context(context, stream, stream->device->backend);
}

/* A driver's failure as a status of this release. It takes note if the device is lost. */
tenon_status tn_driver_failure(tn_context *context, tenon_status status);
/* Logs a failure that the core has got round; `what` says how. */
void tn_driver_warn(tn_context *context, tenon_status status, const char *what);

/* Makes a driver's failure, if it is one, this thread's error. */
static inline tenon_status tn_driver_result(tn_context *context, tenon_status status) {
  return status == TENON_OK ? TENON_OK
                            : tn_fail(tn_driver_failure(context, status), "%s: %s",
                                      context->device->name, tn_context_reason(context));
}

#endif
