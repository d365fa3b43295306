/* Each slot, used more often than a small pool, ring or counter on a device could bear. */
#include <string.h>

#include "backlog.h"

enum { MOST_STREAMS = 40, MOST_IN_FLIGHT = 8192 };

/* Each copy moves a word of its own, so any that is lost or out of turn shows. */
static bool wear_copies(kit_queue *queue, uint64_t count) {
  const uint64_t bytes = 4 * count;
  const uint8_t *data = kit_host_buffer(queue, bytes);
  uint8_t *seen = kit_host_buffer(queue, bytes);
  kit_stage set;
  tenon_memory first, second;
  bool right = data && seen && kit_allocate(queue, bytes, &first) &&
               kit_allocate(queue, bytes, &second) && kit_set_stage(queue, &set) &&
               kit_queue_backlog(queue, &set, KIT_SHORT);
  for (uint64_t at = 0; right && at < bytes; at += 4) {
    static const int64_t one = 1;
    const tenon_view from = {sizeof from, TENON_INT32, 1,    0,
                             1,           &one,        &one, tenon_memory_at(first, at)};
    const tenon_view to = {sizeof to, TENON_INT32, 1,    0,
                           1,         &one,        &one, tenon_memory_at(second, at)};
    const bool strided = queue->driver->copy_strided && at % 16 == 0,
               moves = strided || queue->driver->copy;
    right = kit_copy_in(queue, from.memory, data + at, 4) &&
            (!moves || (strided ? kit_copy_strided(queue, &to, &from)
                                : kit_copy(queue, to.memory, from.memory, 4))) &&
            kit_copy_out(queue, seen + at, moves ? to.memory : from.memory, 4) &&
            ((at / 4 + 1) % (MOST_IN_FLIGHT / 3) || kit_wait(queue));
  }
  return right && kit_wait(queue) &&
         kit_same_bytes(queue, "order", "thousands of short copies", data, seen, bytes);
}

static bool wear_events(kit_queue *queue, kit_queue *other, int count) {
  bool right = true;
  for (int i = 0; right && queue->driver->record_event && i < count; i++) {
    void *event = NULL;
    bool done;
    right = kit_record(queue, &event) && (i % 2 || kit_queue_wait(other, event)) &&
            (i % 4 != 1 || kit_await(queue, event)) &&
            (i % 4 != 3 || !queue->driver->query_event || kit_query(queue, event, 0, &done));
    kit_destroy_event(queue, &event);
    right = right && (i % 32 != 31 || (kit_wait(queue) && kit_wait(other)));
  }
  return right && kit_wait(queue) && kit_wait(other);
}

static bool wear_memory(kit_queue *queue, int count) {
  bool right = true;
  for (int i = 0; right && i < count; i++) {
    kit_queue_free(queue);
    right =
        kit_round_trip(queue, "allocation", "thousands of allocations", 1 + (uint64_t)i % 700) &&
        (!queue->driver->allocate_host || kit_pinned_buffer(queue, 1 + (uint64_t)i % 700) ||
         KIT_FAIL(queue->verdict, "leak",
                  "allocate_host failed after %d small allocations that were all freed", i));
  }
  return right;
}

static bool wear_streams(kit_queue *queue, int count) {
  bool right = true;
  for (int i = 0; right && queue->has_stream && i < count; i++) {
    kit_queue other;
    right = kit_queue_open(&other, queue->device) &&
            kit_round_trip(&other, "order", "hundreds of streams came and went", 64);
    kit_queue_close(&other);
  }
  return right;
}

/* A device may refuse so many, but those that it gives are apart: each is in order, and lasts. */
static bool try_many_streams(kit_queue *queue) {
  kit_queue all[MOST_STREAMS];
  int count = 0;
  while (queue->has_stream && count < MOST_STREAMS &&
         kit_queue_try_open(&all[count], queue->device)) {
    count++;
  }
  bool right = true;
  while (count) {
    right = right && kit_round_trip(&all[count - 1], "order", "dozens of streams were made", 5000);
    kit_queue_close(&all[--count]);
  }
  return right && kit_round_trip(queue, "order", "dozens of streams were destroyed", 5000);
}

static bool check_wear(kit_queue *queue) {
  const kit_subject *subject = queue->device->session->subject;
  const int share = subject->quick ? 20 : 1;
  kit_queue other;
  const bool right = kit_queue_open(&other, queue->device) &&
                     wear_copies(queue, 23000 / (uint64_t)share) &&
                     wear_events(queue, &other, subject->thorough ? 70000 : 9000 / share) &&
                     wear_memory(queue, 4400 / share) && wear_streams(queue, 300 / share);
  kit_queue_close(&other);
  /* Counters have wrapped by now. */
  return right && try_many_streams(queue) && kit_run_program(queue, 200);
}

void kit_check_wear(const kit_subject *subject) { kit_with_queue(subject, check_wear); }
