/* Moves bytes to, from and within a device, on a stream. The caller has entered the device. */
#ifndef TENON_CORE_DEVICE_TRANSFER_H
#define TENON_CORE_DEVICE_TRANSFER_H

#include "base/macros.h"

/* Copies in, and is done with `from` on return. It waits if the copy is over `most_staged`. */
tenon_status tn_stream_write(tenon_stream *stream, tenon_memory to, const void *from,
                             uint64_t bytes, uint64_t most_staged);
/* Copies out and reports. */
tenon_status tn_stream_read(tenon_stream *stream, void *to, tenon_memory from, uint64_t bytes);
tenon_status tn_stream_copy(tenon_stream *stream, tenon_memory to, tenon_memory from,
                            uint64_t bytes);

#endif
