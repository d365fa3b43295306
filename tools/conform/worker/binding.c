#include "binding.h"

#include <inttypes.h>

static bool plan_value(kit_binding *binding, const kit_value *value, kit_slot *slot, bool is_output,
                       int64_t first_region) {
  kit_call *call = binding->call;
  slot->pieces = kit_call_allocate(call, value->tensor_count, sizeof(kit_piece *));
  slot->items = kit_call_allocate(call, value->tensor_count, sizeof(tenon_tensor *));
  kit_piece *next = kit_call_allocate(call, value->tensor_count, sizeof *next);
  if (!next) {
    return false;
  }
  if (value->in_place) {
    slot->pieces[0] = binding->in_slots[value->in_place - call->in].pieces[0];
    return !is_output || kit_piece_of_output(call, slot->pieces[0], value, 0);
  }
  kit_region *region = NULL;
  for (int64_t i = 0; value->place == KIT_ON_DEVICE && i < value->tensor_count; i++) {
    for (int64_t j = 0; j < kit_min(i, 2); j++) {
      slot->pieces[i] =
          value->tensors[i].data == value->tensors[j].data ? slot->pieces[j] : slot->pieces[i];
    }
    if (slot->pieces[i] || value->tensors[i].absent) {
      continue;
    }
    if (!(is_output ? kit_piece_of_output : kit_piece_of_input)(call, next, value, i)) {
      return false;
    }
    if (!region || call->test->share != KIT_SHARE_ALLOCATION) {
      region = &binding->regions[binding->region_count];
      *region = (kit_region){.pieces = next, .ordinal = binding->region_count++ - first_region};
    }
    region->piece_count++;
    region->length += next->length;
    binding->bytes += next->length * kit_region_element_size(region);
    binding->largest_bytes =
        kit_max(binding->largest_bytes, region->length * kit_region_element_size(region));
    slot->pieces[i] = next++;
  }
  return true;
}

bool kit_binding_plan(kit_binding *binding, kit_call *call) {
  *binding = (kit_binding){.call = call};
  int64_t tensors = 0;
  for (int i = 0; i < KIT_MAX_VALUES; i++) {
    tensors += call->in[i].tensor_count + call->out[i].tensor_count;
  }
  binding->regions = kit_call_allocate(call, tensors, sizeof(kit_region));
  bool planned = binding->regions != NULL;
  for (int i = 0; planned && i < call->in_count; i++) {
    planned = plan_value(binding, &call->in[i], &binding->in_slots[i], false, 0);
  }
  const int64_t inputs = binding->region_count;
  for (int i = 0; planned && i < call->out_count; i++) {
    planned = plan_value(binding, &call->out[i], &binding->out_slots[i], true, inputs);
  }
  return planned;
}

static tenon_status bind_tensors(const kit_value *value, kit_slot *slot, tenon_runtime *runtime) {
  tenon_status status = TENON_OK;
  for (int64_t i = 0; i < value->tensor_count; i++) {
    const kit_tensor *tensor = &value->tensors[i];
    int64_t shape[TENON_MAX_RANK];
    kit_tiled_shape(tensor, shape);
    if (value->place == KIT_SHAPE_ONLY) {
      status = tenon_tensor_shape_only(tensor->dtype, tensor->rank, shape, &slot->owned);
    } else if (value->place == KIT_ON_HOST) {
      status = tenon_tensor_from_host(runtime, tensor->dtype, tensor->rank, shape, tensor->data,
                                      &slot->owned);
    } else if (value->in_place) {
      const kit_piece *piece = slot->pieces[i];
      status = tenon_tensor_view(piece->view, 0, tensor->rank, shape,
                                 piece->tensor->layout ? piece->strides : NULL, &slot->owned);
    }
    slot->items[i] = slot->owned ? slot->owned : slot->pieces[i] ? slot->pieces[i]->view : NULL;
  }
  return status;
}

