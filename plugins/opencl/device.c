#include "device.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/ext_fault.h>

#include "event.h"
#include "guard.h"
#include "registry.h"
#include "stream.h"

static tenon_status create_context(tenon_context *ctx, opencl_device *device) {
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              (cl_context_properties)device->traits->platform, 0};
  cl_int code = CL_SUCCESS;
  device->context =
      device->api->clCreateContext(properties, 1, &device->traits->id, NULL, NULL, &code);
  return opencl_check(ctx, "clCreateContext", code);
}

static tenon_status adopt_context(tenon_context *ctx, opencl_device *device, cl_context context) {
  cl_device_id ids[256];
  size_t size = 0;
  TRY(CL_CALL(ctx, device->api, clGetContextInfo, context, CL_CONTEXT_DEVICES, sizeof ids, ids,
              &size));
  const size_t count = size / sizeof(cl_device_id);
  for (size_t i = 0; i < count; i++) {
    if (ids[i] == device->traits->id) {
      TRY(CL_CALL(ctx, device->api, clRetainContext, context));
      device->context = context;
      device->shares_context = count > 1;
      return TENON_OK;
    }
  }
  return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                    "the cl_context was made for other devices, but it must include '%s'",
                    device->traits->name);
}

static tenon_status start(tenon_context *ctx, opencl_device *device, cl_context native) {
  const opencl_traits *traits = device->traits;
  TRY(opencl_withdraw_kernels(ctx));
  TRY(native ? adopt_context(ctx, device, native) : create_context(ctx, device));
  cl_int code = CL_SUCCESS;
  device->side_queue = device->api->clCreateCommandQueue(device->context, traits->id, 0, &code);
  TRY(opencl_check(ctx, "clCreateCommandQueue", code));
  device->extension = (tenon_opencl_extension){.struct_size = sizeof device->extension,
                                               .platform = traits->platform,
                                               .device = traits->id,
                                               .context = device->context,
                                               .stream_queue = opencl_stream_queue};
  return TENON_OK;
}

tenon_status opencl_open_device(tenon_context *ctx) { return opencl_adopt_device(ctx, NULL); }

tenon_status opencl_adopt_device(tenon_context *ctx, void *native) {
  const opencl_backend *backend = ctx->plugin_state;
  opencl_device *device = calloc(1, sizeof *device);
  if (!device) {
    return opencl_no_host_memory(ctx);
  }
  device->api = &backend->api;
  device->traits = &backend->devices[ctx->device_index];
  device->building = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  ctx->device_state = device;
  opencl_guard guard;
  opencl_guard_enter(&guard);
  opencl_guard_block_signals();
  const tenon_status status = start(ctx, device, native);
  opencl_guard_leave(&guard);
  if (status != TENON_OK) {
    opencl_close_device(ctx);
    ctx->device_state = NULL;
  }
  return status;
}

void opencl_close_device(tenon_context *ctx) {
  opencl_device *device = ctx->device_state;
  for (int program = 0; program < PROGRAM_COUNT; program++) {
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
      CL_RELEASE(ctx, device->api, clReleaseProgram, device->programs[program][unit]);
    }
  }
  CL_RELEASE(ctx, device->api, clReleaseCommandQueue, device->side_queue);
  CL_RELEASE(ctx, device->api, clReleaseContext, device->context);
  pthread_mutex_destroy(&device->building);
  free(device);
}

const void *opencl_get_extension(tenon_context *ctx, const char *name) {
  const opencl_device *device = ctx->device_state;
  static const tenon_fault_extension fault = {sizeof fault, 0, opencl_queue_failure};
  if (strcmp(name, TENON_FAULT_EXTENSION) == 0) {
    return &fault;
  }
  return strcmp(name, TENON_OPENCL_EXTENSION) == 0 ? &device->extension : NULL;
}

/* OpenCL has no code for a lost device: a driver just fails every call from then on. */
static bool still_works(tenon_context *ctx) {
  const opencl_device *device = ctx->device_state;
  cl_event marker = NULL;
  cl_int code = device->api->clEnqueueMarkerWithWaitList(device->side_queue, 0, NULL, &marker);
  char unwanted[1];
  tenon_context quiet = {.struct_size = sizeof quiet,
                         .device_state = ctx->device_state,
                         .message = unwanted,
                         .message_capacity = sizeof unwanted};
  const tenon_status waited = code ? TENON_OK : opencl_event_await(&quiet, marker, &code);
  CL_RELEASE(ctx, device->api, clReleaseEvent, marker);
  return waited != TENON_DEVICE_ERROR && (code >= CL_COMPLETE || code == CL_OUT_OF_HOST_MEMORY);
}

tenon_status opencl_unless_lost(tenon_context *ctx, tenon_status status) {
  if (status != TENON_DEVICE_ERROR || still_works(ctx)) {
    return status;
  }
  opencl_explain(ctx, ", and the OpenCL context now refuses all work");
  return ctx->host->abi_minor >= 1 ? TENON_DEVICE_LOST : status;
}
