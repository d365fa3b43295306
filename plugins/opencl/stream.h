/* A stream is an in-order queue. The host never overlaps two calls on one stream, so a stream has
 * kernel objects of its own, and no two threads ever set the arguments of one. */
#ifndef OPENCL_STREAM_H
#define OPENCL_STREAM_H

#include "device.h"

typedef struct opencl_kernel {
  cl_kernel handle;
  size_t group;    /* the one work-group size that it is launched with */
  bool has_run[2]; /* on a small grid, and on a large one */
} opencl_kernel;

/* Static words for a bad index: "OP: ARGUMENT holds 77, but RULE, which is 4". The rule ends by
 * naming the limit that the kernel reports. */
typedef struct opencl_index_rule {
  const char *op, *argument, *rule;
} opencl_index_rule;

typedef struct opencl_command opencl_command;

typedef struct opencl_stream {
  cl_command_queue queue;
  bool is_shared; /* others may queue commands on it too */
  opencl_kernel kernels[PROGRAM_COUNT][UNIT_COUNT];

  /* clFinish need not report a command that failed as it ran; only its event does. */
  opencl_command *commands;
  size_t command_count;
  size_t command_capacity;
  uint64_t failed_work; /* for `first_failure` */
  tenon_status failure; /* for the next wait */
  char reason[384];

  cl_mem fault;  /* a fault_record; NULL until a kernel needs one */
  cl_int ticket; /* of the last launch that was given the record */
} opencl_stream;

tenon_status opencl_create_stream(tenon_context *ctx, void *native, void **out_stream);
void opencl_destroy_stream(tenon_context *ctx);
tenon_status opencl_flush(tenon_context *ctx);
tenon_status opencl_wait_stream(tenon_context *ctx);
uint64_t opencl_first_failure(tenon_context *ctx);
/* For the extensions. */
void *opencl_stream_queue(void *stream);
tenon_status opencl_queue_failure(tenon_context *ctx);

static inline bool opencl_host_flushes(const tenon_context *ctx) {
  return ctx->host->abi_minor >= 1;
}

/* Before a launch that checks indices: readies the stream's `fault` and a new `ticket`. */
tenon_status opencl_stream_prepare_fault(tenon_context *ctx);
/* After it: queues a read of the record, so that the verdict is on the host before any later event
 * completes. */
tenon_status opencl_stream_read_fault(tenon_context *ctx, opencl_index_rule rule);

/* Queueing a command takes three steps: `begin` gives the place for its event, the caller enqueues
 * it, and `submit` takes the result of that call. `name` must be static. */
tenon_status opencl_stream_begin(tenon_context *ctx, const char *name, cl_event **out_event);
tenon_status opencl_stream_submit(tenon_context *ctx, tenon_status enqueued);

/* The body of a function that takes those steps. The queue and the event are added. */
#define ENQUEUE(function, ...)                                                                     \
  cl_event *queued = NULL;                                                                         \
  TRY(opencl_stream_begin(ctx, #function, &queued));                                               \
  return opencl_stream_submit(ctx,                                                                 \
                              CL_CALL(ctx, opencl_api_of(ctx), function,                           \
                                      ((opencl_stream *)ctx->stream)->queue, __VA_ARGS__, queued))

/* The kernel's arguments are set. */
tenon_status opencl_stream_launch(tenon_context *ctx, opencl_kernel *kernel, size_t items);
tenon_status opencl_copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes);
tenon_status opencl_copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes);
tenon_status opencl_copy_buffer(tenon_context *ctx, tenon_memory to, tenon_memory from,
                                uint64_t bytes);

#endif
