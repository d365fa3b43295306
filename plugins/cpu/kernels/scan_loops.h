/* The inner loops of cummax and cummin. Each element maps to a signed integer key, such that it
 * takes the lead exactly when its key is not below the leader's. So there is one set for each
 * width. */
#ifndef TENON_CPU_SCAN_LOOPS_H
#define TENON_CPU_SCAN_LOOPS_H

#include "kernels.h"

#define ordering_of PER_PATH(ordering_of)
#define scan_loops_for PER_PATH(scan_loops_for)

/* A float's key is its magnitude, negated if it is negative, which makes the two zeros tie. A NaN
 * has the top key, so it sticks until the next one. `flip` reverses the order, or centres an
 * unsigned one. A bool's key is 1 for every byte but 0. */
typedef struct {
  int64_t magnitude, is_float, infinity, flip;
  bool is_bool;
} ordering;

typedef struct {
  int64_t key, value, index;
} leader;

#define NO_LEADER ((leader){INT64_MIN, 0, 0})

enum { MOST_WALKED = 256 };

typedef struct {
  const char *x;
  char *out;
  char *indices;
  int64_t first; /* the position along the axis */
  axis_split shape;
} stretch;

typedef struct {
  int64_t (*key_at)(const ordering *order, const char *x);
  /* How many leading elements, in whole cache lines, are all below `key`. */
  int64_t (*count_below)(const ordering *order, const char *x, int64_t count, int64_t key);
  /* The position of the last element with the greatest key. */
  int64_t (*find_leader)(const ordering *order, const char *x, int64_t count);
  /* Scans up to MOST_WALKED elements, one at a time. `best` has a leader for each column, which it
   * leaves as they end, and starts from unless the stretch starts the axis. */
  void (*walk)(const ordering *order, leader *best, const stretch *part, int64_t index_size);
  /* Takes a row of columns one step along the axis: `out`, `indices` and `keys` hold their leaders.
   */
  void (*advance)(const ordering *order, const stretch *part, char *keys, int64_t index_size);
} scan_loops;

ordering ordering_of(tenon_dtype dtype, bool minimum);
const scan_loops *scan_loops_for(int64_t size);

#endif
