/* The kernels of one instruction set, and the little that all of them share. */
#ifndef TENON_CPU_KERNELS_H
#define TENON_CPU_KERNELS_H

#include "../device.h"
#include "vector.h"

#define KERNEL(name)                                                                               \
  static tenon_status name(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out)

/* Ends a file, and registers its kernels: KERNELS(file, {.op = "name", dtypes, kernel}, ...). */
#define KERNELS(file, ...) const tenon_kernel PER_PATH(cpu_##file##_kernels)[] = {__VA_ARGS__, {0}}

/* Returns from the caller if a step fails. */
#define TRY(step)                                                                                  \
  do {                                                                                             \
    const tenon_status tried = (step);                                                             \
    if (tried != TENON_OK) {                                                                       \
      return tried;                                                                                \
    }                                                                                              \
  } while (0)

#define REALS TENON_INTEGERS "," TENON_FLOATS
#define ORDERED "bool," REALS

/* How far ahead of its reads a kernel prefetches, in bytes. The hardware's prefetcher alone falls
 * behind a loop that pauses to compute or write. */
enum { READ_AHEAD = 1024 };

/* States what the core or the caller guarantees, for the compiler and the analysers. */
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

INLINE int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

INLINE const tenon_view *optional(const tenon_arg *arg) {
  return arg->kind == TENON_KIND_NONE ? NULL : arg->as.tensor;
}

INLINE char *data_of(const tenon_view *view) { return tenon_address(view->memory); }
INLINE int64_t size_of(const tenon_view *view) { return (int64_t)tenon_dtype_size(view->dtype); }
INLINE int64_t bytes_of(const tenon_view *view) { return (int64_t)tenon_view_bytes(view); }

/* Whether a call that reads and writes this many bytes should write past the cache. */
INLINE bool should_stream(const cpu_device *device, int64_t traffic) {
  return (uint64_t)traffic > device->cache_bytes;
}

/* Entry `i` of a tensor of int32 or int64. */
INLINE int64_t index_at(const void *indices, int64_t index_size, int64_t i) {
  return index_size == 8 ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

/* Threads that meet bad indices agree on the earliest. */
#define NONE_BAD INT64_MAX

static inline void note_first_bad(_Atomic int64_t *first_bad, int64_t place) {
  int64_t known = atomic_load(first_bad);
  while (place < known && !atomic_compare_exchange_weak(first_bad, &known, place)) {
  }
}

/* A tensor seen as [outer, extent, inner] around one axis. Rank 0 is [1, 1, 1]. */
typedef struct {
  int64_t outer, extent, inner;
} axis_split;

INLINE axis_split split_at(const tenon_view *view, int64_t axis) {
  return (axis_split){tenon_view_span(view, 0, axis), tenon_view_span(view, axis, axis + 1),
                      tenon_view_span(view, axis + 1, view->rank)};
}

/* Cuts the columns into strips of at most `widest`, in a number that the threads can share evenly.
 * Within the cache, threads that cut up fewer columns than `shared` would slow each other.
 * Strips start at multiples of LINE, so their lines and their vectors are the same for any cut. */
INLINE int64_t strip_width(const cpu_device *device, int64_t traffic, axis_split shape,
                           int64_t shared, int64_t widest) {
  const bool shares = shape.inner >= shared || should_stream(device, traffic);
  const int64_t threads = shares ? cpu_threads_for(&device->threads, traffic) : 1;
  int64_t strips = divide_up(shape.inner, widest);
  if (shape.outer * strips < 8 * threads) {
    while (shape.outer * strips % threads) {
      strips++;
    }
  }
  return divide_up(divide_up(shape.inner, strips), LINE) * LINE;
}

#endif
