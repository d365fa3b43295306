#include "event.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "stream.h"

enum {
  SECOND = 1000000000,
  NAP = 100000,
  LONGEST_SLEEP = SECOND / 10 /* a driver may never call back about an event that failed */
};

/* OpenCL has no wait with a time limit, so a timed wait sleeps until the marker's callback. */
typedef struct opencl_event {
  cl_event marker;
  atomic_int references; /* the host's, and the callback's */
  atomic_bool is_watched;
  pthread_mutex_t lock;
  pthread_cond_t called_back;
  bool has_ended; /* under the lock */
} opencl_event;

tenon_status opencl_event_state(tenon_context *ctx, cl_event event, cl_int *out_state) {
  return CL_CALL(ctx, opencl_api_of(ctx), clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                 sizeof *out_state, out_state, NULL);
}

tenon_status opencl_event_await(tenon_context *ctx, cl_event event, cl_int *out_state) {
  for (;; nanosleep(&(struct timespec){0, NAP}, NULL)) {
    const cl_int code = opencl_api_of(ctx)->clWaitForEvents(1, &event);
    if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
      *out_state = code;
      return TENON_OK;
    }
    TRY(opencl_check(ctx, "clWaitForEvents", code));
    TRY(opencl_event_state(ctx, event, out_state));
    if (*out_state <= CL_COMPLETE) {
      return TENON_OK;
    }
  }
}

static void release(opencl_event *event) {
  if (--event->references == 0) {
    pthread_cond_destroy(&event->called_back);
    pthread_mutex_destroy(&event->lock);
    free(event);
  }
}

tenon_status opencl_record_event(tenon_context *ctx, void **out_event) {
  const opencl_stream *stream = ctx->stream;
  opencl_event *event = malloc(sizeof *event);
  if (!event) {
    return opencl_no_host_memory(ctx);
  }
  *event = (opencl_event){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&event->called_back, &monotonic);
  pthread_condattr_destroy(&monotonic);
  tenon_status status = CL_CALL(ctx, opencl_api_of(ctx), clEnqueueMarkerWithWaitList, stream->queue,
                                0, NULL, &event->marker);
  /* Another queue may wait only for an event that has been flushed. */
  if (status == TENON_OK && !opencl_host_flushes(ctx)) {
    status = opencl_flush(ctx);
  }
  if (status != TENON_OK) {
    opencl_destroy_event(ctx, event);
    return opencl_unless_lost(ctx, status);
  }
  *out_event = event;
  return TENON_OK;
}

tenon_status opencl_queue_event_wait(tenon_context *ctx, void *event) {
  ENQUEUE(clEnqueueBarrierWithWaitList, 1, &((opencl_event *)event)->marker);
}

/* A failure of the work before the event is for its own stream to report. */
tenon_status opencl_wait_event(tenon_context *ctx, void *event) {
  cl_int state = CL_COMPLETE;
  return opencl_event_await(ctx, ((opencl_event *)event)->marker, &state);
}

static void CL_CALLBACK wake(cl_event marker, cl_int state, void *user_data) {
  (void)marker, (void)state;
  opencl_event *event = user_data;
  pthread_mutex_lock(&event->lock);
  event->has_ended = true;
  pthread_cond_broadcast(&event->called_back);
  pthread_mutex_unlock(&event->lock);
  release(event);
}

static tenon_status watch(tenon_context *ctx, opencl_event *event) {
  if (atomic_exchange(&event->is_watched, true)) {
    return TENON_OK;
  }
  event->references++;
  const tenon_status status =
      CL_CALL(ctx, opencl_api_of(ctx), clSetEventCallback, event->marker, CL_COMPLETE, wake, event);
  if (status != TENON_OK) {
    event->references--;
    event->is_watched = false;
  }
  return status;
}

/* Whether the callback came within that time. */
static bool sleep_on(opencl_event *event, int64_t nanoseconds) {
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  nanoseconds += until.tv_nsec;
  until = (struct timespec){until.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
  pthread_mutex_lock(&event->lock);
  while (!event->has_ended &&
         pthread_cond_timedwait(&event->called_back, &event->lock, &until) == 0) {
  }
  const bool has_ended = event->has_ended;
  pthread_mutex_unlock(&event->lock);
  return has_ended;
}

tenon_status opencl_query_event(tenon_context *ctx, void *event, int64_t nanoseconds,
                                int32_t *out_done) {
  cl_event marker = ((opencl_event *)event)->marker;
  cl_int state = CL_QUEUED;
  TRY(opencl_event_state(ctx, marker, &state));
  for (; state > CL_COMPLETE && nanoseconds > 0; nanoseconds -= LONGEST_SLEEP) {
    TRY(watch(ctx, event));
    TRY(sleep_on(event, least(nanoseconds, LONGEST_SLEEP))
            ? opencl_event_await(ctx, marker, &state)
            : opencl_event_state(ctx, marker, &state));
  }
  *out_done = state <= CL_COMPLETE;
  return TENON_OK;
}

static tenon_status end_time(tenon_context *ctx, const opencl_event *event, cl_ulong *out_time) {
  const cl_int code = opencl_api_of(ctx)->clGetEventProfilingInfo(
      event->marker, CL_PROFILING_COMMAND_END, sizeof *out_time, out_time, NULL);
  if (code == CL_PROFILING_INFO_NOT_AVAILABLE || (code == CL_SUCCESS && *out_time == 0)) {
    return tenon_fail(ctx, TENON_UNSUPPORTED,
                      "the driver kept no time; an adopted queue needs CL_QUEUE_PROFILING_ENABLE");
  }
  return opencl_check(ctx, "clGetEventProfilingInfo", code);
}

tenon_status opencl_time_events(tenon_context *ctx, void *from, void *to,
                                int64_t *out_nanoseconds) {
  cl_ulong first = 0, last = 0;
  TRY(end_time(ctx, from, &first));
  TRY(end_time(ctx, to, &last));
  *out_nanoseconds = (int64_t)(last - first);
  return TENON_OK;
}

void opencl_destroy_event(tenon_context *ctx, void *event) {
  CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseEvent, ((opencl_event *)event)->marker);
  release(event);
}
