#include "device/stream.h"

#include "device/device.h"
#include "loader/log.h"

void tn_epoch_release(tn_epoch *epoch) {
  if (epoch && atomic_fetch_sub(&epoch->references, 1) == 1) {
    free(epoch->message);
    free(epoch);
  }
}

static bool is_pending(const tn_storage *storage) {
  return storage->last_stream && storage->last_stream->waits == storage->used_at;
}

/* Keeps the first failure until a caller has been told of it. */
static void note_failure(tenon_stream *stream, tenon_status status, const char *message) {
  stream->outcome = status;
  if (!stream->unreported) {
    stream->unreported = status;
    stream->message.chars[0] = '\0';
    tn_text_add(&stream->message, "%s", message);
  }
}

static void wait_in_driver(tenon_stream *stream) {
  tn_context context;
  const tenon_status status =
      stream->device->driver->wait_stream(tn_driver_context(&context, stream));
  stream->outcome = TENON_OK;
  if (status != TENON_OK) {
    note_failure(stream, tn_known_failure(status), tn_context_reason(&context));
  }
}

static void retire(tenon_stream *stream) {
  tn_epoch *epoch = stream->epoch;
  if (epoch) {
    epoch->stream = NULL;
    epoch->status = stream->outcome;
    epoch->message = stream->outcome ? strdup(stream->message.chars) : NULL;
    tn_epoch_release(epoch);
  }
  stream->epoch = NULL;
  stream->borrowed = false;
  stream->waits++;
  while (stream->staged) {
    void *copy = stream->staged;
    memcpy(&stream->staged, copy, sizeof stream->staged);
    free(copy);
  }
  stream->staged_bytes = 0;
}

/* Streams that read one another's unfinished results are retired together: a failure on any stream
 * also fails those that borrowed. */
static void retire_together(tenon_stream *waited) {
  tenon_stream *const first = &waited->device->stream;
  const tenon_stream *failed = NULL;
  for (tenon_stream *stream = first; stream; stream = stream->next) {
    if (stream->open && stream != waited) {
      wait_in_driver(stream);
    }
    failed = stream->open && stream->outcome ? stream : failed;
  }
  for (tenon_stream *stream = first; stream; stream = stream->next) {
    if (stream->open) {
      if (failed && stream->borrowed && !stream->outcome) {
        note_failure(stream, failed->outcome, failed->message.chars);
      }
      retire(stream);
    }
  }
}

void tn_stream_drain(tenon_stream *stream) {
  if (!stream->device->asynchronous) {
    return;
  }
  wait_in_driver(stream);
  bool together = stream->borrowed;
  for (tenon_stream *other = &stream->device->stream; stream->outcome && other;
       other = other->next) {
    together |= other->borrowed;
  }
  if (together) {
    retire_together(stream);
  } else {
    retire(stream);
  }
}

tenon_status tn_stream_report(tenon_stream *stream) {
  tn_stream_drain(stream);
  const tenon_status status = stream->unreported;
  if (status == TENON_OK) {
    return TENON_OK;
  }
  stream->unreported = TENON_OK;
  return tn_fail(status, "%s: %s", stream->device->name, stream->message.chars);
}

void tn_storage_wait(tn_storage *storage) {
  if (is_pending(storage)) {
    tn_stream_drain(storage->last_stream);
  }
}

/* Makes what `later` queues from now on wait for all that `earlier` has queued. */
static tenon_status order(tenon_stream *earlier, tenon_stream *later) {
  const tenon_driver *driver = later->device->driver;
  if (!driver->record_event) {
    tn_stream_drain(earlier);
    return TENON_OK;
  }
  tn_context context;
  void *event = NULL;
  TN_TRY(tn_driver_result(&context,
                          driver->record_event(tn_driver_context(&context, earlier), &event)));
  const tenon_status status = tn_driver_result(
      &context, driver->queue_event_wait(tn_driver_context(&context, later), event));
  driver->destroy_event(tn_driver_context(&context, earlier), event);
  return status;
}

tenon_status tn_stream_use(tenon_stream *stream, tn_storage *storage, tn_access access) {
  if (!stream->device->asynchronous || !storage->handle) {
    return TENON_OK;
  }
  if (is_pending(storage) && storage->last_stream != stream) {
    TN_TRY(order(storage->last_stream, stream));
  }
  const tn_epoch *last = storage->epoch;
  const bool failed = last && last->status;
  if (failed && access == TN_READ) {
    return tn_fail(last->status, "%s: the work that was to write this tensor failed: %s",
                   stream->device->name, last->message ? last->message : "(the reason was lost)");
  }
  if (last && last->stream && last->stream != stream && access != TN_WRITE_ALL) {
    stream->borrowed = true;
  }
  if (access == TN_WRITE_ALL || (access == TN_WRITE_PART && !failed)) {
    if (!stream->epoch) {
      stream->epoch = malloc(sizeof *stream->epoch);
      if (!stream->epoch) {
        return tn_no_memory();
      }
      *stream->epoch = (tn_epoch){1, stream, TENON_OK, NULL};
    }
    if (last != stream->epoch) {
      tn_epoch_release(storage->epoch);
      storage->epoch = stream->epoch;
      storage->epoch->references++;
    }
  }
  storage->last_stream = stream;
  storage->used_at = stream->waits;
  return TENON_OK;
}

