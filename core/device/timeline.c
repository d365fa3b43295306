#include "device/timeline.h"

#include <unistd.h>

#include "common/clock.h"
#include "device/trace.h"
#include "device/wait.h"

/* The trace's threads from this number on stand for streams. Linux has none so high. */
enum { FIRST_TRACK = 1 << 24, STREAMS_A_DEVICE = 1 << 10 };

typedef struct entry {
  struct entry *next;
  uint64_t work;
  void *began;
  void *ended;
  int64_t place; /* in the trace */
} entry;

typedef struct tn_timeline {
  void *origin;        /* an event on the idle stream, */
  int64_t origin_time; /* and so the host's time when it completed */
  entry *oldest;
  entry **end;
} tn_timeline;

static bool record(tenon_stream *stream, void **out_event) {
  tn_context context;
  const tenon_status status =
      stream->device->driver->record_event(tn_driver_context(&context, stream), out_event);
  if (status != TENON_OK) {
    tn_driver_warn(&context, status, "the trace lacks the device's time for some work");
  }
  return status == TENON_OK;
}

static void destroy(tenon_stream *stream, void *event) {
  tn_context context;
  stream->device->driver->destroy_event(tn_driver_context(&context, stream), event);
}

static bool open_timeline(tenon_stream *stream) {
  tn_timeline *timeline = calloc(1, sizeof *timeline);
  if (!timeline || !record(stream, &timeline->origin)) {
    free(timeline);
    return false;
  }
  tn_stream_flush(stream);
  timeline->origin_time = tn_nanoseconds();
  timeline->end = &timeline->oldest;
  stream->timeline = timeline;
  return true;
}

tn_timer tn_timeline_start(tenon_stream *stream) {
  tn_timer timer = {0};
  timer.has_event = stream->device->driver->time_events &&
                    (stream->timeline || open_timeline(stream)) && record(stream, &timer.event);
  timer.start = tn_nanoseconds();
  return timer;
}

static entry *keep(tenon_stream *stream, tn_timer timer) {
  entry *kept = malloc(sizeof *kept);
  void *ended;
  if (!kept || !record(stream, &ended)) {
    free(kept);
    return NULL;
  }
  *kept = (entry){NULL, stream->queued, timer.event, ended, -1};
  *stream->timeline->end = kept;
  stream->timeline->end = &kept->next;
  return kept;
}

void tn_timer_stop(tenon_stream *stream, tn_timer timer, const char *category, const char *name,
                   const char *const *details) {
  const tenon_device *device = stream->device;
  const bool has_events = device->driver->record_event != NULL;
  if (category && !has_events) {
    tn_stream_drain(stream);
  }
  entry *kept = category && timer.has_event ? keep(stream, timer) : NULL;
  if (timer.has_event && !kept) {
    destroy(stream, timer.event);
  }
  const tn_trace_times times = {timer.start, tn_nanoseconds(), gettid(), has_events};
  const int64_t place =
      category ? tn_trace_event(device->runtime, category, name, times, details) : -1;
  if (kept) {
    kept->place = place;
  }
}

static bool time_of(tenon_stream *stream, void *event, int64_t *out_time) {
  tn_context context;
  const tenon_status status = stream->device->driver->time_events(
      tn_driver_context(&context, stream), stream->timeline->origin, event, out_time);
  if (status != TENON_OK && status != TENON_UNSUPPORTED) {
    tn_driver_warn(&context, status, "the trace lacks the device's time for some work");
  }
  *out_time += stream->timeline->origin_time;
  return status == TENON_OK;
}

static int track_of(const tenon_stream *stream) {
  int later_devices = 0;
  for (const tenon_device *device = stream->device->next; device; device = device->next) {
    later_devices++;
  }
  return FIRST_TRACK + later_devices * STREAMS_A_DEVICE + (int)stream->index;
}

void tn_timeline_collect(tenon_stream *stream) {
  tn_timeline *timeline = stream->timeline;
  while (timeline && timeline->oldest && tn_stream_has_finished(stream, timeline->oldest->work)) {
    entry *done = timeline->oldest;
    timeline->oldest = done->next;
    timeline->end = done->next ? timeline->end : &timeline->oldest;
    tn_trace_times times = {.track = track_of(stream)};
    if (!stream->device->lost && time_of(stream, done->began, &times.start) &&
        time_of(stream, done->ended, &times.end)) {
      tn_trace_retime(stream->device->runtime, done->place, times);
    }
    destroy(stream, done->began);
    destroy(stream, done->ended);
    free(done);
  }
}

void tn_timeline_close(tenon_stream *stream) {
  if (stream->timeline) {
    tn_timeline_collect(stream);
    destroy(stream, stream->timeline->origin);
    free(stream->timeline);
    stream->timeline = NULL;
  }
}
