/* The events that the core keeps on each stream, oldest first. They let it wait for a work, and
 * make another stream wait for one, without entering the stream. */
#ifndef TENON_CORE_DEVICE_EVENT_H
#define TENON_CORE_DEVICE_EVENT_H

#include "device/device.h"

typedef struct tn_event {
  struct tn_event *next;
  atomic_size_t references;
  tenon_stream *stream;
  uint64_t work; /* the last before it */
  void *handle;
} tn_event;

/* A deadline is a time of tn_nanoseconds, or one of these. */
#define TN_FOREVER INT64_MAX /* but the host may interrupt the wait */
#define TN_TO_THE_END (-1)   /* whatever happens */

/* Both give a reference, or NULL. To record, enter the stream, with no work open. */
tn_event *tn_event_record(tenon_stream *stream);
tn_event *tn_event_after(tenon_stream *stream, uint64_t work);
void tn_event_release(tn_event *event);

/* Advances the stream to the event. It fails only by giving up: if the driver cannot wait, the
 * stream merely stays where it was. */
tenon_status tn_event_wait(tn_event *event, int64_t deadline);
/* Advances the stream past the events that have completed, without blocking. */
void tn_events_poll(tenon_stream *stream);
/* Takes note that the stream has finished this work. */
void tn_events_retire(tenon_stream *stream, uint64_t work);

/* The caller has entered the stream. */
void tn_stream_flush(tenon_stream *stream);

#endif
