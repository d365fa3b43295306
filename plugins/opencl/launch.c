#include "launch.h"

#include "guard.h"
#include "program.h"

enum {
  WIDE_ITEMS_PER_COMPUTE_UNIT = 64, /* enough to even out the load */
  MOST_ITEMS = 1 << 30              /* within a 32-bit device's size_t */
};

static tenon_status create_kernel(tenon_context *ctx, const opencl_launch *launch,
                                  opencl_kernel *kernel) {
  const opencl_device *device = ctx->device_state;
  cl_program program = NULL;
  TRY(opencl_program_get(ctx, launch->program, launch->unit, &program));
  cl_int code = CL_SUCCESS;
  cl_kernel handle =
      device->api->clCreateKernel(program, opencl_sources[launch->program].kernel, &code);
  TRY(opencl_check(ctx, "clCreateKernel", code));
  size_t limit = 0;
  const tenon_status status =
      CL_CALL(ctx, device->api, clGetKernelWorkGroupInfo, handle, device->traits->id,
              CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
  if (status != TENON_OK) {
    CL_RELEASE(ctx, device->api, clReleaseKernel, handle);
    return status;
  }
  *kernel = (opencl_kernel){handle, most(least(limit, device->traits->group), 1)};
  return TENON_OK;
}

/* The driver may compile here. */
static tenon_status create_guarded(tenon_context *ctx, const opencl_launch *launch,
                                   opencl_kernel *kernel) {
  TRY(opencl_check_memory(ctx, ROOM_TO_BUILD_MB, "compile a kernel"));
  TRY(opencl_check_threads(ctx, 1, "compile a kernel"));
  opencl_guard guard;
  opencl_guard_enter(&guard);
  const tenon_status status = create_kernel(ctx, launch, kernel);
  opencl_guard_leave(&guard);
  return status;
}

tenon_status opencl_run(tenon_context *ctx, const opencl_launch *launch) {
  const opencl_device *device = ctx->device_state;
  const opencl_api *api = device->api;
  opencl_stream *stream = ctx->stream;
  opencl_kernel *kernel = &stream->kernels[launch->program][launch->unit];
  if (!kernel->handle) {
    TRY(create_guarded(ctx, launch, kernel));
  }
  cl_uint place = 0;
  for (size_t i = 0; i < launch->buffer_count; i++) {
    cl_mem buffer = launch->buffers[i].handle;
    const cl_long offset = (cl_long)launch->buffers[i].offset;
    TRY(CL_CALL(ctx, api, clSetKernelArg, kernel->handle, place++, sizeof buffer, &buffer));
    TRY(CL_CALL(ctx, api, clSetKernelArg, kernel->handle, place++, sizeof offset, &offset));
  }
  if (launch->indices.op) {
    TRY(opencl_stream_prepare_fault(ctx));
    TRY(CL_CALL(ctx, api, clSetKernelArg, kernel->handle, place++, sizeof(cl_mem), &stream->fault));
    TRY(CL_CALL(ctx, api, clSetKernelArg, kernel->handle, place++, sizeof(cl_int),
                &stream->ticket));
  }
  TRY(CL_CALL(ctx, api, clSetKernelArg, kernel->handle, place, launch->params_size,
              launch->params));

  const int64_t limit = device->traits->wide
                            ? (int64_t)device->traits->compute_units * WIDE_ITEMS_PER_COMPUTE_UNIT
                            : MOST_ITEMS;
  const int64_t groups =
      launch->group_per_task ? launch->tasks : pieces(least(launch->tasks, limit), kernel->group);
  const size_t items = most(groups, 1) * kernel->group;
  TRY(opencl_stream_launch(ctx, kernel, items));
  return launch->indices.op ? opencl_stream_read_fault(ctx, launch->indices) : TENON_OK;
}

opencl_unit opencl_unit_summing(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_FLOAT16: return UNIT_FLOAT16;
  case TENON_BFLOAT16: return UNIT_BFLOAT16;
  case TENON_FLOAT32:
  case TENON_COMPLEX64: return UNIT_FLOAT32;
  case TENON_FLOAT64:
  case TENON_COMPLEX128: return UNIT_FLOAT64;
  default: return opencl_unit_dividing(tenon_dtype_size(dtype));
  }
}
