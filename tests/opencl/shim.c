#include "shim.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
EXPORT shim_controls shim_state;

static void *real(const char *name) {
  return dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL), name);
}
#define REAL(name) ((__typeof__(name) *)real(#name))

static bool fails(const char *name) {
  if (shim_state.is_lost) {
    return true;
  }
  if (shim_state.countdown > 0 && --shim_state.countdown == 0) {
    shim_state.failed = name;
    return true;
  }
  return false;
}

/* Oclgrind would give a new buffer what it knew of a released one. */
static bool is_kept(const char *release) {
  return getenv("SHIM_KEEPS_BUFFERS") && strcmp(release, "clReleaseMemObject") == 0;
}

static bool is_launch(cl_event event) {
  cl_command_type type = 0;
  REAL(clGetEventInfo)(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
  return type == CL_COMMAND_NDRANGE_KERNEL;
}

static bool returns_early(const char *name) {
  return shim_state.waits_return_early &&
         (strcmp(name, "clFinish") == 0 || strcmp(name, "clWaitForEvents") == 0);
}

EXPORT void *clEnqueueMapBuffer(cl_command_queue q, cl_mem a, cl_bool b, cl_map_flags c, size_t d,
                                size_t f, cl_uint n, const cl_event *w, cl_event *e, cl_int *code) {
  *code = CL_OUT_OF_RESOURCES;
  void *address =
      fails(__func__) ? NULL : REAL(clEnqueueMapBuffer)(q, a, b, c, d, f, n, w, e, code);
  shim_state.live_objects += address && e;
  shim_state.mappings += address != NULL;
  return address;
}

/* `after` runs on success, and may change `code`. `arguments` brings its own parentheses. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL(name, parameters, arguments, after)                                                   \
  EXPORT cl_int name parameters {                                                                  \
    cl_int code = fails(#name)           ? CL_OUT_OF_RESOURCES                                     \
                  : returns_early(#name) ? CL_SUCCESS                                              \
                                         : REAL(name) arguments;                                   \
    if (code == CL_SUCCESS) {                                                                      \
      after;                                                                                       \
    }                                                                                              \
    return code;                                                                                   \
  }
#define CREATE(type, name, parameters, arguments)                                                  \
  EXPORT type name parameters {                                                                    \
    *code = CL_OUT_OF_RESOURCES;                                                                   \
    __typeof__(type) object = fails(#name) ? NULL : REAL(name) arguments;                          \
    shim_state.live_objects += object != NULL;                                                     \
    return object;                                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
/* A release that is told to fail still releases, so that the count of objects stays exact. */
#define RELEASE(name, type)                                                                        \
  EXPORT cl_int name(type object) {                                                                \
    shim_state.live_objects--;                                                                     \
    const cl_int code = is_kept(#name) ? CL_SUCCESS : REAL(name)(object);                          \
    return fails(#name) ? CL_OUT_OF_RESOURCES : code;                                              \
  }
#define UNPACK(...) __VA_ARGS__
#define ENQUEUE(name, parameters, arguments, after)                                                \
  CALL(name, (cl_command_queue q, UNPACK parameters cl_uint n, const cl_event *w, cl_event *e),    \
       (q, UNPACK arguments n, w, e), shim_state.live_objects += e != NULL;                        \
       after)
#define INFO(name, parameters, arguments, after)                                                   \
  CALL(name, (UNPACK parameters, cl_uint what, size_t size, void *value, size_t *out_size),        \
       (UNPACK arguments, what, size, value, out_size), after)

// clang-format off
CALL(clGetPlatformIDs, (cl_uint a, cl_platform_id *b, cl_uint *c), (a, b, c), )
CALL(clGetDeviceIDs, (cl_platform_id a, cl_device_type b, cl_uint c, cl_device_id *d, cl_uint *e),
     (a, b, c, d, e), )
CALL(clBuildProgram, (cl_program a, cl_uint b, const cl_device_id *c, const char *d,
                      void (*e)(cl_program, void *), void *f), (a, b, c, d, e, f), )
CALL(clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), (a, b, c, d), )
CALL(clFinish, (cl_command_queue a), (a), )
CALL(clFlush, (cl_command_queue a), (a), shim_state.flushes++)
CALL(clWaitForEvents, (cl_uint a, const cl_event *b), (a, b), )
CALL(clSetEventCallback, (cl_event a, cl_int b, void (*c)(cl_event, cl_int, void *), void *d),
     (a, b, c, d), )
CALL(clRetainContext, (cl_context a), (a), shim_state.live_objects++)
CALL(clRetainCommandQueue, (cl_command_queue a), (a), shim_state.live_objects++)

INFO(clGetPlatformInfo, (cl_platform_id a), (a), )
INFO(clGetCommandQueueInfo, (cl_command_queue a), (a), )
INFO(clGetContextInfo, (cl_context a), (a), )
INFO(clGetEventProfilingInfo, (cl_event a), (a), )
INFO(clGetProgramInfo, (cl_program a), (a), )
INFO(clGetProgramBuildInfo, (cl_program a, cl_device_id b), (a, b), )
INFO(clGetDeviceInfo, (cl_device_id a), (a),
     if (what == CL_DEVICE_SINGLE_FP_CONFIG && shim_state.no_denormals) {
       *(cl_device_fp_config *)value &= ~(cl_device_fp_config)CL_FP_DENORM;
     }
     if (what == CL_DEVICE_TYPE && shim_state.is_gpu) {
       *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
     }
     if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && shim_state.is_gpu) {
       *(cl_bool *)value = CL_FALSE;
     }
     if (what == CL_DEVICE_GLOBAL_MEM_CACHE_SIZE && getenv("SHIM_HAS_NO_CACHE")) {
       *(cl_ulong *)value = 0;
     })
INFO(clGetEventInfo, (cl_event a), (a),
     if (shim_state.commands_fail && *(cl_int *)value == CL_COMPLETE && is_launch(a)) {
       *(cl_int *)value = CL_OUT_OF_RESOURCES;
     })
INFO(clGetKernelWorkGroupInfo, (cl_kernel a, cl_device_id b), (a, b),
     if (shim_state.kernel_group) { *(size_t *)value = shim_state.kernel_group; })

CREATE(cl_context, clCreateContext,
       (const cl_context_properties *a, cl_uint b, const cl_device_id *c,
        void (*d)(const char *, const void *, size_t, void *), void *e, cl_int *code),
       (a, b, c, d, e, code))
CREATE(cl_command_queue, clCreateCommandQueue,
       (cl_context a, cl_device_id b, cl_command_queue_properties c, cl_int *code), (a, b, c, code))
CREATE(cl_mem, clCreateBuffer, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *code),
       (a, b, c, d, code))
