/* Host copies of small uploads, so that those need not wait for their stream. They are in pinned
 * memory if the driver has any. The caller has entered the stream. */
#ifndef TENON_CORE_DEVICE_STAGING_H
#define TENON_CORE_DEVICE_STAGING_H

#include "device/device.h"

/* A copy that lasts until the open work has finished; NULL if there is no room for one. */
const void *tn_stage(tenon_stream *stream, const void *from, size_t bytes);
/* Frees the room that no unfinished work reads, but for one chunk with `keep_one`. */
void tn_staging_trim(tenon_stream *stream, bool keep_one);

#endif
