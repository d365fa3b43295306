/* The ceiling: the fastest plain copy or fill that a device manages, with no Tenon kernel in it. */
#ifndef TENON_BENCH_CEILING_H
#define TENON_BENCH_CEILING_H

#include <tenon/tenon.h>

#include "support/problem.h"

enum { MOST_METHODS = 6 };

typedef struct ceiling ceiling;
struct ceiling {
  const char *const *copies; /* the names of the methods, ending with NULL */
  const char *const *fills;
  bool is_gpu;
  /* Makes sure of a source and a destination of this many bytes each. */
  bool (*reserve)(ceiling *self, size_t bytes, problem *why);
  /* Copies or fills that many bytes, and waits. */
  bool (*run)(ceiling *self, bool fill, int method, size_t bytes, problem *why);
  void (*close)(ceiling *self);
};

/* Each gives NULL on failure. */
ceiling *ceiling_on_host(tenon_device *device, int threads, problem *why);
ceiling *ceiling_on_opencl(const void *extension, problem *why);
/* For a device that the benchmark can reach only through Tenon: its driver's own copy. */
ceiling *ceiling_on_driver(tenon_device *device, problem *why);

#endif
