#include "device/staging.h"

#include "device/wait.h"

enum { CHUNK_BYTES = 1 << 20, MOST_BYTES = 32 << 20, ALIGNMENT = 64 };

/* A stream lists its chunks from the one that it is filling. */
typedef struct tn_staging {
  struct tn_staging *next;
  char *bytes;
  size_t size;
  size_t used;
  uint64_t work; /* the last that reads it */
} tn_staging;

static tn_staging *create(tenon_stream *stream, size_t size) {
  const tenon_driver *driver = stream->device->driver;
  tn_staging *chunk = malloc(sizeof *chunk + (driver->allocate_host ? 0 : size));
  if (!chunk) {
    return NULL;
  }
  void *bytes = chunk + 1;
  tn_context context;
  const tenon_status status =
      driver->allocate_host
          ? driver->allocate_host(tn_driver_context(&context, stream), size, &bytes)
          : TENON_OK;
  if (status != TENON_OK) {
    tn_driver_warn(&context, status, "uploading without pinned memory");
    free(chunk);
    return NULL;
  }
  *chunk = (tn_staging){.bytes = bytes, .size = size};
  return chunk;
}

const void *tn_stage(tenon_stream *stream, const void *from, size_t bytes) {
  size_t held = 0;
  tn_staging **link = &stream->staging;
  for (; *link; link = &(*link)->next) {
    (*link)->used = tn_stream_has_finished(stream, (*link)->work) ? 0 : (*link)->used;
    if ((*link)->used + bytes <= (*link)->size) {
      break;
    }
    held += (*link)->size;
  }
  if (!*link && held + bytes <= MOST_BYTES) {
    *link = create(stream, bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES);
  }
  tn_staging *chunk = *link;
  if (!chunk) {
    return NULL;
  }
  *link = chunk->next;
  chunk->next = stream->staging;
  stream->staging = chunk;
  chunk->work = stream->queued;
  char *copy = chunk->bytes + chunk->used;
  chunk->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return memcpy(copy, from, bytes);
}

void tn_staging_trim(tenon_stream *stream, bool keep_one) {
  const tenon_driver *driver = stream->device->driver;
  for (tn_staging **link = &stream->staging; *link;) {
    tn_staging *chunk = *link;
    if (!tn_stream_has_finished(stream, chunk->work) || (keep_one && chunk->size == CHUNK_BYTES)) {
      keep_one = false;
      link = &chunk->next;
      continue;
    }
    *link = chunk->next;
    if (driver->deallocate_host) {
      tn_context context;
      driver->deallocate_host(tn_driver_context(&context, stream), chunk->bytes, chunk->size);
    }
    free(chunk);
  }
}
