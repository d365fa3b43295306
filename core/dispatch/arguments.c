#include "dispatch/arguments.h"

#include "base/scalar.h"
#include "base/value.h"
#include "device/backend.h"
#include "dispatch/broadcast.h"
#include "tensor/copy.h"
#include "tensor/indices.h"
#include "tensor/selected_rows.h"

tn_text tn_operand_name(const tn_operand *operand) {
  tn_text text = {""};
  tn_text_add(&text, "%s", operand->param->spec.name);
  if (operand->position >= 0) {
    tn_text_add(&text, "[%lld]", (long long)operand->position);
  }
  return text;
}

/* Gives the operand a temporary copy on the CPU, unless it is plain there already. */
static tenon_status bring_to_host(tn_call *call, tn_operand *operand) {
  tenon_device *cpu;
  TN_TRY(tn_cpu_device(call->op->runtime, &cpu));
  if (!tn_is_plain_on(operand->given, cpu)) {
    TN_TRY(tn_tensor_clone(operand->given, cpu, NULL, &operand->own));
    *operand->view_place = &operand->own->view;
  }
  return TENON_OK;
}

static inline tenon_status bind_tensor(tn_call *call, const tn_param *param, int64_t position,
                                       const tenon_view **view_place, tenon_tensor *tensor,
                                       tn_operand **out_operand) {
  TN_TRY(tn_operand_add(call, &call->inputs, param, position, view_place, tensor, out_operand));
  tn_operand *operand = *out_operand;
  if (tensor && (param->spec.flags & TENON_PARAM_SHAPE_ONLY)) {
    return TENON_OK;
  }
  if (!tensor || !tensor->storage) {
    return tn_invalid("%s is %s, but the op needs a tensor%s", tn_operand_name(operand).chars,
                      tensor ? "shape-only" : "NULL", tensor ? " with elements" : "");
  }
  TN_TRY(tn_note_device(call, operand));
  return param->spec.flags & TENON_PARAM_HOST ? bring_to_host(call, operand) : TENON_OK;
}

static tenon_status read_one_element(const char *name, tenon_tensor *tensor, tenon_arg *arg) {
  if (!tensor || !tensor->storage) {
    return tn_invalid("%s is %s, but it must be a tensor of one element", name,
                      tensor ? "shape-only" : "NULL");
  }
  if (tensor->view.count != 1) {
    return tn_invalid("%s has shape %s, but it must have exactly one element", name,
                      tn_view_text(&tensor->view).chars);
  }
  arg->kind = TENON_KIND_SCALAR;
  arg->as.scalar = (tenon_scalar){tensor->view.dtype, 0, {{0}}};
  return tenon_tensor_read(tensor, arg->as.scalar.as.bytes, tenon_tensor_bytes(tensor));
}

static tenon_status check_list(const char *name, const void *items, int64_t count) {
  if (count < 0 || count > TENON_MAX_LIST) {
    return tn_invalid("%s has %lld entries, but a list has from 0 to %d", name, (long long)count,
                      TENON_MAX_LIST);
  }
  return count && !items
             ? tn_invalid("%s has %lld entries, but its items are NULL", name, (long long)count)
             : TENON_OK;
}

static tenon_status bind_list(tn_call *call, const tn_param *param, tenon_list list,
                              tenon_arg *arg) {
  TN_TRY(check_list(param->spec.name, list.items, list.count));
  if (!list.count && (param->spec.flags & TENON_PARAM_KEY)) {
    return tn_invalid("%s is an empty list, but it needs at least one tensor", param->spec.name);
  }
  const tenon_view **views = tn_arena_take(&call->arena, (size_t)list.count * sizeof *views);
  if (!views) {
    return tn_no_memory();
  }
  arg->as.list.items = views;
  arg->as.list.count = list.count;
  for (int64_t i = 0; i < list.count; i++) {
    tn_operand *operand;
    TN_TRY(bind_tensor(call, param, i, &views[i], list.items[i], &operand));
  }
  return TENON_OK;
}

