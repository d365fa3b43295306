/* Memory, copies and waits on one stream. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "host.h"

typedef struct kit_allocation {
  struct kit_allocation *next;
  void *handle; /* of device memory; else the allocation is `host` */
  void *pinned;
  uint64_t bytes;
  uint8_t host[];
} kit_allocation;

static bool open_queue(kit_queue *queue, kit_open_device *device, bool must) {
  static _Atomic uint64_t queues;
  *queue = (kit_queue){device, &device->session->driver, device->session->verdict};
  queue->random = kit_random_start(0, queues++);
  if (queue->driver->create_stream) {
    kit_frame frame;
    void *stream = NULL;
    const tenon_status status =
        queue->driver->create_stream(kit_enter(&frame, queue), NULL, &stream);
    queue->has_stream = kit_leave(&frame, "create_stream", must ? status : TENON_OK) && !status;
    queue->stream = stream;
  }
  return queue->has_stream || !queue->driver->create_stream;
}

bool kit_queue_open(kit_queue *queue, kit_open_device *device) {
  return open_queue(queue, device, true);
}

bool kit_queue_try_open(kit_queue *queue, kit_open_device *device) {
  return open_queue(queue, device, false);
}

void kit_queue_free(kit_queue *queue) {
  while (queue->allocations) {
    kit_allocation *allocation = queue->allocations;
    queue->allocations = allocation->next;
    if (allocation->handle) {
      kit_frame frame;
      kit_enter(&frame, queue)->stream = NULL;
      queue->driver->deallocate(&frame.context, allocation->handle, allocation->bytes);
      kit_leave(&frame, "deallocate", TENON_OK);
    } else if (allocation->pinned) {
      kit_frame frame;
      kit_enter(&frame, queue)->stream = NULL;
      queue->driver->deallocate_host(&frame.context, allocation->pinned, allocation->bytes);
      kit_leave(&frame, "deallocate_host", TENON_OK);
    }
    free(allocation);
  }
}

void kit_queue_close(kit_queue *queue) {
  kit_wait(queue);
  kit_queue_free(queue);
  if (queue->has_stream) {
    kit_frame frame;
    queue->driver->destroy_stream(kit_enter(&frame, queue));
    kit_leave(&frame, "destroy_stream", TENON_OK);
  }
  queue->has_stream = false;
}

static kit_allocation *hold(kit_queue *queue, uint64_t host_bytes) {
  kit_allocation *allocation = malloc(sizeof *allocation + host_bytes + 8);
  if (!allocation) {
    kit_record_outcome(queue->verdict, KIT_SKIPPED, "the host has too little free memory");
    return NULL;
  }
  *allocation = (kit_allocation){.next = queue->allocations};
  return queue->allocations = allocation;
}

bool kit_allocate(kit_queue *queue, uint64_t bytes, tenon_memory *out_memory) {
  kit_allocation *allocation = hold(queue, 0);
  *out_memory = (tenon_memory){NULL, 0};
  if (!allocation) {
    return false;
  }
  kit_frame frame;
  kit_enter(&frame, queue)->stream = NULL;
  if (!kit_leave(&frame, "allocate",
                 queue->driver->allocate(&frame.context, bytes, &out_memory->handle))) {
    return false;
  }
  allocation->handle = out_memory->handle;
  allocation->bytes = bytes;
  return allocation->handle ||
         KIT_FAIL(queue->verdict, "allocation", "allocate of %" PRIu64 " bytes gave NULL", bytes);
}

uint8_t *kit_host_buffer(kit_queue *queue, uint64_t bytes) {
  kit_allocation *allocation = hold(queue, bytes);
  for (uint64_t at = 0; allocation && at < bytes; at += 8) {
    const uint64_t noise = kit_random_next(&queue->random);
    memcpy(allocation->host + at, &noise, 8);
  }
  return allocation ? allocation->host : NULL;
}

