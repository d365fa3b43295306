#include "device/work.h"

#include "device/wait.h"

enum {
  MOST_IN_FLIGHT = 8192, /* works on a stream, before the next one waits for them */
  MOST_EVENTS = 256,     /* that a stream keeps ready in case another needs one */
  FLUSH_PERIOD = 32
};

tenon_stream *tn_find_hazard(const tenon_stream *stream, const tn_use *use, uint64_t *out_work) {
  for (tenon_stream *other = &stream->device->stream; other; other = other->next) {
    const tn_numbers numbers = tn_memory_numbers(use->memory, other->index);
    *out_work = use->access == TN_READ ? numbers.written : tn_last_use(numbers);
    if (other != stream && !tn_stream_has_finished(other, *out_work) &&
        tn_memory_numbers(&stream->history, other->index).written < *out_work) {
      return other;
    }
  }
  return NULL;
}

static tenon_status reserve(tenon_device *device, const tn_use *use) {
  for (tn_memory *alias = NULL;
       (alias = tn_memory_next_alias(&device->memories, use->memory, use->span, alias));) {
    TN_TRY(tn_memory_reserve(alias, device->stream_count));
  }
  return TENON_OK;
}

static void note_use(const tn_work *work, const tn_use *use) {
  tenon_stream *stream = work->stream;
  for (tn_memory *alias = NULL;
       (alias = tn_memory_next_alias(&stream->device->memories, use->memory, use->span, alias));) {
    tn_numbers *numbers = &alias->by_stream[stream->index];
    if (!alias->is_released) {
      *(use->access == TN_READ ? &numbers->read : &numbers->written) = stream->queued;
    }
    if (use->access == TN_READ) {
      continue;
    }
    if (use->access == TN_WRITE_ALL && use->span.low <= alias->span.low &&
        use->span.high >= alias->span.high) {
      tn_memory_discard(alias);
    }
    alias->last_writer = stream;
    tn_memory_add_sources(alias, &work->result);
  }
}

/* Under the lists lock, once nothing stands in the work's way. All that can fail comes first. */
static tenon_status number(tn_work *work) {
  tenon_stream *stream = work->stream;
  tenon_device *device = stream->device;
  TN_TRY(tn_memory_reserve(&stream->history, device->stream_count));
  for (size_t i = 0; i < work->use_count; i++) {
    const tn_failure *failure = work->uses[i].memory->failure;
    if (failure && work->uses[i].access == TN_READ) {
      work->refused = i;
      return tn_fail(failure->status, "%s: the work that was to write this tensor failed: %s",
                     device->name, failure->message);
    }
    TN_TRY(reserve(device, &work->uses[i]));
  }
  TN_TRY(tn_memory_reserve(&work->result, device->stream_count));
  tn_memory_track(&device->memories, &work->result);
  for (size_t i = 0; i < work->use_count; i++) {
    if (work->uses[i].access == TN_READ) {
      tn_memory_add_sources(&work->result, work->uses[i].memory);
    }
  }
  work->result.by_stream[stream->index].source = ++stream->queued;
  tn_memory_add_sources(&stream->history, &work->result);
  for (size_t i = 0; i < work->use_count; i++) {
    note_use(work, &work->uses[i]);
  }
  stream->is_working = true;
  stream->worker = pthread_self();
  if (work->reads_indices && !stream->first_indexed) {
    stream->first_indexed = stream->queued;
  }
  return TENON_OK;
}

/* For one who has entered the stream. The wait takes a number, as it keeps the stream busy. */
static tenon_status queue_wait(tenon_stream *stream, const tn_event *event) {
  tn_context context;
  TN_TRY(tn_driver_result(&context, stream->device->driver->queue_event_wait(
                                        tn_driver_context(&context, stream), event->handle)));
  tn_lists_lock();
  stream->queued++;
  const tenon_status status = tn_memory_reserve(&stream->history, stream->device->stream_count);
  if (status == TENON_OK) {
    uint64_t *waited = &stream->history.by_stream[event->stream->index].written;
    *waited = tn_later(*waited, event->work);
  }
  tn_lists_unlock();
  return status;
}

tenon_status tn_stream_follow(tenon_stream *stream, tenon_stream *other, uint64_t work) {
  tn_event *event = tn_event_after(other, work);
  if (!event && stream->device->driver->record_event) {
    tn_stream_enter(other);
    event = tn_stream_has_finished(other, work) ? NULL : tn_event_record(other);
    tn_stream_leave(other);
  }
  if (!event) {
    return tn_stream_finish(other, work, TN_FOREVER);
  }
  tn_stream_enter(stream);
  const tenon_status status = stream->is_open ? queue_wait(stream, event) : TENON_OK;
  tn_stream_leave(stream);
  tn_event_release(event);
  return status;
}

