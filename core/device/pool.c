#include "device/pool.h"

#include "base/structs.h"
#include "device/device.h"

enum { SMALLEST_BLOCK = 256, ALL = 0, SAME_SIZE = 1 };

void tn_pool_init(tenon_device *device) {
  const uint64_t memory = device->info.memory_bytes;
  const int64_t limit = device->runtime->pool_limit;
  device->pool.limit = limit >= 0 ? (uint64_t)limit : memory ? memory / 4 : 1U << 30;
  device->pool.stats.struct_size = sizeof device->pool.stats;
}

/* Eight sizes to each doubling, so a block wastes at most an eighth. */
static uint64_t block_size(uint64_t bytes, size_t *out_class) {
  const uint64_t last = (bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : bytes) - 1;
  const int shift = 60 - __builtin_clzll(last);
  *out_class = (size_t)shift * 8 + (size_t)(last >> shift & 7);
  return ((last >> shift) + 1) << shift;
}

static tn_block_list *list_of(tn_pool *pool, const tn_storage *block, int which) {
  size_t size_class;
  block_size(block->capacity, &size_class);
  return which == ALL ? &pool->all : &pool->by_size[size_class];
}

static void cache(tn_pool *pool, tn_storage *block) {
  for (int which = ALL; which <= SAME_SIZE; which++) {
    tn_block_list *list = list_of(pool, block, which);
    block->newer[which] = NULL;
    block->older[which] = list->newest;
    *(list->newest ? &list->newest->newer[which] : &list->oldest) = block;
    list->newest = block;
  }
  pool->stats.cached_bytes += block->capacity;
}

static void uncache(tn_pool *pool, tn_storage *block) {
  for (int which = ALL; which <= SAME_SIZE; which++) {
    tn_block_list *list = list_of(pool, block, which);
    tn_storage *newer = block->newer[which];
    tn_storage *older = block->older[which];
    *(newer ? &newer->older[which] : &list->newest) = older;
    *(older ? &older->newer[which] : &list->oldest) = newer;
  }
  pool->stats.cached_bytes -= block->capacity;
}

static void count_use(tn_pool *pool, const tn_storage *block) {
  pool->stats.used_bytes += block->capacity;
  if (pool->stats.used_bytes > pool->stats.peak_bytes) {
    pool->stats.peak_bytes = pool->stats.used_bytes;
  }
}

/* Waits until the device is done with the storage, and gives the memory back to its owner. */
static void destroy(tn_storage *storage) {
  tenon_device *device = storage->device;
  if (storage->handle && !tn_device_is_lost(device) && tn_device_enter(device) == TENON_OK) {
    tn_storage_wait(storage);
    if (storage->capacity) {
      tn_context context;
      device->driver->deallocate(tn_driver_context(&context, &device->stream), storage->handle,
                                 storage->capacity);
    }
    tn_device_leave(device);
  }
  if (storage->release) {
    storage->release(storage->user_data);
  }
  free(storage);
}

static tn_storage *take_oldest(tn_pool *pool, uint64_t bytes_to_keep) {
  tn_lists_lock();
  tn_storage *block = pool->stats.cached_bytes > bytes_to_keep ? pool->all.oldest : NULL;
  if (block) {
    /* The analyser cannot tell that the block freed before this one was unlinked. */
    uncache(pool, block); // NOLINT(clang-analyzer-unix.Malloc)
  }
  tn_lists_unlock();
  return block;
}

/* Frees the oldest blocks until the cache holds at most `bytes`. */
static void shrink(tenon_device *device, uint64_t bytes) {
  tn_pool *pool = &device->pool;
  for (tn_storage *block; (block = take_oldest(pool, bytes));) {
    destroy(block);
  }
}

