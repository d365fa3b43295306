#include "call.h"

typedef struct held {
  struct held *next;
  tensor reference;
} held;

tensor *hold(call *c) {
  held *entry = TAKE(&c->memory, 1, held);
  entry->next = c->held;
  c->held = entry;
  return &entry->reference;
}

void call_end(call *c) {
  for (; c->held; c->held = c->held->next) {
    tenon_tensor_release(c->held->reference);
  }
  arena_free(&c->memory);
}

/* Runs share the slots of constants, which are therefore never written. */
static slot *slot_of(call *c, size_t i) {
  value *v = input_of(c->node, i);
  return !v ? NULL : v->initializer ? &v->constant : &c->slots[v->id];
}

tensor if_on_host(call *c, size_t i) {
  const slot *s = slot_of(c, i);
  return s ? s->host : NULL;
}

tensor peek(call *c, size_t i) {
  const slot *s = slot_of(c, i);
  return !s ? NULL : s->host ? s->host : s->device;
}

static tensor plain_on_host(call *c, tensor x) {
  tensor *copy = hold(c);
  must(tenon_tensor_to(x, c->on->cpu, copy));
  return *copy;
}

tensor on_host(call *c, size_t i) {
  const slot *s = slot_of(c, i);
  return !s ? NULL : s->host ? s->host : plain_on_host(c, s->device);
}

tensor input(call *c, size_t i) {
  slot *s = slot_of(c, i);
  if (!s || c->node->on_host) {
    return on_host(c, i);
  }
  if (!s->device) {
    must(tenon_tensor_to(s->host, c->on->device, &s->device));
  }
  const bool widens = (c->node->row->flags & WIDENS) && is_half(tenon_tensor_dtype(s->device));
  return widens ? converted(c, s->device, TENON_FLOAT32) : s->device;
}

tensor required(call *c, size_t i) {
  tensor x = input(c, i);
  if (!x) {
    reject("input %zu is absent, but the op needs it", i);
  }
  return x;
}

tenon_value operand(call *c, size_t i, tensor other) {
  tensor x = if_on_host(c, i);
  return tenon_tensor_count(x) == 1 && tenon_tensor_rank(x) <= tenon_tensor_rank(other)
             ? as_scalar(scalar_of(x))
             : as_tensor(input(c, i));
}

tenon_ints ints_of(call *c, tensor host) {
  const int64_t count = tenon_tensor_count(host);
  const tenon_dtype dtype = tenon_tensor_dtype(host);
  if (!count) {
    return (tenon_ints){0};
  }
  if (dtype != TENON_INT64 && dtype != TENON_INT32) {
    reject("an input has dtype %s, but it must be int32 or int64", tenon_dtype_name(dtype));
  }
  void *data;
  must(tenon_tensor_data(plain_on_host(c, host), &data));
  if (dtype == TENON_INT64) {
    return (tenon_ints){data, count};
  }
  int64_t *items = TAKE(&c->memory, (size_t)count, int64_t);
  for (int64_t i = 0; i < count; i++) {
    items[i] = ((const int32_t *)data)[i];
  }
  return (tenon_ints){items, count};
}

tenon_ints ints_from(call *c, const char *attribute_name, size_t i) {
  return input_of(c->node, i) ? ints_of(c, on_host(c, i)) : attribute_ints(c->node, attribute_name);
}

int64_t int_from(call *c, size_t i, int64_t otherwise) {
  tenon_scalar scalar = tenon_scalar_int(otherwise);
  if (input_of(c->node, i)) {
    must(tenon_scalar_cast(scalar_of(on_host(c, i)), TENON_INT64, &scalar));
  }
  return scalar.as.int64;
}

void give(call *c, size_t i, tensor result) {
  const value *v = output_of(c->node, i);
  if (v) {
    slot *s = &c->slots[v->id];
    *(c->node->on_host ? &s->host : &s->device) =
        tenon_tensor_retain(converted(c, result, v->dtype));
  }
}

tensor apply(call *c, const tenon_op *op, tensor results[3], const tenon_value *arguments,
             size_t count) {
  const tenon_options options = {sizeof options, 0, c->node->on_host ? c->on->cpu : NULL,
                                 c->node->on_host ? NULL : c->stream};
  const size_t result_count = (size_t)tenon_op_schema(op)->output_count;
  tenon_value outputs[3];
  tensor *made[3];
  for (size_t i = 0; i < result_count; i++) {
    outputs[i] = as_tensor(results[i]);
    made[i] = results[i] ? &results[i] : hold(c);
  }
  must(tenon_call(op, arguments, count, outputs, result_count, &options));
  for (size_t i = 0; i < result_count; i++) {
    results[i] = *made[i] = outputs[i].as.tensor;
  }
  return results[0];
}

tensor converted(call *c, tensor x, tenon_dtype dtype) {
  return !x || tenon_tensor_dtype(x) == dtype ? x : OP(cast, x, dtype);
}

tensor copied(call *c, tensor x) {
  const tenon_dtype dtype = tenon_tensor_dtype(x);
  if (!c->node->on_host && tenon_device_runs(c->on->ops[OP_cast], c->on->device, dtype)) {
    return OP(cast, x, dtype);
  }
  tensor copy = blank(c, (tenon_ints){tenon_tensor_shape(x), tenon_tensor_rank(x)}, dtype);
  must(tenon_tensor_copy(copy, x));
  return copy;
}

tensor joined(call *c, tensor *parts, size_t count, int64_t axis) {
  const tenon_value list = {TENON_KIND_TENSOR_LIST, .as.list = {parts, (int64_t)count}};
  return OP(concat, list, axis);
}

tensor counting(call *c, int64_t count) { return OP(arange, 0, count); }

tensor listed(call *c, tenon_dtype dtype, const void *items, int64_t count) {
  tensor *list = hold(c);
  must(tenon_tensor_from_host(c->on->runtime, dtype, 1, &count, items, list));
  return *list;
}

tensor blank(call *c, tenon_ints shape, tenon_dtype dtype) {
  tensor *made = hold(c);
  must(tenon_tensor_create(c->node->on_host ? c->on->cpu : c->on->device, dtype,
                           (int32_t)shape.count, shape.items, made));
  return *made;
}
