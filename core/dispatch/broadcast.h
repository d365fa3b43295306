/* The operands of an elementwise op: their dtypes, their common shape, and what a kernel sees. */
#ifndef TENON_CORE_DISPATCH_BROADCAST_H
#define TENON_CORE_DISPATCH_BROADCAST_H

#include "dispatch/call.h"

/* The argument that gives the key dtype, which is a number only if no tensor can. */
int32_t tn_key_operand(const tn_call *call);
/* Checks that they have the key dtype, and converts numbers to it. */
tenon_status tn_check_operands(tn_call *call, int32_t key_argument);
tenon_status tn_broadcast_shape(const tn_call *call, tenon_output_shape *shape);

/* For a kernel of an older layout: makes each number a tensor, and gives each tensor the outputs'
 * shape. It comes before the inputs are brought to the device. */
tenon_status tn_expand_operands(tn_call *call);
/* For TENON_LAYOUT_VIEWS, once all the tensors are on the device. */
tenon_status tn_merge_axes(tn_call *call);

#endif
