#include "device/wait.h"

#include <math.h>

#include "common/clock.h"
#include "device/staging.h"
#include "device/timeline.h"

/* How often a waiter lets other threads' work go first, before it holds them back. */
enum { MOST_ROUNDS = 8 };

tenon_stream *tn_working_stream(tenon_device *device) {
  tn_lists_lock();
  tenon_stream *stream = &device->stream;
  while (stream && !(stream->is_working && pthread_equal(stream->worker, pthread_self()))) {
    stream = stream->next;
  }
  tn_lists_unlock();
  return stream;
}

static void ask_first_failure(tenon_stream *stream) {
  const tenon_driver *driver = stream->device->driver;
  tn_context context;
  const uint64_t first =
      driver->first_failure ? driver->first_failure(tn_driver_context(&context, stream)) : 0;
  if (!stream->first_failed && first <= stream->queued) {
    stream->first_failed = first;
  }
}

void tn_stream_drain(tenon_stream *stream) {
  tenon_device *device = stream->device;
  if (!stream->is_open || device->lost) {
    return;
  }
  tn_context context;
  const tenon_status status = device->driver->wait_stream(tn_driver_context(&context, stream));
  tn_failure *failure = NULL;
  if (status != TENON_OK) {
    failure = tn_failure_create(tn_driver_failure(&context, status), tn_context_reason(&context));
    ask_first_failure(stream);
  }
  const uint64_t first = stream->first_failed               ? stream->first_failed
                         : status == TENON_INVALID_ARGUMENT ? stream->first_indexed
                                                            : 0;
  tn_lists_lock();
  /* An open work may yet queue more. */
  const uint64_t done = stream->queued - stream->is_working;
  if (failure) {
    tn_memories_spoil(&device->memories, stream->index, tn_later(first, stream->checked + 1),
                      failure);
    tn_memory_add_sources(&stream->history, &(tn_memory){.failure = failure});
  }
  stream->checked = done;
  stream->first_indexed = stream->is_working && stream->first_indexed ? stream->queued : 0;
  tn_lists_unlock();
  stream->first_failed = 0;
  tn_failure_release(failure);
  tn_events_retire(stream, done);
  tn_timeline_collect(stream);
  tn_staging_trim(stream, true);
}

static bool has_time_limit(int64_t deadline) {
  return deadline != TN_FOREVER && deadline != TN_TO_THE_END;
}

tenon_status tn_stream_finish(tenon_stream *stream, uint64_t work, int64_t deadline) {
  tenon_device *device = stream->device;
  if (tn_stream_has_finished(stream, work)) {
    return TENON_OK;
  }
  if (has_time_limit(deadline) && !device->driver->query_event) {
    return tn_fail(TENON_UNSUPPORTED,
                   "%s cannot query an event, so a wait for it cannot have a time limit",
                   device->name);
  }
  if (tn_working_stream(device) != stream) {
    tn_event *event = tn_event_after(stream, work);
    if (!event) {
      tn_stream_enter(stream);
      event = tn_stream_has_finished(stream, work) ? NULL : tn_event_record(stream);
      tn_stream_leave(stream);
    }
    const tenon_status status = event ? tn_event_wait(event, deadline) : TENON_OK;
    tn_event_release(event);
    TN_TRY(status);
  }
  if (!tn_stream_has_finished(stream, work)) {
    tn_stream_enter(stream);
    tn_stream_drain(stream);
    tn_stream_leave(stream);
  }
  return TENON_OK;
}

/* Whether the verdict on a finished work could be had without blocking. The driver gives verdicts
 * in `wait_stream`, which takes no time on an idle stream, and in `first_failure`. An adopted queue
 * may be busy with its owner's work, which only a wait for `all` of it should meet. */
static bool check_at_once(tenon_stream *stream, uint64_t work, bool all) {
  const uint64_t finished = stream->finished;
  const bool seems_idle = finished == stream->queued;
  if (stream->checked >= work || stream->device->lost) {
    return true;
  }
  if (stream->device->driver->first_failure && (!seems_idle || (stream->is_adopted && !all))) {
    ask_first_failure(stream);
    const uint64_t failed = stream->first_failed;
    stream->checked =
        tn_later(stream->checked, failed && failed <= finished ? failed - 1 : finished);
    tn_timeline_collect(stream);
  }
  if (seems_idle && stream->checked < work) {
    tn_stream_drain(stream);
  }
  return seems_idle || stream->checked >= work;
}

