#include "dispatch/outputs.h"

#include "base/value.h"
#include "dispatch/arguments.h"
#include "dispatch/broadcast.h"
#include "tensor/copy.h"
#include "tensor/selected_rows.h"

static tenon_status infer(tn_call *call) {
  const tenon_op *op = call->op;
  tenon_output_shape *shapes[TENON_MAX_OUTPUTS];
  for (int32_t i = 0; i < op->schema.output_count; i++) {
    call->shapes[i] = (tenon_output_shape){
        .struct_size = sizeof call->shapes[i], .dtype = call->key, .shape = call->extents[i]};
    shapes[i] = &call->shapes[i];
    if (op->is_elementwise) {
      TN_TRY(tn_broadcast_shape(call, shapes[i]));
    }
  }
  tenon_context *ctx = tn_context_init(&call->context, op->runtime, op->plugin);
  ctx->user_data = op->user_data;
  call->context.arena = &call->arena;
  const tenon_status status = op->infer(ctx, call->in, shapes);
  return status ? tn_fail(tn_known_failure(&call->context, status), "%s",
                          tn_context_reason(&call->context))
                : TENON_OK;
}

static inline bool matches(const tenon_tensor *tensor, const tenon_output_shape *shape) {
  return tensor->view.dtype == shape->dtype &&
         tn_has_shape(&tensor->view, shape->rank, shape->shape);
}

static tenon_status add_output(tn_call *call, int32_t index, int64_t position,
                               const tenon_view **view_place, tenon_tensor *given) {
  const tenon_output_shape *shape = &call->shapes[index];
  tn_operand *operand;
  TN_TRY(tn_operand_add(call, &call->outputs, &call->op->outputs[index], position, view_place,
                        given, &operand));
  operand->shape = shape;
  call->output_of[index] = call->output_of[index] ? call->output_of[index] : operand;
  if (!given) {
    return TENON_OK;
  }
  if (!matches(given, shape)) {
    return tn_invalid("the supplied %s is %s %s, but the result is %s %s",
                      tn_operand_name(operand).chars, tenon_dtype_name(given->view.dtype),
                      tn_view_text(&given->view).chars, tenon_dtype_name(shape->dtype),
                      tn_shape_text(shape->rank, shape->shape).chars);
  }
  if (!given->dense || given->read_only || !given->storage) {
    TN_TRY(tn_check_writable(tn_operand_name(operand).chars, given));
  }
  return tn_note_device(call, operand);
}

/* Makes a new output a view of its argument, and from then on treats it as supplied. */
static tenon_status bind_in_place(tn_call *call, int32_t index, int64_t count) {
  const tn_param *param = &call->op->outputs[index];
  const tenon_output_shape *shape = &call->shapes[index];
  if (!call->input_of[param->in_place]) {
    return tn_invalid("%s cannot be in place: %s is a number", param->spec.name,
                      param->spec.in_place);
  }
  tenon_tensor *base = call->input_of[param->in_place]->given;
  tenon_tensor *view;
  if (matches(base, shape)) {
    view = tenon_tensor_retain(base);
  } else if (base->dense && base->view.count == count && base->view.dtype == shape->dtype) {
    TN_TRY(tenon_tensor_view(base, 0, shape->rank, shape->shape, NULL, &view));
  } else {
    return tn_invalid("%s cannot be in place: %s must be contiguous, with its dtype and size",
                      param->spec.name, param->spec.in_place);
  }
  /* If nothing will be written, even a read-only view will do. */
  const bool same_bytes = param->spec.flags & TENON_PARAM_SAME_BYTES;
  const tenon_status status =
      add_output(call, index, -1, &call->out[index].as.tensor, same_bytes ? NULL : view);
  tn_operand *output = call->output_of[index];
  if (!output) {
    tenon_tensor_release(view);
    return status;
  }
  output->given = output->made = view;
  output->same_as = same_bytes ? call->input_of[param->in_place] : NULL;
  return status;
}

