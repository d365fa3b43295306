/* One core cannot keep memory busy from one stream of reads, because the hardware runs only so far
 * ahead in each. So once a call outgrows the cache, a thread cuts its range into a few subranges
 * and gives each a short turn. Much shorter turns would break up the streamed writes. */
#ifndef TENON_CPU_INTERLEAVE_H
#define TENON_CPU_INTERLEAVE_H

#include "move.h"

#define run_interleaved PER_PATH(run_interleaved)

/* The start of each kernel's own state for a subrange: the items that it has left. */
typedef struct {
  int64_t next, end;
} subrange;

typedef struct {
  size_t size; /* of the state */
  int most;    /* subranges; fewer for a kernel that reads several streams anyway */
  void (*start)(const void *job, void *state);
  /* Writes about `quota` bytes. At the end it closes its sinks and returns false. */
  bool (*take_turn)(const void *job, void *state, int64_t quota);
  int64_t item_cost; /* beyond its traffic, as the bytes that would take as long to move */
} subrange_kind;

enum { MOST_SUBRANGES = 4 };

/* The same for a kernel with no state between items: which of `count` comes in that turn. An odd
 * distance keeps the subranges in different sets of the cache. */
INLINE int64_t item_in_turn(int64_t turn, int64_t count) {
  const int64_t each = (count / MOST_SUBRANGES - 1) | 1, round = turn / MOST_SUBRANGES;
  return round < each ? turn % MOST_SUBRANGES * each + round : turn;
}

/* Runs items [0, count) on the device's threads. */
void run_interleaved(cpu_device *device, int64_t traffic, int64_t count, const subrange_kind *kind,
                     const void *job);

/* What a turn returns. */
INLINE bool subrange_goes_on(bool has_more, sink *out) {
  if (!has_more) {
    sink_close(out);
  }
  return has_more;
}

/* A copy that may take several turns. */
typedef struct {
  const char *from;
  int64_t left;
} pending_copy;

/* Returns the bytes copied. It stops on a cache line, so that the sink has nothing to hold. */
INLINE int64_t copy_some(sink *out, pending_copy *copy, int64_t quota) {
  const int64_t bytes =
      min64(copy->left, quota + (int64_t)(-((uintptr_t)out->next + quota) % LINE));
  sink_copy(out, copy->from, bytes);
  copy->from += bytes;
  copy->left -= bytes;
  return bytes;
}

#endif
