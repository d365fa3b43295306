#include "dispatch/broadcast.h"

#include <tenon/views.h>

#include "base/scalar.h"

static bool has_flag(const tn_param *param, uint32_t flag) { return param->spec.flags & flag; }

int32_t tn_key_operand(const tn_call *call) {
  const tenon_op *op = call->op;
  for (int32_t i = 0;
       call->in[op->key_argument].kind == TENON_KIND_SCALAR && i < op->schema.argument_count; i++) {
    if (has_flag(&op->arguments[i], TENON_PARAM_OR_NUMBER) &&
        call->in[i].kind == TENON_KIND_TENSOR) {
      return i;
    }
  }
  return op->key_argument;
}

/* Rounding to a float is expected, but a number must not quietly lose its fraction or a part. */
static tenon_status convert_number(const char *name, tenon_scalar *number, tenon_dtype dtype) {
  const tenon_scalar given = *number;
  TN_TRY(tn_scalar_cast(name, given, dtype, number));
  const uint32_t code = tenon_dtype_code(dtype);
  const bool is_whole = code <= TN_CODE_UINT || code == TN_CODE_BOOL;
  if (given.dtype == dtype || code == TN_CODE_COMPLEX ||
      (!is_whole && tenon_dtype_code(given.dtype) != TN_CODE_COMPLEX)) {
    return TENON_OK;
  }
  tenon_scalar before;
  tenon_scalar after;
  TN_TRY(tn_scalar_cast(name, given, TENON_COMPLEX128, &before));
  TN_TRY(tn_scalar_cast(name, *number, TENON_COMPLEX128, &after));
  const double *parts = before.as.complex128;
  if (parts[1] != 0) {
    return tn_invalid("%s is %g%+gj, but it must be real, as the tensors are %s", name, parts[0],
                      parts[1], tenon_dtype_name(dtype));
  }
  return is_whole && parts[0] != after.as.complex128[0]
             ? tn_invalid("%s is %g, but it must be a value of %s, as the tensors are", name,
                          parts[0], tenon_dtype_name(dtype))
             : TENON_OK;
}

tenon_status tn_check_operands(tn_call *call, int32_t key_argument) {
  const tenon_op *op = call->op;
  for (int32_t i = 0; i < op->schema.argument_count; i++) {
    const char *name = op->arguments[i].spec.name;
    tenon_arg *arg = &call->in[i];
    if (!has_flag(&op->arguments[i], TENON_PARAM_OR_NUMBER)) {
      continue;
    }
    if (arg->kind == TENON_KIND_SCALAR) {
      TN_TRY(convert_number(name, &arg->as.scalar, call->key));
    } else if (arg->kind == TENON_KIND_TENSOR && arg->as.tensor->dtype != call->key) {
      return tn_invalid("%s has dtype %s, but it must have that of %s, which is %s", name,
                        tenon_dtype_name(arg->as.tensor->dtype),
                        op->arguments[key_argument].spec.name, tenon_dtype_name(call->key));
    }
  }
  return TENON_OK;
}

tenon_status tn_broadcast_shape(const tn_call *call, tenon_output_shape *shape) {
  for (const tn_operand *input = call->inputs.first; input; input = input->next) {
    const tenon_view *view = &input->given->view;
    if (has_flag(input->param, TENON_PARAM_BROADCAST) &&
        !tn_broadcast_with(&shape->rank, shape->shape, view->rank, view->shape)) {
      return tn_invalid("%s has shape %s, but it must broadcast with %s: from the last axis back, "
                        "extents must be equal or 1",
                        input->param->spec.name, tn_view_text(view).chars,
                        tn_shape_text(shape->rank, shape->shape).chars);
    }
  }
  return TENON_OK;
}

static tenon_status add_number(tn_call *call, int32_t index) {
  tenon_arg *arg = &call->in[index];
  const tenon_scalar number = arg->as.scalar;
  arg->kind = TENON_KIND_TENSOR;
  TN_TRY(tn_operand_add(call, &call->inputs, &call->op->arguments[index], -1, &arg->as.tensor, NULL,
                        &call->input_of[index]));
  tn_operand *input = call->input_of[index];
  TN_TRY(tenon_tensor_from_host(call->op->runtime, number.dtype, 0, NULL, number.as.bytes,
                                &input->made));
  input->given = input->made;
  arg->as.tensor = &input->given->view;
  return TENON_OK;
}

tenon_status tn_expand_operands(tn_call *call) {
  const tenon_output_shape *shape = &call->shapes[0];
  for (int32_t i = 0; i < call->op->schema.argument_count; i++) {
    if (!has_flag(&call->op->arguments[i], TENON_PARAM_BROADCAST) ||
        call->in[i].kind == TENON_KIND_NONE) {
      continue;
    }
    if (call->in[i].kind == TENON_KIND_SCALAR) {
      TN_TRY(add_number(call, i));
    }
    tn_operand *input = call->input_of[i];
    if (!tn_has_shape(&input->given->view, shape->rank, shape->shape)) {
      int64_t strides[TENON_MAX_RANK];
      for (int axis = 0; axis < shape->rank; axis++) {
        strides[axis] = tenon_stride_along(&input->given->view, shape->rank, axis);
      }
      TN_TRY(tenon_tensor_view(input->given, 0, shape->rank, shape->shape, strides, &input->given));
      tenon_tensor_release(input->made);
      input->made = input->given;
      *input->view_place = &input->given->view;
    }
  }
  return TENON_OK;
}

typedef struct merged {
  tenon_view view;
  const tenon_view *original;
  int64_t strides[TENON_MAX_RANK];
} merged;

static size_t collect(const tn_operands *list, merged *views, size_t count) {
  for (const tn_operand *operand = list->first; operand; operand = operand->next) {
    if (operand->shape || has_flag(operand->param, TENON_PARAM_BROADCAST)) {
      views[count].original = *operand->view_place;
      *operand->view_place = &views[count++].view;
    }
  }
  return count;
}

tenon_status tn_merge_axes(tn_call *call) {
  merged *views =
      tn_arena_take(&call->arena, (call->outputs.count + call->inputs.count) * sizeof *views);
  int64_t *shape = tn_arena_take(&call->arena, TENON_MAX_RANK * sizeof *shape);
  if (!views || !shape) {
    return tn_no_memory();
  }
  const tenon_view *lead = *call->outputs.first->view_place;
  const size_t count = collect(&call->inputs, views, collect(&call->outputs, views, 0));
  int axes[TENON_MAX_RANK];
  const int axis_count = tn_sort_axes(lead, axes);
  /* The merged axes fill the arrays from their ends, as the innermost comes first. */
  int first = TENON_MAX_RANK;
  for (int i = 0; i < axis_count || i == 0; i++) {
    bool continues = i > 0;
    for (size_t k = 0; continues && k < count; k++) {
      continues = tenon_stride_along(views[k].original, lead->rank, axes[i]) ==
                  views[k].strides[first] * shape[first];
    }
    if (!continues) {
      shape[--first] = 1;
      for (size_t k = 0; k < count; k++) {
        views[k].strides[first] =
            axis_count ? tenon_stride_along(views[k].original, lead->rank, axes[i]) : 1;
      }
    }
    shape[first] *= axis_count ? lead->shape[axes[i]] : 1;
  }
  for (size_t k = 0; k < count; k++) {
    views[k].view = (tenon_view){
        sizeof(tenon_view), views[k].original->dtype, TENON_MAX_RANK - first,   0, lead->count,
        shape + first,      views[k].strides + first, views[k].original->memory};
  }
  return TENON_OK;
}
