#include "dispatch/describe.h"

#include <unistd.h>

#include "common/clock.h"
#include "device/trace.h"
#include "dispatch/arguments.h"

static tn_text shapes_text(const tn_operands *list) {
  tn_text text = {""};
  int shown = 0;
  for (const tn_operand *operand = list->first; operand && shown < 8; operand = operand->next) {
    const tenon_tensor *tensor = tn_operand_tensor(operand);
    if (tensor) {
      tn_text_add(&text, "%s%s %s", shown++ ? ", " : "", tn_operand_name(operand).chars,
                  tn_view_text(&tensor->view).chars);
    }
  }
  if (list->count > 8) {
    tn_text_add(&text, ", ... (%zu in all)", list->count);
  }
  return text;
}

#define DETAILS(stream)                                                                            \
  "device", (stream)->device->name, "dtype", tenon_dtype_name(call->key), "inputs", inputs.chars,  \
      "outputs", outputs.chars

void tn_trace_kernel(const tn_call *call, tn_timer timer, tenon_status status) {
  const tn_text inputs = shapes_text(&call->inputs);
  const tn_text outputs = shapes_text(&call->outputs);
  const char *const details[] = {DETAILS(call->run_stream), NULL};
  tn_timer_stop(call->run_stream, timer, status == TENON_OK ? "kernel" : NULL,
                call->op->schema.name, details);
}

void tn_trace_fallback(const tn_call *call, int64_t start) {
  const tn_text inputs = shapes_text(&call->inputs);
  const tn_text outputs = shapes_text(&call->outputs);
  const char *const details[] = {DETAILS(call->stream), "reason", call->fallback_reason, NULL};
  tn_trace_event(call->op->runtime, "fallback", call->op->schema.name,
                 (tn_trace_times){start, tn_nanoseconds(), gettid()}, details);
}

void tn_trace_derived(const tn_call *call, int64_t start) {
  const tn_text inputs = shapes_text(&call->inputs);
  const tn_text outputs = shapes_text(&call->outputs);
  const char *const details[] = {DETAILS(call->run_stream), NULL};
  const bool only_queued = call->run_stream->device->driver->record_event != NULL;
  tn_trace_event(call->op->runtime, "derived", call->op->schema.name,
                 (tn_trace_times){start, tn_nanoseconds(), gettid(), only_queued}, details);
}
