#include "device/pool.h"

#include "base/structs.h"
#include "common/limits.h"
#include "device/wait.h"
#include "device/work.h"

enum { SMALLEST_BLOCK = 256, ALL = 0, SAME_SIZE = 1, MOST_CANDIDATES = 32 };
/* However little is in use, the pool may hold the first and defer the second. */
enum { LEAST_HELD_BYTES = 8 << 20, LEAST_DEFERRED_BYTES = 256 << 20 };

static bool takes_host_memory(const tenon_device *device) {
  return device->info.flags & (TENON_DEVICE_HOST_MEMORY | TENON_DEVICE_UNIFIED_MEMORY);
}

static uint64_t tighter(uint64_t a, uint64_t b) { return !a || (b && b < a) ? b : a; }

/* A quarter of the memory that the device can have, if it holds `held` bytes now. The limit on
 * address space is read each time, as a process may set that on itself. */
static uint64_t fair_share(const tenon_device *device, uint64_t held) {
  uint64_t room;
  const bool is_limited = takes_host_memory(device) && tn_limits_address_space_left(&room);
  const uint64_t memory = tighter(device->pool.memory_bytes, is_limited ? room + held + 1 : 0);
  return memory ? memory / 4 : 1U << 30;
}

void tn_pool_init(tenon_device *device) {
  tn_pool *pool = &device->pool;
  const int64_t limit = device->runtime->pool_limit;
  pool->memory_bytes = tighter(
      device->info.memory_bytes,
      takes_host_memory(device) ? (uint64_t)tn_limits_memory(TN_LIMITS_OF_THIS_PROCESS) : 0);
  pool->limit = limit >= 0 ? (uint64_t)limit : fair_share(device, 0);
  pool->stats.struct_size = sizeof pool->stats;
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

/* Under the lists lock. */
static bool is_idle(const tn_storage *storage) {
  tenon_stream *stream = storage->memory.link && !tn_device_is_inherited(storage->device)
                             ? &storage->device->stream
                             : NULL;
  while (stream && tn_stream_has_finished(
                       stream, tn_last_use(tn_memory_numbers(&storage->memory, stream->index)))) {
    stream = stream->next;
  }
  return !stream;
}

/* Gives the memory of an idle storage, no longer tracked, back to its owner. */
static void destroy(tn_storage *storage) {
  tenon_device *device = storage->device;
  if (storage->capacity && !tn_device_is_inherited(device)) {
    tn_context context;
    tn_device_enter(device);
    device->driver->deallocate(tn_device_context(&context, device, device->backend),
                               storage->handle, storage->capacity);
    tn_device_leave(device);
  }
  if (storage->release) {
    storage->release(storage->user_data);
  }
  free(storage);
}

static void destroy_or_defer(tn_storage *storage) {
  tn_pool *pool = &storage->device->pool;
  bool idle = true;
  if (storage->device->asynchronous) {
    tn_lists_lock();
    idle = is_idle(storage);
    if (idle) {
      tn_memory_untrack(&storage->memory);
    } else {
      storage->memory.is_released = true;
      storage->next_deferred = pool->deferred;
      pool->deferred = storage;
      pool->stats.deferred_bytes += storage->capacity;
    }
    tn_lists_unlock();
  }
  if (idle) {
    destroy(storage);
  }
}

void tn_pool_collect(tenon_device *device) {
  tn_pool *pool = &device->pool;
  if (!pool->deferred) {
    return;
  }
  /* A callback may call Tenon, so none runs in the middle of a kernel. */
  const bool in_kernel = tn_working_stream(device) != NULL;
  tn_storage *idle = NULL;
  tn_lists_lock();
  tn_storage *busy = pool->deferred;
  for (tn_storage **link = &busy; *link;) {
    tn_storage *storage = *link;
    if (!is_idle(storage) || (in_kernel && storage->release)) {
      link = &storage->next_deferred;
      continue;
    }
    *link = storage->next_deferred;
    storage->next_deferred = idle;
    idle = storage;
    pool->stats.deferred_bytes -= storage->capacity;
    tn_memory_untrack(&storage->memory);
  }
  pool->deferred = busy;
  tn_lists_unlock();
  for (tn_storage *next; idle; idle = next) {
    next = idle->next_deferred;
    destroy(idle);
  }
}

/* Waits for the work that holds deferred memory, as far as this thread may, and frees that. */
static tenon_status reclaim(tenon_device *device, int64_t deadline) {
  const tenon_stream *working = tn_working_stream(device);
  for (tenon_stream *stream = &device->stream; stream && !tn_device_is_inherited(device);
       stream = stream->next) {
    uint64_t last = 0;
    tn_lists_lock();
    for (const tn_storage *storage = device->pool.deferred; storage;
         storage = storage->next_deferred) {
      last = tn_later(last, tn_last_use(tn_memory_numbers(&storage->memory, stream->index)));
    }
    tn_lists_unlock();
    if (!working || working->lock == stream->lock) {
      TN_TRY(tn_stream_finish(stream, last, working ? TN_TO_THE_END : deadline));
    } else if (!tn_stream_has_finished(stream, last)) {
      /* A kernel cannot enter another stream, but it can wait for an event that is there. */
      tn_event *event = tn_event_after(stream, last);
      if (event) {
        tn_event_wait(event, TN_TO_THE_END);
        tn_event_release(event);
      }
    }
  }
  tn_pool_collect(device);
  return TENON_OK;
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

/* Drops the oldest blocks until the cache holds at most `bytes`. */
static void shrink(tenon_device *device, uint64_t bytes) {
  tn_pool *pool = &device->pool;
  for (tn_storage *block; (block = take_oldest(pool, bytes));) {
    destroy_or_defer(block);
  }
}

/* Before a new block is allocated. Unless TENON_POOL_LIMIT is set, what is in use and cached stays
 * within twice the peak in use. A host that runs far ahead of its device waits here. */
static tenon_status make_room(tenon_device *device, uint64_t bytes) {
  tn_pool *pool = &device->pool;
  tenon_memory_stats stats = {.struct_size = sizeof stats};
  tenon_device_memory(device, &stats);
  const uint64_t used = stats.used_bytes + bytes;
  const uint64_t peak = tn_later(stats.peak_bytes, used);
  const uint64_t share =
      fair_share(device, stats.used_bytes + stats.cached_bytes + stats.deferred_bytes);
  if (device->runtime->pool_limit < 0) {
    pool->limit = share;
    shrink(device, tighter(share + 1, tn_later(2 * peak, LEAST_HELD_BYTES) - used));
  }
  tenon_device_memory(device, &stats);
  const bool is_far_ahead =
      stats.deferred_bytes > tighter(share + 1, tn_later(peak, LEAST_DEFERRED_BYTES));
  return is_far_ahead ? reclaim(device, TN_FOREVER) : TENON_OK;
}

static tenon_status ask_driver(tn_context *context, tenon_device *device, uint64_t bytes,
                               tn_storage *block) {
  tn_device_enter(device);
  const tenon_status status = device->driver->allocate(
      tn_device_context(context, device, device->backend), bytes, &block->handle);
  tn_device_leave(device);
  block->capacity = bytes;
  return status;
}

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
  TN_TRY(make_room(device, size));
  tn_context context;
  tenon_status status = ask_driver(&context, device, size, block);
  if (status == TENON_OUT_OF_MEMORY) {
    shrink(device, 0);
    TN_TRY(reclaim(device, TN_FOREVER));
    status = ask_driver(&context, device, bytes, block);
  }
  if (status != TENON_OK || !block->handle) {
    return tn_fail(tn_driver_failure(&context, status), "%s: %s %llu bytes: %s", device->name,
                   status == TENON_OUT_OF_MEMORY ? "out of memory for" : "could not allocate",
                   (unsigned long long)bytes,
                   status ? tn_context_reason(&context) : "the plugin gave a NULL handle");
  }
  return TENON_OK;
}

/* Under the lists lock, for a device with streams. */
static void set_span(tn_storage *storage) {
  tenon_device *device = storage->device;
  const bool host = device->info.flags & TENON_DEVICE_HOST_MEMORY;
  const uintptr_t base = host ? (uintptr_t)storage->handle : 0;
  storage->memory.span =
      (tn_span){host ? NULL : storage->handle, base + storage->first, base + storage->end};
  if (!storage->memory.link) {
    tn_memory_track(&device->memories, &storage->memory);
  }
}

/* Under the lists lock. */
static void hand_out(tn_storage *block, uint64_t bytes) {
  block->end = bytes;
  count_use(&block->device->pool, block);
  if (block->device->asynchronous) {
    set_span(block);
  }
}

/* Only a block that was allocated under pressure is smaller than its class. */
static bool suits(tn_storage *block, const tenon_stream *stream, uint64_t bytes) {
  uint64_t work;
  return block->capacity >= bytes &&
         !(block->device->asynchronous &&
           tn_find_hazard(stream, &(tn_use){&block->memory, .access = TN_WRITE_ALL}, &work));
}

static tn_storage *reuse(tenon_stream *stream, uint64_t bytes) {
  tn_pool *pool = &stream->device->pool;
  size_t size_class;
  block_size(bytes, &size_class);
  tn_lists_lock();
  tn_storage *block = pool->by_size[size_class].newest;
  for (int tried = 1; block && !suits(block, stream, bytes); tried++) {
    block = tried < MOST_CANDIDATES ? block->older[SAME_SIZE] : NULL;
  }
  if (block) {
    uncache(pool, block);
    hand_out(block, bytes);
  }
  tn_lists_unlock();
  return block;
}

tenon_status tn_storage_create(tenon_stream *stream, uint64_t bytes, tn_storage **out_storage) {
  tenon_device *device = stream->device;
  TN_TRY(tn_device_check(device));
  if (bytes > INT64_MAX) {
    return tn_fail(TENON_OUT_OF_MEMORY, "%s: out of memory for %llu bytes", device->name,
                   (unsigned long long)bytes);
  }
  tn_storage *storage = bytes ? reuse(stream, bytes) : NULL;
  if (!storage) {
    storage = calloc(1, sizeof *storage);
    if (!storage) {
      return tn_no_memory();
    }
    storage->device = device;
    const tenon_status status = bytes ? allocate(device, bytes, storage) : TENON_OK;
    if (status != TENON_OK) {
      free(storage);
      return status;
    }
    if (bytes) {
      tn_lists_lock();
      hand_out(storage, bytes);
      tn_lists_unlock();
    }
  }
  atomic_store_explicit(&storage->references, 1, memory_order_relaxed);
  tn_runtime_retain(device->runtime);
  *out_storage = storage;
  return TENON_OK;
}

tenon_status tn_storage_wrap(tenon_device *device, void *handle, uint64_t first, uint64_t end,
                             tn_storage **out_storage) {
  tn_storage *storage;
  TN_TRY(tn_storage_create(&device->stream, 0, &storage));
  storage->handle = handle;
  storage->first = first;
  storage->end = end;
  tenon_status status = TENON_OK;
  if (device->asynchronous && handle) {
    tn_lists_lock();
    set_span(storage);
    status = tn_memory_inherit(&device->memories, &storage->memory, device->stream_count);
    tn_lists_unlock();
  }
  if (status != TENON_OK) {
    tn_storage_release(storage);
    return status;
  }
  *out_storage = storage;
  return TENON_OK;
}

static void return_to_pool(tenon_device *device, tn_storage *block) {
  tn_pool *pool = &device->pool;
  tn_lists_lock();
  const uint64_t limit = pool->limit;
  const bool kept = block->capacity <= limit;
  pool->stats.used_bytes -= block->capacity;
  if (kept) {
    tn_memory_discard(&block->memory);
    cache(pool, block);
  }
  const bool too_full = pool->stats.cached_bytes > limit;
  tn_lists_unlock();
  if (!kept) {
    destroy_or_defer(block);
  }
  if (too_full) {
    shrink(device, limit);
  }
}

void tn_storage_release(tn_storage *storage) {
  if (!storage || atomic_fetch_sub(&storage->references, 1) != 1) {
    return;
  }
  tenon_device *device = storage->device;
  if (storage->capacity) {
    return_to_pool(device, storage);
  } else {
    /* With no callback, this return is how the owner learns that the buffer is free. */
    if (!storage->release && device->asynchronous && !tn_device_is_inherited(device)) {
      tn_memory_finish(device, &storage->memory, TN_TO_THE_END);
    }
    destroy_or_defer(storage);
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
    reclaim(device, TN_TO_THE_END);
    tn_lists_lock();
    device->pool.stats.peak_bytes = device->pool.stats.used_bytes;
    tn_lists_unlock();
  }
}
