#include "stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/ext_fault.h>

#include "kernels/params.h"

static const opencl_api *api_of(const tenon_context *ctx) {
  return ((const opencl_device *)ctx->device_state)->api;
}

static cl_command_queue queue_of(const tenon_context *ctx) {
  return opencl_stream_queue(ctx->stream);
}

void *opencl_stream_queue(void *stream) { return ((opencl_stream *)stream)->queue; }

/* ---- Streams ---- */

static tenon_status adopt(tenon_context *ctx, cl_command_queue queue) {
  const opencl_device *device = ctx->device_state;
  const opencl_api *api = device->api;
  cl_context context = NULL;
  cl_command_queue_properties properties = 0;
  TRY(CL_CALL(ctx, api, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof context, &context,
              NULL));
  TRY(CL_CALL(ctx, api, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
              &properties, NULL));
  if (context != device->context) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "the queue belongs to another cl_context; create it in the one that the "
                      "device's \"" TENON_OPENCL_EXTENSION "\" extension gives");
  }
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
    return tenon_fail(ctx, TENON_UNSUPPORTED,
                      "the queue runs out of order, but a stream needs an in-order one");
  }
  return CL_CALL(ctx, api, clRetainCommandQueue, queue);
}

tenon_status opencl_create_stream(tenon_context *ctx, void *native, void **out_stream) {
  const opencl_device *device = ctx->device_state;
  opencl_stream *stream = calloc(1, sizeof *stream);
  if (!stream) {
    return opencl_no_host_memory(ctx);
  }
  cl_int code = CL_SUCCESS;
  stream->queue =
      native ? native
             : device->api->clCreateCommandQueue(device->context, device->traits->id, 0, &code);
  const tenon_status status =
      native ? adopt(ctx, native) : opencl_check(ctx, "clCreateCommandQueue", code);
  if (status != TENON_OK) {
    free(stream);
    return status;
  }
  *out_stream = stream;
  return TENON_OK;
}

static void note_failure(opencl_stream *stream, const char *name, cl_int code) {
  if (code < 0 && !stream->failed_command) {
    stream->failed_command = name;
    stream->failed_code = code;
  }
}

/* Forgets the commands that have ended, or all of them, and keeps the first failure. */
static void retire(tenon_context *ctx, bool all) {
  opencl_stream *stream = ctx->stream;
  size_t done = 0;
  for (; done < stream->command_count; done++) {
    const opencl_command *command = &stream->commands[done];
    cl_int state = CL_COMPLETE;
    note_failure(stream, "clGetEventInfo",
                 api_of(ctx)->clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                             sizeof state, &state, NULL));
    if (state > CL_COMPLETE && !all) {
      break;
    }
    note_failure(stream, command->name, state);
    CL_RELEASE(ctx, api_of(ctx), clReleaseEvent, command->event);
  }
  if (done > 0) {
    stream->command_count -= done;
    memmove(stream->commands, stream->commands + done,
            stream->command_count * sizeof *stream->commands);
  }
}

void opencl_destroy_stream(tenon_context *ctx) {
  opencl_stream *stream = ctx->stream;
  retire(ctx, true);
  for (int program = 0; program < PROGRAM_COUNT; program++) {
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
      CL_RELEASE(ctx, api_of(ctx), clReleaseKernel, stream->kernels[program][unit].handle);
    }
  }
  CL_RELEASE(ctx, api_of(ctx), clReleaseMemObject, stream->fault);
  CL_RELEASE(ctx, api_of(ctx), clReleaseCommandQueue, stream->queue);
  free(stream->commands);
  free(stream);
}

tenon_status opencl_stream_begin(tenon_context *ctx, const char *name, cl_event **out_event) {
  opencl_stream *stream = ctx->stream;
  if (stream->command_count == stream->command_capacity) {
    retire(ctx, false);
    if (stream->command_count >= stream->command_capacity / 2) {
      const size_t capacity = most(64, 2 * stream->command_capacity);
      opencl_command *commands = realloc(stream->commands, capacity * sizeof *commands);
      if (!commands) {
        return opencl_no_host_memory(ctx);
      }
      stream->commands = commands;
      stream->command_capacity = capacity;
    }
  }
  opencl_command *command = &stream->commands[stream->command_count];
  *command = (opencl_command){.name = name};
  *out_event = &command->event;
  return TENON_OK;
}

/* A driver may hold a command back until a flush. If that fails the command is still queued, and
 * the host must keep its memory, so the failure is left for the next wait. */
tenon_status opencl_stream_submit(tenon_context *ctx, tenon_status enqueued) {
  opencl_stream *stream = ctx->stream;
  TRY(enqueued);
  stream->command_count++;
  note_failure(stream, "clFlush", api_of(ctx)->clFlush(stream->queue));
  return TENON_OK;
}

tenon_status opencl_stream_fault(tenon_context *ctx, tenon_memory *out_memory) {
  const opencl_device *device = ctx->device_state;
  opencl_stream *stream = ctx->stream;
  if (!stream->fault) {
    fault_record clear = {0};
    cl_int code = CL_SUCCESS;
    stream->fault = device->api->clCreateBuffer(
        device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof clear, &clear, &code);
    TRY(opencl_check(ctx, "clCreateBuffer", code));
  }
  stream->fault_possible = true;
  *out_memory = (tenon_memory){stream->fault, 0};
  return TENON_OK;
}