CREATE(cl_kernel, clCreateKernel, (cl_program a, const char *b, cl_int *code), (a, b, code))
CREATE(cl_program, clCreateProgramWithSource,
       (cl_context a, cl_uint b, const char **c, const size_t *d, cl_int *code), (a, b, c, d, code))
CREATE(cl_program, clCreateProgramWithBinary,
       (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d, const unsigned char **e,
        cl_int *f, cl_int *code), (a, b, c, d, e, f, code))

ENQUEUE(clEnqueueBarrierWithWaitList, (), (), )
ENQUEUE(clEnqueueMarkerWithWaitList, (), (), )
ENQUEUE(clEnqueueCopyBuffer, (cl_mem a, cl_mem b, size_t c, size_t d, size_t f,), (a, b, c, d, f,), )
ENQUEUE(clEnqueueMigrateMemObjects, (cl_uint a, const cl_mem *b, cl_mem_migration_flags c,),
        (a, b, c,), )
ENQUEUE(clEnqueueUnmapMemObject, (cl_mem a, void *b,), (a, b,), shim_state.mappings--)
ENQUEUE(clEnqueueReadBuffer, (cl_mem a, cl_bool b, size_t c, size_t d, void *f,), (a, b, c, d, f,), )
ENQUEUE(clEnqueueWriteBuffer, (cl_mem a, cl_bool b, size_t c, size_t d, const void *f,),
        (a, b, c, d, f,), )
ENQUEUE(clEnqueueNDRangeKernel,
        (cl_kernel a, cl_uint b, const size_t *c, const size_t *d, const size_t *f,),
        (a, b, c, d, f,),
        if (shim_state.kernel_group && *f > shim_state.kernel_group) {
          code = CL_INVALID_WORK_GROUP_SIZE;
        })

RELEASE(clReleaseCommandQueue, cl_command_queue)
RELEASE(clReleaseContext, cl_context)
RELEASE(clReleaseEvent, cl_event)
RELEASE(clReleaseKernel, cl_kernel)
RELEASE(clReleaseMemObject, cl_mem)
RELEASE(clReleaseProgram, cl_program)
// clang-format on
