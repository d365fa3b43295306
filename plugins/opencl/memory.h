/* The device's buffers, and pinned host memory. */
#ifndef OPENCL_MEMORY_H
#define OPENCL_MEMORY_H

#include "device.h"

tenon_status opencl_allocate(tenon_context *ctx, uint64_t bytes, void **out_handle);
void opencl_deallocate(tenon_context *ctx, void *handle, uint64_t bytes);
tenon_status opencl_allocate_host(tenon_context *ctx, uint64_t bytes, void **out_address);
void opencl_deallocate_host(tenon_context *ctx, void *address, uint64_t bytes);

#endif
