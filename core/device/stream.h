/* Opens and closes streams. */
#ifndef TENON_CORE_DEVICE_STREAM_H
#define TENON_CORE_DEVICE_STREAM_H

#include "device/device.h"

/* For a zeroed stream, which it gives the next index. The caller holds the lists lock, unless the
 * device is still its own. */
void tn_stream_init(tenon_stream *stream, tenon_device *device);
tenon_status tn_stream_open(tenon_stream *stream, void *native);
/* Waits for it first. */
void tn_stream_close(tenon_stream *stream);

#endif
