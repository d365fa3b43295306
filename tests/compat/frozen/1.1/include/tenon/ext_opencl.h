/* The `opencl` backend's native handles. A kernel gets the table from `get_extension`, and a host
 * from tenon_device_extension. It is valid until the device closes.
 *
 * On this backend a memory handle is a cl_mem of `context`, and the `native` queue of a new stream
 * is an in-order cl_command_queue of `context` and `device`. Its work has device times in a trace
 * only if it has CL_QUEUE_PROFILING_ENABLE. The `native` of tenon_device_adopt is a cl_context that
 * includes the device, and becomes `context`. The backend retains an adopted queue or context.
 *
 * Every handle here is borrowed: retain it to keep it longer than its owner. */
#ifndef TENON_EXT_OPENCL_H
#define TENON_EXT_OPENCL_H

#include "types.h"

#define TENON_OPENCL_EXTENSION "tenon.opencl"

typedef struct tenon_opencl_extension {
  uint32_t struct_size;
  uint32_t reserved;
  void *platform; /* cl_platform_id */
  void *device;   /* cl_device_id */
  void *context;  /* cl_context */
  /* The cl_command_queue behind a kernel's ctx->stream. It runs in order, and a wait for the stream
   * covers what the kernel queues there. A host that needs a queue makes its own and has
   * tenon_stream_create adopt it. */
  void *(*stream_queue)(void *stream);
} tenon_opencl_extension;
TENON_ASSERT_SIZE(tenon_opencl_extension, 40);

#endif