static tenon_status bind_list(tn_call *call, int32_t index) {
  const char *name = call->op->outputs[index].spec.name;
  const int64_t count = call->shapes[index].list_count;
  const bool supplied = call->results[index].kind != TENON_KIND_NONE;
  const tenon_list list = supplied ? call->results[index].as.list : (tenon_list){NULL, 0};
  if (count < 0 || count > TENON_MAX_LIST) {
    return tn_invalid("%s would have %lld entries, but a list has from 0 to %d", name,
                      (long long)count, TENON_MAX_LIST);
  }
  if (list.count < 0 || list.count > count || (list.count && !list.items)) {
    return tn_invalid("the supplied %s has %lld entries%s, but the result has %lld", name,
                      (long long)list.count, list.items ? "" : " and NULL items", (long long)count);
  }
  const tenon_view **views = tn_arena_zeroed(&call->arena, (size_t)count * sizeof *views);
  if (!views) {
    return tn_no_memory();
  }
  call->out[index].as.list.items = views;
  call->out[index].as.list.count = count;
  for (int64_t i = 0; i < (supplied ? list.count : count); i++) {
    tenon_tensor *given = supplied ? list.items[i] : NULL;
    if (!supplied || (given && given->view.count)) {
      TN_TRY(add_output(call, index, i, &views[i], given));
    }
  }
  return TENON_OK;
}

static tenon_status bind_rows(tn_call *call, int32_t index, const tenon_selected_rows *supplied) {
  const tenon_output_shape *shape = &call->shapes[index];
  if (shape->rank < 1 || shape->height < 0) {
    return tn_invalid("%s would have rank %d and height %lld, but a SelectedRows needs rank 1 or "
                      "more and a height of 0 or more",
                      call->op->outputs[index].spec.name, shape->rank, (long long)shape->height);
  }
  tenon_rows_view *view = tn_arena_take(&call->arena, sizeof *view);
  if (!view) {
    return tn_no_memory();
  }
  *view = (tenon_rows_view){sizeof *view,  0,           NULL,
                            shape->height, shape->rows, shape->rows ? shape->shape[0] : 0};
  if (supplied && !shape->rows) {
    view->height = supplied->height;
    view->rows = supplied->rows;
    view->row_count = supplied->row_count;
  }
  call->out[index].as.rows = view;
  return add_output(call, index, -1, &view->value,
                    supplied && matches(supplied->value, shape) ? supplied->value : NULL);
}

static tenon_status bind_output(tn_call *call, int32_t index) {
  const tn_param *param = &call->op->outputs[index];
  const tenon_value *value = &call->results[index];
  const tenon_output_shape *shape = &call->shapes[index];
  const int32_t kind = param->spec.kind;
  const bool supplied = value->kind != TENON_KIND_NONE;
  call->out[index] = (tenon_arg){.kind = kind};
  call->output_of[index] = NULL;
  if (supplied && value->kind != kind) {
    return tn_invalid("the supplied %s is %s, but it must be %s", param->spec.name,
                      tn_kind_text(value->kind), tn_kind_text(kind));
  }
  if (supplied && kind != TENON_KIND_TENSOR_LIST &&
      (kind == TENON_KIND_TENSOR ? !value->as.tensor : !value->as.rows)) {
    return tn_invalid("the supplied %s is NULL; for a new one, pass TENON_KIND_NONE",
                      param->spec.name);
  }
  if (shape->rank == TENON_RANK_UNKNOWN && kind == TENON_KIND_TENSOR) {
    call->out[index].kind = TENON_KIND_NONE;
    return supplied ? tn_invalid("%s cannot be supplied: its shape depends on the data",
                                 param->spec.name)
                    : add_output(call, index, -1, &call->out[index].as.tensor, NULL);
  }
  int64_t count = 0;
  if (!supplied || kind != TENON_KIND_TENSOR || !matches(value->as.tensor, shape)) {
    TN_TRY(tn_check_shape(param->spec.name, shape->dtype, shape->rank, shape->shape, &count));
  }
  if (kind == TENON_KIND_TENSOR_LIST) {
    return bind_list(call, index);
  }
  if (kind == TENON_KIND_SELECTED_ROWS) {
    return bind_rows(call, index, supplied ? value->as.rows : NULL);
  }
  if (!supplied && param->in_place >= 0 && (call->options.flags & TENON_CALL_IN_PLACE)) {
    return bind_in_place(call, index, count);
  }
  return add_output(call, index, -1, &call->out[index].as.tensor,
                    supplied ? value->as.tensor : NULL);
}

