/* Copies between two layouts of one shape in host memory. */
#ifndef TENON_CORE_TENSOR_STRIDED_H
#define TENON_CORE_TENSOR_STRIDED_H

#include "base/macros.h"

/* Copies elements in host memory, at any alignment. NULL strides are row-major. */
void tn_copy_strided(const tenon_view *layout, void *to, const int64_t *to_strides,
                     const void *from, const int64_t *from_strides);

#endif