static tenon_status check(tenon_stream *stream, uint64_t work, int64_t deadline, bool all) {
  bool is_known = stream->checked >= work;
  for (int round = 0; !is_known; round++) {
    TN_TRY(tn_stream_finish(stream, round ? stream->queued : work, deadline));
    if (stream->checked >= work) {
      break;
    }
    tn_stream_enter(stream);
    is_known = check_at_once(stream, work, all);
    if (!is_known && round >= MOST_ROUNDS && !has_time_limit(deadline)) {
      tn_stream_drain(stream);
      is_known = true;
    }
    tn_stream_leave(stream);
  }
  return TENON_OK;
}

static tn_numbers numbers_now(const tn_memory *memory, const tenon_stream *stream) {
  tn_lists_lock();
  const tn_numbers numbers = tn_memory_numbers(memory, stream->index);
  tn_lists_unlock();
  return numbers;
}

tenon_status tn_memory_finish(tenon_device *device, const tn_memory *memory, int64_t deadline) {
  for (tenon_stream *stream = &device->stream; stream; stream = stream->next) {
    TN_TRY(tn_stream_finish(stream, tn_last_use(numbers_now(memory, stream)), deadline));
  }
  return TENON_OK;
}

tenon_status tn_memory_check(tenon_device *device, const tn_memory *memory, int64_t deadline) {
  for (tenon_stream *stream = &device->stream; stream; stream = stream->next) {
    TN_TRY(check(stream, numbers_now(memory, stream).source, deadline, false));
  }
  return TENON_OK;
}

tenon_status tn_stream_synchronize(tenon_stream *stream, int64_t deadline) {
  const bool is_limited = has_time_limit(deadline);
  tn_stream_enter(stream);
  /* A number stands for what the queue's owner has put on it. A host that polls keeps asking about
   * the same one, as a new one would never have finished yet. */
  if (stream->is_open && stream->is_adopted &&
      !(is_limited && deadline <= tn_nanoseconds() && stream->polled &&
        stream->polled == stream->queued)) {
    stream->queued++;
    stream->polled = is_limited ? stream->queued : 0;
  }
  const uint64_t work = stream->queued;
  tn_stream_leave(stream);
  TN_TRY(check(stream, work, deadline, !is_limited));
  return tn_memory_check(stream->device, &stream->history, deadline);
}

tn_failure *tn_stream_take_failure(tenon_stream *stream) {
  tn_lists_lock();
  tn_failure *failure = stream->history.failure;
  stream->history.failure = NULL;
  tn_lists_unlock();
  return failure;
}

tenon_status tn_stream_report(tenon_stream *stream) {
  tn_failure *failure = tn_stream_take_failure(stream);
  const tenon_status status =
      failure && !stream->device->lost
          ? tn_fail(failure->status, "%s: %s", stream->device->name, failure->message)
          : tn_device_check(stream->device);
  tn_failure_release(failure);
  return status;
}

tenon_status tn_deadline_after(double seconds, int64_t *out_deadline) {
  *out_deadline =
      seconds >= 0 && seconds < 1e9 ? tn_nanoseconds() + (int64_t)(seconds * 1e9) : TN_FOREVER;
  return seconds >= 0 ? TENON_OK
                      : tn_invalid("seconds is %g, but a time limit must be 0 or more", seconds);
}

/* For one stream, or with NULL for all. No failure is taken until every wait has ended. */
static tenon_status wait_for(tenon_device *device, tenon_stream *only, double seconds) {
  int64_t deadline;
  TN_TRY(tn_deadline_after(seconds, &deadline));
  if (!device->asynchronous || tn_device_is_inherited(device)) {
    return tn_device_check(device);
  }
  tenon_status status = TENON_OK;
  for (tenon_stream *stream = &device->stream; stream && !status; stream = stream->next) {
    status = !only || stream == only ? tn_stream_synchronize(stream, deadline) : TENON_OK;
  }
  tn_pool_collect(device);
  TN_TRY(status);
  for (tenon_stream *stream = &device->stream; stream; stream = stream->next) {
    if (!only || stream == only) {
      stream->polled = 0;
      const tenon_status outcome = tn_stream_report(stream);
      status = outcome ? outcome : status;
    }
  }
  return status;
}

tenon_status tenon_stream_wait_for(tenon_stream *stream, double seconds) {
  TN_REQUIRE(stream);
  return wait_for(stream->device, stream, seconds);
}

tenon_status tenon_stream_wait(tenon_stream *stream) {
  TN_REQUIRE(stream);
  return wait_for(stream->device, stream, INFINITY);
}

tenon_status tenon_device_wait_for(tenon_device *device, double seconds) {
  TN_REQUIRE(device);
  return wait_for(device, NULL, seconds);
}

tenon_status tenon_device_wait(tenon_device *device) {
  TN_REQUIRE(device);
  return wait_for(device, NULL, INFINITY);
}
