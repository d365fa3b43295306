#include "dispatch/launch.h"

#include "common/clock.h"
#include "dispatch/arguments.h"
#include "dispatch/broadcast.h"
#include "dispatch/derive.h"
#include "dispatch/describe.h"
#include "dispatch/overlap.h"
#include "tensor/copy.h"

static tenon_status stage_input(tn_call *call, tn_operand *input) {
  const tenon_tensor *given = input->given;
  tenon_device *device = call->run_stream->device;
  const bool takes_strides = call->kernel->spec.layout != TENON_LAYOUT_ANY &&
                             input->param->spec.kind != TENON_KIND_SELECTED_ROWS;
  if (given->device == device && given->aligned && (given->dense || takes_strides) &&
      !input->needs_copy) {
    return TENON_OK;
  }
  TN_TRY(tn_tensor_clone(input->given, device, call->stream, &input->own));
  *input->view_place = &input->own->view;
  return TENON_OK;
}

/* Two wraps of one buffer may split its address differently between handle and offset, but a kernel
 * knows that it is in place by their being equal. */
static tenon_status share_memory(tn_call *call, const tn_operand *output) {
  const tn_operand *input = output->same_as;
  if ((*input->view_place)->memory.handle == output->given->view.memory.handle) {
    return TENON_OK;
  }
  tenon_view *view = tn_arena_take(&call->arena, sizeof *view);
  if (!view) {
    return tn_no_memory();
  }
  *view = **input->view_place;
  view->memory = output->given->view.memory;
  *input->view_place = view;
  return TENON_OK;
}

static tenon_status stage_output(tn_call *call, tn_operand *output) {
  const tenon_output_shape *shape = output->shape;
  tenon_device *device = call->run_stream->device;
  const tenon_tensor *given = output->given;
  if (given && (!call->kernel || tn_is_plain_on(given, device) ||
                (call->kernel->spec.layout == TENON_LAYOUT_VIEWS && given->device == device &&
                 given->aligned && tn_can_write_through(call, output)))) {
    *output->view_place = &given->view;
    return call->kernel && !call->is_derived && output->same_as && !output->same_as->own
               ? share_memory(call, output)
               : TENON_OK;
  }
  if (shape->rank != TENON_RANK_UNKNOWN) {
    TN_TRY(
        tn_tensor_create(call->run_stream, shape->dtype, shape->rank, shape->shape, &output->own));
    *output->view_place = &output->own->view;
  }
  return TENON_OK;
}

/* The inputs come first, so a use that is refused has its input's place among those on the device.
 */
static tenon_status list_uses(tn_call *call) {
  tn_use *uses =
      tn_arena_take(&call->arena, (call->inputs.count + call->outputs.count) * sizeof *uses);
  if (!uses) {
    return tn_no_memory();
  }
  size_t count = 0;
  for (const tn_operand *input = call->inputs.first; input; input = input->next) {
    if (tn_operand_is_on_device(input)) {
      uses[count++] = tn_read_of(tn_operand_tensor(input));
    }
  }
  for (const tn_operand *output = call->outputs.first; output; output = output->next) {
    if (tn_operand_tensor(output)) {
      uses[count++] = tn_write_of(tn_operand_tensor(output));
    }
  }
  /* Of a plugin's op, the core cannot tell whether it reads indices. */
  call->work = (tn_work){call->run_stream, uses, count,
                         .reads_indices = call->op->indices.limit || call->op->plugin,
                         .will_wait = call->kernel->spec.flags & TENON_KERNEL_WAITS};
  return TENON_OK;
}

static tenon_status begin(tn_call *call) {
  if (call->run_stream->device->asynchronous) {
    TN_TRY(list_uses(call));
  } else {
    call->work.stream = call->run_stream;
    call->work.use_count = 0;
    call->work.holds_host = false;
  }
  const tenon_status status = tn_work_begin(&call->work);
  size_t place = 0;
  for (const tn_operand *input = call->inputs.first;
       status && call->work.refused < call->work.use_count && input; input = input->next) {
    if (tn_operand_is_on_device(input) && place++ == call->work.refused) {
      return tn_fail(status, "%s: %s", tn_operand_name(input).chars, tenon_last_error());
    }
  }
  return status;
}

