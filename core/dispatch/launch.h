/* Brings a call's tensors to the device that runs it, and launches the kernel. */
#ifndef TENON_CORE_DISPATCH_LAUNCH_H
#define TENON_CORE_DISPATCH_LAUNCH_H

#include "dispatch/call.h"

tenon_status tn_launch(tn_call *call);
tenon_status tn_call_scratch(tn_call *call, uint64_t bytes, tenon_memory *out_memory);
tenon_status tn_call_allocate_output(tn_call *call, int32_t index, int32_t rank,
                                     const int64_t *shape, const tenon_view **out_view);

#endif
