#include "device/stream.h"

#include "common/clock.h"
#include "device/staging.h"
#include "device/timeline.h"
#include "device/wait.h"
#include "loader/log.h"

void tn_stream_init(tenon_stream *stream, tenon_device *device) {
  stream->device = device;
  stream->index = device->stream_count++;
  stream->is_taken = true;
  tn_mutex_init(&stream->own_lock);
  stream->lock = !device->is_thread_safe ? &device->lock
                 : device->asynchronous  ? &stream->own_lock
                                         : NULL;
  tn_memory_track(&device->memories, &stream->history);
}

tenon_status tn_stream_open(tenon_stream *stream, void *native) {
  tenon_device *device = stream->device;
  if (!device->asynchronous) {
    return native ? tn_fail(TENON_UNSUPPORTED, "%s has no streams, so it cannot adopt one",
                            device->name)
                  : TENON_OK;
  }
  tn_context context;
  void *handle = NULL;
  tn_stream_enter(stream);
  const tenon_status status =
      tn_driver_result(&context, device->driver->create_stream(tn_driver_context(&context, stream),
                                                               native, &handle));
  if (status == TENON_OK) {
    stream->handle = handle;
    stream->is_open = true;
    stream->opened_at = tn_nanoseconds();
    stream->is_adopted = native != NULL;
    device->open_stream_count++;
  }
  tn_stream_leave(stream);
  return status;
}

void tn_stream_close(tenon_stream *stream) {
  tenon_device *device = stream->device;
  if (!device->asynchronous) {
    return;
  }
  tn_stream_synchronize(stream, TN_TO_THE_END);
  tn_stream_enter(stream);
  if (stream->checked < stream->queued) {
    /* Another thread has just copied a tensor that this stream wrote last. */
    tn_stream_drain(stream);
  }
  tn_failure *failure = tn_stream_take_failure(stream);
  if (failure) {
    tn_text text = {""};
    tn_text_add(&text, "%s: work that nobody waited for failed: %s", device->name,
                failure->message);
    tn_log(device->runtime, TENON_LOG_WARNING, text.chars);
    tn_failure_release(failure);
  }
  tn_events_retire(stream, UINT64_MAX);
  tn_timeline_close(stream);
  tn_staging_trim(stream, false);
  tn_context context;
  device->driver->destroy_stream(tn_driver_context(&context, stream));
  stream->handle = NULL;
  stream->is_open = false;
  device->open_stream_count--;
  tn_stream_leave(stream);
}

/* A closed stream, or a new one; NULL when memory has run out. */
static tenon_stream *take(tenon_device *device) {
  tn_lists_lock();
  tenon_stream *last = &device->stream;
  while (last->next && last->next->is_taken) {
    last = last->next;
  }
  tenon_stream *stream = last->next;
  if (stream) {
    stream->is_taken = true;
  } else if ((stream = tn_arena_zeroed(&device->arena, sizeof *stream))) {
    tn_stream_init(stream, device);
    last->next = stream;
  }
  tn_lists_unlock();
  return stream;
}

static void give_back(tenon_stream *stream) {
  tn_lists_lock();
  stream->is_taken = false;
  stream->closed_at = stream->queued;
  tn_lists_unlock();
}

static void open_reading_stream(tenon_device *device) {
  tenon_stream *stream = take(device);
  if (stream && tn_stream_open(stream, NULL) == TENON_OK) {
    device->open_stream_count--;
    device->reading_stream = stream;
  } else if (stream) {
    tn_log(device->runtime, TENON_LOG_WARNING, tenon_last_error());
    give_back(stream);
  }
}

tenon_stream *tn_stream_for_reading(tenon_stream *usual, const tn_memory *memory) {
  tenon_device *device = usual->device;
  /* The owner of an adopted queue may have written the memory there. */
  bool is_whole = device->asynchronous && !usual->is_adopted &&
                  !tn_stream_has_finished(usual, usual->queued) && !tn_device_is_inherited(device);
  if (is_whole) {
    tn_lists_lock();
    for (const tenon_stream *stream = &device->stream; stream; stream = stream->next) {
      const tn_numbers numbers = tn_memory_numbers(memory, stream->index);
      is_whole &= tn_later(numbers.written, numbers.source) <= stream->checked;
    }
    is_whole &= !memory->failure;
    tn_lists_unlock();
  }
  if (is_whole && !device->reading_stream) {
    tn_mutex_lock(&device->backend->start_lock);
    if (!device->asked_for_reading_stream) {
      device->asked_for_reading_stream = true;
      open_reading_stream(device);
    }
    tn_mutex_unlock(&device->backend->start_lock);
  }
  return is_whole && device->reading_stream ? device->reading_stream : usual;
}

tenon_status tenon_stream_create(tenon_device *device, void *native, tenon_stream **out_stream) {
  TN_REQUIRE(device);
  TN_REQUIRE(out_stream);
  TN_TRY(tn_device_check(device));
  tenon_stream *stream = take(device);
  if (!stream) {
    return tn_no_memory();
  }
  const tenon_status status = tn_stream_open(stream, native);
  if (status != TENON_OK) {
    give_back(stream);
    return status;
  }
  tn_runtime_retain(device->runtime);
  *out_stream = stream;
  return TENON_OK;
}

tenon_stream *tenon_device_stream(tenon_device *device) { return device ? &device->stream : NULL; }

void tenon_stream_release(tenon_stream *stream) {
  if (!stream || stream == &stream->device->stream) {
    return;
  }
  tenon_device *device = stream->device;
  if (!tn_device_is_inherited(device)) {
    tn_stream_close(stream);
    tn_pool_collect(device);
    give_back(stream);
  }
  tenon_runtime_release(device->runtime);
}
