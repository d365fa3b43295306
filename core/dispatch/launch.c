#include "dispatch/launch.h"

#include "common/clock.h"
#include "device/trace.h"
#include "dispatch/arguments.h"
#include "tensor/copy.h"

static tenon_status stage_input(tn_call *call, tn_operand *input) {
  const tenon_tensor *given = input->given;
  tenon_device *device = call->run_stream->device;
  const bool takes_strides = call->kernel->spec.layout == TENON_LAYOUT_STRIDED &&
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
  const tn_operand *input = call->input_of[output->param->in_place];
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
  if (output->given && (!call->kernel || tn_is_plain_on(output->given, device))) {
    const bool shares =
        call->kernel && output->is_in_place && !call->input_of[output->param->in_place]->own;
    *output->view_place = &output->given->view;
    return shares ? share_memory(call, output) : TENON_OK;
  }
  if (shape->rank != TENON_RANK_UNKNOWN) {
    TN_TRY(tenon_tensor_create(device, shape->dtype, shape->rank, shape->shape, &output->own));
    *output->view_place = &output->own->view;
  }
  return TENON_OK;
}

/* Before the kernel, and again if the stream was drained on the way. The second time, a failure
 * that the drain found must stay on the outputs. */
static tenon_status mark_uses(tn_call *call, bool again) {
  tenon_stream *stream = call->run_stream;
  for (const tn_operand *input = call->inputs.first; input; input = input->next) {
    if (tn_operand_is_on_device(input)) {
      const tenon_status status = tn_stream_use(stream, tn_operand_tensor(input)->storage, TN_READ);
      if (status != TENON_OK) {
        return tn_fail(status, "%s: %s", tn_operand_name(input).chars, tenon_last_error());
      }
    }
  }
  for (const tn_operand *output = call->outputs.first; output; output = output->next) {
    const tenon_tensor *tensor = tn_operand_tensor(output);
    if (tensor) {
      const bool whole = !again && !output->is_in_place;
      TN_TRY(
          tn_stream_use(stream, tensor->storage, whole ? tn_write_access(tensor) : TN_WRITE_PART));
    }
  }
  for (const tn_scratch *scratch = call->scratch; scratch; scratch = scratch->next) {
    TN_TRY(tn_stream_use(stream, scratch->storage, TN_WRITE_PART));
  }
  return TENON_OK;
}

static tenon_status run_kernel(tn_call *call) {
  tenon_stream *stream = call->run_stream;
  const tn_kernel *kernel = call->kernel;
  const bool asynchronous = stream->device->asynchronous;
  const uint64_t waits = asynchronous ? stream->waits : 0;
  if (asynchronous) {
    TN_TRY(mark_uses(call, false));
  }
  const int64_t start = call->op->runtime->trace ? tn_nanoseconds() : 0;
  tenon_context *ctx = tn_stream_context(&call->context, stream, kernel->plugin);
  ctx->user_data = kernel->spec.user_data;
  call->context.arena = &call->arena;
  call->context.launching = call;
  tenon_status status = kernel->spec.run(ctx, call->in, call->out);
  if (asynchronous && stream->waits != waits) {
    /* A failure after the first drain belongs to no epoch of the outputs, so the call takes it. */
    const tenon_status marked =
        stream->unreported ? tn_stream_report(stream) : mark_uses(call, true);
    if (marked != TENON_OK) {
      tn_stream_drain(stream);
      if (status == TENON_OK) {
        return marked;
      }
    }
  }
  if (start && status == TENON_OK) {
    tn_stream_drain(stream);
    tn_call_trace(call, "kernel", start);
  }
  /* Only `supports` may decline. Past it, the outputs may be half written. */
  return tn_driver_result(&call->context,
                          status == TENON_UNSUPPORTED ? TENON_DEVICE_ERROR : status);
}

tenon_status tn_launch(tn_call *call) {
  tenon_device *device = call->run_stream->device;
  /* A CPU kernel checks indices as it reads them, which a pass of their own would slow. */
  const tn_index_rule *rule = &call->op->indices;
  if (rule->limit && (!call->kernel ||
                      (!device->is_cpu && call->input_of[rule->argument]->given->device->is_cpu))) {
    TN_TRY(tn_check_call_indices(call));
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
  TN_TRY(tn_device_enter(device));
  const tenon_status status = run_kernel(call);
  tn_device_leave(device);
  TN_TRY(status);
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
  TN_TRY(tn_storage_create(call->run_stream->device, bytes, &scratch->storage));
  scratch->next = call->scratch;
  call->scratch = scratch;
  *out_memory = (tenon_memory){scratch->storage->handle, 0};
  return tn_stream_use(call->run_stream, scratch->storage, TN_WRITE_ALL);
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
  TN_TRY(tenon_tensor_create(call->run_stream->device, output->shape->dtype, rank, shape,
                             &output->own));
  *out_view = &output->own->view;
  return tn_stream_use(call->run_stream, output->own->storage, TN_WRITE_ALL);
}

static tn_text shapes_text(const tn_operands *list) {
  tn_text text = {""};
  int shown = 0;
  for (const tn_operand *operand = list->first; operand && shown < 8; operand = operand->next) {
    const tenon_tensor *tensor = tn_operand_tensor(operand);
    if (tensor && operand->param->spec.name[0]) {
      tn_text_add(&text, "%s%s %s", shown++ ? ", " : "", tn_operand_name(operand).chars,
                  tn_view_text(&tensor->view).chars);
    }
  }
  if (list->count > 8) {
    tn_text_add(&text, ", ... (%zu in all)", list->count);
  }
  return text;
}

void tn_call_trace(const tn_call *call, const char *category, int64_t start) {
  const bool whole_fallback = strcmp(category, "fallback") == 0;
  const tn_text inputs = shapes_text(&call->inputs);
  const tn_text outputs = shapes_text(&call->outputs);
  const char *const details[] = {"device",
                                 (whole_fallback ? call->stream : call->run_stream)->device->name,
                                 "dtype",
                                 tenon_dtype_name(call->key),
                                 "inputs",
                                 inputs.chars,
                                 "outputs",
                                 outputs.chars,
                                 whole_fallback ? "reason" : NULL,
                                 call->fallback_reason,
                                 NULL};
  tn_trace_event(call->op->runtime, category, call->op->schema.name, start, details);
}
