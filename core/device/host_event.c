/* The events that a host records: the number of a work, and what can time it. */
#include <math.h>

#include "common/clock.h"
#include "device/wait.h"
#include "device/work.h"

struct tenon_event {
  tenon_stream *stream;
  uint64_t work;
  tn_event *on_device; /* NULL without the driver's events */
  int64_t host_time;
};

tenon_status tenon_event_record(tenon_stream *stream, tenon_event **out_event) {
  TN_REQUIRE(stream);
  TN_REQUIRE(out_event);
  TN_TRY(tn_device_check(stream->device));
  tenon_event *event = malloc(sizeof *event);
  if (!event) {
    return tn_no_memory();
  }
  tn_stream_enter(stream);
  /* A number stands for what the owner of an adopted queue has put on it. */
  stream->queued += stream->is_adopted;
  *event = (tenon_event){stream, stream->queued,
                         stream->device->asynchronous ? tn_event_record(stream) : NULL,
                         tn_nanoseconds()};
  tn_stream_leave(stream);
  /* No wait would ever pass one on an idle stream. */
  tn_events_retire(stream, stream->finished);
  tn_events_poll(stream);
  tn_runtime_retain(stream->device->runtime);
  *out_event = event;
  return TENON_OK;
}

tenon_status tenon_event_wait_for(tenon_event *event, double seconds) {
  TN_REQUIRE(event);
  int64_t deadline;
  TN_TRY(tn_deadline_after(seconds, &deadline));
  TN_TRY(tn_device_check(event->stream->device));
  TN_TRY(tn_stream_finish(event->stream, event->work, deadline));
  tn_pool_collect(event->stream->device);
  return tn_device_check(event->stream->device);
}

tenon_status tenon_stream_follow(tenon_stream *stream, tenon_event *event) {
  TN_REQUIRE(stream);
  TN_REQUIRE(event);
  if (stream->device != event->stream->device) {
    return tenon_event_wait_for(event, INFINITY);
  }
  TN_TRY(tn_device_check(stream->device));
  return stream == event->stream || tn_stream_has_finished(event->stream, event->work)
             ? TENON_OK
             : tn_stream_follow(stream, event->stream, event->work);
}

tenon_status tenon_event_elapsed(tenon_event *from, tenon_event *to, double *out_seconds) {
  TN_REQUIRE(from);
  TN_REQUIRE(to);
  TN_REQUIRE(out_seconds);
  tenon_stream *stream = to->stream;
  tenon_device *device = stream->device;
  int64_t nanoseconds = to->host_time - from->host_time;
  if (from->stream != stream || nanoseconds < 0) {
    return tn_invalid("from was recorded %s, but it must come before it on one stream",
                      from->stream != stream ? "on another stream than to" : "after to");
  }
  TN_TRY(tn_device_check(device));
  if (device->asynchronous) {
    if (!device->driver->time_events || !from->on_device || !to->on_device) {
      return tn_fail(TENON_UNSUPPORTED, "%s cannot time its events", device->name);
    }
    TN_TRY(tn_event_wait(to->on_device, TN_FOREVER));
    TN_TRY(tn_device_check(device));
    tn_context context;
    tn_stream_enter(stream);
    const tenon_status status =
        stream->is_open && from->host_time >= stream->opened_at
            ? tn_driver_result(&context,
                               device->driver->time_events(tn_driver_context(&context, stream),
                                                           from->on_device->handle,
                                                           to->on_device->handle, &nanoseconds))
            : tn_invalid("the events' stream was released, but timing them needs it");
    tn_stream_leave(stream);
    TN_TRY(status);
  }
  *out_seconds = (double)nanoseconds * 1e-9;
  return TENON_OK;
}

void tenon_event_release(tenon_event *event) {
  if (event) {
    tenon_device *device = event->stream->device;
    if (!tn_device_is_inherited(device)) {
      tn_event_release(event->on_device);
    }
    free(event);
    tenon_runtime_release(device->runtime);
  }
}