tenon_status opencl_queue_failure(tenon_context *ctx) {
  static const fault_record requested = {.claimed = 1, .source = FAULT_REQUESTED};
  tenon_memory fault = {0};
  TRY(opencl_stream_fault(ctx, &fault));
  return opencl_copy_in(ctx, fault, &requested, sizeof requested);
}

static tenon_status describe_fault(tenon_context *ctx, const fault_record *fault) {
  if (fault->source == FAULT_REQUESTED) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "a failure queued through " TENON_FAULT_EXTENSION);
  }
  if (fault->source == FAULT_EMBEDDING) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "embedding: ids holds %" PRId64 ", but an id must be at least 0 and below "
                      "the number of rows of weight, which is %" PRId64,
                      fault->value, fault->limit);
  }
  return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                    "%s: indices holds %" PRId64 ", but an index must be at least 0 and below the "
                    "extent of the axis, which is %" PRId64,
                    fault->source == FAULT_CUMMAX_GRAD ? "cummax_grad" : "cummin_grad",
                    fault->value, fault->limit);
}

tenon_status opencl_wait_stream(tenon_context *ctx) {
  opencl_stream *stream = ctx->stream;
  const opencl_api *api = api_of(ctx);
  fault_record fault = {0};
  cl_int read = CL_SUCCESS;
  if (stream->fault_possible) {
    read = api->clEnqueueReadBuffer(stream->queue, stream->fault, CL_TRUE, 0, sizeof fault, &fault,
                                    0, NULL, NULL);
  }
  const cl_int finished = api->clFinish(stream->queue);
  if (finished != CL_SUCCESS && stream->command_count > 0) {
    /* The host is about to reuse the memory, so try the other way to wait. */
    note_failure(stream, "clFinish", finished);
    note_failure(stream, "clWaitForEvents",
                 api->clWaitForEvents(1, &stream->commands[stream->command_count - 1].event));
  }
  retire(ctx, true);
  note_failure(stream, "clFinish", finished);
  note_failure(stream, "clEnqueueReadBuffer", read);

  stream->fault_possible = false;
  if (fault.claimed || read != CL_SUCCESS) {
    CL_RELEASE(ctx, api, clReleaseMemObject, stream->fault);
    stream->fault = NULL;
  }
  const char *failed = stream->failed_command;
  stream->failed_command = NULL;
  if (failed) {
    return opencl_check(ctx, failed, stream->failed_code);
  }
  return fault.claimed ? describe_fault(ctx, &fault) : TENON_OK;
}

/* ---- Copies ---- */

/* Runs an enqueue function whose last three arguments are the usual wait list and event. */
#define ENQUEUE(function, ...)                                                                     \
  cl_event *queued = NULL;                                                                         \
  TRY(opencl_stream_begin(ctx, #function, &queued));                                               \
  return opencl_stream_submit(                                                                     \
      ctx, CL_CALL(ctx, api_of(ctx), function, queue_of(ctx), __VA_ARGS__, queued))

tenon_status opencl_copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  ENQUEUE(clEnqueueWriteBuffer, to.handle, CL_FALSE, to.offset, bytes, from, 0, NULL);
}

tenon_status opencl_copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  ENQUEUE(clEnqueueReadBuffer, from.handle, CL_FALSE, from.offset, bytes, to, 0, NULL);
}

tenon_status opencl_copy_buffer(tenon_context *ctx, tenon_memory to, tenon_memory from,
                                uint64_t bytes) {
  ENQUEUE(clEnqueueCopyBuffer, from.handle, to.handle, from.offset, to.offset, bytes, 0, NULL);
}

/* ---- Events ---- */

tenon_status opencl_record_event(tenon_context *ctx, void **out_event) {
  cl_event event = NULL;
  TRY(CL_CALL(ctx, api_of(ctx), clEnqueueMarkerWithWaitList, queue_of(ctx), 0, NULL, &event));
  /* Another queue may wait only for an event that has been flushed. */
  const tenon_status status = CL_CALL(ctx, api_of(ctx), clFlush, queue_of(ctx));
  if (status != TENON_OK) {
    opencl_destroy_event(ctx, event);
    return status;
  }
  *out_event = event;
  return TENON_OK;
}

tenon_status opencl_queue_event_wait(tenon_context *ctx, void *event) {
  cl_event awaited = event;
  ENQUEUE(clEnqueueBarrierWithWaitList, 1, &awaited);
}

tenon_status opencl_wait_event(tenon_context *ctx, void *event) {
  cl_event awaited = event;
  const cl_int code = api_of(ctx)->clWaitForEvents(1, &awaited);
  /* A failure of the work before the event is for its own stream to report. */
  return code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
             ? TENON_OK
             : opencl_check(ctx, "clWaitForEvents", code);
}

void opencl_destroy_event(tenon_context *ctx, void *event) {
  CL_RELEASE(ctx, api_of(ctx), clReleaseEvent, (cl_event)event);
}
