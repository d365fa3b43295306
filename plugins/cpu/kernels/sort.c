/* argsort and topk. Both order integer keys, by insertion when few are kept and else by radix. */
#include "lines.h"
#include "scratch.h"

enum { MOST_INSERTED = 64, DIGITS = 256 };

typedef struct {
  u64 key;
  int64_t place;
} entry;

typedef struct {
  lines x, out, indices;
  u64 flip; /* all ones to descend */
} sort_job;

/* Both zeros have one key, and so have all NaNs. Low bits that are 0 stay so. */
INLINE u64 key_of_float(u64 bits) {
  const u64 infinity = UINT64_C(0x7ff) << 52, magnitude = bits & INT64_MAX;
  return magnitude > infinity ? infinity | UINT64_C(1) << 51 : bits >> 63 ? -magnitude : magnitude;
}

/* Gives the keys of a block, which order as unsigned numbers. */
static void read_keys(const sort_job *job, const char *line, int64_t first, int64_t count,
                      u64 *keys) {
  const bool floats = is_float(job->x.along.dtype);
  const u64 *bits =
      read_block(&job->x.along, line, first, count, floats ? TENON_FLOAT64 : TENON_INT64, keys);
  const u64 flip = job->flip ^ UINT64_C(1) << 63;
  EACH_IN_GROUPS(count) { keys[AT] = (floats ? key_of_float(bits[AT]) : bits[AT]) ^ flip; }
}

/* `seen` entries came before this one, and the first `kept` of those are in order. */
INLINE void insert(entry *entries, int64_t kept, int64_t seen, u64 key) {
  if (seen >= kept && key >= entries[kept - 1].key) {
    return;
  }
  int64_t i = min64(seen, kept - 1);
  for (; i > 0 && entries[i - 1].key > key; i--) {
    entries[i] = entries[i - 1];
  }
  entries[i] = (entry){key, seen};
}

/* There is room for as many again after the entries. Gives whichever half holds the result. */
static const entry *radix_sort(entry *entries, int64_t count) {
  entry *spare = entries + count;
  u64 differing = 0;
  for (int64_t i = 0; i < count; i++) {
    differing |= entries[i].key ^ entries[0].key;
  }
  while (differing) {
    const int shift = __builtin_ctzll(differing);
    differing &= ~((u64)(DIGITS - 1) << shift);
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
      starts[(entries[i].key >> shift) % DIGITS + 1]++;
    }
    for (int digit = 1; digit < DIGITS; digit++) {
      starts[digit] += starts[digit - 1];
    }
    for (int64_t i = 0; i < count; i++) {
      spare[starts[(entries[i].key >> shift) % DIGITS]++] = entries[i];
    }
    entry *sorted = spare;
    spare = entries;
    entries = sorted;
  }
  return entries;
}

static void sort_lines(const void *argument, char *scratch, int64_t begin, int64_t end) {
  const sort_job *job = argument;
  const int64_t length = job->x.along.count, kept = job->out.along.count;
  entry *entries = (entry *)scratch;
  for (int64_t line = begin; line < end; line++) {
    const char *from = line_at(&job->x, line);
    for (int64_t first = 0; first < length; first += BLOCK) {
      const int64_t count = min64(BLOCK, length - first);
      u64 keys[BLOCK];
      read_keys(job, from, first, count, keys);
      for (int64_t i = 0; i < count; i++) {
        if (kept <= MOST_INSERTED) {
          insert(entries, kept, first + i, keys[i]);
        } else {
          entries[first + i] = (entry){keys[i], first + i};
        }
      }
    }
    const entry *sorted = kept <= MOST_INSERTED ? entries : radix_sort(entries, length);
    char *to = line_at(&job->out, line), *places = line_at(&job->indices, line);
    for (int64_t i = 0; i < kept; i++) {
      *(int64_t *)(places + i * last_step(&job->indices.along)) = sorted[i].place;
      copy_bytes(to + i * last_step(&job->out.along),
                 from + sorted[i].place * last_step(&job->x.along), job->x.along.size);
    }
  }
}

static tenon_status sort(tenon_context *ctx, const tenon_view *x, int64_t axis, bool descends,
                         const tenon_arg *out) {
  sort_job job = {.flip = -(u64)descends};
  lines_of(&job.x, x, 1U << axis);
  lines_of(&job.out, out[0].as.tensor, 1U << axis);
  lines_of(&job.indices, out[1].as.tensor, 1U << axis);
  const int64_t kept = job.out.along.count;
  const int64_t bytes = kept <= MOST_INSERTED ? kept * (int64_t)sizeof(entry)
                                              : times(job.x.along.count, 2 * sizeof(entry));
  return run_with_scratch(ctx, times(x->count, 32) + times(out[0].as.tensor->count, 256),
                          job.x.starts.count, bytes, sort_lines, &job);
}

KERNEL(argsort) {
  return sort(ctx, in[TENON_ARGSORT_X].as.tensor, in[TENON_ARGSORT_AXIS].as.integer,
              in[TENON_ARGSORT_DESCENDING].as.integer, out);
}

KERNEL(topk) {
  return sort(ctx, in[TENON_TOPK_X].as.tensor, in[TENON_TOPK_AXIS].as.integer,
              in[TENON_TOPK_LARGEST].as.integer, out);
}

KERNELS(sort, {.op = "argsort", ORDERED, argsort, VIEWS}, {.op = "topk", ORDERED, topk, VIEWS});
