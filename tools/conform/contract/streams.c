/* Streams, events and failures of queued work. Order can only be seen to break while work is
 * pending, so each trial first gives the stream a backlog. */
#include <tenon/ext_fault.h>
#include <tenon/ops.h>

#include "host.h"

/* On a busy machine a backlog can drain before the host gets to run, so each variant is repeated.
 */
enum { VARIANTS = 6, ROUNDS = 3 * VARIANTS, BACKLOG = 24, SHORT = 64 };

typedef struct stage {
  uint64_t size;
  tenon_memory memory, spare;
  const uint8_t *stale, *fresh;
  uint8_t *seen;
} stage;

static bool set_stage(kit_queue *queue, stage *set) {
  set->size = kit_affordable(queue, 4 << 20);
  set->stale = kit_host_buffer(queue, set->size);
  set->fresh = kit_host_buffer(queue, set->size);
  set->seen = kit_host_buffer(queue, set->size);
  return set->stale && set->fresh && set->seen && kit_allocate(queue, set->size, &set->memory) &&
         kit_allocate(queue, set->size, &set->spare) &&
         kit_copy_in(queue, set->memory, set->stale, set->size) &&
         kit_copy_in(queue, set->spare, set->stale, set->size) && kit_wait(queue);
}

/* Leaves the first `bytes` of the memory fresh, but only at the very end. */
static bool queue_backlog(kit_queue *queue, const stage *set, uint64_t bytes) {
  for (int i = 0; i < BACKLOG; i++) {
    const bool within = queue->driver->copy && i % 2;
    if (!(within ? kit_copy(queue, set->memory, set->spare, set->size)
                 : kit_copy_in(queue, set->memory, set->stale, set->size))) {
      return false;
    }
  }
  return kit_copy_in(queue, set->memory, set->fresh, bytes);
}

static bool try_order(kit_queue *queue, int round) {
  stage set;
  if (!set_stage(queue, &set)) {
    return false;
  }
  /* A driver may be tempted to do a short copy at once. */
  const uint64_t bytes = round % 2 ? SHORT : set.size;
  const bool through_spare = queue->driver->copy && round % 3 == 2;
  return queue_backlog(queue, &set, bytes) &&
         (!through_spare || kit_copy(queue, set.spare, set.memory, bytes)) &&
         kit_copy_out(queue, set.seen, through_spare ? set.spare : set.memory, bytes) &&
         (round < 3 || kit_copy_in(queue, set.memory, set.stale, SHORT)) && kit_wait(queue) &&
         kit_same_bytes(queue, "order", "queued copies and wait_stream", set.fresh, set.seen,
                        bytes) &&
         kit_holds(queue, "order", "queued copies", set.memory, round < 3 ? set.fresh : set.stale,
                   SHORT);
}

static bool check_order(kit_queue *queue) {
  bool right = queue->has_stream || KIT_SKIP(queue->verdict, "the driver has no streams");
  for (int round = 0; right && round < ROUNDS; round++) {
    kit_queue_free(queue);
    right = try_order(queue, round % VARIANTS);
  }
  return right;
}

void kit_check_stream_order(const kit_subject *subject) { kit_with_queue(subject, check_order); }

static bool record(kit_queue *queue, void **event) {
  kit_frame frame;
  return kit_leave(&frame, "record_event",
                   queue->driver->record_event(kit_enter(&frame, queue), event));
}

static bool await(kit_queue *queue, void *event) {
  kit_frame frame;
  kit_enter(&frame, queue)->stream = NULL;
  return kit_leave(&frame, "wait_event", queue->driver->wait_event(&frame.context, event));
}

static bool queue_wait(kit_queue *queue, void *event) {
  kit_frame frame;
  return kit_leave(&frame, "queue_event_wait",
                   queue->driver->queue_event_wait(kit_enter(&frame, queue), event));
}

static void destroy(kit_queue *queue, void *event) {
  kit_frame frame;
  kit_enter(&frame, queue)->stream = NULL;
  queue->driver->destroy_event(&frame.context, event);
  kit_leave(&frame, "destroy_event", TENON_OK);
}

static bool try_host_wait(kit_queue *queue) {
  stage set;
  void *event = NULL;
  if (!set_stage(queue, &set) || !queue_backlog(queue, &set, set.size) ||
      !kit_copy_out(queue, set.seen, set.memory, set.size) || !record(queue, &event)) {
    return false;
  }
  const bool right = await(queue, event) &&
                     kit_same_bytes(queue, "event", "wait_event on an event recorded after a copy",
                                    set.fresh, set.seen, set.size) &&
                     await(queue, event);
  destroy(queue, event);
  return right && kit_wait(queue);
}

static bool try_stream_wait(kit_queue *queue, kit_queue *other, bool destroy_early) {
  stage set;
  void *event = NULL;
  if (!set_stage(queue, &set) || !queue_backlog(queue, &set, set.size) || !record(queue, &event)) {
    return false;
  }
  bool right = queue_wait(other, event);
  if (destroy_early) {
    destroy(queue, event);
  }
  /* Into a buffer that is ready: preparing one here would give the backlog time to drain. */
  right = right && kit_copy_out(other, set.seen, set.memory, set.size) && kit_wait(other) &&
          kit_same_bytes(other, "event", "another stream waited for the event of a copy", set.fresh,
                         set.seen, set.size);
  if (!destroy_early) {
    destroy(queue, event);
  }
  return right && kit_wait(queue);
}

