/* Moves a tensor's elements between any two places: host memory, devices and layouts. `stream`
 * takes the work on its own device, and may be NULL. */
#ifndef TENON_CORE_TENSOR_COPY_H
#define TENON_CORE_TENSOR_COPY_H

#include "tensor/tensor.h"

tenon_status tn_tensor_copy(tenon_tensor *to, tenon_tensor *from, tenon_stream *stream);
/* Always a new tensor, plain on `device`. */
tenon_status tn_tensor_clone(tenon_tensor *tensor, tenon_device *device, tenon_stream *stream,
                             tenon_tensor **out_tensor);

#endif
