/* Devices, their streams and their memory.
 *
 * One lock for each device covers its driver calls, its streams, and the stream fields of its
 * storages. A "direct" device (thread-safe, with no streams, as the CPU is) needs no lock. */
#ifndef TENON_CORE_DEVICE_H
#define TENON_CORE_DEVICE_H

#include "runtime.h"

#define TN_CPU_NAME "cpu"

/* The work queued on a stream between two waits. Storages written in it share its fate. */
typedef struct tn_epoch {
  atomic_size_t references;
  tenon_stream *stream; /* NULL once the wait has settled it */
  tenon_status status;
  char *message;
} tn_epoch;

struct tenon_stream {
  tenon_stream *next; /* a closed stream stays listed, as storages may still name it */
  tenon_device *device;
  void *handle;
  bool open;
  bool borrowed; /* its work reads what another stream wrote in an unsettled epoch */
  uint64_t waits;
  tn_epoch *epoch;
  void *staged; /* host copies that queued uploads read */
  size_t staged_bytes;
  tenon_status outcome;    /* of the wait in progress */
  tenon_status unreported; /* a failure that no caller has been given yet */
  tn_text message;
};

/* One allocation, or a caller's buffer. A cached block of the pool is one with no references. */
typedef struct tn_storage {
  atomic_size_t references;
  tenon_device *device;
  void *handle;
  uint64_t first; /* the offsets that tensors may cover: [first, end) */
  uint64_t end;
  uint64_t capacity; /* what the driver was asked for; 0 unless the pool owns the memory */
  void (*release)(void *user_data);
  void *user_data;

  tenon_stream *home; /* the stream that used it last */
  uint64_t used_at;   /* home->waits at the time, so the use is pending while they are equal */
  tn_epoch *epoch;    /* of the last write */

  struct tn_storage *newer[2]; /* in the pool: among all blocks, and among those of its size */
  struct tn_storage *older[2];
} tn_storage;

enum { TN_SIZE_CLASSES = 8 * 64 };

typedef struct tn_block_list {
  tn_storage *newest;
  tn_storage *oldest;
} tn_block_list;

/* Under the lists lock. */
typedef struct tn_pool {
  uint64_t limit;
  tenon_memory_stats stats;
  tn_block_list all;
  tn_block_list by_size[TN_SIZE_CLASSES];
} tn_pool;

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

/* ---- backend.c ---- */

tenon_status tn_selected_device(tenon_runtime *runtime, tenon_device **out_device);
tenon_status tn_cpu_device(tenon_runtime *runtime, tenon_device **out_device);
bool tn_cpu_is_selected(const tenon_runtime *runtime);
/* The caller holds the backend's start lock, and its driver has started. */
tenon_status tn_backend_describe(tn_plugin *backend, int32_t index, tenon_device_info *info);
tenon_status tn_backend_lost(const tn_plugin *backend);

/* ---- device.c ---- */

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

/* ---- stream.c: but for tn_stream_await, the caller has entered the device ---- */

typedef enum {
  TN_READ,
  TN_WRITE_PART, /* keeps an earlier failure */
  TN_WRITE_ALL
} tn_access;

/* Comes before work on the storage is queued: orders it after other streams' uses, refuses to read
 * what failed, and marks the use. Repeat it afterwards if the stream was drained in between. */
tenon_status tn_stream_use(tenon_stream *stream, tn_storage *storage, tn_access access);
/* Waits and settles the epoch. A failure is kept for tn_stream_report. */
void tn_stream_drain(tenon_stream *stream);
/* Drains, and gives the failure that nobody has been told of. */
tenon_status tn_stream_report(tenon_stream *stream);
/* Waits out a stream's work without the lock, so that other streams' threads can go on. */
void tn_stream_await(tenon_stream *stream);
/* Returns once no queued work uses the storage. */
void tn_storage_settle(tn_storage *storage);
void tn_epoch_release(tn_epoch *epoch);
void tn_stream_close(tenon_stream *stream);

/* ---- transfer.c: likewise ---- */

/* Copies in, and is done with `from` on return. It waits if the copy is over `most_staged`. */
tenon_status tn_stream_write(tenon_stream *stream, tenon_memory to, const void *from,
                             uint64_t bytes, uint64_t most_staged);
/* Copies out and reports. */
tenon_status tn_stream_read(tenon_stream *stream, void *to, tenon_memory from, uint64_t bytes);
tenon_status tn_stream_copy(tenon_stream *stream, tenon_memory to, tenon_memory from,
                            uint64_t bytes);

/* ---- pool.c ---- */

void tn_pool_init(tenon_device *device);
/* With 0 bytes, a storage with no memory, which the caller may point at a buffer. */
tenon_status tn_storage_create(tenon_device *device, uint64_t bytes, tn_storage **out_storage);
void tn_storage_release(tn_storage *storage);

#endif
