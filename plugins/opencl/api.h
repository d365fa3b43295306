/* The OpenCL functions, found at run time so that the plugin loads where OpenCL is not installed.
 */
#ifndef OPENCL_API_H
#define OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <tenon/ops.h>

// clang-format off
#define OPENCL_FUNCTIONS(F)                                                                        \
  F(clBuildProgram) F(clCreateBuffer) F(clCreateCommandQueue) F(clCreateContext) F(clCreateKernel) \
  F(clCreateProgramWithBinary) F(clCreateProgramWithSource) F(clEnqueueBarrierWithWaitList)        \
  F(clEnqueueCopyBuffer) F(clEnqueueMarkerWithWaitList) F(clEnqueueMigrateMemObjects)              \
  F(clEnqueueNDRangeKernel) F(clEnqueueReadBuffer) F(clEnqueueWriteBuffer) F(clFinish) F(clFlush)  \
  F(clGetCommandQueueInfo) F(clGetDeviceIDs) F(clGetDeviceInfo) F(clGetEventInfo)                  \
  F(clGetKernelWorkGroupInfo) F(clGetPlatformIDs) F(clGetPlatformInfo) F(clGetProgramBuildInfo)    \
  F(clGetProgramInfo) F(clReleaseCommandQueue) F(clReleaseContext) F(clReleaseEvent)               \
  F(clReleaseKernel) F(clReleaseMemObject) F(clReleaseProgram) F(clRetainCommandQueue)             \
  F(clSetKernelArg) F(clWaitForEvents) F(clEnqueueMapBuffer) F(clEnqueueUnmapMemObject)            \
  F(clGetContextInfo) F(clGetEventProfilingInfo) F(clRetainContext) F(clSetEventCallback)
// clang-format on

typedef struct opencl_api {
#define OPENCL_MEMBER(name) __typeof__(name) *(name);
  OPENCL_FUNCTIONS(OPENCL_MEMBER)
#undef OPENCL_MEMBER
} opencl_api;

/* The library stays mapped for good: drivers leave threads and exit handlers behind. */
tenon_status opencl_api_load(tenon_context *ctx, opencl_api *api);

const char *opencl_error_name(cl_int code);
/* TENON_OK for CL_SUCCESS; else a failure that names the call and its code. */
tenon_status opencl_check(tenon_context *ctx, const char *call, cl_int code);
/* The same where no failure can be returned, as in a release: it is logged as a warning. */
void opencl_check_quietly(tenon_context *ctx, const char *call, cl_int code);

__attribute__((format(printf, 3, 4))) void opencl_log(tenon_context *ctx, int32_t level,
                                                      const char *format, ...);
/* Adds to the message of a failure. */
__attribute__((format(printf, 2, 3))) void opencl_explain(tenon_context *ctx, const char *format,
                                                          ...);
/* NULL if the variable is unset or empty. */
const char *opencl_setting(tenon_context *ctx, const char *name);
tenon_status opencl_no_host_memory(tenon_context *ctx);

#define CL_CALL(ctx, api, name, ...) opencl_check(ctx, #name, (api)->name(__VA_ARGS__))
#define CL_RELEASE(ctx, api, name, object)                                                         \
  opencl_check_quietly(ctx, #name, (object) ? (api)->name(object) : CL_SUCCESS)

#define TRY(expression)                                                                            \
  do {                                                                                             \
    const tenon_status tried_ = (expression);                                                      \
    if (tried_ != TENON_OK) {                                                                      \
      return tried_;                                                                               \
    }                                                                                              \
  } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pieces(int64_t total, int64_t piece) { return (total + piece - 1) / piece; }

#endif
