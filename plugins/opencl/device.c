#include "device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/ext_fault.h>

#include "stream.h"

/* Every other kernel only moves or compares bits. */
static tenon_status withdraw_sums(tenon_context *ctx, const char *dtypes, const char *reason) {
  static const char *const ops[] = {"cummax_grad", "cummin_grad", "pad3d_grad",
                                    "merge_selected_rows", "sgd_dense_param_sparse_grad"};
  for (size_t i = 0; i < COUNT_OF(ops); i++) {
    TRY(ctx->host->withdraw(ctx, ops[i], dtypes, reason));
  }
  return TENON_OK;
}

static tenon_status start(tenon_context *ctx, opencl_device *device) {
  const opencl_traits *traits = device->traits;
  if (!traits->fp64) {
    TRY(withdraw_sums(ctx, "float64,complex128", "the device has no fp64 arithmetic"));
  }
  if (!traits->denormals) {
    TRY(withdraw_sums(ctx, "float16,bfloat16,float32,complex64",
                      "the device's float32 arithmetic flushes denormals or is not IEEE 754"));
  }
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              (cl_context_properties)traits->platform, 0};
  cl_int code = CL_SUCCESS;
  device->context = device->api->clCreateContext(properties, 1, &traits->id, NULL, NULL, &code);
  TRY(opencl_check(ctx, "clCreateContext", code));
  device->allocation_queue =
      device->api->clCreateCommandQueue(device->context, traits->id, 0, &code);
  TRY(opencl_check(ctx, "clCreateCommandQueue", code));
  device->extension = (tenon_opencl_extension){.struct_size = sizeof device->extension,
                                               .platform = traits->platform,
                                               .device = traits->id,
                                               .context = device->context,
                                               .stream_queue = opencl_stream_queue};
  return TENON_OK;
}

tenon_status opencl_open_device(tenon_context *ctx) {
  const opencl_backend *backend = ctx->plugin_state;
  opencl_device *device = calloc(1, sizeof *device);
  if (!device) {
    return opencl_no_host_memory(ctx);
  }
  device->api = &backend->api;
  device->traits = &backend->devices[ctx->device_index];
  device->building = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  ctx->device_state = device;
  const tenon_status status = start(ctx, device);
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
  CL_RELEASE(ctx, device->api, clReleaseCommandQueue, device->allocation_queue);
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

/* A driver may put off finding memory for a buffer until its first use. Moving it to the device
 * brings a shortage to light now, while the host can still empty its pool and try again. */
static cl_int commit(tenon_context *ctx, cl_mem buffer, const char **out_call) {
  const opencl_device *device = ctx->device_state;
  cl_event moved = NULL;
  *out_call = "clEnqueueMigrateMemObjects";
  cl_int code = device->api->clEnqueueMigrateMemObjects(device->allocation_queue, 1, &buffer,
                                                        CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0,
                                                        NULL, &moved);
  if (code == CL_SUCCESS) {
    *out_call = "clWaitForEvents";
    code = device->api->clWaitForEvents(1, &moved);
    CL_RELEASE(ctx, device->api, clReleaseEvent, moved);
  }
  return code;
}

tenon_status opencl_allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  const opencl_device *device = ctx->device_state;
  if (bytes > device->traits->max_allocation || bytes != (size_t)bytes) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY,
                      "%" PRIu64 " bytes were asked for, but the device's limit for one allocation "
                      "is %" PRIu64,
                      bytes, (uint64_t)device->traits->max_allocation);
  }
  const char *call = "clCreateBuffer";
  cl_int code = CL_SUCCESS;
  cl_mem buffer =
      device->api->clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
  if (code == CL_SUCCESS) {
    code = commit(ctx, buffer, &call);
  }
  if (code != CL_SUCCESS) {
    CL_RELEASE(ctx, device->api, clReleaseMemObject, buffer);
    const tenon_status status = opencl_check(ctx, call, code);
    const bool shortage =
        code == CL_OUT_OF_RESOURCES || code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    return shortage ? TENON_OUT_OF_MEMORY : status;
  }
  *out_handle = buffer;
  return TENON_OK;
}

void opencl_deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)bytes;
  const opencl_device *device = ctx->device_state;
  CL_RELEASE(ctx, device->api, clReleaseMemObject, (cl_mem)handle);
}
