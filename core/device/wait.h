/* Waits for queued work, and learns whether it failed. With events, a thread that waits has entered
 * no stream. A function that takes a deadline fails only by giving up. */
#ifndef TENON_CORE_DEVICE_WAIT_H
#define TENON_CORE_DEVICE_WAIT_H

#include "device/event.h"

static inline bool tn_stream_has_finished(const tenon_stream *stream, uint64_t work) {
  return stream->finished >= work || stream->device->lost;
}

tenon_status tn_deadline_after(double seconds, int64_t *out_deadline);

/* The stream on which this thread has a work open, or NULL. Such a thread, being in a kernel, may
 * take no other stream's lock. */
tenon_stream *tn_working_stream(tenon_device *device);

/* Waits in the driver for all that the stream holds. The caller has entered it. */
void tn_stream_drain(tenon_stream *stream);
/* Returns once the work has ended, well or not. */
tenon_status tn_stream_finish(tenon_stream *stream, uint64_t work, int64_t deadline);
/* Returns once no queued work uses the memory. */
tenon_status tn_memory_finish(tenon_device *device, const tn_memory *memory, int64_t deadline);
/* Returns once the memory has the failure of any work that it was computed from. */
tenon_status tn_memory_check(tenon_device *device, const tn_memory *memory, int64_t deadline);
/* The same for all that the stream holds and has read. */
tenon_status tn_stream_synchronize(tenon_stream *stream, int64_t deadline);

/* The failure that no caller has been given yet, or NULL. Release it. */
tn_failure *tn_stream_take_failure(tenon_stream *stream);
/* Gives that failure as this thread's error, or the loss of the device. */
tenon_status tn_stream_report(tenon_stream *stream);

#endif
