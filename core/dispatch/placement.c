#include "dispatch/placement.h"

#include "device/backend.h"
#include "dispatch/arguments.h"
#include "dispatch/derivable.h"
#include "dispatch/fallback.h"
#include "loader/registry.h"

/* Keeps in `holder` the first of the call's tensors that is on a device other than the CPU. */
static tenon_status find_holder(const tn_operands *list, const tn_operand **holder) {
  for (const tn_operand *operand = list->first; operand; operand = operand->next) {
    if (!operand->given || !tn_operand_is_on_device(operand) || operand->given->device->is_cpu) {
      continue;
    }
    if (!*holder) {
      *holder = operand;
    } else if ((*holder)->given->device != operand->given->device) {
      return tn_invalid("%s is on %s and %s is on %s, but a call can use only one device besides "
                        "the CPU; move one of them",
                        tn_operand_name(*holder).chars, (*holder)->given->device->name,
                        tn_operand_name(operand).chars, operand->given->device->name);
    }
  }
  return TENON_OK;
}

tenon_status tn_choose_device(tn_call *call) {
  const tn_operand *holder = NULL;
  if (call->beyond_cpu) {
    TN_TRY(find_holder(&call->inputs, &holder));
    TN_TRY(find_holder(&call->outputs, &holder));
  }
  tenon_stream *stream = call->options.stream;
  tenon_device *device = call->options.device ? call->options.device
                         : stream             ? stream->device
                                              : NULL;
  if (!device && holder) {
    device = holder->given->device;
  } else if (!device) {
    TN_TRY(tn_selected_device(call->op->runtime, &device));
  } else if (device->runtime != call->op->runtime) {
    return tn_invalid("the options name %s of another runtime than the op's", device->name);
  } else if (stream && stream->device != device) {
    return tn_invalid("the options name the device %s, but a stream of %s", device->name,
                      stream->device->name);
  } else if (holder && !device->is_cpu && holder->given->device != device) {
    return tn_invalid(
        "%s is on %s and the call is placed on %s, but a call can use only one device "
        "besides the CPU; move the tensor",
        tn_operand_name(holder).chars, holder->given->device->name, device->name);
  }
  call->device = device;
  call->stream = stream ? stream : &device->stream;
  call->run_stream = call->stream;
  return tn_device_check(device);
}

static bool needs_writing(const tn_operand *output) {
  if (output->given) {
    return output->given->view.count &&
           !(output->same_as && (output->param->spec.flags & TENON_PARAM_SAME_BYTES));
  }
  for (int32_t axis = 0; axis < output->shape->rank; axis++) {
    if (output->shape->shape[axis] == 0) {
      return false;
    }
  }
  return true;
}

static bool has_strided(const tn_operands *list) {
  const tn_operand *operand = list->first;
  while (operand &&
         (!operand->given || operand->given->dense || !tn_operand_is_on_device(operand))) {
    operand = operand->next;
  }
  return operand != NULL;
}

/* Why a device will not run the call. */
typedef struct refusal {
  tn_fallback_cause cause;
  tn_text reason;
} refusal;

TN_PRINTF(3)
static tenon_status refuse(refusal *why, tn_fallback_cause cause, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(why->reason.chars, sizeof why->reason.chars, format, values);
  va_end(values);
  why->cause = cause;
  return TENON_OK;
}

/* Sets call->kernel, or `why`. */
static tenon_status offer(tn_call *call, const tn_kernel *kernel, tenon_stream *stream,
                          refusal *why) {
  tenon_device *device = stream->device;
  if (kernel->spec.argument_count < call->arguments_needed) {
    return refuse(why, TN_DECLINED, "the kernel of %s predates the argument %s", device->name,
                  call->op->arguments[call->arguments_needed - 1].spec.name);
  }
  tenon_status status = TENON_OK;
  if (kernel->spec.supports) {
    const tenon_output_shape *shapes[TENON_MAX_OUTPUTS];
    for (int32_t i = 0; i < call->op->schema.output_count; i++) {
      shapes[i] = &call->shapes[i];
    }
    tn_stream_enter(stream);
    tenon_context *ctx = tn_stream_context(&call->context, stream, kernel->plugin);
    ctx->user_data = kernel->spec.user_data;
    ctx->output_shapes = shapes;
    call->context.arena = &call->arena;
    status = kernel->spec.supports(ctx, call->in);
    tn_stream_leave(stream);
  }
  if (status == TENON_UNSUPPORTED) {
    return refuse(why, TN_DECLINED, "%s declined: %s", device->name,
                  tn_context_reason(&call->context));
  }
  call->kernel = kernel;
  return tn_driver_result(&call->context, status);
}

