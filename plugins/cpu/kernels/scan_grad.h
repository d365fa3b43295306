/* cummax_grad and cummin_grad. The indices of a forward scan come in runs: each is its own
 * position, which makes it a head, or else equals the one before. Then x_grad is each run's sum at
 * its head and zero elsewhere, and can be written in one pass that also checks the indices. If they
 * turn out to be anything else, the call starts again as a plain scatter. */
#ifndef TENON_CPU_SCAN_GRAD_H
#define TENON_CPU_SCAN_GRAD_H

#include "sums.h"

#define sum_lines PER_PATH(sum_lines)

enum {
  GROUP = 16,      /* elements of a line that are tested and summed together */
  PIECE = 128,     /* elements that go to the sink at once */
  BLOCK = 1 << 14, /* elements of a line that one thread takes */
  BATCH = 512,     /* the most elements of short lines that are summed together */
  STRIP_BYTES = 16 << 10,
  SHARED_ROW = 128, /* see strip_width */
  ROWS_TOGETHER = 4
};

/* An unrounded sum, real or complex. */
typedef struct {
  double room[2];
} partial;

typedef struct {
  int64_t head;
  partial sum;
  partial closed; /* see `follow` */
} open_run;

typedef struct {
  const char *indices;
  const char *terms;
  int64_t index_size, parts;
} line_view;

typedef struct {
  /* Adds `count` numbers, a multiple of GROUP, to the run. */
  void (*add_all)(open_run *run, const char *terms, int64_t count, int64_t parts);
  /* Takes elements [first, end) one by one, and puts the sums of the runs that begin and end there
   * in `stage`. If the run that was open ends, its sum goes to run->closed. Fails on an index that
   * no forward scan would give. */
  bool (*follow)(open_run *run, const line_view *line, int64_t first, int64_t end, char *stage);
  /* Adds `count` reals, in lines of up to PIECE, to the sums at their `heads`. The bits are those
   * that `add_all` and `follow` would give. */
  void (*sum_batch)(char *sums, const char *terms, const int32_t *heads, int64_t extent,
                    int64_t count);
  void (*join)(partial *sum, const partial *other);
  /* Takes a row of columns one step towards the start, where a head takes what has gathered. */
  void (*climb)(char *to, char *sums, const char *terms, const uint8_t *is_head, int64_t count);
  /* Adds columns [first, end) at their indices. Returns the place of a bad one, or -1. */
  int64_t (*scatter)(char *sums, const line_view *slab, axis_split shape, int64_t first,
                     int64_t end);
} grad_loops;

/* What a block of a line leaves for its neighbours. */
typedef struct {
  partial lead; /* its part of a run that began in an earlier block */
  open_run last;
} block_ends;

typedef struct {
  char *x_grad;
  line_view all;
  axis_split shape;
  int64_t size; /* of an element */
  const grad_loops *loops;
  const sum_loops *sums;
  bool streams;
  int64_t strip; /* columns in one */
  int64_t cuts;  /* blocks in a line, or strips in a row */
  block_ends *ends;
  char *wide_sums;
  atomic_bool *irregular;
  _Atomic int64_t *first_bad;
} grad_job;

INLINE line_view view_from(const grad_job *job, int64_t element) {
  line_view view = job->all;
  view.indices += element * view.index_size;
  view.terms += element * job->size;
  return view;
}

/* How many leading indices, in whole groups, equal `head`. */
INLINE int64_t count_equal(const char *indices, int64_t index_size, int64_t count, int64_t head) {
  const int32_t narrow = (int32_t)head;
  const vec wanted =
      vec_of(pattern_of(index_size == 8 ? (const void *)&head : &narrow, index_size));
  int64_t done = 0;
  for (; done + GROUP <= count; done += GROUP) {
    vec differences = {0};
#pragma GCC unroll 8
    for (int64_t i = 0; i < GROUP * index_size; i += VECTOR_BYTES) {
      differences |= vec_load(indices + done * index_size + i) ^ wanted;
    }
    if (vec_any(differences)) {
      break;
    }
  }
  return done;
}

INLINE bool given_up(const grad_job *job) {
  return atomic_load_explicit(job->irregular, memory_order_relaxed);
}

/* For a scan along the innermost axis. */
tenon_status sum_lines(tenon_context *ctx, grad_job *job, int64_t traffic);

#endif
