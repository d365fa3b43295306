#include "stream.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/ext_fault.h>

#include "event.h"
#include "guard.h"
#include "kernels/params.h"

/* A read of the fault record. It shows a fault only if it holds the ticket. */
typedef struct verdict {
  fault_record record;
  cl_int ticket;
  opencl_index_rule rule;
} verdict;

struct opencl_command {
  cl_event event;
  const char *name;
  uint64_t work;
  verdict *verdict; /* its own, or NULL */
  bool must_fail;   /* see opencl_queue_failure */
};

void *opencl_stream_queue(void *stream) {
  opencl_stream *shared = stream;
  shared->is_shared = true;
  return shared->queue;
}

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
  stream->is_shared = native != NULL;
  stream->queue = native ? native
                         : device->api->clCreateCommandQueue(device->context, device->traits->id,
                                                             CL_QUEUE_PROFILING_ENABLE, &code);
  const tenon_status status =
      native ? adopt(ctx, native) : opencl_check(ctx, "clCreateCommandQueue", code);
  if (status != TENON_OK) {
    free(stream);
    return status;
  }
  *out_stream = stream;
  return TENON_OK;
}

/* Keeps a failure, whose reason is the context's message, for later. A `work` of 0 is unknown. The
 * wait reports the first failure, but the driver's own before a bad index. */
static void note(tenon_context *ctx, uint64_t work, tenon_status status) {
  opencl_stream *stream = ctx->stream;
  if (status == TENON_OK) {
    return;
  }
  if (!stream->failed_work || work < stream->failed_work) {
    stream->failed_work = work ? work : 1;
  }
  if (!stream->failure ||
      (stream->failure == TENON_INVALID_ARGUMENT && status != TENON_INVALID_ARGUMENT)) {
    stream->failure = status;
    snprintf(stream->reason, sizeof stream->reason, "%s", ctx->message);
  }
}

static tenon_status outcome(tenon_context *ctx, const opencl_command *command, cl_int state) {
  TRY(opencl_check(ctx, command->name, state));
  const verdict *v = command->verdict;
  if (v && v->record.ticket == v->ticket) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "%s: %s holds %" PRId64 ", but %s, which is %" PRId64, v->rule.op,
                      v->rule.argument, v->record.value, v->rule.rule, v->record.limit);
  }
  return command->must_fail ? tenon_fail(ctx, TENON_DEVICE_ERROR,
                                         "a failure queued through " TENON_FAULT_EXTENSION)
                            : TENON_OK;
}

/* Forgets the commands that have ended, or waits for all of them, and notes their failures. */
static void retire(tenon_context *ctx, bool all) {
  opencl_stream *stream = ctx->stream;
  size_t done = 0;
  for (; done < stream->command_count; done++) {
    const opencl_command *command = &stream->commands[done];
    cl_int state = CL_QUEUED;
    note(ctx, 0, opencl_event_state(ctx, command->event, &state));
    if (state > CL_COMPLETE && !all) {
      break;
    }
    const tenon_status waited =
        state > CL_COMPLETE ? opencl_event_await(ctx, command->event, &state) : TENON_OK;
    note(ctx, command->work, waited ? waited : outcome(ctx, command, state));
    CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseEvent, command->event);
    free(command->verdict);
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
      CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseKernel, stream->kernels[program][unit].handle);
    }
  }
  CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseMemObject, stream->fault);
  CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseCommandQueue, stream->queue);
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
  *command = (opencl_command){.name = name, .work = tenon_work(ctx)};
  *out_event = &command->event;
  return TENON_OK;
}

tenon_status opencl_flush(tenon_context *ctx) {
  const opencl_stream *stream = ctx->stream;
  return CL_CALL(ctx, opencl_api_of(ctx), clFlush, stream->queue);
}

/* A driver may hold a command back until a flush. If that fails the command is still queued, and
 * the host must keep its memory, so the failure is left for the next wait. */