/* Sets call->kernel, or `why`. */
static tenon_status look_up(tn_call *call, tenon_stream *stream, refusal *why) {
  const tenon_device *device = stream->device;
  const tn_slot *slot = &device->slots[tn_slot_index(call->op, call->key_index)];
  const bool takes_strides =
      slot->by_layout[TENON_LAYOUT_STRIDED] || slot->by_layout[TENON_LAYOUT_VIEWS];
  if (!slot->by_layout[TENON_LAYOUT_ANY] && !takes_strides) {
    return slot->withdrawn ? refuse(why, TN_WITHDRAWN, "%s withdrew its kernel: %s", device->name,
                                    slot->withdrawn)
                           : refuse(why, TN_NO_KERNEL, "%s has no kernel for it", device->name);
  }
  /* A later layout saves more copies, and an earlier one may be the faster on plain tensors. */
  const bool latest_first =
      takes_strides &&
      (call->op->is_elementwise || has_strided(&call->inputs) || has_strided(&call->outputs));
  for (int i = 0; i < TN_LAYOUT_COUNT && !call->kernel; i++) {
    const tn_kernel *kernel = slot->by_layout[latest_first ? TN_LAYOUT_COUNT - 1 - i : i];
    if (kernel) {
      TN_TRY(offer(call, kernel, stream, why));
    }
  }
  return TENON_OK;
}

static bool derive(tn_call *call, const tenon_device *device, bool heeds_deny_list) {
  static const tn_kernel dense_outputs = {.spec.layout = TENON_LAYOUT_STRIDED};
  static const tn_kernel any_outputs = {.spec.layout = TENON_LAYOUT_VIEWS};
  const tenon_op *op = call->op;
  call->is_derived = tn_can_derive(op, call->key, device->slots, heeds_deny_list);
  if (call->is_derived) {
    call->kernel = op->is_elementwise || op->builtin->writes_views ? &any_outputs : &dense_outputs;
  }
  return call->is_derived;
}

/* Sets call->kernel, or `why`. The CPU is everyone's fallback: the deny list binds it only if it is
 * the selected backend, and when it stands in for another device it derives what it must. */
static tenon_status choose(tn_call *call, tenon_stream *stream, refusal *why) {
  const tenon_op *op = call->op;
  const tn_derive_policy policy =
      call->is_fallback ? TN_DERIVE_MISSING : op->runtime->derive_policy;
  const bool heeds_deny_list =
      !call->is_fallback && (!stream->device->is_cpu || tn_cpu_is_selected(op->runtime));
  if (heeds_deny_list && op->denied) {
    return refuse(why, TN_DENIED, "TENON_DENY_KERNELS keeps it off %s", stream->device->name);
  }
  if (policy == TN_DERIVE_ALWAYS && op->need_count &&
      derive(call, stream->device, heeds_deny_list)) {
    return TENON_OK;
  }
  TN_TRY(look_up(call, stream, why));
  if (!call->kernel && policy != TN_DERIVE_NEVER) {
    derive(call, stream->device, heeds_deny_list);
  }
  return TENON_OK;
}

static tenon_status fall_back(tn_call *call, const refusal *why) {
  tenon_runtime *runtime = call->op->runtime;
  const char *dtype = tenon_dtype_name(call->key);
  const char *reason = why->reason.chars;
  if (call->device->is_cpu) {
    return tn_fail(TENON_UNSUPPORTED, "cannot run for %s: %s", dtype, reason);
  }
  const bool by_option = call->options.flags & TENON_CALL_NO_FALLBACK;
  if (by_option || runtime->fallback_policy == TN_FALLBACK_ERROR) {
    return tn_fail(TENON_UNSUPPORTED, "cannot run for %s: %s, and %s forbids fallback to cpu",
                   dtype, reason, by_option ? "the call" : "TENON_FALLBACK=error");
  }
  tenon_device *cpu;
  refusal why_not;
  tenon_status status = tn_cpu_device(runtime, &cpu);
  if (status == TENON_OK) {
    call->is_fallback = true;
    status = choose(call, &cpu->stream, &why_not);
  }
  if (status != TENON_OK || !call->kernel) {
    return tn_fail(status ? status : TENON_UNSUPPORTED, "cannot run for %s: %s, and %s", dtype,
                   reason, status ? tenon_last_error() : why_not.reason.chars);
  }
  call->run_stream = &cpu->stream;
  call->fallback_reason = tn_arena_copy(&call->arena, reason);
  if (!call->fallback_reason) {
    return tn_no_memory();
  }
  return tn_fallback_record(call->op, call->key, call->device->backend, why->cause, reason);
}

tenon_status tn_choose_kernel(tn_call *call) {
  const tn_operand *output = call->outputs.first;
  while (output && !needs_writing(output)) {
    output = output->next;
  }
  if (!output) {
    return TENON_OK;
  }
  refusal why;
  why.cause = TN_NO_KERNEL;
  TN_TRY(choose(call, call->stream, &why));
  return call->kernel ? TENON_OK : fall_back(call, &why);
}
