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

/* Only on this status does the host free its cache and try again. A large device is left alone. */
static bool try_exhaustion(kit_queue *queue) {
  const tenon_device_info *info = &queue->device->info;
  const uint64_t bytes = kit_affordable(queue, info->memory_bytes / 8);
  if (!bytes || info->memory_bytes > UINT64_C(4) << 30 || queue->device->session->subject->quick ||
      (info->flags & (TENON_DEVICE_HOST_MEMORY | TENON_DEVICE_UNIFIED_MEMORY)) ||
      !kit_memory_is_free(2 * info->memory_bytes)) {
    return true;
  }
  int counts[2] = {0};
  for (int round = 0; round < 2; round++) {
    void *handles[64];
    kit_frame frame, last;
    tenon_status status = TENON_OK;
    while (!status && counts[round] <
                          kit_min(KIT_LENGTH(handles), (int64_t)(info->memory_bytes / bytes) + 2)) {
      kit_enter(&last, queue)->stream = NULL;
      status = kit_leave_unchecked(
          &last, "allocate",
          queue->driver->allocate(&last.context, bytes, &handles[counts[round]]));
      counts[round] += !status;
    }
    for (int i = 0; i < counts[round]; i++) {
      kit_enter(&frame, queue)->stream = NULL;
      queue->driver->deallocate(&frame.context, handles[i], bytes);
      kit_leave(&frame, "deallocate", TENON_OK);
    }
    if (status && status != TENON_OUT_OF_MEMORY) {
      return KIT_FAIL(
          queue->verdict, "allocation",
          "allocate on a full device: expected TENON_OUT_OF_MEMORY, actual another error: %s",
          last.message);
    }
  }
  return counts[1] >= counts[0] || KIT_FAIL(queue->verdict, "leak",
                                            "the device held %d blocks of %" PRIu64
                                            " bytes, but after they were freed only %d",
                                            counts[0], bytes, counts[1]);
}

static bool check_refusals(kit_queue *queue) {
  /* These turn small if they are rounded up, cut to 32 bits or given a header. */
  static const uint64_t sizes[] = {UINT64_C(1) << 62, (UINT64_C(1) << 60) + 64, UINT64_C(1) << 63,
                                   UINT64_MAX - 40, UINT64_MAX};
  for (int64_t i = 0; i < KIT_LENGTH(sizes); i++) {
    kit_frame frame;
    const tenon_status status = kit_try_allocation(queue, sizes[i], &frame);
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
  return try_exhaustion(queue) && kit_round_trip(queue, "allocation", "a refused allocation", 1000);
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
  void *event = NULL;
  const bool worked = kit_record(queue, &event);
  kit_destroy_event(queue, &event);
  return worked && kit_wait(queue);
}

static bool use_event_fully(void *state) {
  kit_queue *queue = state;
  void *event = NULL;
  bool done;
  const bool worked = kit_record(queue, &event) && kit_queue_wait(queue, event) &&
                      kit_flush(queue) && kit_await(queue, event) &&
                      (!queue->driver->query_event || kit_query(queue, event, 0, &done));
  kit_destroy_event(queue, &event);
  return worked && kit_wait(queue);
}

static bool use_pinned(void *state) {
  const bool worked = kit_pinned_buffer(state, 5000) != NULL;
  kit_queue_free(state);
  return worked;
}

static bool use_strided(void *state) {
  static const int64_t one = 1;
  tenon_view from = {sizeof from, TENON_INT32, 1, 0, 1, &one, &one}, to = from;
  const bool worked = kit_allocate(state, 4, &from.memory) && kit_allocate(state, 4, &to.memory) &&
                      kit_copy_in(state, from.memory, &one, 4) &&
                      kit_copy_strided(state, &to, &from) && kit_wait(state);
  if (worked) {
    kit_queue_free(state);
  }
  return worked;
}

static bool loses_nothing(kit_queue *queue, bool (*step)(void *), void *state, const char *what) {
  const char *leak = kit_find_leak(step, state, 8, 1024);
  return leak ? KIT_FAIL(queue->verdict, "leak", "each time that %s, %s is lost", what, leak)
              : queue->verdict->outcome == KIT_PASSED;
}

/* Memory that lies outside this process shows only by running out. */
static bool outlasts_capacity(kit_queue *queue) {
  const uint64_t capacity = queue->device->info.memory_bytes;
  const uint64_t bytes =
      kit_affordable(queue, (uint64_t)kit_min((int64_t)(capacity / 16), 1 << 28));
  kit_frame frame;
  if (bytes == 0 || kit_try_allocation(queue, bytes, &frame) != TENON_OK) {
    return true;
  }
  for (uint64_t i = 1; i <= capacity / bytes + 1 && i <= 1024; i++) {
    if (kit_try_allocation(queue, bytes, &frame) != TENON_OK) {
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
         (!queue->driver->record_event ||
          loses_nothing(queue, use_event_fully, queue, "an event is waited for")) &&
         (!queue->driver->allocate_host ||
          loses_nothing(queue, use_pinned, queue, "pinned memory comes and goes")) &&
         (!queue->driver->copy_strided ||
          loses_nothing(queue, use_strided, queue, "copy_strided runs")) &&
         outlasts_capacity(queue);
}

void kit_check_leaks(const kit_subject *subject) { kit_with_queue(subject, check_leaks); }