void kit_value_with(const kit_value *value, tenon_tensor **items, tenon_value *to) {
  *to = (tenon_value){.kind = value->kind};
  switch (value->kind) {
  case TENON_KIND_TENSOR: to->as.tensor = items[0]; break;
  case TENON_KIND_TENSOR_LIST: to->as.list = (tenon_list){items, value->tensor_count}; break;
  case TENON_KIND_SCALAR: to->as.scalar = value->scalar; break;
  case TENON_KIND_INT_LIST: to->as.ints = value->ints; break;
  case TENON_KIND_DTYPE: to->as.dtype = (tenon_dtype)value->integer; break;
  case TENON_KIND_SELECTED_ROWS: break;
  case TENON_KIND_STRING: to->as.string = value->text; break;
  default: to->as.integer = value->integer;
  }
}

static tenon_status bind(const kit_value *value, kit_slot *slot, bool is_output,
                         tenon_runtime *runtime, tenon_value *to) {
  const tenon_status status = bind_tensors(value, slot, runtime);
  const bool has_rows = !is_output || value->keeps_rows;
  kit_value_with(value, slot->items, to);
  return value->kind != TENON_KIND_SELECTED_ROWS
             ? status
             : tenon_selected_rows_create(has_rows ? value->ints : (tenon_ints){NULL, 0},
                                          has_rows ? value->integer : 0, slot->items[0],
                                          &to->as.rows);
}

static tenon_status renew_rows(tenon_value *bound) {
  tenon_selected_rows *old = bound->as.rows;
  const tenon_status status =
      tenon_selected_rows_create(tenon_selected_rows_rows(old), tenon_selected_rows_height(old),
                                 tenon_selected_rows_value(old), &bound->as.rows);
  tenon_selected_rows_release(status ? NULL : old);
  return status;
}

tenon_status kit_binding_renew(kit_binding *binding) {
  kit_call *call = binding->call;
  tenon_status status = TENON_OK;
  for (int i = 0; !status && i < call->in_count + call->out_count; i++) {
    tenon_value *bound = i < call->in_count ? &binding->in[i] : &binding->out[i - call->in_count];
    if (bound->kind == TENON_KIND_SELECTED_ROWS) {
      status = renew_rows(bound);
    } else if (bound->kind == TENON_KIND_INT_LIST && bound->as.ints.count) {
      const tenon_ints old = bound->as.ints;
      const size_t bytes = (size_t)old.count * sizeof *old.items;
      int64_t *copy = kit_call_allocate(call, old.count, sizeof *copy);
      bound->as.ints.items = copy ? memcpy(copy, old.items, bytes) : old.items;
      if (copy && old.items != call->in[i].ints.items) {
        memset((void *)old.items, 0x5d, bytes);
      }
    }
  }
  return status;
}

tenon_status kit_binding_place(kit_binding *binding, tenon_runtime *runtime, kit_run *run) {
  const kit_call *call = binding->call;
  tenon_status status = kit_regions_place(binding->regions, binding->region_count, run);
  for (int i = 0; !status && i < call->in_count; i++) {
    status = bind(&call->in[i], &binding->in_slots[i], false, runtime, &binding->in[i]);
  }
  for (int i = 0; !status && i < call->out_count; i++) {
    status = bind(&call->out[i], &binding->out_slots[i], true, runtime, &binding->out[i]);
  }
  return status;
}

/* A name that the schema lacks goes past its end, where the core refuses the call. */
static size_t arrange(const tenon_param *const *params, int32_t param_count, const kit_value *named,
                      const tenon_value *values, int count, tenon_value *to) {
  size_t length = (size_t)param_count;
  for (int i = 0; i < count; i++) {
    int32_t place = 0;
    while (place < param_count && strcmp(params[place]->name, named[i].name) != 0) {
      place++;
    }
    to[place] = values[i];
    length = place < param_count ? length : (size_t)param_count + 1;
  }
  return length;
}

