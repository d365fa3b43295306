#include "move.h"

void fill_few(char *to, pattern value, int64_t bytes) {
  char repeated[LINE];
  vec_store(repeated, vec_of(value));
  copy_bytes(to, repeated, bytes % VECTOR_BYTES);
}

INLINE void copy_cells_of(char *to, int64_t to_step, const char *from, int64_t from_step,
                          int64_t count, int64_t cell) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    memcpy(to + i * to_step, from + i * from_step, (size_t)cell);
  }
}

void copy_cells(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                int64_t cell) {
  switch (cell) {
  case 1: copy_cells_of(to, to_step, from, from_step, count, 1); break;
  case 2: copy_cells_of(to, to_step, from, from_step, count, 2); break;
  case 4: copy_cells_of(to, to_step, from, from_step, count, 4); break;
  case 8: copy_cells_of(to, to_step, from, from_step, count, 8); break;
  case 16: copy_cells_of(to, to_step, from, from_step, count, 16); break;
  default:
    for (int64_t i = 0; i < count; i++) {
      copy_bytes(to + i * to_step, from + i * from_step, cell);
    }
  }
}

/* Finishes the sink's current line from `from`, which holds a line or more, and empties the stage.
 * Returns the bytes taken. */
static int64_t reach_line(sink *out, const char *from) {
  const int64_t bytes = (int64_t)(-(uintptr_t)out->next % LINE);
  if (bytes || out->held) {
    memcpy(out->stage + out->held, from, LINE);
    out->next += bytes;
    out->held += bytes;
    sink_drain(out);
  }
  return bytes;
}

void sink_stream_copy(sink *out, const char *from, int64_t bytes) {
  char *to = out->next;
  int64_t done = reach_line(out, from);
  for (; done + LINE <= bytes; done += LINE) {
    stream_line(to + done, from + done);
  }
  out->next = to + bytes;
  out->held = bytes - done;
  copy_bytes(out->stage, from + done, out->held);
}

void sink_stream_fill(sink *out, pattern value, int64_t bytes) {
  char *to = out->next;
  char repeated[2 * LINE];
  for (int i = 0; i < 2 * LINE; i += VECTOR_BYTES) {
    vec_store(repeated + i, vec_of(value));
  }
  int64_t done = reach_line(out, repeated);
  const vec shifted = vec_load(repeated + done % PERIOD);
  for (; done + LINE <= bytes; done += LINE) {
#pragma GCC unroll 4
    for (int i = 0; i < LINE; i += VECTOR_BYTES) {
      vec_stream(to + done + i, shifted);
    }
  }
  out->next = to + bytes;
  out->held = bytes - done;
  for (int i = 0; i < LINE; i += VECTOR_BYTES) {
    vec_store(out->stage + i, shifted);
  }
}

enum { PAGE = 4096 };

typedef struct {
  char *to;
  const char *from; /* NULL to fill */
  pattern value;
  int64_t bytes;
  bool streams;
} flat_job;

static void write_pages(const void *argument, int64_t begin, int64_t end) {
  const flat_job *job = argument;
  const int64_t first = begin * PAGE;
  const int64_t bytes = min64(end * PAGE, job->bytes) - first;
  sink out;
  sink_open(&out, job->to + first, job->streams);
  if (job->from) {
    sink_copy(&out, job->from + first, bytes);
  } else {
    sink_fill(&out, job->value, bytes);
  }
  sink_close(&out);
}

void copy_on_threads(cpu_device *device, void *to, const void *from, size_t bytes) {
  if (bytes <= PAGE) {
    copy_bytes(to, from, (int64_t)bytes);
    return;
  }
  const int64_t traffic = 2 * (int64_t)bytes;
  const flat_job job = {to, from, {{0}}, (int64_t)bytes, should_stream(device, traffic)};
  cpu_threads_run(&device->threads, traffic, divide_up(job.bytes, PAGE), write_pages, &job);
}

void fill_on_threads(cpu_device *device, char *to, pattern value, int64_t bytes) {
  const flat_job job = {to, NULL, value, bytes, should_stream(device, bytes)};
  cpu_threads_run(&device->threads, bytes, divide_up(bytes, PAGE), write_pages, &job);
}
