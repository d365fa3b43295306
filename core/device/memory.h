/* What the core remembers of a range of memory on a device with streams: which work last used it,
 * and which work its contents came from. work.h has the rules. All of it is under the lists lock.
 */
#ifndef TENON_CORE_DEVICE_MEMORY_H
#define TENON_CORE_DEVICE_MEMORY_H

#include "base/macros.h"

/* A failure of queued work, shared by all that it spoilt. */
typedef struct tn_failure {
  atomic_size_t references;
  tenon_status status;
  const char *message;
} tn_failure;

/* Never NULL: without memory, it gives one that has lost the message. */
tn_failure *tn_failure_create(tenon_status status, const char *message);
/* Both take NULL. */
tn_failure *tn_failure_retain(tn_failure *failure);
void tn_failure_release(tn_failure *failure);

/* Numbers of the works of one stream, or 0. */
typedef struct tn_numbers {
  uint64_t read;    /* the last to read the memory */
  uint64_t written; /* the last to write it */
  uint64_t source;  /* the last that its contents were computed from */
} tn_numbers;

/* The bytes that something covers: offsets behind a handle, or host addresses if `space` is NULL.
 */
typedef struct tn_span {
  const void *space;
  uint64_t low;
  uint64_t high;
} tn_span;

static inline bool tn_spans_overlap(tn_span a, tn_span b) {
  return a.space == b.space && a.low < b.high && b.low < a.high;
}

typedef struct tn_memory {
  struct tn_memory *next;  /* in its bucket */
  struct tn_memory **link; /* what points to it there; NULL if it is not tracked */
  tn_span span;
  bool is_shared;            /* another's span overlaps it, or once did */
  bool is_released;          /* so later work through an alias no longer keeps it */
  tenon_stream *last_writer; /* where a copy that names no stream goes */
  tn_failure *failure;
  tn_numbers *by_stream;
  size_t stream_count;
} tn_memory;

/* A device's tracked memories, by handle. */
typedef struct tn_memories {
  tn_memory *buckets[256];
} tn_memories;

void tn_memory_track(tn_memories *all, tn_memory *memory);
void tn_memory_untrack(tn_memory *memory);
/* Gives a tracked wrap the past of the memories that it overlaps. */
tenon_status tn_memory_inherit(tn_memories *all, tn_memory *memory, size_t stream_count);
/* Lists from `previous`, which is NULL at first, `memory` and each other that `span` reaches. */
tn_memory *tn_memory_next_alias(tn_memories *all, tn_memory *memory, tn_span span,
                                tn_memory *previous);

/* Makes room for the numbers of that many streams. */
tenon_status tn_memory_reserve(tn_memory *memory, size_t stream_count);
/* Adds the sources and the failure of `from` to those of `to`, which has room. */
void tn_memory_add_sources(tn_memory *to, const tn_memory *from);
/* The contents are gone, and with them their sources and failure. */
void tn_memory_discard(tn_memory *memory);
/* Gives the failure to each memory that was computed from work `first` of a stream, or a later. */
void tn_memories_spoil(tn_memories *all, size_t stream, uint64_t first, tn_failure *failure);

static inline tn_numbers tn_memory_numbers(const tn_memory *memory, size_t stream) {
  return stream < memory->stream_count ? memory->by_stream[stream] : (tn_numbers){0};
}

static inline uint64_t tn_later(uint64_t a, uint64_t b) { return a > b ? a : b; }

static inline uint64_t tn_last_use(tn_numbers numbers) {
  return tn_later(numbers.read, numbers.written);
}

#endif
