/* Turns the caller's values into what a shape function and a kernel see. */
#ifndef TENON_CORE_DISPATCH_ARGUMENTS_H
#define TENON_CORE_DISPATCH_ARGUMENTS_H

#include "dispatch/call.h"

/* Such as "x" or "x[3]". */
tn_text tn_operand_name(const tn_operand *operand);

/* Takes note of the device of an operand's given tensor. */
static inline tenon_status tn_note_device(tn_call *call, const tn_operand *operand) {
  const tenon_device *device = operand->given->device;
  call->beyond_cpu |= !device->is_cpu;
  return device->runtime == call->op->runtime
             ? TENON_OK
             : tn_invalid("%s belongs to another runtime; bring it over with tenon_tensor_to",
                          tn_operand_name(operand).chars);
}

tenon_status tn_bind_arguments(tn_call *call, const tenon_value *values, size_t count);
/* Checks the op's indices here, if it has any. */
tenon_status tn_check_call_indices(tn_call *call);

#endif
