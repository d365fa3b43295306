/* Copies and fills, and the sink through which kernels write their results. */
#ifndef TENON_CPU_MOVE_H
#define TENON_CPU_MOVE_H

#include "kernels.h"

/* For kernels that only move or fill elements, and so know nothing of them but their width. */
#define MOVED_DTYPES TENON_BASIC_DTYPES "," TENON_WIDE_UNSIGNED

#define copy_on_threads PER_PATH(copy_on_threads)
#define fill_on_threads PER_PATH(fill_on_threads)
#define fill_few PER_PATH(fill_few)
#define copy_cells PER_PATH(copy_cells)
#define sink_stream_copy PER_PATH(sink_stream_copy)
#define sink_stream_fill PER_PATH(sink_stream_fill)

/* One element, repeated. Any element's size divides PERIOD. */
enum { PERIOD = 16 };
typedef struct {
  uint64_t words[2];
} pattern;

INLINE pattern pattern_of(const void *element, int64_t size) {
  uint64_t low = 0;
  switch (size) {
  case 1: low = *(const uint8_t *)element * 0x0101010101010101U; break;
  case 2: low = *(const uint16_t *)element * (uint64_t)0x0001000100010001U; break;
  case 4: low = *(const uint32_t *)element * (uint64_t)0x0000000100000001U; break;
  default: low = *(const uint64_t *)element; break;
  }
  return (pattern){{low, size == 16 ? ((const uint64_t *)element)[1] : low}};
}

INLINE vec vec_of(pattern value) {
  vec result = {0};
#pragma GCC unroll 8
  for (int i = 0; i < VECTOR_BYTES / 8; i++) {
    result[i] = (long long)value.words[i % 2];
  }
  return result;
}

/* Copies from `width` to twice `width` bytes, as two pieces that may overlap. */
INLINE void copy_ends(char *to, const char *from, int64_t bytes, int64_t width) {
  memcpy(to, from, (size_t)width);
  memcpy(to + bytes - width, from + bytes - width, (size_t)width);
}

/* memcpy, without the call for the short rows that kernels mostly move. */
INLINE void copy_bytes(char *to, const char *from, int64_t bytes) {
  if (bytes > 1024) {
    memcpy(to, from, (size_t)bytes);
  } else if (bytes >= VECTOR_BYTES) {
    /* A store that is not aligned costs as two, so only the first and the last are. */
    vec_store(to, vec_load(from));
    for (int64_t i = VECTOR_BYTES - (int64_t)((uintptr_t)to % VECTOR_BYTES);
         i < bytes - VECTOR_BYTES; i += VECTOR_BYTES) {
      vec_store(to + i, vec_load(from + i));
    }
    vec_store(to + bytes - VECTOR_BYTES, vec_load(from + bytes - VECTOR_BYTES));
  } else if (bytes >= 32) {
    copy_ends(to, from, bytes, 32);
  } else if (bytes >= 16) {
    copy_ends(to, from, bytes, 16);
  } else if (bytes >= 8) {
    copy_ends(to, from, bytes, 8);
  } else if (bytes >= 4) {
    copy_ends(to, from, bytes, 4);
  } else if (bytes >= 2) {
    copy_ends(to, from, bytes, 2);
  } else if (bytes == 1) {
    *to = *from;
  }
}

void fill_few(char *to, pattern value, int64_t bytes);

/* `bytes` is a whole number of elements. */
INLINE void fill_bytes(char *to, pattern value, int64_t bytes) {
  /* Hides a constant, for which GCC would use a string instruction that is slow to start. */
  __asm__("" : "+r"(value.words[0]));
  const vec repeated = vec_of(value);
  if (bytes < VECTOR_BYTES) {
    fill_few(to, value, bytes);
    return;
  }
#pragma GCC unroll 2
  for (int64_t i = 0; i < bytes - VECTOR_BYTES; i += VECTOR_BYTES) {
    vec_store(to + i, repeated);
  }
  vec_store(to + bytes - VECTOR_BYTES, repeated);
}

/* Copies `count` cells of `cell` bytes. The steps between cells are in bytes, of any sign. */
void copy_cells(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                int64_t cell);