static bool check_events(kit_queue *queue) {
  if (!queue->driver->record_event) {
    return KIT_SKIP(queue->verdict, "the driver has no events");
  }
  kit_queue other;
  void *idle = NULL;
  bool right = kit_queue_open(&other, queue->device) && record(queue, &idle);
  if (right) {
    right = await(queue, idle) && queue_wait(&other, idle) && kit_wait(&other);
    destroy(queue, idle);
  }
  for (int round = 0; right && round < ROUNDS; round++) {
    kit_queue_free(queue);
    right = try_host_wait(queue) && try_stream_wait(queue, &other, round % 2);
  }
  kit_queue_close(&other);
  return right;
}

void kit_check_events(const kit_subject *subject) { kit_with_queue(subject, check_events); }

/* Launches embedding or cummax_grad on one element, with an index out of range. */
static tenon_status queue_bad_index(kit_queue *queue) {
  static const int64_t ones[] = {1, 1}, bad = 7;
  const kit_session *session = queue->device->session;
  const bool embeds = session->index_kernel_embeds;
  tenon_view indices = {sizeof indices, TENON_INT64, 1, 0, 1, ones, ones};
  tenon_view data = {sizeof data, TENON_FLOAT32, embeds ? 2 : 1, 0, 1, ones, ones};
  tenon_view result = data;
  if (!kit_allocate(queue, 8, &indices.memory) || !kit_allocate(queue, 8, &data.memory) ||
      !kit_allocate(queue, 8, &result.memory) || !kit_copy_in(queue, indices.memory, &bad, 8) ||
      !kit_copy_in(queue, data.memory, &bad, 8)) {
    return TENON_DEVICE_ERROR;
  }
  const tenon_arg index_arg = {TENON_KIND_TENSOR, .as.tensor = &indices};
  const tenon_arg data_arg = {TENON_KIND_TENSOR, .as.tensor = &data};
  const tenon_arg out = {TENON_KIND_TENSOR, .as.tensor = &result};
  const tenon_arg lookup[] = {index_arg, data_arg, {TENON_KIND_INT, .as.integer = -1}};
  const tenon_arg scatter[] = {
      data_arg, index_arg, data_arg, {TENON_KIND_INT}, {TENON_KIND_DTYPE, .as.dtype = TENON_INT64}};
  kit_frame frame;
  kit_enter(&frame, queue)->user_data = session->index_kernel.user_data;
  return kit_leave_unchecked(
      &frame, "a kernel",
      session->index_kernel.run(&frame.context, embeds ? lookup : scatter, &out));
}

/* False if the check cannot go on. */
static bool queue_failure(kit_queue *queue) {
  kit_frame frame;
  const tenon_fault_extension *fault =
      kit_host_services.get_extension(kit_enter(&frame, queue), TENON_FAULT_EXTENSION);
  kit_leave(&frame, "get_extension", TENON_OK);
  if (fault) {
    return kit_leave(&frame, "queue_failure", fault->queue_failure(kit_enter(&frame, queue)));
  }
  const tenon_kernel *kernel = &queue->device->session->index_kernel;
  return (kernel->run && !(kernel->flags & TENON_KERNEL_WAITS) &&
          queue_bad_index(queue) == TENON_OK) ||
         KIT_SKIP(queue->verdict,
                  "the kit cannot make queued work fail; offer " TENON_FAULT_EXTENSION);
}

static bool try_failure(kit_queue *queue, kit_queue *other, int round) {
  stage set;
  void *event = NULL;
  if (!set_stage(queue, &set) || !queue_backlog(queue, &set, SHORT) || !queue_failure(queue)) {
    return false;
  }
  /* Good work after the failure must not wipe it out. */
  if (round == 1 && !kit_copy_in(queue, set.spare, set.fresh, SHORT)) {
    return false;
  }
  if (round == 2 && queue->driver->record_event) {
    if (!record(queue, &event)) {
      return false;
    }
    const bool quiet = await(queue, event) && queue_wait(other, event);
    destroy(queue, event);
    if (!quiet) {
      return false;
    }
  }
  if (round > 0 && !kit_round_trip(other, "sticky-error", "a failure on another stream", 1000)) {
    return false;
  }
  kit_frame frame;
  if (kit_leave_unchecked(&frame, "wait_stream",
                          queue->driver->wait_stream(kit_enter(&frame, queue))) == TENON_OK) {
    return KIT_FAIL(queue->verdict, "sticky-error",
                    "queued work failed, but wait_stream gave TENON_OK");
  }
  if (!frame.message[0]) {
    kit_warn(queue->verdict, "wait_stream fails with no message; tenon_fail writes one");
  }
  if (kit_leave_unchecked(&frame, "wait_stream",
                          queue->driver->wait_stream(kit_enter(&frame, queue)))) {
    return KIT_FAIL(queue->verdict, "sticky-error", "wait_stream reported one failure twice: %s",
                    frame.message);
  }
  return kit_round_trip(queue, "sticky-error", "wait_stream reported a failure", 1000);
}

static bool check_sticky_errors(kit_queue *queue) {
  if (!queue->has_stream) {
    return KIT_SKIP(queue->verdict, "the driver has no streams");
  }
  kit_queue other;
  bool right = kit_queue_open(&other, queue->device);
  for (int round = 0; right && round < 3; round++) {
    kit_queue_free(queue);
    right = try_failure(queue, &other, round);
  }
  kit_queue_close(&other);
  return right;
}

void kit_check_sticky_errors(const kit_subject *subject) {
  kit_with_queue(subject, check_sticky_errors);
}
