/* Matrix products, for the ops that are made of them. */
#ifndef OPENCL_PRODUCT_H
#define OPENCL_PRODUCT_H

#include "walk.h"

/* The views give only the memory of out, x, y and bias, which may be NULL. The walk is not merged
 * yet, and out is not empty. */
tenon_status opencl_multiply(tenon_context *ctx, product_params params,
                             const tenon_view *const views[4]);

#endif
