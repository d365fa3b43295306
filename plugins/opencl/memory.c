#include "memory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "event.h"

/* Pinned memory is a mapped buffer, whose handle lies this far before the host's part. */
enum { PINNED_HEADER = 64 };

static tenon_status check_allocation(tenon_context *ctx, const char *call, cl_int code) {
  const tenon_status status = opencl_check(ctx, call, code);
  const bool shortage =
      code == CL_OUT_OF_RESOURCES || code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  return shortage ? TENON_OUT_OF_MEMORY : opencl_unless_lost(ctx, status);
}

static tenon_status create_buffer(tenon_context *ctx, cl_mem_flags flags, uint64_t bytes,
                                  cl_mem *out_buffer) {
  const opencl_device *device = ctx->device_state;
  if (bytes > device->traits->max_allocation || bytes != (size_t)bytes) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY,
                      "%" PRIu64 " bytes were asked for, but the device's limit for one allocation "
                      "is %" PRIu64,
                      bytes, (uint64_t)device->traits->max_allocation);
  }
  cl_int code = CL_SUCCESS;
  *out_buffer =
      device->api->clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes, NULL, &code);
  return check_allocation(ctx, "clCreateBuffer", code);
}

/* Waits for a command on the side queue, given what its enqueue function returned. */
static tenon_status finish(tenon_context *ctx, const char *call, cl_int code, cl_event event) {
  TRY(check_allocation(ctx, call, code));
  const tenon_status status = opencl_event_await(ctx, event, &code);
  CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseEvent, event);
  return status == TENON_OK ? check_allocation(ctx, call, code) : status;
}

/* A driver may put off finding memory for a buffer until its first use. A shortage must come to
 * light now, while the host can still empty its pool and try again, so the buffer is moved to the
 * device. PoCL aborts if that fails, so a CPU's buffer asks for host memory, which it gets at once.
 */
tenon_status opencl_allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  const opencl_device *device = ctx->device_state;
  const bool is_cpu = device->traits->is_cpu;
  cl_mem buffer = NULL;
  tenon_status status = create_buffer(ctx, is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0, bytes, &buffer);
  if (status == TENON_OK && !is_cpu) {
    cl_event moved = NULL;
    const cl_int code = device->api->clEnqueueMigrateMemObjects(
        device->side_queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, &moved);
    status = finish(ctx, "clEnqueueMigrateMemObjects", code, moved);
  }
  if (status != TENON_OK) {
    opencl_deallocate(ctx, buffer, bytes);
    return status;
  }
  *out_handle = buffer;
  return TENON_OK;
}

void opencl_deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)bytes;
  CL_RELEASE(ctx, opencl_api_of(ctx), clReleaseMemObject, (cl_mem)handle);
}

/* A CPU needs nothing pinned, and its driver would map a buffer only between two kernels. */
tenon_status opencl_allocate_host(tenon_context *ctx, uint64_t bytes, void **out_address) {
  const opencl_device *device = ctx->device_state;
  if (device->traits->is_cpu) {
    return posix_memalign(out_address, PINNED_HEADER, bytes) ? opencl_no_host_memory(ctx)
                                                             : TENON_OK;
  }
  const uint64_t whole = bytes > UINT64_MAX - PINNED_HEADER ? bytes : bytes + PINNED_HEADER;
  cl_mem buffer = NULL;
  TRY(create_buffer(ctx, CL_MEM_ALLOC_HOST_PTR, whole, &buffer));
  cl_event mapped = NULL;
  cl_int code = CL_SUCCESS;
  cl_mem *header = device->api->clEnqueueMapBuffer(device->side_queue, buffer, CL_FALSE,
                                                   CL_MAP_READ | CL_MAP_WRITE, 0, whole, 0, NULL,
                                                   &mapped, &code);
  const tenon_status status = finish(ctx, "clEnqueueMapBuffer", code, mapped);
  if (status != TENON_OK) {
    opencl_deallocate(ctx, buffer, whole);
    return status;
  }
  *header = buffer;
  *out_address = (char *)header + PINNED_HEADER;
  return TENON_OK;
}

void opencl_deallocate_host(tenon_context *ctx, void *address, uint64_t bytes) {
  const opencl_device *device = ctx->device_state;
  if (device->traits->is_cpu) {
    free(address);
    return;
  }
  cl_mem *header = (cl_mem *)((char *)address - PINNED_HEADER), buffer = *header;
  cl_event unmapped = NULL;
  const cl_int code =
      device->api->clEnqueueUnmapMemObject(device->side_queue, buffer, header, 0, NULL, &unmapped);
  if (finish(ctx, "clEnqueueUnmapMemObject", code, unmapped) != TENON_OK) {
    opencl_log(ctx, TENON_LOG_WARNING, "%s", ctx->message);
  }
  opencl_deallocate(ctx, buffer, bytes);
}
