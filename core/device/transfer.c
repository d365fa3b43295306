#include "device/transfer.h"

#include "device/staging.h"
#include "device/timeline.h"
#include "device/wait.h"

enum { BOUNCE_BYTES = 4 << 20, MOST_RUNS_IN_FLIGHT = 1 << 14 };

static tenon_status traced(tn_context *context, tn_timer timer, const char *name, uint64_t bytes,
                           tenon_status status) {
  if (timer.start) {
    char size[24];
    snprintf(size, sizeof size, "%llu", (unsigned long long)bytes);
    const char *const details[] = {"device", context->device->name, "bytes", size, NULL};
    tn_timer_stop(context->stream, timer, status == TENON_OK ? "copy" : NULL, name, details);
  }
  return tn_driver_result(context, status);
}

static tenon_memory next_run(tn_runs *runs) { return runs->next ? runs->next(runs) : runs->first; }

/* Whether to queue another run after `done` bytes. A driver takes memory for each that it holds. */
static bool may_go_on(tenon_stream *stream, const tn_runs *runs, uint64_t done) {
  if (done == runs->count * runs->bytes) {
    return false;
  }
  if (done && done / runs->bytes % MOST_RUNS_IN_FLIGHT == 0) {
    tn_stream_drain(stream);
  }
  return !stream->device->lost;
}

tenon_status tn_upload(tn_work *work, tn_runs *to, const void *from, bool may_stage) {
  const tenon_device *device = work->stream->device;
  const uint64_t bytes = to->count * to->bytes;
  const char *staged =
      device->asynchronous && may_stage ? tn_stage(work->stream, from, (size_t)bytes) : NULL;
  const char *source = staged ? staged : from;
  work->holds_host |= !staged;
  const tn_timer timer = tn_timer_start(work->stream);
  tn_context context;
  tenon_context *ctx = tn_driver_context(&context, work->stream);
  tenon_status status = TENON_OK;
  for (uint64_t done = 0; !status && may_go_on(work->stream, to, done); done += to->bytes) {
    status = device->driver->copy_in(ctx, next_run(to), source + done, to->bytes);
  }
  TN_TRY(traced(&context, timer, "copy_in", bytes, status));
  return tn_device_check(work->stream->device);
}

tenon_status tn_download(tn_work *work, void *to, tn_runs *from) {
  const tenon_driver *driver = work->stream->device->driver;
  const uint64_t bytes = from->count * from->bytes;
  work->holds_host = true;
  const tn_timer timer = tn_timer_start(work->stream);
  tn_context context;
  tenon_context *ctx = tn_driver_context(&context, work->stream);
  tenon_status status = TENON_OK;
  for (uint64_t done = 0; !status && may_go_on(work->stream, from, done); done += from->bytes) {
    status = driver->copy_out(ctx, (char *)to + done, next_run(from), from->bytes);
  }
  TN_TRY(traced(&context, timer, "copy_out", bytes, status));
  return tn_device_check(work->stream->device);
}

/* Lets go of host memory in the middle of a work. */
static tenon_status drain(tn_work *work, tenon_status status) {
  if (work->holds_host) {
    tn_stream_drain(work->stream);
    work->holds_host = false;
  }
  return status;
}

tenon_status tn_write_now(tn_work *work, tenon_memory to, const void *from, uint64_t bytes) {
  return bytes ? drain(work, tn_upload(work, &(tn_runs){1, bytes, NULL, to}, from, true))
               : TENON_OK;
}

tenon_status tn_read_now(tn_work *work, void *to, tenon_memory from, uint64_t bytes) {
  if (!bytes) {
    return TENON_OK;
  }
  TN_TRY(drain(work, tn_download(work, to, &(tn_runs){1, bytes, NULL, from})));
  return work->stream->device->asynchronous ? tn_stream_report(work->stream) : TENON_OK;
}

static tenon_status bounce(tn_work *work, tenon_memory to, tenon_memory from, uint64_t bytes) {
  void *buffer = malloc(bytes < BOUNCE_BYTES ? (size_t)bytes : BOUNCE_BYTES);
  tenon_status status = buffer ? TENON_OK : tn_no_memory();
  for (uint64_t done = 0; done < bytes && status == TENON_OK; done += BOUNCE_BYTES) {
    const uint64_t part = bytes - done < BOUNCE_BYTES ? bytes - done : BOUNCE_BYTES;
    status = tn_read_now(work, buffer, tenon_memory_at(from, done), part);
    if (status == TENON_OK) {
      status = drain(work, tn_upload(work, &(tn_runs){1, part, NULL, tenon_memory_at(to, done)},
                                     buffer, false));
    }
  }
  free(buffer);
  return status || !work->stream->device->asynchronous ? status : tn_stream_report(work->stream);
}

tenon_status tn_copy_on_device(tn_work *work, tenon_memory to, tenon_memory from, uint64_t bytes) {
  const tenon_driver *driver = work->stream->device->driver;
  if (!bytes || !driver->copy) {
    return bytes ? bounce(work, to, from, bytes) : TENON_OK;
  }
  const tn_timer timer = tn_timer_start(work->stream);
  tn_context context;
  const tenon_status status =
      driver->copy(tn_driver_context(&context, work->stream), to, from, bytes);
  return traced(&context, timer, "copy", bytes, status);
}

tenon_status tn_copy_from_peer(tn_work *work, tenon_memory to, tenon_device *peer,
                               tenon_memory from, uint64_t bytes) {
  const tn_timer timer = tn_timer_start(work->stream);
  tn_context context;
  const tenon_status status = peer->driver->copy_peer(tn_driver_context(&context, work->stream), to,
                                                      peer->state, from, bytes);
  work->holds_host = true;
  return traced(&context, timer, "copy_peer", bytes, status);
}
