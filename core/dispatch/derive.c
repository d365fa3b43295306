#include "dispatch/derive.h"

#include "common/clock.h"
#include "dispatch/derivable.h"
#include "dispatch/describe.h"
#include "loader/registry.h"

_Noreturn static void fail(tn_derivation *d, tenon_status status) {
  d->status = status;
  longjmp(d->on_failure, 1);
}

void tn_must(tn_derivation *d, tenon_status status) {
  if (status != TENON_OK) {
    fail(d, status);
  }
}

/* So that holding all the outputs of one op cannot fail. */
static void make_room(tn_derivation *d) {
  if (d->held_count + TENON_MAX_OUTPUTS > d->held_capacity) {
    const size_t capacity = 2 * d->held_capacity + 4 * TENON_MAX_OUTPUTS;
    tenon_tensor **held = tn_arena_take(&d->call->arena, capacity * sizeof *held);
    if (!held) {
      fail(d, tn_no_memory());
    }
    d->held = d->held ? memcpy(held, d->held, d->held_count * sizeof *held) : held;
    d->held_capacity = capacity;
  }
}

tenon_tensor *tn_hold(tn_derivation *d, tenon_tensor *tensor) {
  d->held[d->held_count++] = tensor;
  make_room(d);
  return tensor;
}

void tn_release_since(tn_derivation *d, size_t mark) {
  while (d->held_count > mark) {
    tenon_tensor_release(d->held[--d->held_count]);
  }
}

tenon_tensor *tn_run(tn_derivation *d, const tenon_op *op, tenon_tensor *const *to,
                     const tenon_value *arguments, size_t count) {
  const tenon_options options = {sizeof options, d->call->options.flags & TENON_CALL_NO_FALLBACK,
                                 .stream = d->call->run_stream};
  const size_t output_count = (size_t)op->schema.output_count;
  tenon_value outputs[TENON_MAX_OUTPUTS];
  for (size_t i = 0; i < output_count; i++) {
    outputs[i] = (tenon_value){to[i] ? TENON_KIND_TENSOR : TENON_KIND_NONE, .as.tensor = to[i]};
  }
  tn_must(d, tn_call_within(d->call, op, arguments, count, outputs, &options));
  for (size_t i = 0; i < output_count; i++) {
    d->results[i] = outputs[i].as.tensor;
    if (!to[i]) {
      d->held[d->held_count++] = outputs[i].as.tensor;
    }
  }
  make_room(d);
  return d->results[0];
}

tenon_value tn_value_of(const tenon_arg *arg) {
  switch (arg->kind) {
  case TENON_KIND_TENSOR: return (tenon_value){arg->kind, .as.tensor = tn_tensor_of(arg)};
  case TENON_KIND_SCALAR: return (tenon_value){arg->kind, .as.scalar = arg->as.scalar};
  case TENON_KIND_INT: return (tenon_value){arg->kind, .as.integer = arg->as.integer};
  case TENON_KIND_INT_LIST: return (tenon_value){arg->kind, .as.ints = arg->as.ints};
  case TENON_KIND_STRING: return (tenon_value){arg->kind, .as.string = arg->as.string.text};
  case TENON_KIND_DTYPE: return (tenon_value){arg->kind, .as.dtype = arg->as.dtype};
  default: return (tenon_value){TENON_KIND_NONE};
  }
}

static tenon_tensor *cast(tn_derivation *d, tenon_tensor *to, tenon_tensor *from,
                          tenon_dtype dtype) {
  const tenon_value arguments[] = {{TENON_KIND_TENSOR, .as.tensor = from},
                                   {TENON_KIND_DTYPE, .as.dtype = dtype}};
  return tn_run(d, d->call->op->runtime->cast, &to, arguments, TN_COUNT(arguments));
}

static void run_in_float32(tn_derivation *d, const tenon_arg *in, const tenon_arg *out) {
  const tenon_op *op = d->call->op;
  const tenon_dtype key = d->call->key;
  tenon_value arguments[TENON_MAX_ARGUMENTS];
  for (int32_t i = 0; i < op->schema.argument_count; i++) {
    const uint32_t flags = op->arguments[i].spec.flags;
    tenon_value *value = &arguments[i];
    *value = tn_value_of(&in[i]);
    if (value->kind == TENON_KIND_TENSOR && value->as.tensor->view.dtype == key &&
        !(flags & TENON_PARAM_SHAPE_ONLY)) {
      value->as.tensor = cast(d, NULL, value->as.tensor, TENON_FLOAT32);
    } else if (value->kind == TENON_KIND_SCALAR && value->as.scalar.dtype == key) {
      tn_must(d, tenon_scalar_cast(value->as.scalar, TENON_FLOAT32, &value->as.scalar));
    } else if (value->kind == TENON_KIND_DTYPE && (flags & TENON_PARAM_KEY)) {
      value->as.dtype = TENON_FLOAT32;
    }
  }
  const int32_t count = op->schema.output_count;
  tenon_tensor *wide[TENON_MAX_OUTPUTS] = {NULL};
  for (int32_t i = 0; i < count; i++) {
    wide[i] = d->call->shapes[i].dtype == key ? NULL : tn_tensor_of(&out[i]);
  }
  tn_run(d, op, wide, arguments, (size_t)op->schema.argument_count);
  memcpy(wide, d->results, sizeof wide);
  for (int32_t i = 0; i < count; i++) {
    if (d->call->shapes[i].dtype == key) {
      cast(d, tn_tensor_of(&out[i]), wide[i], key);
    }
  }
}

static void attempt(tn_derivation *d) {
  if (setjmp(d->on_failure) == 0) {
    const tn_call *call = d->call;
    make_room(d);
    (tn_is_widened(call->op, call->key) ? run_in_float32 : call->op->builtin->derive)(d, call->in,
                                                                                      call->out);
  }
}

tenon_status tn_derive(tn_call *call) {
  const int64_t start = call->op->runtime->trace ? tn_nanoseconds() : 0;
  tn_derivation d = {.call = call};
  attempt(&d);
  tn_release_since(&d, 0);
  if (start && d.status == TENON_OK) {
    tn_trace_derived(call, start);
  }
  return d.status;
}

tenon_status tn_copy_by_kernel(tenon_tensor *to, tenon_tensor *from, tenon_stream *stream) {
  const tenon_op *op = to->device->runtime->cast;
  const tn_slot *slot = &to->device->slots[tn_slot_index(op, tn_dtype_index(to->view.dtype))];
  const tn_kernel *kernel = slot->by_layout[TENON_LAYOUT_VIEWS];
  /* Were it to decline, a kernel of another layout would need this very copy first. */
  const bool has_other = slot->by_layout[TENON_LAYOUT_ANY] || slot->by_layout[TENON_LAYOUT_STRIDED];
  if (!kernel || (kernel->spec.supports && has_other) || op->denied ||
      tn_overlaps_itself(&to->view)) {
    return TENON_UNSUPPORTED;
  }
  const tenon_value arguments[] = {{TENON_KIND_TENSOR, .as.tensor = from},
                                   {TENON_KIND_DTYPE, .as.dtype = to->view.dtype}};
  tenon_value output = {TENON_KIND_TENSOR, .as.tensor = to};
  const tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, .stream = stream};
  return tenon_call(op, arguments, TN_COUNT(arguments), &output, 1, &options);
}
