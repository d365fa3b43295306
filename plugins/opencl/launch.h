/* What an op needs to run a kernel. */
#ifndef OPENCL_LAUNCH_H
#define OPENCL_LAUNCH_H

#include "kernels/params.h"
#include "stream.h"

/* A kernel's arguments are its buffers, each with its offset, then FAULT if it
 * checks indices, and then its params. */
typedef struct opencl_launch {
  opencl_program program;
  opencl_unit unit;
  const tenon_memory *buffers;
  size_t buffer_count;
  const void *params;
  size_t params_size;
  /* The kernel shares its tasks among whatever work-items it gets, so an estimate will do; unless
   * `group_per_task` is set and the kernel does not use FOR_EACH_GROUP_TASK. */
  int64_t tasks;
  bool group_per_task;
  opencl_index_rule indices; /* zero unless the kernel checks any */
} opencl_launch;

#define LAUNCH_ARGUMENTS(memories, parameters)                                                     \
  .buffers = (memories), .buffer_count = COUNT_OF(memories), .params = &(parameters),              \
  .params_size = sizeof(parameters)

tenon_status opencl_run(tenon_context *ctx, const opencl_launch *launch);

/* The units in one task: `wide_bytes` of them in the CPU style, and one in the GPU style. */
static inline int64_t opencl_span(const tenon_context *ctx, opencl_unit unit, int64_t wide_bytes) {
  return opencl_traits_of(ctx)->wide ? most(wide_bytes / opencl_units[unit].bytes, 1) : 1;
}

/* Whether an output of this size should be written past the cache, where the kernel can. */
static inline bool opencl_streams(const tenon_context *ctx, uint64_t bytes) {
  const opencl_traits *traits = opencl_traits_of(ctx);
  return traits->wide && bytes > traits->cache_bytes / 2;
}

/* Enough for a task's set-up not to count, and little enough to share out. */
enum { TASK_BYTES = 64 << 10 };

/* The widest plain unit that divides every byte count or offset that was or-ed into `sizes`. */
static inline opencl_unit opencl_unit_dividing(uint64_t sizes) {
  return (opencl_unit)__builtin_ctzll(sizes | 8);
}

/* The unit in which a dtype is summed. A complex element is two of them. */
opencl_unit opencl_unit_summing(tenon_dtype dtype);

/* The unit of the programs that compute in a dtype, which convert as they load and store. */
static inline opencl_unit opencl_unit_computing(tenon_dtype dtype) {
  const opencl_unit unit = opencl_unit_summing(dtype);
  return unit < UNIT_32                                  ? UNIT_32
         : unit == UNIT_FLOAT16 || unit == UNIT_BFLOAT16 ? UNIT_FLOAT32
                                                         : unit;
}

static inline bool opencl_is_complex(tenon_dtype dtype) {
  return dtype == TENON_COMPLEX64 || dtype == TENON_COMPLEX128;
}

/* An absent or empty tensor has no handle, so a kernel gets a null buffer. */
static inline tenon_memory opencl_memory_of(const tenon_view *view) {
  return view && view->count > 0 ? view->memory : (tenon_memory){0};
}

#endif
