/* Each device's storages, and its cache of freed ones. A freed block keeps its memory's numbers, so
 * the stream that last used it can take it again at once. Memory that queued work still uses is
 * freed later, by tn_pool_collect. */
#ifndef TENON_CORE_DEVICE_POOL_H
#define TENON_CORE_DEVICE_POOL_H

#include "device/memory.h"

/* One allocation, or a caller's buffer. One that is cached or deferred has no references. */
typedef struct tn_storage {
  atomic_size_t references;
  tenon_device *device;
  void *handle;
  uint64_t first; /* the offsets that tensors may cover: [first, end) */
  uint64_t end;
  uint64_t capacity; /* what the driver was asked for; 0 unless the pool owns the memory */
  void (*release)(void *user_data);
  void *user_data;
  tn_memory memory;
  struct tn_storage *newer[2]; /* in the cache: among all blocks, and among those of its size */
  struct tn_storage *older[2];
  struct tn_storage *next_deferred;
} tn_storage;

enum { TN_SIZE_CLASSES = 8 * 64 };

typedef struct tn_block_list {
  tn_storage *newest;
  tn_storage *oldest;
} tn_block_list;

/* Under the lists lock. */
typedef struct tn_pool {
  uint64_t memory_bytes;  /* what the device and the process's cgroup allow; 0 if unknown */
  _Atomic uint64_t limit; /* of the cached bytes */
  tenon_memory_stats stats;
  _Atomic(tn_storage *) deferred;
  tn_block_list all;
  tn_block_list by_size[TN_SIZE_CLASSES];
} tn_pool;

void tn_pool_init(tenon_device *device);
/* Frees the deferred storages whose work is known to have finished. */
void tn_pool_collect(tenon_device *device);

/* A block that `stream` can write with no wait for another. With 0 bytes, one with no memory. */
tenon_status tn_storage_create(tenon_stream *stream, uint64_t bytes, tn_storage **out_storage);
/* A storage for the bytes [first, end) behind a handle of the caller's. */
tenon_status tn_storage_wrap(tenon_device *device, void *handle, uint64_t first, uint64_t end,
                             tn_storage **out_storage);
void tn_storage_release(tn_storage *storage);

#endif