static tenon_status bind_rows(tn_call *call, const tn_param *param, tenon_selected_rows *selected,
                              tenon_arg *arg) {
  if (!selected) {
    return tn_invalid("%s is NULL, but the op needs a SelectedRows", param->spec.name);
  }
  for (int32_t i = 0; i < call->op->schema.output_count; i++) {
    if (call->results[i].kind == TENON_KIND_SELECTED_ROWS && call->results[i].as.rows == selected) {
      return tn_invalid("%s is also the output %s, but the op cannot work in place",
                        param->spec.name, call->op->outputs[i].spec.name);
    }
  }
  tenon_rows_view *view = tn_arena_take(&call->arena, sizeof *view);
  if (!view) {
    return tn_no_memory();
  }
  arg->as.rows = view;
  TN_TRY(tn_rows_view(param->spec.name, selected, param->spec.flags & TENON_PARAM_GROUPED,
                      &call->arena, view));
  tn_operand *operand;
  return bind_tensor(call, param, -1, &view->value, selected->value, &operand);
}

static tenon_status bind_string(const tn_param *param, const tenon_value *value, tenon_arg *arg) {
  int64_t choice = -1;
  if (value->kind == TENON_KIND_INT) {
    choice = value->as.integer;
    if (choice < 0 || choice >= param->choice_count) {
      return tn_invalid("%s is %lld, but it must be from 0 to %d, for %s", param->spec.name,
                        (long long)choice, param->choice_count - 1, param->spec.choices);
    }
  } else if (!value->as.string) {
    return tn_invalid("%s is NULL, but it must be a string", param->spec.name);
  } else if (param->choices) {
    TN_TRY(tn_param_choose(param, value->as.string, &choice));
  }
  arg->as.string.choice = choice;
  arg->as.string.text = choice < 0 ? value->as.string : param->choices[choice];
  return TENON_OK;
}

static tenon_status check_dtype(const char *name, const char *verb, tenon_dtype dtype) {
  return tn_dtype_index(dtype) >= 0
             ? TENON_OK
             : tn_invalid("%s %s %s, but the dtypes are %s", name, verb, tn_dtype_text(dtype).chars,
                          tn_dtype_mask_text(~0U).chars);
}

static tenon_status bind(tn_call *call, int32_t index, const tenon_value *value) {
  const tn_param *param = &call->op->arguments[index];
  const char *name = param->spec.name;
  tenon_arg *arg = &call->in[index];
  arg->kind = param->spec.kind;
  arg->reserved = 0;
  if ((param->spec.flags & TENON_PARAM_OR_NUMBER) &&
      (value->kind == TENON_KIND_SCALAR || value->kind == TENON_KIND_INT)) {
    arg->kind = TENON_KIND_SCALAR;
  }
  call->input_of[index] = NULL;
  if (value->kind != arg->kind &&
      !(value->kind == TENON_KIND_INT && (arg->kind == TENON_KIND_SCALAR || param->choices))) {
    if (value->kind != TENON_KIND_NONE) {
      return tn_invalid("%s is %s, but it must be %s", name, tn_kind_text(value->kind),
                        tn_kind_text(arg->kind));
    }
    *arg = (tenon_arg){.kind = TENON_KIND_NONE};
    return param->spec.flags & TENON_PARAM_OPTIONAL
               ? TENON_OK
               : tn_invalid("%s is missing; it must be %s", name, tn_kind_text(param->spec.kind));
  }
  switch (arg->kind) {
  case TENON_KIND_TENSOR:
    return param->spec.flags & TENON_PARAM_ONE_ELEMENT
               ? read_one_element(name, value->as.tensor, arg)
               : bind_tensor(call, param, -1, &arg->as.tensor, value->as.tensor,
                             &call->input_of[index]);
  case TENON_KIND_TENSOR_LIST: return bind_list(call, param, value->as.list, arg);
  case TENON_KIND_SELECTED_ROWS: return bind_rows(call, param, value->as.rows, arg);
  case TENON_KIND_SCALAR:
    arg->as.scalar =
        value->kind == TENON_KIND_INT ? tenon_scalar_int(value->as.integer) : value->as.scalar;
    return check_dtype(name, "has dtype", arg->as.scalar.dtype);
  case TENON_KIND_INT: arg->as.integer = value->as.integer; return TENON_OK;
  case TENON_KIND_INT_LIST:
    arg->as.ints = value->as.ints;
    return check_list(name, value->as.ints.items, value->as.ints.count);
  case TENON_KIND_STRING: return bind_string(param, value, arg);
  default: arg->as.dtype = value->as.dtype; return check_dtype(name, "is", value->as.dtype);
  }
}

