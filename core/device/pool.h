/* Each device's caching pool. A freed block keeps the name of the stream that last used it, so it
 * can be handed out again at once: tn_stream_use orders the new work after the old. */
#ifndef TENON_CORE_DEVICE_POOL_H
#define TENON_CORE_DEVICE_POOL_H

#include "device/stream.h"

/* One allocation, or a caller's buffer. A cached block of the pool is one with no references. */
struct tn_storage {
  atomic_size_t references;
  tenon_device *device;
  void *handle;
  uint64_t first; /* the offsets that tensors may cover: [first, end) */
  uint64_t end;
  uint64_t capacity; /* what the driver was asked for; 0 unless the pool owns the memory */
  void (*release)(void *user_data);
  void *user_data;

  tenon_stream *last_stream; /* the stream that used it last */
  uint64_t used_at; /* last_stream->waits at the time, so the use is pending while they are equal */
  tn_epoch *epoch;  /* of the last write */

  struct tn_storage *newer[2]; /* in the pool: among all blocks, and among those of its size */
  struct tn_storage *older[2];
};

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

void tn_pool_init(tenon_device *device);
/* With 0 bytes, a storage with no memory, which the caller may point at a buffer. */
tenon_status tn_storage_create(tenon_device *device, uint64_t bytes, tn_storage **out_storage);
void tn_storage_release(tn_storage *storage);

#endif
