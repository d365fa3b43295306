/* A library that stands in for the OpenCL loader and passes each call on to it, but for the faults
 * that a test asks for in `shim_state`. Two variables act on a whole run: with SHIM_KEEPS_BUFFERS
 * no buffer is released, and with SHIM_HAS_NO_CACHE every output counts as too large for the cache.
 */
#ifndef TESTS_OPENCL_SHIM_H
#define TESTS_OPENCL_SHIM_H

#include <stdbool.h>
#include <stddef.h>

typedef struct shim_controls {
  long countdown;          /* the call that takes this from 1 to 0 fails */
  const char *failed;      /* the name of that call */
  long live_objects;       /* created or retained, and not yet released */
  bool commands_fail;      /* each launch ends with CL_OUT_OF_RESOURCES */
  bool is_lost;            /* every call fails */
  bool waits_return_early; /* clFinish and clWaitForEvents do nothing */
  bool is_gpu;             /* with memory of its own */
  long flushes, mappings;
  bool no_denormals;   /* in float32 */
  size_t kernel_group; /* if not 0, the largest work-group that any kernel takes */
} shim_controls;

#endif
