/* Work for the kernels that go down lines. */
#ifndef OPENCL_LINES_H
#define OPENCL_LINES_H

#include "walk.h"

typedef struct opencl_lines {
  lines_params params;
  bool along;
  tenon_memory buffers[6];
} opencl_lines;

/* Runs rows.cl for a ROW_*. The walk, the axis and what that op reads of the params are set. */
tenon_status opencl_run_rows(tenon_context *ctx, opencl_lines *job, int op);

/* The operands of a dot product. */
enum { DOT_OUT, DOT_X, DOT_SCALE = 4, DOT_BIAS };

/* Sums x * scale along the walk's axes on which out stands still. None of them is empty. */
tenon_status opencl_run_dots(tenon_context *ctx, opencl_lines *job);

#endif