/* The caller has entered the device. */
static tenon_status allocate(tenon_device *device, uint64_t bytes, tn_storage *block) {
  size_t size_class;
  const uint64_t most = device->info.max_allocation;
  if (most && bytes > most) {
    return tn_fail(TENON_OUT_OF_MEMORY,
                   "%s: %llu bytes are needed, but its allocation limit is %llu", device->name,
                   (unsigned long long)bytes, (unsigned long long)most);
  }
  uint64_t size = block_size(bytes, &size_class);
  size = (most && size > most) || size > device->pool.limit ? bytes : size;
  tn_context context;
  tenon_status status =
      device->driver->allocate(tn_driver_context(&context, &device->stream), size, &block->handle);
  if (status == TENON_OUT_OF_MEMORY) {
    shrink(device, 0);
    size = bytes;
    status = device->driver->allocate(tn_driver_context(&context, &device->stream), size,
                                      &block->handle);
  }
  if (status != TENON_OK || !block->handle) {
    return tn_fail(tn_known_failure(status), "%s: %s %llu bytes: %s", device->name,
                   status == TENON_OUT_OF_MEMORY ? "out of memory for" : "could not allocate",
                   (unsigned long long)bytes,
                   status ? tn_context_reason(&context) : "the plugin gave a NULL handle");
  }
  block->capacity = size;
  return TENON_OK;
}

static tn_storage *reuse(tn_pool *pool, uint64_t bytes) {
  size_t size_class;
  block_size(bytes, &size_class);
  tn_lists_lock();
  tn_storage *block = pool->by_size[size_class].newest;
  /* Only a block that was allocated under pressure is smaller than its class. */
  while (block && block->capacity < bytes) {
    block = block->older[SAME_SIZE];
  }
  if (block) {
    uncache(pool, block);
    count_use(pool, block);
  }
  tn_lists_unlock();
  return block;
}

static tenon_status fill(tenon_device *device, uint64_t bytes, tn_storage *block) {
  TN_TRY(tn_device_enter(device));
  const tenon_status status = allocate(device, bytes, block);
  tn_device_leave(device);
  if (status == TENON_OK) {
    tn_lists_lock();
    count_use(&device->pool, block);
    tn_lists_unlock();
  }
  return status;
}

tenon_status tn_storage_create(tenon_device *device, uint64_t bytes, tn_storage **out_storage) {
  if (tn_device_is_lost(device)) {
    return tn_backend_lost(device->backend);
  }
  if (bytes > INT64_MAX) {
    return tn_fail(TENON_OUT_OF_MEMORY, "%s: out of memory for %llu bytes", device->name,
                   (unsigned long long)bytes);
  }
  tn_storage *storage = bytes ? reuse(&device->pool, bytes) : NULL;
  if (!storage) {
    storage = calloc(1, sizeof *storage);
    if (!storage) {
      return tn_no_memory();
    }
    const tenon_status status = bytes ? fill(device, bytes, storage) : TENON_OK;
    if (status != TENON_OK) {
      free(storage);
      return status;
    }
  }
  atomic_store_explicit(&storage->references, 1, memory_order_relaxed);
  storage->device = device;
  storage->end = bytes;
  tn_runtime_retain(device->runtime);
  *out_storage = storage;
  return TENON_OK;
}

void tn_storage_release(tn_storage *storage) {
  if (!storage || atomic_fetch_sub(&storage->references, 1) != 1) {
    return;
  }
  tenon_device *device = storage->device;
  tn_pool *pool = &device->pool;
  tn_epoch_release(storage->epoch);
  storage->epoch = NULL;
  const bool kept = storage->capacity && storage->capacity <= pool->limit;
  bool too_full = false;
  if (storage->capacity) {
    tn_lists_lock();
    pool->stats.used_bytes -= storage->capacity;
    if (kept) {
      cache(pool, storage);
    }
    too_full = pool->stats.cached_bytes > pool->limit;
    tn_lists_unlock();
  }
  if (!kept) {
    destroy(storage);
  }
  if (too_full) {
    shrink(device, pool->limit);
  }
  tenon_runtime_release(device->runtime);
}

tenon_status tenon_device_memory(tenon_device *device, tenon_memory_stats *stats) {
  TN_REQUIRE(device);
  TN_REQUIRE(stats);
  TN_TRY(tn_check_struct("stats", stats, TN_SIZE_THROUGH(tenon_memory_stats, peak_bytes)));
  tn_lists_lock();
  tn_struct_write(stats, &device->pool.stats, sizeof device->pool.stats);
  tn_lists_unlock();
  return TENON_OK;
}

void tenon_device_trim(tenon_device *device) {
  if (device) {
    shrink(device, 0);
    tn_lists_lock();
    device->pool.stats.peak_bytes = device->pool.stats.used_bytes;
    tn_lists_unlock();
  }
}
