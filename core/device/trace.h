/* TENON_TRACE: a JSON array of complete events in the Trace Event format, which Perfetto opens.
 * Each event overwrites the closing bracket and brings its own, so the file is whole at all times
 * and a crash loses nothing. */
#ifndef TENON_CORE_DEVICE_TRACE_H
#define TENON_CORE_DEVICE_TRACE_H

#include "loader/runtime.h"

tenon_status tn_trace_open(tenon_runtime *runtime, const char *path);
void tn_trace_close(tenon_runtime *runtime);

typedef struct tn_trace_times {
  int64_t start; /* both as tn_nanoseconds gives them */
  int64_t end;
  int track;
  bool only_queued; /* the times are those of queueing the work, not of running it */
} tn_trace_times;

/* `details` holds names and values in turn, then NULL. It returns the place of the times in the
 * file, or -1. */
int64_t tn_trace_event(tenon_runtime *runtime, const char *category, const char *name,
                       tn_trace_times times, const char *const *details);
/* Replaces times that were `only_queued`. */
void tn_trace_retime(tenon_runtime *runtime, int64_t place, tn_trace_times times);

#endif
