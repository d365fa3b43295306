#ifndef OPENCL_PROGRAM_H
#define OPENCL_PROGRAM_H

#include "device.h"

/* The device's program, which on first use is loaded from the cache or compiled. Any thread may
 * call this. The device keeps the program. */
tenon_status opencl_program_get(tenon_context *ctx, opencl_program which, opencl_unit unit,
                                cl_program *out_program);

#endif