uint8_t *kit_pinned_buffer(kit_queue *queue, uint64_t bytes) {
  kit_allocation *allocation = hold(queue, 0);
  if (!allocation) {
    return NULL;
  }
  kit_frame frame;
  void *address = NULL;
  kit_enter(&frame, queue)->stream = NULL;
  const tenon_status status = queue->driver->allocate_host(&frame.context, bytes, &address);
  const bool is_absurd = bytes > UINT64_C(1) << 60;
  if (!kit_leave(&frame, "allocate_host",
                 status == TENON_OUT_OF_MEMORY || is_absurd ? TENON_OK : status) ||
      status) {
    return NULL;
  }
  allocation->pinned = address;
  allocation->bytes = bytes;
  if (!address || (uintptr_t)address % 16 || is_absurd) {
    kit_record_failure(queue->verdict, "allocation",
                       "allocate_host of %" PRIu64 " bytes gave %p, but must %s", bytes, address,
                       is_absurd ? "fail" : "give an address aligned to 16");
    return NULL;
  }
  for (uint64_t at = 0; at < bytes; at += 8) {
    const uint64_t noise = kit_random_next(&queue->random);
    memcpy((uint8_t *)address + at, &noise, bytes - at < 8 ? bytes - at : 8);
  }
  return address;
}

tenon_status kit_try_allocation(kit_queue *queue, uint64_t bytes, kit_frame *frame) {
  void *handle = NULL;
  kit_enter(frame, queue)->stream = NULL;
  const tenon_status status = queue->driver->allocate(&frame->context, bytes, &handle);
  if (status == TENON_OK && handle) {
    queue->driver->deallocate(&frame->context, handle, bytes);
  }
  return kit_leave_unchecked(frame, "allocate", status);
}

uint64_t kit_affordable(const kit_queue *queue, uint64_t wanted) {
  const tenon_device_info *info = &queue->device->info;
  if (info->memory_bytes && wanted > info->memory_bytes / 4) {
    wanted = info->memory_bytes / 4;
  }
  return info->max_allocation && wanted > info->max_allocation ? info->max_allocation : wanted;
}

bool kit_copy_in(kit_queue *queue, tenon_memory to, const void *from, uint64_t bytes) {
  kit_frame frame;
  return kit_leave(&frame, "copy_in",
                   queue->driver->copy_in(kit_enter_work(&frame, queue), to, from, bytes));
}

bool kit_copy_out(kit_queue *queue, void *to, tenon_memory from, uint64_t bytes) {
  kit_frame frame;
  return kit_leave(&frame, "copy_out",
                   queue->driver->copy_out(kit_enter_work(&frame, queue), to, from, bytes));
}

bool kit_copy(kit_queue *queue, tenon_memory to, tenon_memory from, uint64_t bytes) {
  kit_frame frame;
  return kit_leave(&frame, "copy",
                   queue->driver->copy(kit_enter_work(&frame, queue), to, from, bytes));
}

bool kit_wait(kit_queue *queue) {
  kit_frame frame;
  return !queue->has_stream ||
         kit_leave(&frame, "wait_stream", queue->driver->wait_stream(kit_enter(&frame, queue)));
}

bool kit_copy_strided(kit_queue *queue, const tenon_view *to, const tenon_view *from) {
  kit_frame frame;
  return kit_leave(&frame, "copy_strided",
                   queue->driver->copy_strided(kit_enter_work(&frame, queue), to, from));
}

bool kit_flush(kit_queue *queue) {
  kit_frame frame;
  return !queue->has_stream || !queue->driver->flush ||
         kit_leave(&frame, "flush", queue->driver->flush(kit_enter(&frame, queue)));
}

bool kit_record(kit_queue *queue, void **out_event) {
  kit_frame frame;
  void *event = NULL;
  if (!kit_leave(&frame, "record_event",
                 queue->driver->record_event(kit_enter(&frame, queue), &event))) {
    return false;
  }
  *out_event = event;
  return queue->holds_back || kit_flush(queue);
}