tenon_status kit_binding_call(kit_binding *binding, const tenon_op *op,
                              const tenon_options *options) {
  const kit_call *call = binding->call;
  const tenon_schema *schema = tenon_op_schema(op);
  tenon_value in[TENON_MAX_ARGUMENTS + 1] = {0}, out[TENON_MAX_OUTPUTS + 1] = {0};
  const size_t in_count =
      arrange(schema->arguments, schema->argument_count, call->in, binding->in, call->in_count, in);
  const size_t out_count =
      arrange(schema->outputs, schema->output_count, call->out, binding->out, call->out_count, out);
  tenon_tensor *kept[TENON_MAX_OUTPUTS + 1];
  bool is_new[TENON_MAX_OUTPUTS + 1];
  for (size_t i = 0; i < out_count; i++) {
    kept[i] = call->out->made_by_op && out[i].kind == TENON_KIND_TENSOR ? out[i].as.tensor : NULL;
    out[i].kind = kept[i] ? TENON_KIND_NONE : out[i].kind;
    is_new[i] = out[i].kind == TENON_KIND_NONE;
  }
  tenon_status status = tenon_call(op, in, in_count, out, out_count, options);
  for (size_t i = 0; i < out_count; i++) {
    status = !status && kept[i] ? tenon_tensor_copy(kept[i], out[i].as.tensor) : status;
    if (is_new[i]) {
      tenon_value_release(&out[i]);
    }
  }
  return status;
}

static void unbind(kit_slot *slot, tenon_value *value) {
  if (value->kind == TENON_KIND_SELECTED_ROWS) {
    tenon_selected_rows_release(value->as.rows);
  }
  tenon_tensor_release(slot->owned);
  slot->owned = NULL;
  value->kind = TENON_KIND_NONE;
}

void kit_binding_release(kit_binding *binding) {
  for (int i = 0; i < KIT_MAX_VALUES; i++) {
    unbind(&binding->in_slots[i], &binding->in[i]);
    unbind(&binding->out_slots[i], &binding->out[i]);
  }
  for (int64_t i = 0; i < binding->region_count; i++) {
    kit_region_release(&binding->regions[i]);
  }
}

static bool verify_rows(const kit_value *value, const tenon_value *actual, const char *kind,
                        kit_verdict *verdict) {
  if (value->kind != TENON_KIND_SELECTED_ROWS) {
    return true;
  }
  const tenon_ints rows = tenon_selected_rows_rows(actual->as.rows);
  const int64_t height = tenon_selected_rows_height(actual->as.rows);
  if (height != value->integer || rows.count != value->ints.count) {
    return KIT_FAIL(verdict, kind,
                    "%s: expected %" PRId64 " rows of %" PRId64 ", actual %" PRId64 " of %" PRId64,
                    value->name, value->ints.count, value->integer, rows.count, height);
  }
  for (int64_t i = 0; i < rows.count; i++) {
    if (rows.items[i] != value->ints.items[i]) {
      return KIT_FAIL(verdict, kind, "%s.rows[%" PRId64 "]: expected %" PRId64 ", actual %" PRId64,
                      value->name, i, value->ints.items[i], rows.items[i]);
    }
  }
  return true;
}

bool kit_binding_verify(const kit_binding *binding, kit_run *run, kit_expectation expectation) {
  const kit_call *call = binding->call;
  bool right = true;
  for (int64_t i = 0; right && i < binding->region_count; i++) {
    right = kit_region_verify(&binding->regions[i], run, expectation);
  }
  for (int i = 0; right && i < call->in_count; i++) {
    right = verify_rows(&call->in[i], &binding->in[i], "input-changed", run->verdict);
  }
  for (int i = 0; right && expectation == KIT_EXPECT_RESULTS && i < call->out_count; i++) {
    right = verify_rows(&call->out[i], &binding->out[i], "wrong-value", run->verdict);
  }
  return right;
}