tenon_status tn_work_begin(tn_work *work) {
  tenon_stream *stream = work->stream;
  work->refused = work->use_count;
  TN_TRY(tn_device_check(stream->device));
  if (!stream->device->asynchronous) {
    tn_stream_enter(stream);
    return TENON_OK;
  }
  if (stream->queued >= stream->checked + MOST_IN_FLIGHT) {
    TN_TRY(tn_stream_synchronize(stream, TN_FOREVER));
    tn_pool_collect(stream->device);
  } else if (work->will_wait) {
    TN_TRY(tn_stream_finish(stream, stream->queued, TN_FOREVER));
  }
  for (;;) {
    TN_TRY(tn_device_check(stream->device));
    tenon_stream *other = NULL;
    uint64_t other_work = 0;
    tn_stream_enter(stream);
    if (!stream->is_open) {
      /* It was chosen as a tensor's last writer, and its owner has released it. */
      tn_stream_leave(stream);
      work->stream = stream = &stream->device->stream;
      continue;
    }
    tn_lists_lock();
    for (size_t i = 0; i < work->use_count && !other; i++) {
      other = tn_find_hazard(stream, &work->uses[i], &other_work);
    }
    const tenon_status status = other ? TENON_OK : number(work);
    tn_lists_unlock();
    if (!other && status == TENON_OK) {
      return TENON_OK;
    }
    tn_stream_leave(stream);
    if (work->is_read && work->refused < work->use_count) {
      TN_TRY(tn_stream_report(stream));
    }
    TN_TRY(status);
    TN_TRY(work->will_wait ? tn_stream_finish(other, other_work, TN_FOREVER)
                           : tn_stream_follow(stream, other, other_work));
  }
}

tenon_status tn_work_add_output(tn_work *work, tn_memory *memory) {
  tenon_device *device = work->stream->device;
  if (!device->asynchronous) {
    return TENON_OK;
  }
  const tn_use use = {memory, memory->span, TN_WRITE_ALL};
  tn_lists_lock();
  const tenon_status status = reserve(device, &use);
  if (status == TENON_OK) {
    note_use(work, &use);
  }
  tn_lists_unlock();
  return status;
}

/* Closes the work, and gets it under way. An event after each work lets another stream wait for
 * just that one; and one on a stream that has none shows when deferred memory can go. */
static void submit(tn_work *work) {
  tenon_stream *stream = work->stream;
  tenon_device *device = stream->device;
  tn_lists_lock();
  stream->is_working = false;
  const bool wants_event =
      device->open_stream_count > 1 && stream != device->reading_stream
          ? stream->event_count < MOST_EVENTS
          : device->pool.deferred && !stream->event_count && device->driver->query_event;
  tn_lists_unlock();
  const uint64_t backlog = stream->queued - stream->finished;
  if (wants_event) {
    tn_event_release(tn_event_record(stream));
  } else if (backlog % FLUSH_PERIOD == 0 || (backlog & (backlog - 1)) == 0) {
    tn_stream_flush(stream);
  }
}

static tenon_status report(tn_work *work) {
  tenon_device *device = work->stream->device;
  TN_TRY(tn_memory_check(device, &work->result, TN_FOREVER));
  tn_pool_collect(device);
  TN_TRY(tn_stream_report(work->stream));
  /* Another thread's wait may have taken the stream's report. */
  tn_lists_lock();
  const tn_failure *failure = work->result.failure;
  tn_lists_unlock();
  return failure ? tn_fail(failure->status, "%s: %s", device->name, failure->message) : TENON_OK;
}

tenon_status tn_work_end(tn_work *work, tenon_status status) {
  tenon_stream *stream = work->stream;
  if (!stream->device->asynchronous) {
    tn_stream_leave(stream);
    return status;
  }
  const uint64_t own_number = stream->queued;
  const uint64_t finished = stream->finished;
  submit(work);
  tn_stream_leave(stream);
  if (work->holds_host) {
    tn_stream_finish(stream, own_number, TN_TO_THE_END);
  } else {
    tn_events_poll(stream);
  }
  if (status == TENON_OK && work->is_read) {
    status = report(work);
  } else if (status == TENON_OK && stream->finished != finished) {
    tn_pool_collect(stream->device);
  }
  tn_lists_lock();
  tn_memory_untrack(&work->result);
  tn_lists_unlock();
  return status;
}