tenon_status opencl_stream_submit(tenon_context *ctx, tenon_status enqueued) {
  opencl_stream *stream = ctx->stream;
  TRY(opencl_unless_lost(ctx, enqueued));
  stream->command_count++;
  if (!opencl_host_flushes(ctx)) {
    note(ctx, 0, opencl_flush(ctx));
  }
  return TENON_OK;
}

tenon_status opencl_stream_prepare_fault(tenon_context *ctx) {
  const opencl_device *device = ctx->device_state;
  opencl_stream *stream = ctx->stream;
  cl_int code = CL_SUCCESS;
  if (!stream->fault) {
    fault_record clear = {0};
    stream->fault = device->api->clCreateBuffer(
        device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof clear, &clear, &code);
  }
  stream->ticket = stream->ticket % INT_MAX + 1;
  return opencl_check(ctx, "clCreateBuffer", code);
}

tenon_status opencl_stream_read_fault(tenon_context *ctx, opencl_index_rule rule) {
  opencl_stream *stream = ctx->stream;
  verdict *v = malloc(sizeof *v);
  if (!v) {
    return opencl_no_host_memory(ctx);
  }
  *v = (verdict){.ticket = stream->ticket, .rule = rule};
  const tenon_status status =
      opencl_copy_out(ctx, &v->record, (tenon_memory){stream->fault, 0}, sizeof v->record);
  if (status != TENON_OK) {
    free(v);
    return status;
  }
  stream->commands[stream->command_count - 1].verdict = v;
  return TENON_OK;
}

static tenon_status queue_marker(tenon_context *ctx) {
  ENQUEUE(clEnqueueMarkerWithWaitList, 0, NULL);
}

tenon_status opencl_queue_failure(tenon_context *ctx) {
  opencl_stream *stream = ctx->stream;
  TRY(queue_marker(ctx));
  stream->commands[stream->command_count - 1].must_fail = true;
  return TENON_OK;
}

uint64_t opencl_first_failure(tenon_context *ctx) {
  opencl_stream *stream = ctx->stream;
  retire(ctx, false);
  const uint64_t work = stream->failed_work;
  stream->failed_work = 0;
  return work;
}

/* Some drivers' clFinish returns early, so each command's own event has the last word. A marker
 * speaks for the commands of others. */
tenon_status opencl_wait_stream(tenon_context *ctx) {
  opencl_stream *stream = ctx->stream;
  if (stream->is_shared) {
    note(ctx, 0, queue_marker(ctx));
  }
  const cl_int finished = opencl_api_of(ctx)->clFinish(stream->queue);
  retire(ctx, true);
  if (!stream->failure) {
    note(ctx, 0, opencl_check(ctx, "clFinish", finished));
  }
  const tenon_status failure = stream->failure;
  if (failure == TENON_OK) {
    return TENON_OK;
  }
  stream->failure = TENON_OK;
  /* The ticket in the record would come round again. */
  CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseMemObject, stream->fault);
  stream->fault = NULL;
  return opencl_unless_lost(ctx, tenon_fail(ctx, failure, "%s", stream->reason));
}

static tenon_status queue_launch(tenon_context *ctx, const opencl_kernel *kernel, size_t items) {
  ENQUEUE(clEnqueueNDRangeKernel, kernel->handle, 1, NULL, &items, &kernel->group, 0, NULL);
}

/* PoCL links a kernel as it first runs on a small or a large grid, in a child process. If the host
 * ignores its children, a guard has to last until then. */
tenon_status opencl_stream_launch(tenon_context *ctx, opencl_kernel *kernel, size_t items) {
  bool *has_run = &kernel->has_run[items >= USHRT_MAX];
  const bool needs_guard =
      !*has_run && opencl_traits_of(ctx)->is_cpu && opencl_host_ignores_children();
  opencl_guard guard;
  if (needs_guard) {
    opencl_guard_enter(&guard);
  }
  const tenon_status status = queue_launch(ctx, kernel, items);
  if (needs_guard) {
    retire(ctx, true);
    opencl_guard_leave(&guard);
  }
  *has_run |= status == TENON_OK;
  return status;
}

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
