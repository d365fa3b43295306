/* The order of the work on one stream. */
#include "backlog.h"

enum { VARIANTS = 6 };

static bool try_order(kit_queue *queue, int round) {
  kit_stage set;
  if (!kit_set_stage(queue, &set)) {
    return false;
  }
  /* A driver may be tempted to do a short copy at once. */
  const uint64_t bytes = round % 2 ? KIT_SHORT : set.size;
  const bool through_spare = queue->driver->copy && round % 3 == 2;
  return kit_queue_backlog(queue, &set, bytes) &&
         (!through_spare || kit_copy(queue, set.spare, set.memory, bytes)) &&
         kit_copy_out(queue, set.seen, through_spare ? set.spare : set.memory, bytes) &&
         (round < 3 || kit_copy_in(queue, set.memory, set.stale, KIT_SHORT)) && kit_wait(queue) &&
         kit_same_bytes(queue, "order", "queued copies and wait_stream", set.fresh, set.seen,
                        bytes) &&
         kit_holds(queue, "order", "queued copies", set.memory, round < 3 ? set.fresh : set.stale,
                   KIT_SHORT);
}

static bool check_order(kit_queue *queue) {
  bool right = queue->has_stream || KIT_SKIP(queue->verdict, "the driver has no streams");
  for (int round = 0; right && round < VARIANTS * kit_rounds(queue); round++) {
    kit_queue_free(queue);
    right = try_order(queue, round % VARIANTS);
  }
  return right;
}

void kit_check_stream_order(const kit_subject *subject) { kit_with_queue(subject, check_order); }
