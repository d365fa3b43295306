/* The CPU device, as the driver and the kernels share it. */
#ifndef TENON_CPU_DEVICE_H
#define TENON_CPU_DEVICE_H

#include <stdbool.h>
#include <tenon/ops.h>

#include "threads.h"

typedef struct cpu_device cpu_device;

/* The kernels, compiled for one instruction set. */
typedef struct {
  const char *name;
  const tenon_kernel *const *tables; /* ends with NULL, and each table with a NULL op */
  void (*copy)(cpu_device *device, void *to, const void *from, size_t bytes);
} cpu_path;

extern const cpu_path cpu_path_baseline, cpu_path_avx2, cpu_path_avx512;

struct cpu_device {
  const cpu_path *path;
  uint64_t cache_bytes; /* a call that touches more than this writes past the cache */
  cpu_threads threads;
  char bad_setting[256]; /* why the device cannot start, or empty */
};

#endif
