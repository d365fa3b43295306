/* The list of cases for one op and dtype. A case is named by its family and its number in that
 * family. Only the family "random" depends on the run's seed. */
#ifndef TENON_KIT_PLAN_H
#define TENON_KIT_PLAN_H

#include "case.h"
#include "element.h"
#include "random.h"

typedef struct kit_planned {
  kit_case test;
  const char *family;
  int64_t number;
} kit_planned;

typedef struct kit_plan {
  const char *op;
  tenon_dtype dtype;
  uint64_t seed;
  bool thorough;
  bool leads;       /* this dtype takes the cases that are too slow to run for all */
  bool narrowest;   /* no registered dtype of the op is smaller */
  bool only_moves;  /* the op looks at no value, so any bits will do */
  int device_count; /* that the cases may use */
  bool derived;     /* the core derives the op, so its kernels have met their limits elsewhere */
  uint64_t room;    /* the bytes of the largest allocation that they may ask for */
  bool may_queue;   /* the device may run one stream's work beside another's */
  bool restarts;    /* they start with one in a runtime of its own */
  bool only_own;    /* leave out the families of ops/families.c */

  const struct kit_op *reference;
  kit_case *(*add)(struct kit_plan *plan, int64_t most); /* as kit_add_common was given */
  kit_random random;
  const char *family;
  int64_t family_start;
  kit_planned *cases; /* for free() */
  int64_t count, capacity;
  bool out_of_memory;
  kit_planned spare;
} kit_plan;

#define KIT_SHAPE(...)                                                                             \
  (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (const int64_t[]) { __VA_ARGS__ }

/* Starts a family, with random numbers of its own so that a change to one leaves the rest alone. */
void kit_family(kit_plan *plan, const char *family);
/* Adds a case with data, a seed and a placement drawn at random. Valid until the next is added. */
kit_case *kit_add(kit_plan *plan, int32_t rank, const int64_t *shape);
/* The same with a random shape of that rank, of up to about `most` elements. */
kit_case *kit_add_any(kit_plan *plan, int32_t rank, int64_t most);
/* Adds a case that tiles the shape up to at least `elements`. */
kit_case *kit_add_tiled(kit_plan *plan, int64_t elements, int32_t rank, const int64_t *shape);

/* Adds the families that every op has: strides, streams, threads, devices, repeats and, last, the
 * random one. `add` adds one random case that is not empty, of up to about `most` elements. */
void kit_add_common(kit_plan *plan, kit_case *(*add)(kit_plan *plan, int64_t most));

/* Extents around the widths of vectors, cache lines and work-groups. */
#define KIT_WIDTH_COUNT 32
extern const int64_t kit_widths[KIT_WIDTH_COUNT];

/* Sizes in elements: enough to share among threads; past 2^20; past the caches; past 2^31. */
int64_t kit_medium(const kit_plan *plan);
#define KIT_LONG_AXIS (INT64_C(1) << 24)
#define KIT_LARGE INT64_C(1100000)
int64_t kit_bulk(const kit_plan *plan);
#define KIT_HUGE ((INT64_C(1) << 31) + (1 << 20))
/* Whether this plan takes the cases of those last two sizes. */
bool kit_wants_bulk(const kit_plan *plan);
bool kit_wants_huge(const kit_plan *plan);

#endif
