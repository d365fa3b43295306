/* Order can only be seen to break while work is pending, so a trial first gives its stream a
 * backlog. On a busy machine that can drain before the host gets to run, so trials are repeated. */
#ifndef TENON_KIT_BACKLOG_H
#define TENON_KIT_BACKLOG_H

#include "host.h"

enum { KIT_SHORT = 64 };

typedef struct kit_stage {
  uint64_t size;
  tenon_memory memory, spare;
  const uint8_t *stale, *fresh;
  uint8_t *seen;
} kit_stage;

/* Both memories hold the stale bytes, and the stream is idle. */
bool kit_set_stage(kit_queue *queue, kit_stage *set);
/* Leaves the first `bytes` of the memory fresh, but only at the very end. */
bool kit_queue_backlog(kit_queue *queue, const kit_stage *set, uint64_t bytes);
/* A new stage and a backlog, at whose end `seen` gets the fresh bytes. */
bool kit_queue_download(kit_queue *queue, kit_stage *set);
/* Fails with that kind unless it has got them. */
bool kit_has_arrived(kit_queue *queue, const kit_stage *set, const char *kind, const char *after);

/* Fails if the slot returns only once a long backlog has run. `call` gets an event behind that, if
 * the driver has events, and the backlog is flushed unless `call` is there to do it. */
bool kit_never_waits(kit_queue *queue, const char *slot, bool flushes,
                     bool (*call)(kit_queue *queue, void *event));

static inline int kit_rounds(const kit_queue *queue) {
  return queue->device->session->subject->quick ? 1 : 3;
}

#endif