static tenon_status run_kernel(tn_call *call) {
  const tn_kernel *kernel = call->kernel;
  TN_TRY(begin(call));
  const tn_timer timer = tn_timer_start(call->run_stream);
  tenon_context *ctx = tn_stream_context(&call->context, call->run_stream, kernel->plugin);
  ctx->user_data = kernel->spec.user_data;
  call->context.arena = &call->arena;
  call->context.launching = call;
  const tenon_status status = kernel->spec.run(ctx, call->in, call->out);
  if (timer.start) {
    tn_trace_kernel(call, timer, status);
  }
  /* Only `supports` may decline. Past it, the outputs may be half written. */
  return tn_work_end(
      &call->work,
      tn_driver_result(&call->context, status == TENON_UNSUPPORTED ? TENON_DEVICE_ERROR : status));
}

tenon_status tn_launch(tn_call *call) {
  tenon_device *device = call->run_stream->device;
  /* A CPU kernel checks indices as it reads them, which a pass of their own would slow. */
  const tn_index_rule *rule = &call->op->indices;
  if (rule->limit && (!call->kernel ||
                      (!device->is_cpu && call->input_of[rule->argument]->given->device->is_cpu))) {
    TN_TRY(tn_check_call_indices(call));
  }
  const bool elementwise = call->kernel && !call->is_derived && call->op->is_elementwise;
  const bool merges = elementwise && call->kernel->spec.layout == TENON_LAYOUT_VIEWS;
  if (elementwise && !merges) {
    TN_TRY(tn_expand_operands(call));
  }
  for (tn_operand *input = call->inputs.first; call->kernel && input; input = input->next) {
    if (tn_operand_is_on_device(input)) {
      TN_TRY(stage_input(call, input));
    }
  }
  for (tn_operand *output = call->outputs.first; output; output = output->next) {
    TN_TRY(stage_output(call, output));
  }
  if (!call->kernel) {
    return TENON_OK;
  }
  if (merges) {
    TN_TRY(tn_merge_axes(call));
  }
  TN_TRY(call->is_derived ? tn_derive(call) : run_kernel(call));
  for (const tn_operand *output = call->outputs.first; output; output = output->next) {
    if (!tn_operand_tensor(output)) {
      return tn_fail(TENON_DEVICE_ERROR, "%s: the kernel never called allocate_output for %s",
                     device->name, output->param->spec.name);
    }
  }
  return TENON_OK;
}

tenon_status tn_call_scratch(tn_call *call, uint64_t bytes, tenon_memory *out_memory) {
  tn_scratch *scratch = tn_arena_take(&call->arena, sizeof *scratch);
  if (!scratch) {
    return tn_no_memory();
  }
  TN_TRY(tn_storage_create(call->run_stream, bytes, &scratch->storage));
  scratch->next = call->scratch;
  call->scratch = scratch;
  *out_memory = (tenon_memory){scratch->storage->handle, 0};
  return tn_work_add_output(&call->work, &scratch->storage->memory);
}

tenon_status tn_call_allocate_output(tn_call *call, int32_t index, int32_t rank,
                                     const int64_t *shape, const tenon_view **out_view) {
  tn_operand *output =
      index >= 0 && index < call->op->schema.output_count ? call->output_of[index] : NULL;
  if (!output || tn_operand_tensor(output)) {
    return tn_invalid("allocate_output: index is %d, but it must be an output of unknown rank that "
                      "has not been allocated",
                      index);
  }
  TN_TRY(tn_tensor_create(call->run_stream, output->shape->dtype, rank, shape, &output->own));
  *out_view = &output->own->view;
  return call->is_derived ? TENON_OK
                          : tn_work_add_output(&call->work, &output->own->storage->memory);
}
