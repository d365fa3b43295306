#include "backlog.h"

#include "common/clock.h"

enum { BACKLOG = 24 };

bool kit_set_stage(kit_queue *queue, kit_stage *set) {
  set->size = kit_affordable(queue, 4 << 20);
  set->stale = kit_host_buffer(queue, set->size);
  set->fresh = kit_host_buffer(queue, set->size);
  set->seen = kit_host_buffer(queue, set->size);
  return set->stale && set->fresh && set->seen && kit_allocate(queue, set->size, &set->memory) &&
         kit_allocate(queue, set->size, &set->spare) &&
         kit_copy_in(queue, set->memory, set->stale, set->size) &&
         kit_copy_in(queue, set->spare, set->stale, set->size) && kit_wait(queue);
}

bool kit_queue_backlog(kit_queue *queue, const kit_stage *set, uint64_t bytes) {
  for (int i = 0; i < BACKLOG; i++) {
    const bool within = queue->driver->copy && i % 2;
    if (!(within ? kit_copy(queue, set->memory, set->spare, set->size)
                 : kit_copy_in(queue, set->memory, set->stale, set->size))) {
      return false;
    }
  }
  return kit_copy_in(queue, set->memory, set->fresh, bytes);
}

bool kit_queue_download(kit_queue *queue, kit_stage *set) {
  return kit_set_stage(queue, set) && kit_queue_backlog(queue, set, set->size) &&
         kit_copy_out(queue, set->seen, set->memory, set->size);
}

bool kit_has_arrived(kit_queue *queue, const kit_stage *set, const char *kind, const char *after) {
  return kit_same_bytes(queue, kind, after, set->fresh, set->seen, set->size);
}

/* A thread can lose its core at any moment, so a round may look guilty, or show nothing because the
 * backlog was gone. But one that leaves work pending clears the slot. */
bool kit_never_waits(kit_queue *queue, const char *slot, bool flushes,
                     bool (*call)(kit_queue *queue, void *event)) {
  enum { ROUNDS = 10, GUILTY = 6 };
  kit_stage set;
  bool right = kit_set_stage(queue, &set);
  int guilty = 0;
  for (int round = 0; right && guilty < GUILTY && round - guilty <= ROUNDS - GUILTY; round++) {
    void *event = NULL;
    queue->holds_back = true;
    for (int i = 0; right && i < 4; i++) {
      right = kit_queue_backlog(queue, &set, set.size);
    }
    right = right && (!queue->driver->record_event || kit_record(queue, &event));
    queue->holds_back = false;
    right = right && (flushes || kit_flush(queue));
    const double start = tn_seconds();
    right = right && call(queue, event);
    const double spent = tn_seconds() - start;
    right = right && kit_wait(queue);
    const double left = tn_seconds() - start - spent;
    kit_destroy_event(queue, &event);
    if (left > 0.002 && left > spent / 4) {
      return right;
    }
    guilty += spent > 0.008;
  }
  return right && (guilty < GUILTY ||
                   KIT_FAIL(queue->verdict, "blocks",
                            "%s waits for the stream's work, but must return at once", slot));
}
