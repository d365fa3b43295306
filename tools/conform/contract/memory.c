/* Allocation, and memory that is not given back. */
#include <inttypes.h>
#include <string.h>

#include "../cases/machine.h"
#include "host.h"

/* Every size to 130 bytes, then those around the powers of two, all alive at once. */
enum { SMALL_SIZES = 130, SIZES = SMALL_SIZES + 3 * 9 };

static uint64_t size_at(int i) {
  return i < SMALL_SIZES ? (uint64_t)i + 1
                         : (UINT64_C(256) << (i - SMALL_SIZES) / 3) + (uint64_t)(i % 3) - 1;
}

static bool check_sizes(kit_queue *queue) {
  const tenon_device_info *info = &queue->device->info;
  const bool on_host = info->flags & TENON_DEVICE_HOST_MEMORY;
  tenon_memory memory[SIZES];
  const uint8_t *data[SIZES];
  for (int i = 0; i < SIZES; i++) {
    if (!kit_allocate(queue, size_at(i), &memory[i])) {
      return false;
    }
    if (on_host && info->alignment && (uintptr_t)memory[i].handle % info->alignment) {
      return KIT_FAIL(queue->verdict, "allocation",
                      "%" PRIu64 " bytes lie at %p, but the device states an alignment of %" PRIu64,
                      size_at(i), memory[i].handle, info->alignment);
    }
  }
  for (int i = SIZES - 1; i >= 0; i--) {
    data[i] = kit_host_buffer(queue, size_at(i));
    if (!data[i] || !kit_copy_in(queue, memory[i], data[i], size_at(i))) {
      return false;
    }
  }
  const char *after = "filling each of many allocations";
  for (int i = 0; i < SIZES; i++) {
    if (!kit_holds(queue, "allocation", after, memory[i], data[i], size_at(i)) ||
        (on_host && !kit_same_bytes(queue, "allocation", "reading a handle as a host address",
                                    data[i], memory[i].handle, size_at(i)))) {
      return false;
    }
  }
  return true;
}

/* The second round meets whatever the first one freed. */
static bool check_sizes_twice(kit_queue *queue) {
  if (!check_sizes(queue)) {
    return false;
  }
  kit_queue_free(queue);
  return check_sizes(queue);
}

void kit_check_allocation(const kit_subject *subject) {
  kit_with_queue(subject, check_sizes_twice);
}

static tenon_status try_allocation(kit_queue *queue, uint64_t bytes, kit_frame *frame) {
  void *handle = NULL;
  kit_enter(frame, queue)->stream = NULL;
  const tenon_status status = queue->driver->allocate(&frame->context, bytes, &handle);
  if (status == TENON_OK && handle) {
    queue->driver->deallocate(&frame->context, handle, bytes);
  }
  return kit_leave_unchecked(frame, "allocate", status);
}

static bool check_refusals(kit_queue *queue) {
  /* These turn small if they are rounded up, cut to 32 bits or given a header. */
  static const uint64_t sizes[] = {UINT64_C(1) << 62, (UINT64_C(1) << 60) + 64, UINT64_C(1) << 63,
                                   UINT64_MAX - 40, UINT64_MAX};
  for (int64_t i = 0; i < KIT_LENGTH(sizes); i++) {
    kit_frame frame;
    const tenon_status status = try_allocation(queue, sizes[i], &frame);
    if (status == TENON_OK ||
        (status != TENON_OUT_OF_MEMORY && !queue->device->info.max_allocation)) {
      return KIT_FAIL(queue->verdict, "allocation",
                      "allocate of %" PRIu64 " bytes: expected TENON_OUT_OF_MEMORY, actual %s%s",
                      sizes[i], status ? "another error: " : "TENON_OK", frame.message);
    }
    if (!frame.message[0]) {
      kit_warn(queue->verdict, "allocate fails with no message; tenon_fail writes one");
    }
  }
  return kit_round_trip(queue, "allocation", "a refused allocation", 1000);
}

void kit_check_too_large(const kit_subject *subject) { kit_with_queue(subject, check_refusals); }

typedef struct cycle {
  kit_queue *queue;
  uint64_t bytes;
} cycle;

static bool use_memory(void *state) {
  const cycle *each = state;
  kit_queue *queue = each->queue;
  const uint64_t bytes = (uint64_t)kit_min((int64_t)each->bytes / 2, 256);
  uint8_t *host = kit_host_buffer(queue, bytes);
  tenon_memory memory;
  const bool worked =
      host && kit_allocate(queue, each->bytes, &memory) &&
      kit_copy_in(queue, memory, host, bytes) &&
      (!queue->driver->copy || kit_copy(queue, tenon_memory_at(memory, bytes), memory, bytes)) &&
      kit_copy_out(queue, host, memory, bytes) && kit_wait(queue);
  if (worked) {
    kit_queue_free(queue);
  }
  return worked;
}

static bool use_stream(void *state) {
  kit_queue other;
  const bool worked = kit_queue_open(&other, ((kit_queue *)state)->device);
  kit_queue_close(&other);
  return worked;
}

static bool use_event(void *state) {
  kit_queue *queue = state;
  kit_frame frame;
  void *event = NULL;
  if (!kit_leave(&frame, "record_event",
                 queue->driver->record_event(kit_enter(&frame, queue), &event))) {
    return false;
  }
  queue->driver->destroy_event(kit_enter(&frame, queue), event);
  return kit_leave(&frame, "destroy_event", TENON_OK) && kit_wait(queue);
}

static bool loses_nothing(kit_queue *queue, bool (*step)(void *), void *state, const char *what) {
  const char *leak = kit_find_leak(step, state, 8, 128);
  return leak ? KIT_FAIL(queue->verdict, "leak", "each time that %s, %s is lost", what, leak)
              : queue->verdict->outcome == KIT_PASSED;
}

/* Memory that lies outside this process shows only by running out. */
static bool outlasts_capacity(kit_queue *queue) {
  const uint64_t capacity = queue->device->info.memory_bytes;
  const uint64_t bytes =
      kit_affordable(queue, (uint64_t)kit_min((int64_t)(capacity / 16), 1 << 28));
  kit_frame frame;
  if (bytes == 0 || try_allocation(queue, bytes, &frame) != TENON_OK) {
    return true;
  }
  for (uint64_t i = 1; i <= capacity / bytes + 1 && i <= 1024; i++) {
    if (try_allocation(queue, bytes, &frame) != TENON_OK) {
      return KIT_FAIL(queue->verdict, "leak",
                      "%" PRIu64 " bytes were allocated and freed %" PRIu64
                      " times, and then allocate failed: %s",
                      bytes, i, frame.message);
    }
  }
  return true;
}

static bool check_leaks(kit_queue *queue) {
  static const uint64_t sizes[] = {2, 1001, 4096, 70000, 3 << 20};
  for (int64_t i = 0; i < KIT_LENGTH(sizes); i++) {
    cycle each = {queue, kit_affordable(queue, sizes[i])};
    char what[96];
    snprintf(what, sizeof what, "%" PRIu64 " bytes are allocated, used and freed", each.bytes);
    if (!loses_nothing(queue, use_memory, &each, what)) {
      return false;
    }
  }
  return (!queue->has_stream ||
          loses_nothing(queue, use_stream, queue, "a stream comes and goes")) &&
         (!queue->driver->record_event ||
          loses_nothing(queue, use_event, queue, "an event comes and goes")) &&
         outlasts_capacity(queue);
}

void kit_check_leaks(const kit_subject *subject) { kit_with_queue(subject, check_leaks); }
