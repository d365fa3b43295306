/* What is measured: the 30 standard workloads, and variants of them. */
#ifndef TENON_BENCH_WORKLOADS_H
#define TENON_BENCH_WORKLOADS_H

#include <stdbool.h>
#include <tenon/tenon.h>

typedef enum {
  FLATTEN_GRAD,
  STACK,
  STACK_GRAD,
  CUMMAX,
  CUMMAX_GRAD,
  PAD3D,
  PAD3D_GRAD,
  FULL_SR,
  PRIMITIVE
} workload_op;

typedef struct primitive primitive;

enum { STANDARD_WORKLOADS = 30, WORKLOAD_PAD = 2, MOST_SLICES = 64 };
#define WORKLOAD_FILL 3

typedef struct {
  char name[64];
  workload_op op;
  const primitive *primitive; /* see primitives.h */
  tenon_dtype dtype;
  int32_t rank;
  int64_t shape[5]; /* of x; for the stacks, of the stacked tensor */
  int32_t axis, mode, format;
  bool walks;     /* x is a random walk along the axis */
  int64_t offset; /* elements between an input's allocation and its start */
} workload;

/* Lists the standard workloads from index 0 and then the extra ones, named STANDARD@VARIANT.
 * Returns false past the last. */
bool workload_at(size_t index, workload *out_workload);
/* Makes the tensors `factor` times as large. */
void workload_scale(workload *w, int64_t factor);
int64_t workload_count(const workload *w);
/* The shape of pad3d's result. */
void workload_padded_shape(const workload *w, int64_t out_shape[5]);

#endif