void copy_on_threads(cpu_device *device, void *to, const void *from, size_t bytes);
void fill_on_threads(cpu_device *device, char *to, pattern value, int64_t bytes);

/* A sink takes one thread's output in order, in pieces of any size and alignment. If it streams, it
 * gathers them into whole cache lines and writes those past the cache, which saves reading each
 * line before overwriting it. If not, pieces go straight to their place. */
enum {
  SINK_PIECE = 2048, /* the most that can be reserved at once */
  SINK_BATCH = 512   /* what is gathered before lines are written */
};

typedef struct {
  char *next;   /* where the next byte belongs */
  int64_t held; /* how many of the bytes before `next` are still in `stage` */
  bool streams;
  _Alignas(LINE) char stage[SINK_BATCH + SINK_PIECE + LINE];
} sink;

void sink_stream_copy(sink *out, const char *from, int64_t bytes);
void sink_stream_fill(sink *out, pattern value, int64_t bytes);

INLINE void sink_open(sink *out, char *to, bool streams) {
  out->next = to;
  out->held = 0;
  out->streams = streams;
}

INLINE void stream_line(char *to, const char *from) {
#pragma GCC unroll 4
  for (int i = 0; i < LINE; i += VECTOR_BYTES) {
    vec_stream(to + i, vec_load(from + i));
  }
}

INLINE void stream_lines_of(char *to, vec value, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += LINE) {
#pragma GCC unroll 4
    for (int i = 0; i < LINE; i += VECTOR_BYTES) {
      vec_stream(to + done + i, value);
    }
  }
}

/* Writes all that is held but the start of an unfinished line. */
static inline void sink_drain(sink *out) {
  char *to = out->next - out->held;
  const int64_t kept = (int64_t)((uintptr_t)out->next % LINE);
  const int64_t ready = out->held - kept;
  if (ready <= 0) {
    return;
  }
  int64_t done = ready % LINE;
  if (done) {
    memcpy(to, out->stage, (size_t)done);
  }
  for (; done < ready; done += LINE) {
    stream_line(to + done, out->stage + done);
  }
  if (kept) {
    for (int i = 0; i < LINE; i += VECTOR_BYTES) {
      vec_store(out->stage + i, vec_load(out->stage + ready + i));
    }
  }
  out->held = kept;
}

/* Gives room for up to SINK_PIECE bytes, which may be read back until they are committed. Lines
 * leave as late as this because loading bytes that were only just stored, in other pieces, stalls.
 */
INLINE char *sink_reserve(sink *out) {
  if (!out->streams) {
    return out->next;
  }
  if (out->held >= SINK_BATCH) {
    sink_drain(out);
  }
  return out->stage + out->held;
}

INLINE void sink_commit(sink *out, int64_t bytes) {
  out->next += bytes;
  out->held += out->streams ? bytes : 0;
}

INLINE void sink_copy(sink *out, const char *from, int64_t bytes) {
  if (out->streams && bytes >= 2 * LINE) {
    sink_stream_copy(out, from, bytes);
  } else {
    copy_bytes(sink_reserve(out), from, bytes);
    sink_commit(out, bytes);
  }
}

INLINE void sink_fill(sink *out, pattern value, int64_t bytes) {
  if (out->streams && !out->held && ((uintptr_t)out->next | (uintptr_t)bytes) % LINE == 0) {
    stream_lines_of(out->next, vec_of(value), bytes);
    out->next += bytes;
  } else if (out->streams && bytes >= SINK_BATCH) {
    sink_stream_fill(out, value, bytes);
  } else {
    fill_bytes(sink_reserve(out), value, bytes);
    sink_commit(out, bytes);
  }
}

/* Writes all that is held. */
static inline void sink_flush(sink *out) {
  if (out->held) {
    sink_drain(out);
    memcpy(out->next - out->held, out->stage, (size_t)out->held);
    out->held = 0;
  }
}

INLINE void sink_seek(sink *out, char *to) {
  if (to != out->next) {
    sink_flush(out);
    out->next = to;
  }
}

INLINE void sink_close(sink *out) {
  if (out->streams) {
    sink_flush(out);
    vec_fence();
  }
}

#endif
