/* An open device: its context, its memory and its programs. */
#ifndef OPENCL_DEVICE_H
#define OPENCL_DEVICE_H

#include <pthread.h>
#include <tenon/ext_opencl.h>

#include "discovery.h"
#include "sources.h"

typedef struct opencl_device {
  const opencl_api *api;
  const opencl_traits *traits;
  cl_context context;
  cl_command_queue side_queue; /* never waits behind a stream's work */
  bool shares_context;         /* with other devices */
  tenon_opencl_extension extension;
  pthread_mutex_t building; /* guards these two */
  bool has_compiled;
  cl_program programs[PROGRAM_COUNT][UNIT_COUNT];
} opencl_device;

tenon_status opencl_open_device(tenon_context *ctx);
tenon_status opencl_adopt_device(tenon_context *ctx, void *native);
void opencl_close_device(tenon_context *ctx);
const void *opencl_get_extension(tenon_context *ctx, const char *name);

/* Gives `status` back; but a TENON_DEVICE_ERROR after which the context runs nothing any more
 * becomes TENON_DEVICE_LOST. */
tenon_status opencl_unless_lost(tenon_context *ctx, tenon_status status);

static inline const opencl_api *opencl_api_of(const tenon_context *ctx) {
  return ((const opencl_device *)ctx->device_state)->api;
}

static inline const opencl_traits *opencl_traits_of(const tenon_context *ctx) {
  return ((const opencl_device *)ctx->device_state)->traits;
}

#endif
