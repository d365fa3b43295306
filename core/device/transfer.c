#include "device/transfer.h"

#include "common/clock.h"
#include "device/device.h"
#include "device/trace.h"

/* A stream is drained before the host copies that it holds for uploads outgrow this. */
enum { MOST_STAGED_BYTES = 32 << 20, STAGED_HEADER = 16, BOUNCE_BYTES = 4 << 20 };

static int64_t trace_start(const tenon_stream *stream) {
  return stream->device->runtime->trace ? tn_nanoseconds() : 0;
}

static tenon_status traced(tenon_stream *stream, const char *name, int64_t start, uint64_t bytes,
                           tenon_status status) {
  if (start && status == TENON_OK) {
    tn_stream_drain(stream);
    char size[24];
    snprintf(size, sizeof size, "%llu", (unsigned long long)bytes);
    const char *const details[] = {"device", stream->device->name, "bytes", size, NULL};
    tn_trace_event(stream->device->runtime, "copy", name, start, details);
  }
  return status;
}

/* A copy of the bytes that lasts until the stream is drained; NULL if there is no room for one. */
static const void *stage(tenon_stream *stream, const void *from, size_t bytes) {
  if (stream->staged_bytes + bytes > MOST_STAGED_BYTES) {
    return NULL;
  }
  char *copy = malloc(STAGED_HEADER + bytes);
  if (!copy) {
    return NULL;
  }
  memcpy(copy, &stream->staged, sizeof stream->staged);
  stream->staged = copy;
  stream->staged_bytes += bytes + 256;
  return memcpy(copy + STAGED_HEADER, from, bytes);
}

tenon_status tn_stream_write(tenon_stream *stream, tenon_memory to, const void *from,
                             uint64_t bytes, uint64_t most_staged) {
  if (!bytes) {
    return TENON_OK;
  }
  const tenon_device *device = stream->device;
  const int64_t start = trace_start(stream);
  const void *staged =
      device->asynchronous && bytes <= most_staged ? stage(stream, from, (size_t)bytes) : NULL;
  tn_context context;
  const tenon_status status =
      tn_driver_result(&context, device->driver->copy_in(tn_driver_context(&context, stream), to,
                                                         staged ? staged : from, bytes));
  if (!staged) {
    tn_stream_drain(stream);
  }
  return traced(stream, "copy_in", start, bytes, status);
}

tenon_status tn_stream_read(tenon_stream *stream, void *to, tenon_memory from, uint64_t bytes) {
  if (!bytes) {
    return TENON_OK;
  }
  const int64_t start = trace_start(stream);
  tn_context context;
  const tenon_status queued =
      stream->device->driver->copy_out(tn_driver_context(&context, stream), to, from, bytes);
  TN_TRY(tn_stream_report(stream));
  return traced(stream, "copy_out", start, bytes, tn_driver_result(&context, queued));
}

static tenon_status bounce(tenon_stream *stream, tenon_memory to, tenon_memory from,
                           uint64_t bytes) {
  void *buffer = malloc(bytes < BOUNCE_BYTES ? (size_t)bytes : BOUNCE_BYTES);
  tenon_status status = buffer ? TENON_OK : tn_no_memory();
  for (uint64_t done = 0; done < bytes && status == TENON_OK; done += BOUNCE_BYTES) {
    const uint64_t part = bytes - done < BOUNCE_BYTES ? bytes - done : BOUNCE_BYTES;
    status = tn_stream_read(stream, buffer, tenon_memory_at(from, done), part);
    if (status == TENON_OK) {
      status = tn_stream_write(stream, tenon_memory_at(to, done), buffer, part, 0);
    }
    /* The read ended the epoch that would have marked the target, so fail here and now. */
    status = status ? status : tn_stream_report(stream);
  }
  free(buffer);
  return status;
}

tenon_status tn_stream_copy(tenon_stream *stream, tenon_memory to, tenon_memory from,
                            uint64_t bytes) {
  const tenon_driver *driver = stream->device->driver;
  if (!bytes) {
    return TENON_OK;
  }
  if (!driver->copy) {
    return bounce(stream, to, from, bytes);
  }
  const int64_t start = trace_start(stream);
  tn_context context;
  const tenon_status status = tn_driver_result(
      &context, driver->copy(tn_driver_context(&context, stream), to, from, bytes));
  return traced(stream, "copy", start, bytes, status);
}
