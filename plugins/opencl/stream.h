/* A stream is an in-order queue. The host never overlaps two calls on one stream, so a stream has
 * kernel objects of its own, and no two threads ever set the arguments of one. */
#ifndef OPENCL_STREAM_H
#define OPENCL_STREAM_H

#include "device.h"

typedef struct opencl_kernel {
  cl_kernel handle;
  size_t group; /* the one work-group size that it is launched with */
} opencl_kernel;

typedef struct opencl_command {
  cl_event event;
  const char *name;
} opencl_command;

typedef struct opencl_stream {
  cl_command_queue queue;
  opencl_kernel kernels[PROGRAM_COUNT][UNIT_COUNT];

  /* clFinish need not report a command that failed as it ran; only its event does. */
  opencl_command *commands;
  size_t command_count;
  size_t command_capacity;
  const char *failed_command;
  cl_int failed_code;

  cl_mem fault;        /* a fault_record; NULL until a kernel needs one */
  bool fault_possible; /* a kernel that checks indices was queued since the last wait */
} opencl_stream;

/* Who met a bad index. */
typedef enum opencl_fault_source {
  FAULT_CUMMAX_GRAD,
  FAULT_CUMMIN_GRAD,
  FAULT_EMBEDDING,
  FAULT_REQUESTED /* nobody: see opencl_queue_failure */
} opencl_fault_source;

tenon_status opencl_create_stream(tenon_context *ctx, void *native, void **out_stream);
void opencl_destroy_stream(tenon_context *ctx);
tenon_status opencl_wait_stream(tenon_context *ctx);
void *opencl_stream_queue(void *stream);

/* Where the next kernel on the stream reports a bad index. */
tenon_status opencl_stream_fault(tenon_context *ctx, tenon_memory *out_memory);

/* For tenon_fault_extension: fills in that record as a kernel would. */
tenon_status opencl_queue_failure(tenon_context *ctx);

/* Queueing a command takes three steps: `begin` gives the place for its event, the caller enqueues
 * it, and `submit` takes the result of that call. `name` must be static. */
tenon_status opencl_stream_begin(tenon_context *ctx, const char *name, cl_event **out_event);
tenon_status opencl_stream_submit(tenon_context *ctx, tenon_status enqueued);

tenon_status opencl_copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes);
tenon_status opencl_copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes);
tenon_status opencl_copy_buffer(tenon_context *ctx, tenon_memory to, tenon_memory from,
                                uint64_t bytes);

tenon_status opencl_record_event(tenon_context *ctx, void **out_event);
tenon_status opencl_queue_event_wait(tenon_context *ctx, void *event);
tenon_status opencl_wait_event(tenon_context *ctx, void *event);
void opencl_destroy_event(tenon_context *ctx, void *event);

#endif
