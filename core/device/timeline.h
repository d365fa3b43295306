/* Times a stream's work for the trace. An entry is written as its work is queued; a device that can
 * time its events gives the real times once the work has finished. The caller has entered the
 * stream. */
#ifndef TENON_CORE_DEVICE_TIMELINE_H
#define TENON_CORE_DEVICE_TIMELINE_H

#include "device/device.h"

typedef struct tn_timer {
  int64_t start; /* 0 if there is no trace */
  void *event;
  bool has_event;
} tn_timer;

tn_timer tn_timeline_start(tenon_stream *stream);

static inline tn_timer tn_timer_start(tenon_stream *stream) {
  return stream->device->runtime->trace ? tn_timeline_start(stream) : (tn_timer){0};
}

/* For a timer that has started. With a NULL category it writes nothing. */
void tn_timer_stop(tenon_stream *stream, tn_timer timer, const char *category, const char *name,
                   const char *const *details);
void tn_timeline_collect(tenon_stream *stream);
void tn_timeline_close(tenon_stream *stream);

#endif
