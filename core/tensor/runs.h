/* Cuts a strided tensor into the contiguous runs of bytes that a driver's plain copies can move. */
#ifndef TENON_CORE_TENSOR_RUNS_H
#define TENON_CORE_TENSOR_RUNS_H

#include "device/transfer.h"
#include "tensor/tensor.h"

typedef struct tn_run_plan {
  tn_runs runs;
  /* Where the elements lie in the host's copy of the runs: the first in bytes, and their strides.
   */
  uint64_t host_offset;
  int64_t host_strides[TENON_MAX_RANK];
  int axis_count; /* of those outside a run, from the innermost */
  struct {
    int64_t extent, step, position;
  } axes[TENON_MAX_RANK];
} tn_run_plan;

/* The runs for a write hold the tensor's elements and no others. Those for a read may hold more. */
void tn_plan_runs(const tenon_tensor *tensor, bool writing, tn_run_plan *plan);

#endif