static bool same_scalar(tenon_scalar a, tenon_scalar b) {
  const tenon_dtype common = a.dtype == b.dtype ? a.dtype : TENON_COMPLEX128;
  return tenon_scalar_cast(a, common, &a) == TENON_OK &&
         tenon_scalar_cast(b, common, &b) == TENON_OK &&
         memcmp(a.as.bytes, b.as.bytes, sizeof a.as.bytes) == 0;
}

static bool is_default(const tn_param *param, const tenon_arg *arg) {
  const tenon_value *preset = &param->preset;
  if (preset->kind == TENON_KIND_NONE) {
    return arg->kind == TENON_KIND_NONE;
  }
  switch (arg->kind) {
  case TENON_KIND_SCALAR: return same_scalar(arg->as.scalar, preset->as.scalar);
  case TENON_KIND_INT: return arg->as.integer == preset->as.integer;
  case TENON_KIND_INT_LIST:
    return arg->as.ints.count == preset->as.ints.count &&
           (!arg->as.ints.count || memcmp(arg->as.ints.items, preset->as.ints.items,
                                          (size_t)arg->as.ints.count * sizeof(int64_t)) == 0);
  case TENON_KIND_STRING:
    return param->choices ? arg->as.string.choice == preset->as.integer
                          : strcmp(arg->as.string.text, preset->as.string) == 0;
  default: return arg->as.dtype == preset->as.dtype;
  }
}

static tenon_dtype dtype_of(const tenon_arg *arg) {
  switch (arg->kind) {
  case TENON_KIND_TENSOR: return arg->as.tensor->dtype;
  case TENON_KIND_TENSOR_LIST: return arg->as.list.items[0]->dtype;
  case TENON_KIND_SELECTED_ROWS: return arg->as.rows->value->dtype;
  case TENON_KIND_SCALAR: return arg->as.scalar.dtype;
  default: return arg->as.dtype;
  }
}

tenon_status tn_bind_arguments(tn_call *call, const tenon_value *values, size_t count) {
  const tenon_op *op = call->op;
  const int32_t total = op->schema.argument_count;
  if (count > (size_t)total || (count && !values)) {
    return tn_invalid("argument_count is %zu%s, but the op takes up to %d", count,
                      values ? "" : " with NULL arguments", total);
  }
  uint32_t flags = 0;
  call->arguments_needed = 0;
  for (int32_t i = 0; i < total; i++) {
    const tn_param *param = &op->arguments[i];
    TN_TRY(bind(call, i, (size_t)i < count && values[i].kind ? &values[i] : &param->preset));
    flags |= param->spec.flags;
    if (i >= op->first_release_arguments && !is_default(param, &call->in[i])) {
      call->arguments_needed = i + 1;
    }
  }
  const int32_t key_argument = op->is_elementwise ? tn_key_operand(call) : op->key_argument;
  call->key = dtype_of(&call->in[key_argument]);
  call->key_index = tn_dtype_index(call->key);
  if (!(op->dtypes >> call->key_index & 1)) {
    const tenon_param *key = &op->arguments[key_argument].spec;
    return tn_invalid("%s %s %s, but the op has a meaning only for %s", key->name,
                      key->kind == TENON_KIND_DTYPE ? "is" : "has dtype",
                      tenon_dtype_name(call->key), tn_dtype_mask_text(op->dtypes).chars);
  }
  for (int32_t i = 0; (flags & TENON_PARAM_CAST) && i < total; i++) {
    const tenon_param *spec = &op->arguments[i].spec;
    tenon_scalar *scalar = &call->in[i].as.scalar;
    if ((spec->flags & TENON_PARAM_CAST) && call->in[i].kind == TENON_KIND_SCALAR) {
      TN_TRY(tn_scalar_cast(spec->name, *scalar, call->key, scalar));
    }
  }
  return op->is_elementwise ? tn_check_operands(call, key_argument) : TENON_OK;
}

tenon_status tn_check_call_indices(tn_call *call) {
  const tn_index_rule *rule = &call->op->indices;
  const tn_operand *operand = call->input_of[rule->argument];
  tenon_device *cpu;
  tenon_tensor *indices;
  TN_TRY(tn_cpu_device(call->op->runtime, &cpu));
  TN_TRY(tenon_tensor_to(operand->given, cpu, &indices));
  const tenon_status status =
      tn_check_indices(operand->param->spec.name, &indices->view, rule->limit(call->in));
  tenon_tensor_release(indices);
  return status;
}
