/* One op call on its way through the core:
 *
 *   arguments.c  binds and checks the arguments
 *   outputs.c    infers the outputs' shapes, binds them, and hands them back at the end
 *   placement.c  chooses the device and the kernel
 *   launch.c     brings the tensors to that device, and runs the kernel
 *
 * It lives on the caller's stack. A call with few tensors, all in place, touches no heap or lock.
 */
#ifndef TENON_CORE_CALL_H
#define TENON_CORE_CALL_H

#include "tensor.h"

/* One tensor of the call. */
typedef struct tn_operand {
  struct tn_operand *next;
  const tn_param *param;
  int64_t position;        /* in a list; else -1 */
  const tenon_view **seat; /* where the kernel looks for it */
  tenon_tensor *given;     /* the caller's; NULL for a new output */
  tenon_tensor *own;       /* the call's: a new output, or a stand-in for `given` */
  bool needs_stand_in;     /* even if `given` is plain on the device */
  bool is_in_place;
  const tenon_output_shape *shape; /* of an output */
} tn_operand;

typedef struct tn_operands {
  tn_operand *first;
  tn_operand **end;
  size_t count;
} tn_operands;

typedef struct tn_scratch {
  struct tn_scratch *next;
  tn_storage *storage;
} tn_scratch;

typedef struct tn_call {
  const tenon_op *op;
  tenon_options options;
  tenon_value *results; /* the caller's outputs */
  tenon_dtype key;
  int key_index;
  int32_t arguments_needed; /* a kernel must understand this many */
  tn_operands inputs;
  tn_operands outputs;
  tn_operand *input_of[TENON_MAX_ARGUMENTS]; /* set for tensor arguments only */
  tn_operand *output_of[TENON_MAX_OUTPUTS];  /* the first of each output's operands */
  tn_scratch *scratch;
  bool beyond_cpu; /* some given tensor is on another device */

  tenon_device *device;     /* where new outputs end up */
  tenon_stream *stream;     /* on that device */
  tenon_stream *run_stream; /* the same, or the CPU's after a fallback */
  const tn_kernel *kernel;  /* NULL if there is nothing to launch */
  const char *fallback_reason;

  tenon_arg in[TENON_MAX_ARGUMENTS];
  tenon_arg out[TENON_MAX_OUTPUTS];
  tenon_output_shape shapes[TENON_MAX_OUTPUTS];
  int64_t extents[TENON_MAX_OUTPUTS][TENON_MAX_RANK];
  tn_arena arena;
  tn_context context;
  _Alignas(16) char arena_start[4096];
} tn_call;

static inline tenon_status tn_operand_add(tn_call *call, tn_operands *list, const tn_param *param,
                                          int64_t position, const tenon_view **seat,
                                          tenon_tensor *given, tn_operand **out_operand) {
  tn_operand *operand = tn_arena_take(&call->arena, sizeof *operand);
  if (!operand) {
    return tn_no_memory();
  }
  *operand = (tn_operand){.param = param, .position = position, .seat = seat, .given = given};
  *seat = given ? &given->view : NULL;
  *list->end = operand;
  list->end = &operand->next;
  list->count++;
  *out_operand = operand;
  return TENON_OK;
}

/* The tensor that the kernel works on. */
static inline tenon_tensor *tn_operand_tensor(const tn_operand *operand) {
  return operand->own ? operand->own : operand->given;
}

static inline bool tn_operand_is_on_device(const tn_operand *operand) {
  return !(operand->param->spec.flags & (TENON_PARAM_HOST | TENON_PARAM_SHAPE_ONLY));
}

/* ---- arguments.c ---- */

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

/* ---- outputs.c ---- */

tenon_status tn_bind_outputs(tn_call *call);
/* Moves the results to where the caller wants them, and gives up the new ones. */
tenon_status tn_deliver_outputs(tn_call *call);

/* ---- overlap.c ---- */

tenon_status tn_check_overlaps(tn_call *call);

/* ---- placement.c ---- */

tenon_status tn_choose_device(tn_call *call);
tenon_status tn_choose_kernel(tn_call *call);

/* ---- launch.c ---- */

tenon_status tn_launch(tn_call *call);
tenon_status tn_call_scratch(tn_call *call, uint64_t bytes, tenon_memory *out_memory);
tenon_status tn_call_allocate_output(tn_call *call, int32_t index, int32_t rank,
                                     const int64_t *shape, const tenon_view **out_view);
void tn_call_trace(const tn_call *call, const char *category, int64_t start);

#endif
