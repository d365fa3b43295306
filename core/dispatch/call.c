#include "dispatch/call.h"

#include "base/structs.h"
#include "common/clock.h"
#include "dispatch/arguments.h"
#include "dispatch/derivable.h"
#include "dispatch/describe.h"
#include "dispatch/launch.h"
#include "dispatch/outputs.h"
#include "dispatch/overlap.h"
#include "dispatch/placement.h"

static tenon_status run(tn_call *call, const tenon_value *arguments, size_t argument_count) {
  TN_TRY(tn_bind_arguments(call, arguments, argument_count));
  if (call->parent) {
    TN_TRY(tn_check_need(call));
  }
  TN_TRY(tn_bind_outputs(call));
  TN_TRY(tn_check_overlaps(call));
  TN_TRY(tn_choose_device(call));
  TN_TRY(tn_choose_kernel(call));
  const int64_t start = call->fallback_reason && call->op->runtime->trace ? tn_nanoseconds() : 0;
  TN_TRY(tn_launch(call));
  TN_TRY(tn_deliver_outputs(call));
  if (start) {
    tn_trace_fallback(call, start);
  }
  return TENON_OK;
}

static void release_operands(const tn_operands *list) {
  for (const tn_operand *operand = list->first; operand; operand = operand->next) {
    if (operand->own || operand->made) {
      tenon_tensor_release(operand->own);
      tenon_tensor_release(operand->made);
    }
  }
}

tenon_status tn_call_within(const tn_call *parent, const tenon_op *op, const tenon_value *arguments,
                            size_t argument_count, tenon_value *outputs,
                            const tenon_options *options) {
  tn_call call;
  call.op = op;
  call.parent = parent;
  call.is_derived = false;
  call.is_fallback = parent && parent->is_fallback;
  call.options = (tenon_options){0};
  if (options) {
    TN_TRY(tn_check_struct("options", options, TN_SIZE_THROUGH(tenon_options, stream)));
    tn_struct_read(&call.options, sizeof call.options, options);
    TN_TRY(tn_check_flags("options", call.options.flags,
                          TENON_CALL_IN_PLACE | TENON_CALL_NO_FALLBACK));
  }
  call.results = outputs;
  call.inputs = (tn_operands){NULL, &call.inputs.first, 0};
  call.outputs = (tn_operands){NULL, &call.outputs.first, 0};
  call.scratch = NULL;
  call.beyond_cpu = false;
  call.kernel = NULL;
  call.fallback_reason = NULL;
  call.arena = (tn_arena){call.arena_start, sizeof call.arena_start, NULL};

  const tenon_status status = run(&call, arguments, argument_count);
  if (status != TENON_OK) {
    tn_set_error("%s: %s", op->schema.name, tenon_last_error());
  }
  release_operands(&call.inputs);
  release_operands(&call.outputs);
  for (const tn_scratch *scratch = call.scratch; scratch; scratch = scratch->next) {
    tn_storage_release(scratch->storage);
  }
  if (call.arena.chunks) {
    tn_arena_free(&call.arena);
  }
  return status;
}

tenon_status tenon_call(const tenon_op *op, const tenon_value *arguments, size_t argument_count,
                        tenon_value *outputs, size_t output_count, const tenon_options *options) {
  TN_REQUIRE(op);
  TN_REQUIRE(outputs);
  if (output_count != (size_t)op->schema.output_count) {
    return tn_invalid("%s: output_count is %zu, but the op has %d", op->schema.name, output_count,
                      op->schema.output_count);
  }
  return tn_call_within(NULL, op, arguments, argument_count, outputs, options);
}
