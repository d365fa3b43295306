/* Offers the ops' tables of kernels to the host, less what a device cannot compute. */
#ifndef OPENCL_REGISTRY_H
#define OPENCL_REGISTRY_H

#include "device.h"

tenon_status opencl_add_kernels(tenon_context *ctx);
/* As a device opens. */
tenon_status opencl_withdraw_kernels(tenon_context *ctx);
/* For `supports`, where only some calls compute: declines if the device cannot in this dtype. */
tenon_status opencl_expect_arithmetic(tenon_context *ctx, tenon_dtype dtype);

#endif
