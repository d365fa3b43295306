/* A call's entries in the trace. */
#ifndef TENON_CORE_DISPATCH_DESCRIBE_H
#define TENON_CORE_DISPATCH_DESCRIBE_H

#include "device/timeline.h"
#include "dispatch/call.h"

void tn_trace_kernel(const tn_call *call, tn_timer timer, tenon_status status);
void tn_trace_derived(const tn_call *call, int64_t start);
void tn_trace_fallback(const tn_call *call, int64_t start);

#endif