tenon_status tn_bind_outputs(tn_call *call) {
  TN_TRY(infer(call));
  for (int32_t i = 0; i < call->op->schema.output_count; i++) {
    TN_TRY(bind_output(call, i));
  }
  return TENON_OK;
}

/* Copies a temporary copy to the caller's tensor, or a new output back from a fallback. */
static tenon_status return_to_place(tn_call *call, tn_operand *operand) {
  if (operand->given) {
    return tn_tensor_copy(operand->given, operand->own, call->stream);
  }
  if (operand->own->device != call->device) {
    tenon_tensor *moved;
    TN_TRY(tn_tensor_clone(operand->own, call->device, call->stream, &moved));
    tenon_tensor_release(operand->own);
    operand->own = moved;
  }
  return TENON_OK;
}

static tenon_tensor *result_of(const tn_operand *operand) {
  return operand->given ? operand->given : operand->own;
}

static tenon_status make_list(const tn_operand *operand, int64_t count, tenon_list *list) {
  *list = (tenon_list){malloc((size_t)(count + 1) * sizeof(tenon_tensor *)), count};
  if (!list->items) {
    return tn_no_memory();
  }
  for (int64_t i = 0; i < count; i++, operand = operand->next) {
    list->items[i] = tenon_tensor_retain(operand->own);
  }
  return TENON_OK;
}

/* The output as a new value, whether or not the caller supplied one. */
static tenon_status make_value(const tn_call *call, int32_t index, tenon_value *value) {
  const tn_operand *operand = call->output_of[index];
  const int32_t kind = call->op->outputs[index].spec.kind;
  if (kind == TENON_KIND_TENSOR) {
    value->as.tensor = tenon_tensor_retain(result_of(operand));
  } else if (kind == TENON_KIND_SELECTED_ROWS) {
    const tenon_rows_view *view = call->out[index].as.rows;
    TN_TRY(tenon_selected_rows_create((tenon_ints){view->rows, view->row_count}, view->height,
                                      result_of(operand), &value->as.rows));
  } else {
    const int64_t count = call->out[index].as.list.count;
    TN_TRY(make_list(operand, count, &value->as.list));
  }
  value->kind = kind;
  return TENON_OK;
}

static void swap_contents(tenon_selected_rows *a, tenon_selected_rows *b) {
  const tenon_selected_rows was = {0, a->value, a->height, a->rows, a->row_count};
  a->value = b->value;
  a->height = b->height;
  a->rows = b->rows;
  a->row_count = b->row_count;
  b->value = was.value;
  b->rows = was.rows;
}

static bool needs_value(const tn_call *call, int32_t index) {
  const int32_t kind = call->results[index].kind;
  return kind == TENON_KIND_NONE || (kind == TENON_KIND_SELECTED_ROWS &&
                                     (call->shapes[index].rows || !call->output_of[index]->given));
}

/* Everything that can fail comes before the first change to the caller's values. */
static tenon_status hand_over(tn_call *call) {
  const int32_t count = call->op->schema.output_count;
  tenon_value made[TENON_MAX_OUTPUTS];
  tenon_status status = TENON_OK;
  for (int32_t i = 0; i < count; i++) {
    made[i] = (tenon_value){.kind = TENON_KIND_NONE};
    if (status == TENON_OK && needs_value(call, i)) {
      status = make_value(call, i, &made[i]);
    }
  }
  for (int32_t i = 0; i < count; i++) {
    if (status == TENON_OK && call->results[i].kind == TENON_KIND_NONE) {
      call->results[i] = made[i];
      continue;
    }
    if (status == TENON_OK && made[i].kind == TENON_KIND_SELECTED_ROWS) {
      swap_contents(call->results[i].as.rows, made[i].as.rows);
    }
    tenon_value_release(&made[i]);
  }
  return status;
}

tenon_status tn_deliver_outputs(tn_call *call) {
  for (tn_operand *operand = call->outputs.first; operand; operand = operand->next) {
    if (operand->own) {
      TN_TRY(return_to_place(call, operand));
    }
  }
  for (int32_t i = 0; i < call->op->schema.output_count; i++) {
    if (needs_value(call, i)) {
      return hand_over(call);
    }
  }
  return TENON_OK;
}