void tn_stream_await(tenon_stream *stream) {
  tenon_device *device = stream->device;
  if (!device->driver->record_event || tn_device_enter(device) != TENON_OK) {
    return;
  }
  tn_context context;
  tenon_context *ctx = tn_driver_context(&context, stream);
  void *event = NULL;
  tenon_status status = TENON_OK;
  if (device->stream.next && stream->open) {
    status = device->driver->record_event(ctx, &event);
    if (status == TENON_OK) {
      tn_device_leave(device);
      status = device->driver->wait_event(ctx, event);
      tn_mutex_lock(&device->lock);
      device->driver->destroy_event(ctx, event);
    }
  }
  tn_device_leave(device);
  /* The wait that follows makes up for this one, so the failure costs no result. */
  if (status != TENON_OK) {
    tn_text text = {""};
    tn_text_add(&text, "%s: waiting without an event: %s", device->name,
                tn_context_reason(&context));
    tn_log(device->runtime, TENON_LOG_WARNING, text.chars);
  }
}

void tn_stream_close(tenon_stream *stream) {
  tenon_device *device = stream->device;
  tn_stream_drain(stream);
  if (stream->unreported) {
    tn_text text = {""};
    tn_text_add(&text, "%s: work that nobody waited for failed: %s", device->name,
                stream->message.chars);
    tn_log(device->runtime, TENON_LOG_WARNING, text.chars);
  }
  if (device->asynchronous) {
    tn_context context;
    device->driver->destroy_stream(tn_driver_context(&context, stream));
  }
  stream->unreported = TENON_OK;
  stream->handle = NULL;
  stream->open = false;
}

static tenon_status open_stream(tenon_device *device, void *native, tenon_stream **out_stream) {
  if (native && !device->asynchronous) {
    return tn_fail(TENON_UNSUPPORTED, "%s has no streams, so it cannot adopt one", device->name);
  }
  tenon_stream *stream = device->stream.next;
  while (stream && stream->open) {
    stream = stream->next;
  }
  if (!stream) {
    stream = tn_arena_zeroed(&device->arena, sizeof *stream);
    if (!stream) {
      return tn_no_memory();
    }
    stream->device = device;
    stream->next = device->stream.next;
    device->stream.next = stream;
  }
  if (device->asynchronous) {
    tn_context context;
    void *handle = NULL;
    TN_TRY(tn_driver_result(&context, device->driver->create_stream(
                                          tn_driver_context(&context, stream), native, &handle)));
    stream->handle = handle;
  }
  stream->open = true;
  tn_runtime_retain(device->runtime);
  *out_stream = stream;
  return TENON_OK;
}

/* The list of streams needs the lock even on a direct device. */
static tenon_status lock_streams(tenon_device *device) {
  if (tn_device_is_lost(device)) {
    return tn_backend_lost(device->backend);
  }
  tn_mutex_lock(&device->lock);
  return TENON_OK;
}

tenon_status tenon_stream_create(tenon_device *device, void *native, tenon_stream **out_stream) {
  TN_REQUIRE(device);
  TN_REQUIRE(out_stream);
  TN_TRY(lock_streams(device));
  const tenon_status status = open_stream(device, native, out_stream);
  tn_mutex_unlock(&device->lock);
  return status;
}

void tenon_stream_release(tenon_stream *stream) {
  if (!stream) {
    return;
  }
  tenon_device *device = stream->device;
  if (lock_streams(device) == TENON_OK) {
    tn_stream_close(stream);
    tn_mutex_unlock(&device->lock);
  }
  tenon_runtime_release(device->runtime);
}

tenon_status tenon_stream_wait(tenon_stream *stream) {
  TN_REQUIRE(stream);
  tn_stream_await(stream);
  TN_TRY(tn_device_enter(stream->device));
  const tenon_status status = tn_stream_report(stream);
  tn_device_leave(stream->device);
  return status;
}

tenon_status tenon_device_wait(tenon_device *device) {
  TN_REQUIRE(device);
  TN_TRY(tn_device_enter(device));
  tenon_status status = TENON_OK;
  for (tenon_stream *stream = &device->stream; device->asynchronous && stream;
       stream = stream->next) {
    const tenon_status outcome = stream->open ? tn_stream_report(stream) : TENON_OK;
    status = outcome ? outcome : status;
  }
  tn_device_leave(device);
  return status;
}
