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
INLINE int64_t reach_line(sink *out, const char *from) {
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
    prefetch_far(from + done, 2 * READ_AHEAD, LINE);
    stream_line(to + done, from + done);
  }
  out->next = to + bytes;
  out->held = bytes - done;
  if (out->held) {
    copy_bytes(out->stage, from + done, out->held);
  }
}

void sink_stream_fill(sink *out, pattern value, int64_t bytes) {
  char *to = out->next;
  char repeated[2 * LINE];
  for (int i = 0; i < 2 * LINE; i += VECTOR_BYTES) {
    vec_store(repeated + i, vec_of(value));
  }
  const int64_t done = reach_line(out, repeated);
  const vec shifted = vec_load(repeated + done % PERIOD);
  out->next = to + bytes;
  out->held = (bytes - done) % LINE;
  stream_lines_of(to + done, shifted, bytes - done - out->held);
  for (int i = 0; i < LINE; i += VECTOR_BYTES) {
    vec_store(out->stage + i, shifted);
  }
}
