/* Waiting for OpenCL's events, and the driver's event slots. */
#ifndef OPENCL_EVENT_H
#define OPENCL_EVENT_H

#include "device.h"

/* Above CL_COMPLETE while the command is pending, and below it if the command failed. */
tenon_status opencl_event_state(tenon_context *ctx, cl_event event, cl_int *out_state);
/* Returns once the event itself says that it has ended: some drivers' waits return sooner. */
tenon_status opencl_event_await(tenon_context *ctx, cl_event event, cl_int *out_state);

tenon_status opencl_record_event(tenon_context *ctx, void **out_event);
tenon_status opencl_queue_event_wait(tenon_context *ctx, void *event);
tenon_status opencl_wait_event(tenon_context *ctx, void *event);
tenon_status opencl_query_event(tenon_context *ctx, void *event, int64_t nanoseconds,
                                int32_t *out_done);
tenon_status opencl_time_events(tenon_context *ctx, void *from, void *to, int64_t *out_nanoseconds);
void opencl_destroy_event(tenon_context *ctx, void *event);

#endif
