/* Makes sure that a kernel's outputs overlap nothing but an argument that they replace in place.
 * The spans of strided tensors may interleave without sharing an element, so those get temporary
 * copies; an overlap of two dense tensors is real, and an error. */
#ifndef TENON_CORE_DISPATCH_OVERLAP_H
#define TENON_CORE_DISPATCH_OVERLAP_H

#include "dispatch/call.h"

tenon_status tn_check_overlaps(tn_call *call);
/* For a supplied output that is strided, once the inputs are on the device: whether a kernel that
 * takes strides can write it as it is. */
bool tn_can_write_through(const tn_call *call, tn_operand *output);

#endif