bool kit_await(kit_queue *queue, void *event) {
  kit_frame frame;
  return kit_leave(&frame, "wait_event",
                   queue->driver->wait_event(kit_enter_unlocked(&frame, queue), event));
}

bool kit_queue_wait(kit_queue *queue, void *event) {
  kit_frame frame;
  return kit_leave(&frame, "queue_event_wait",
                   queue->driver->queue_event_wait(kit_enter(&frame, queue), event));
}

bool kit_query(kit_queue *queue, void *event, int64_t nanoseconds, bool *out_done) {
  kit_frame frame;
  int32_t done = INT32_MIN;
  const bool right = kit_leave(
      &frame, "query_event",
      queue->driver->query_event(kit_enter_unlocked(&frame, queue), event, nanoseconds, &done));
  *out_done = done != 0;
  return right && (done != INT32_MIN ||
                   KIT_FAIL(queue->verdict, "event", "query_event did not set out_done"));
}

bool kit_poll(kit_queue *queue, void *event, int64_t nanoseconds) {
  const double start = tn_seconds(), limit = queue->device->session->subject->timeout;
  bool done = false;
  while (kit_query(queue, event, nanoseconds, &done)) {
    if (done || (limit > 0 && tn_seconds() - start > limit)) {
      return done || KIT_FAIL(queue->verdict, "event",
                              "%g s after record_event and flush, query_event still says that the "
                              "event is pending",
                              limit);
    }
    nanosleep(&(struct timespec){0, 20000}, NULL);
  }
  return false;
}

void kit_destroy_event(kit_queue *queue, void **event) {
  if (*event) {
    kit_frame frame;
    kit_enter(&frame, queue)->stream = NULL;
    queue->driver->destroy_event(&frame.context, *event);
    kit_leave(&frame, "destroy_event", TENON_OK);
  }
  *event = NULL;
}

bool kit_same_bytes(kit_queue *queue, const char *kind, const char *after, const uint8_t *expected,
                    const uint8_t *actual, uint64_t bytes) {
  /* Work that is still running writes the end last, so look there before it can catch up. */
  uint64_t at = bytes - 1;
  uint8_t found = *(const volatile uint8_t *)&actual[at];
  if (found == expected[at] && memcmp(expected, actual, bytes) == 0) {
    return true;
  }
  for (uint64_t i = 0; i < bytes; i++) {
    const uint8_t byte = actual[i];
    if (byte != expected[i]) {
      at = i;
      found = byte;
      break;
    }
  }
  return KIT_FAIL(queue->verdict, kind,
                  "after %s, byte %" PRIu64 " of %" PRIu64 ": expected 0x%02x, actual 0x%02x",
                  after, at, bytes, expected[at], found);
}

bool kit_holds(kit_queue *queue, const char *kind, const char *after, tenon_memory memory,
               const uint8_t *expected, uint64_t bytes) {
  kit_allocation *allocation = hold(queue, bytes);
  if (!allocation) {
    return false;
  }
  for (uint64_t i = 0; i < bytes; i++) {
    allocation->host[i] = (uint8_t)~expected[i];
  }
  if (!kit_copy_out(queue, allocation->host, memory, bytes) || !kit_wait(queue) ||
      !kit_same_bytes(queue, kind, after, expected, allocation->host, bytes)) {
    return false;
  }
  queue->allocations = allocation->next;
  free(allocation);
  return true;
}

bool kit_round_trip(kit_queue *queue, const char *kind, const char *after, uint64_t bytes) {
  tenon_memory memory;
  const uint8_t *data = kit_host_buffer(queue, bytes);
  return data && kit_allocate(queue, bytes, &memory) && kit_copy_in(queue, memory, data, bytes) &&
         kit_holds(queue, kind, after, memory, data, bytes);
}
