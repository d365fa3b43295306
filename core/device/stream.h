/* Opens and closes streams. */
#ifndef TENON_CORE_DEVICE_STREAM_H
#define TENON_CORE_DEVICE_STREAM_H

#include "device/device.h"

/* For a zeroed stream, which it gives the next index. The caller holds the lists lock, unless the
 * device is still its own. */
void tn_stream_init(tenon_stream *stream, tenon_device *device);
tenon_status tn_stream_open(tenon_stream *stream, void *native);
/* Where the host should read a memory that `usual` wrote last: there, unless it would wait behind
 * work that has nothing to do with the memory. */
tenon_stream *tn_stream_for_reading(tenon_stream *usual, const tn_memory *memory);
/* Waits for it first. */
void tn_stream_close(tenon_stream *stream);

#endif
