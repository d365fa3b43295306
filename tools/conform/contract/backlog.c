#include "backlog.h"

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
