/* Spreads tasks that each need some memory of their own over the device's threads. */
#ifndef TENON_CPU_SCRATCH_H
#define TENON_CPU_SCRATCH_H

#include "kernels.h"

#define take_scratch PER_PATH(take_scratch)
#define run_with_scratch PER_PATH(run_with_scratch)

/* A size or an amount of work. One that overflows is more than any machine has. */
INLINE int64_t times(int64_t a, int64_t b) {
  const int64_t most = INT64_C(1) << 56;
  int64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? most : min64(result, most);
}

INLINE int64_t whole_lines(int64_t bytes) { return (bytes + LINE - 1) & -LINE; }

/* Memory from the host's pool, which lasts until the kernel returns. */
tenon_status take_scratch(tenon_context *ctx, int64_t bytes, char **out_address);

typedef void scratch_task(const void *job, char *scratch, int64_t begin, int64_t end);

/* As cpu_threads_run, and each task gets `bytes` that start on a line. */
tenon_status run_with_scratch(tenon_context *ctx, int64_t work, int64_t count, int64_t bytes,
                              scratch_task *task, const void *job);

#endif
