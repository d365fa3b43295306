#include "device/event.h"

#include <time.h>

#include "common/clock.h"

enum { INTERRUPT_PERIOD = 50000000, SHORTEST_NAP = 20000, LONGEST_NAP = 2000000 };

void tn_stream_flush(tenon_stream *stream) {
  const tenon_driver *driver = stream->device->driver;
  tn_context context;
  const tenon_status status =
      driver->flush ? driver->flush(tn_driver_context(&context, stream)) : TENON_OK;
  if (status != TENON_OK) {
    tn_driver_warn(&context, status, "queued work may start late");
  }
}

tn_event *tn_event_record(tenon_stream *stream) {
  const tenon_driver *driver = stream->device->driver;
  tn_event *event = driver->record_event && !stream->device->lost ? malloc(sizeof *event) : NULL;
  if (!event) {
    return NULL;
  }
  *event = (tn_event){.references = 2, .stream = stream, .work = stream->queued};
  tn_context context;
  tenon_status status = driver->record_event(tn_driver_context(&context, stream), &event->handle);
  if (status != TENON_OK) {
    free(event);
  } else if (driver->flush && (status = driver->flush(&context.shown)) != TENON_OK) {
    /* It might never complete. */
    event->references = 1;
    tn_event_release(event);
  }
  if (status != TENON_OK) {
    tn_driver_warn(&context, status, "waiting without an event");
    return NULL;
  }
  tn_lists_lock();
  *(stream->oldest_event ? &stream->newest_event->next : &stream->oldest_event) = event;
  stream->newest_event = event;
  stream->event_count++;
  tn_lists_unlock();
  return event;
}

tn_event *tn_event_after(tenon_stream *stream, uint64_t work) {
  tn_lists_lock();
  tn_event *event = stream->oldest_event;
  /* The analyser cannot tell that the list holds a reference. */
  while (event && event->work < work) { // NOLINT(clang-analyzer-unix.Malloc)
    event = event->next;
  }
  if (event) {
    event->references++;
  }
  tn_lists_unlock();
  return event;
}

void tn_event_release(tn_event *event) {
  if (event && --event->references == 0) {
    tenon_device *device = event->stream->device;
    tn_context context;
    tn_device_enter(device);
    device->driver->destroy_event(tn_device_context(&context, device, device->backend),
                                  event->handle);
    tn_device_leave(device);
    free(event);
  }
}

void tn_events_retire(tenon_stream *stream, uint64_t work) {
  for (tn_event *passed = NULL;; tn_event_release(passed)) {
    tn_lists_lock();
    stream->finished = tn_later(stream->finished, work < stream->queued ? work : stream->queued);
    passed =
        stream->oldest_event && stream->oldest_event->work <= work ? stream->oldest_event : NULL;
    if (passed) {
      stream->oldest_event = passed->next;
      stream->event_count--;
    }
    tn_lists_unlock();
    if (!passed) {
      return;
    }
  }
}

/* Blocks for up to `nanoseconds`, or with a negative number until the event completes. */
static tenon_status ask(tn_event *event, int64_t nanoseconds, int32_t *out_done) {
  tenon_device *device = event->stream->device;
  tn_context context;
  tenon_context *ctx = tn_device_context(&context, device, device->backend);
  *out_done = nanoseconds < 0;
  const tenon_status status =
      nanoseconds < 0 ? device->driver->wait_event(ctx, event->handle)
                      : device->driver->query_event(ctx, event->handle, nanoseconds, out_done);
  if (status != TENON_OK) {
    tn_driver_warn(&context, status, "waiting without an event");
  } else if (*out_done) {
    tn_events_retire(event->stream, event->work);
  }
  return status;
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

tenon_status tn_event_wait(tn_event *event, int64_t deadline) {
  const tenon_device *device = event->stream->device;
  const tenon_config *config = &device->runtime->config;
  int32_t done;
  if (!device->driver->query_event || deadline == TN_TO_THE_END ||
      (deadline == TN_FOREVER && !config->interrupt)) {
    ask(event, -1, &done);
    return TENON_OK;
  }
  const int64_t start = tn_nanoseconds();
  for (int64_t now = start, next_check = start + INTERRUPT_PERIOD;; now = tn_nanoseconds()) {
    const int64_t until = least(deadline, next_check);
    if (ask(event, until > now ? until - now : 0, &done) != TENON_OK || done || device->lost) {
      return TENON_OK;
    }
    now = tn_nanoseconds();
    if (now >= deadline) {
      return tn_fail(TENON_NOT_READY, "%s is still working", device->name);
    }
    if (now < until) {
      /* The driver answers at once. Naps that grow with the wait add little to it. */
      nanosleep(&(struct timespec){0, least(SHORTEST_NAP + (now - start) / 16,
                                            least(LONGEST_NAP, until - now))},
                NULL);
    } else if (config->interrupt && config->interrupt(config->interrupt_data)) {
      return tn_fail(TENON_INTERRUPTED, "the wait for %s was interrupted", device->name);
    } else {
      next_check = now + INTERRUPT_PERIOD;
    }
  }
}

void tn_events_poll(tenon_stream *stream) {
  for (int32_t done = stream->device->driver->query_event != NULL; done;) {
    tn_event *event = tn_event_after(stream, 0);
    if (!event || ask(event, 0, &done) != TENON_OK) {
      done = false;
    }
    tn_event_release(event);
  }
}
