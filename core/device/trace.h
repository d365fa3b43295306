/* TENON_TRACE: a JSON array of complete events in the Trace Event format, which Perfetto opens.
 * Each event overwrites the closing bracket and brings its own, so the file is whole at all times
 * and a crash loses nothing. */
#ifndef TENON_CORE_DEVICE_TRACE_H
#define TENON_CORE_DEVICE_TRACE_H

#include "loader/runtime.h"

tenon_status tn_trace_open(tenon_runtime *runtime, const char *path);
void tn_trace_close(tenon_runtime *runtime);
/* Records something that began at `start` and ends now. `details` holds names and values in turn,
 * then NULL. */
void tn_trace_event(tenon_runtime *runtime, const char *category, const char *name, int64_t start,
                    const char *const *details);

#endif
