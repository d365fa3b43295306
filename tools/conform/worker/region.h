/* A region is one allocation on the device: some of a call's tensors, and guard bytes around them.
 * It is written whole before each run and compared whole afterwards. */
#ifndef TENON_KIT_REGION_H
#define TENON_KIT_REGION_H

#include <tenon/tenon.h>

#include "../cases/call.h"
#include "../cases/verdict.h"

/* One tensor's stretch of a region. Lengths and places count elements. */
typedef struct kit_piece {
  const kit_tensor *tensor;
  const kit_value *value;
  const kit_tensor *result; /* what the kernel must leave here; NULL for a mere input */
  const kit_value *result_value;
  const void *before; /* one period of the stretch before the run; NULL for poison */
  void *after;        /* one period afterwards; for sums, as the first run left it */
  int64_t period, length;
  int64_t strides[TENON_MAX_RANK], origin; /* of a strided tensor, within the stretch */
  int64_t *element_at; /* of a strided output: the element at each place, or -1 in a gap */
  int64_t start;
  tenon_tensor *view;
} kit_piece;

typedef struct kit_region {
  kit_piece *pieces;
  int64_t piece_count;
  int64_t ordinal; /* among the call's input regions, or its output regions */
  int64_t length;
  int64_t edge; /* KIT_EDGE_*: where its tensors touch the end of their memory */
  uint8_t guard;
  tenon_tensor *base;
  uint8_t *address; /* if the host can reach the memory */
} kit_region;

/* The conditions of one run of a case. */
typedef struct kit_run {
  const kit_case *test;
  tenon_device *device;
  int64_t number;
  bool shifted;     /* the tensors lie at other offsets than the case gives */
  bool may_differ;  /* sums need not have the bits of the first run */
  uint64_t digest;  /* of the sums that differ from tile to tile */
  uint8_t *buffers; /* 2 * KIT_CHUNK bytes */
  kit_verdict *verdict;
} kit_run;

#define KIT_CHUNK (INT64_C(2) << 20)

/* Describes an argument's tensor, or an output's. False if the call has run out of memory. */
bool kit_piece_of_input(kit_call *call, kit_piece *piece, const kit_value *value, int64_t index);
bool kit_piece_of_output(kit_call *call, kit_piece *piece, const kit_value *value, int64_t index);

/* Allocates and fills a call's regions, and makes each piece's view. */
tenon_status kit_regions_place(kit_region *regions, int64_t count, kit_run *run);
/* Fills it again: as before the run, or with zeros. */
tenon_status kit_region_fill(const kit_region *region, const kit_run *run, bool zeros);
void kit_region_release(kit_region *region);

typedef enum kit_expectation {
  KIT_EXPECT_RESULTS,
  KIT_EXPECT_NO_CHANGE,
  KIT_EXPECT_ANY_RESULTS /* but for the outputs themselves, no change */
} kit_expectation;

/* False if it is wrong, and the run's verdict then says how. */
bool kit_region_verify(const kit_region *region, kit_run *run, kit_expectation expectation);

/* What `count` elements from `first` on hold before the run, or should hold after it. */
void kit_region_render(const kit_region *region, bool after, int64_t first, int64_t count,
                       uint8_t *to);

static inline int64_t kit_region_element_size(const kit_region *region) {
  return (int64_t)tenon_dtype_size(region->pieces->tensor->dtype);
}

#endif
