#include "api.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <string.h>

tenon_status opencl_api_load(tenon_context *ctx, opencl_api *api) {
  const char *chosen = opencl_setting(ctx, "TENON_OPENCL_LIBRARY");
  const char *path = chosen ? chosen : "libOpenCL.so.1";
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    return tenon_fail(ctx, TENON_UNAVAILABLE,
                      "the OpenCL loader did not load (%s). Install it and a driver; on Debian: "
                      "apt-get install ocl-icd-libopencl1 pocl-opencl-icd",
                      dlerror());
  }
  static const struct {
    const char *name;
    size_t offset;
  } functions[] = {
#define ENTRY(name) {#name, offsetof(opencl_api, name)},
      OPENCL_FUNCTIONS(ENTRY)
#undef ENTRY
  };
  for (size_t i = 0; i < COUNT_OF(functions); i++) {
    void *address = dlsym(library, functions[i].name);
    if (!address) {
      return tenon_fail(ctx, TENON_UNAVAILABLE,
                        "%s has no %s. Install a loader for OpenCL 1.2 or later; on Debian: "
                        "apt-get install ocl-icd-libopencl1",
                        path, functions[i].name);
    }
    memcpy((char *)api + functions[i].offset, &address, sizeof address);
  }
  return TENON_OK;
}

const char *opencl_error_name(cl_int code) {
#define NAME(error)                                                                                \
  case error: return #error
  switch (code) {
    NAME(CL_DEVICE_NOT_FOUND);
    NAME(CL_DEVICE_NOT_AVAILABLE);
    NAME(CL_COMPILER_NOT_AVAILABLE);
    NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAME(CL_OUT_OF_RESOURCES);
    NAME(CL_OUT_OF_HOST_MEMORY);
    NAME(CL_MEM_COPY_OVERLAP);
    NAME(CL_BUILD_PROGRAM_FAILURE);
    NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    NAME(CL_INVALID_VALUE);
    NAME(CL_INVALID_DEVICE_TYPE);
    NAME(CL_INVALID_PLATFORM);
    NAME(CL_INVALID_DEVICE);
    NAME(CL_INVALID_CONTEXT);
    NAME(CL_INVALID_QUEUE_PROPERTIES);
    NAME(CL_INVALID_COMMAND_QUEUE);
    NAME(CL_INVALID_HOST_PTR);
    NAME(CL_INVALID_MEM_OBJECT);
    NAME(CL_INVALID_BINARY);
    NAME(CL_INVALID_BUILD_OPTIONS);
    NAME(CL_INVALID_PROGRAM);
    NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    NAME(CL_INVALID_KERNEL_NAME);
    NAME(CL_INVALID_KERNEL_DEFINITION);
    NAME(CL_INVALID_KERNEL);
    NAME(CL_INVALID_ARG_INDEX);
    NAME(CL_INVALID_ARG_VALUE);
    NAME(CL_INVALID_ARG_SIZE);
    NAME(CL_INVALID_KERNEL_ARGS);
    NAME(CL_INVALID_WORK_DIMENSION);
    NAME(CL_INVALID_WORK_GROUP_SIZE);
    NAME(CL_INVALID_WORK_ITEM_SIZE);
    NAME(CL_INVALID_GLOBAL_OFFSET);
    NAME(CL_INVALID_EVENT_WAIT_LIST);
    NAME(CL_INVALID_EVENT);
    NAME(CL_INVALID_OPERATION);
    NAME(CL_INVALID_BUFFER_SIZE);
    NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    NAME(CL_INVALID_PROPERTY);
    NAME(CL_PLATFORM_NOT_FOUND_KHR);
  default: return "an error of the driver's own";
  }
#undef NAME
}

tenon_status opencl_check(tenon_context *ctx, const char *call, cl_int code) {
  if (code == CL_SUCCESS) {
    return TENON_OK;
  }
  const bool memory = code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return tenon_fail(ctx, memory ? TENON_OUT_OF_MEMORY : TENON_DEVICE_ERROR,
                    "%s failed with %s (%d)", call, opencl_error_name(code), code);
}

void opencl_check_quietly(tenon_context *ctx, const char *call, cl_int code) {
  if (code != CL_SUCCESS) {
    opencl_log(ctx, TENON_LOG_WARNING, "%s failed with %s (%d)", call, opencl_error_name(code),
               code);
  }
}

void opencl_log(tenon_context *ctx, int32_t level, const char *format, ...) {
  char text[1024];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  ctx->host->log(ctx, level, text);
}

void opencl_explain(tenon_context *ctx, const char *format, ...) {
  const size_t used = strnlen(ctx->message, ctx->message_capacity);
  va_list values;
  va_start(values, format);
  vsnprintf(ctx->message + used, ctx->message_capacity - used, format, values);
  va_end(values);
}

const char *opencl_setting(tenon_context *ctx, const char *name) {
  const char *value = ctx->host->setting(ctx, name);
  return value && *value ? value : NULL;
}

tenon_status opencl_no_host_memory(tenon_context *ctx) {
  return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "out of host memory");
}
