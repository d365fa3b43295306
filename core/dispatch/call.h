/* One op call on its way through the core:
 *
 *   arguments.c  binds and checks the arguments
 *   outputs.c    infers the outputs' shapes, binds them, and hands them back at the end
 *   overlap.c    finds the outputs that share memory with something
 *   placement.c  chooses the device and the kernel
 *   broadcast.c  lines up the operands of an elementwise op
 *   launch.c     brings the tensors to that device, and runs the kernel
 *
 * It lives on the caller's stack. A call with few tensors, all in place, touches no heap or lock.
 */
#ifndef TENON_CORE_DISPATCH_CALL_H
#define TENON_CORE_DISPATCH_CALL_H

#include "tensor/tensor.h"

/* One tensor of the call. */
typedef struct tn_operand {
  struct tn_operand *next;
  const tn_param *param;
  int64_t position;              /* in a list; else -1 */
  const tenon_view **view_place; /* where the kernel looks for it */
  tenon_tensor *given;           /* the caller's; NULL for a new output */
  tenon_tensor *own;             /* the call's: a new output, or a temporary copy for `given` */
  bool needs_copy;               /* even if `given` is plain on the device */
  tenon_tensor *made; /* `given`, if the call made that: a view in place, or a number's tensor */
  struct tn_operand *same_as;      /* the input that an output in place is */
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
  const struct tn_call *parent; /* whose derivation makes this call; or NULL */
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
  tn_work work;
  bool beyond_cpu; /* some given tensor is on another device */

  tenon_device *device;     /* where new outputs end up */
  tenon_stream *stream;     /* on that device */
  tenon_stream *run_stream; /* the same, or the CPU's after a fallback */
  const tn_kernel *kernel;  /* NULL if there is nothing to launch */
  bool is_derived;  /* the kernel then only stands for the layout that the derivation takes */
  bool is_fallback; /* it, or a call whose derivation it serves, runs on the CPU for another device
                     */
  const char *fallback_reason;

  tenon_arg in[TENON_MAX_ARGUMENTS];
  tenon_arg out[TENON_MAX_OUTPUTS];
  tenon_output_shape shapes[TENON_MAX_OUTPUTS];
  int64_t extents[TENON_MAX_OUTPUTS][TENON_MAX_RANK];
  tn_arena arena;
  tn_context context;
  _Alignas(16) char arena_start[4096];
} tn_call;

tenon_status tn_call_within(const tn_call *parent, const tenon_op *op, const tenon_value *arguments,
                            size_t argument_count, tenon_value *outputs,
                            const tenon_options *options);

static inline tenon_status tn_operand_add(tn_call *call, tn_operands *list, const tn_param *param,
                                          int64_t position, const tenon_view **view_place,
                                          tenon_tensor *given, tn_operand **out_operand) {
  tn_operand *operand = tn_arena_take(&call->arena, sizeof *operand);
  if (!operand) {
    return tn_no_memory();
  }
  *operand =
      (tn_operand){.param = param, .position = position, .view_place = view_place, .given = given};
  *view_place = given ? &given->view : NULL;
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

#endif
