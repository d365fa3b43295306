#include "against_cpu.h"

#include <math.h>
#include <stdlib.h>

#include "../ops/ops.h"
#include "binding.h"

static tenon_runtime *current;

static void give_up(kit_call *call, const char *name, const char *reason) {
  if (kit_ready(call)) {
    snprintf(call->why, sizeof call->why, "%s: %.1200s", name, reason);
  }
  kit_require(call, false);
}

static void add_tensor(kit_call *call, const tenon_param *param) {
  const kit_case *test = call->test;
  const char *name = param->name;
  tenon_ints shape = kit_setting_ints(call, name, "shape");
  const tenon_dtype dtype = kit_setting_dtype(call, name, "dtype", test->dtype);
  const int64_t below = kit_setting_int(call, name, "below", 0);
  if (!shape.items && (param->flags & TENON_PARAM_OPTIONAL)) {
    return;
  }
  shape = shape.items
              ? shape
              : (tenon_ints){test->shape, param->flags & TENON_PARAM_ONE_ELEMENT ? 0 : test->rank};
  const int32_t rank = (int32_t)shape.count;
  if (param->kind == TENON_KIND_TENSOR_LIST) {
    const int64_t count = kit_setting_int(call, name, "count", 2);
    kit_tensor *items = kit_value_tensors(call, kit_argument(call, name, param->kind),
                                          kit_max(count, 0), dtype, rank, shape.items);
    for (int64_t i = 0; kit_ready(call) && i < count; i++) {
      kit_tensor_fill(call, &items[i]);
    }
    return;
  }
  kit_tensor *tensor = (param->flags & TENON_PARAM_BROADCAST ? kit_broadcast_operand : kit_operand)(
      call, name, dtype, rank, shape.items);
  for (int64_t i = 0; below > 0 && kit_ready(call) && i < tensor->count; i++) {
    kit_put(tensor, i, (kit_wide)kit_below(&call->random, below));
  }
  if (kit_ready(call)) {
    kit_tensor_changed(tensor);
  }
}

/* Its value has the case's shape, unless NAME.shape gives another. */
static void add_rows(kit_call *call, const char *name) {
  const kit_case *test = call->test;
  tenon_ints shape = kit_setting_ints(call, name, "shape");
  shape = shape.items ? shape : (tenon_ints){test->shape, test->rank};
  const tenon_dtype dtype = kit_setting_dtype(call, name, "dtype", test->dtype);
  const int64_t count = shape.count ? shape.items[0] : 0;
  kit_value *value = kit_argument(call, name, TENON_KIND_SELECTED_ROWS);
  value->integer = kit_setting_int(call, name, "height", count);
  kit_tensor_fill(call,
                  kit_value_tensors(call, value, 1, dtype, (int32_t)shape.count, shape.items));
  int64_t *rows = kit_call_allocate(call, count, sizeof *rows);
  for (int64_t i = 0; rows && i < count; i++) {
    rows[i] = kit_below(&call->random, value->integer);
  }
  value->ints = (tenon_ints){rows, count};
}

static void add_argument(kit_call *call, const tenon_param *param) {
  const char *name = param->name, *text;
  switch (param->kind) {
  case TENON_KIND_TENSOR:
  case TENON_KIND_TENSOR_LIST: add_tensor(call, param); break;
  case TENON_KIND_SCALAR: kit_float_attribute(call, name, 0); break;
  case TENON_KIND_INT: kit_int_attribute(call, name, 0); break;
  case TENON_KIND_INT_LIST: kit_ints_attribute(call, name, (tenon_ints){0}); break;
  case TENON_KIND_DTYPE:
    if (param->flags & TENON_PARAM_KEY) {
      kit_integer(call, name, param->kind, call->test->dtype);
    } else {
      kit_dtype_attribute(call, name, 0);
    }
    break;
  case TENON_KIND_STRING:
    if ((text = kit_setting_text(call, "", name))) {
      kit_argument(call, name, param->kind)->text = text;
    }
    break;
  default: add_rows(call, name);
  }
}

static tenon_status to_host(kit_call *call, const kit_value *value, tenon_value *to) {
  kit_slot slot = {.items =
                       kit_call_allocate(call, value->tensor_count + 1, sizeof(tenon_tensor *))};
  tenon_status status = slot.items ? TENON_OK : TENON_OUT_OF_MEMORY;
  for (int64_t i = 0; !status && i < value->tensor_count; i++) {
    const kit_tensor *tensor = &value->tensors[i];
    status = tenon_tensor_from_host(current, tensor->dtype, tensor->rank, tensor->shape,
                                    tensor->data, &slot.items[i]);
  }
  if (slot.items) {
    kit_value_with(value, slot.items, to);
  }
  if (!status && value->kind == TENON_KIND_SELECTED_ROWS) {
    status = tenon_selected_rows_create(value->ints, value->integer, slot.items[0], &to->as.rows);
    tenon_tensor_release(slot.items[0]);
  }
  return status;
}

/* The CPU's result is rounded already, so the allowance is in units of the dtype itself. */
static void take_result(kit_call *call, kit_tensor *out, tenon_tensor *from, double ulps,
                        double error) {
  if (kit_ready(call) && tenon_tensor_read(from, out->data, (size_t)kit_tensor_bytes(out))) {
    give_up(call, "cpu", tenon_last_error());
  }
  const kit_format *format = &out->format;
  for (int64_t i = 0;
       kit_ready(call) && format->class == KIT_FLOAT && i < out->count * format->parts; i++) {
    const kit_wide value = kit_get(out, i);
    const int exponent = value != 0 && isfinite(value) ? ilogbl(value) : -format->bias;
    kit_put_within(
        call, out, i, value,
        error + ldexpl(ulps, (int)kit_max(exponent, 1 - format->bias) - format->fraction_bits));
  }
}

static double allowance(kit_call *call, const char *name) {
  const char *text = kit_setting_text(call, "cpu", name);
  char *end = NULL;
  const double value = text ? strtod(text, &end) : 0;
  if (text && (end == text || *end || !isfinite(value) || value < 0)) {
    give_up(call, text, "cpu.ulps and cpu.error must be finite numbers from 0");
  }
  return value;
}

static kit_value *rows_output(kit_call *call, const char *name, const tenon_selected_rows *from) {
  const tenon_ints rows = tenon_selected_rows_rows(from);
  kit_value *value = kit_output(call, name, TENON_KIND_SELECTED_ROWS);
  int64_t *copy = kit_call_allocate(call, rows.count, sizeof *copy);
  for (int64_t i = 0; copy && i < rows.count; i++) {
    copy[i] = rows.items[i];
  }
  value->ints = (tenon_ints){copy, rows.count};
  value->integer = tenon_selected_rows_height(from);
  return value;
}

static void take_results(kit_call *call, const tenon_schema *schema, tenon_value *out) {
  const double ulps = allowance(call, "ulps"), error = allowance(call, "error");
  for (int32_t i = 0; i < schema->output_count; i++) {
    const char *name = schema->outputs[i]->name;
    const bool is_list = out[i].kind == TENON_KIND_TENSOR_LIST;
    const bool is_rows = out[i].kind == TENON_KIND_SELECTED_ROWS;
    tenon_tensor *only = is_rows ? tenon_selected_rows_value(out[i].as.rows) : out[i].as.tensor;
    const tenon_list list = is_list ? out[i].as.list : (tenon_list){&only, 1};
    if (list.count) {
      const tenon_dtype dtype = tenon_tensor_dtype(list.items[0]);
      const int32_t rank = tenon_tensor_rank(list.items[0]);
      const int64_t *shape = tenon_tensor_shape(list.items[0]);
      kit_value *value = is_rows   ? rows_output(call, name, out[i].as.rows)
                         : is_list ? kit_output(call, name, out[i].kind)
                                   : NULL;
      kit_tensor *results = value ? kit_value_tensors(call, value, list.count, dtype, rank, shape)
                                  : kit_result(call, name, dtype, rank, shape);
      for (int64_t k = 0; kit_ready(call) && k < list.count; k++) {
        take_result(call, &results[k], list.items[k], ulps, error);
      }
    }
  }
}

static void build(kit_call *call) {
  const tenon_op *op = NULL;
  tenon_options options = {sizeof options};
  if (tenon_op_find(current, call->test->op, &op) ||
      tenon_device_get(current, "cpu", &options.device)) {
    give_up(call, "cpu", tenon_last_error());
    return;
  }
  const tenon_schema *schema = tenon_op_schema(op);
  tenon_value in[TENON_MAX_ARGUMENTS] = {0}, out[TENON_MAX_OUTPUTS] = {0};
  kit_require(call, call->test->tiles <= 1);
  for (int32_t i = 0; kit_ready(call) && i < schema->argument_count; i++) {
    const int before = call->in_count;
    add_argument(call, schema->arguments[i]);
    if (kit_ready(call) && call->in_count > before && to_host(call, &call->in[before], &in[i])) {
      give_up(call, schema->arguments[i]->name, tenon_last_error());
    }
  }
  if (kit_ready(call) && tenon_call(op, in, (size_t)schema->argument_count, out,
                                    (size_t)schema->output_count, &options)) {
    give_up(call, "cpu", tenon_last_error());
  } else if (kit_ready(call)) {
    take_results(call, schema, out);
    /* The core takes no output whose shape depends on the data. */
    call->out->made_by_op =
        tenon_call(op, in, (size_t)schema->argument_count, out, (size_t)schema->output_count,
                   &options) == TENON_INVALID_ARGUMENT;
    for (int32_t i = 0; i < schema->output_count; i++) {
      tenon_value_release(&out[i]);
    }
  }
  for (int32_t i = 0; i < schema->argument_count; i++) {
    for (int64_t k = 0; in[i].kind == TENON_KIND_TENSOR_LIST && k < in[i].as.list.count; k++) {
      tenon_tensor_release(in[i].as.list.items[k]);
    }
    tenon_tensor_release(in[i].kind == TENON_KIND_TENSOR ? in[i].as.tensor : NULL);
    tenon_selected_rows_release(in[i].kind == TENON_KIND_SELECTED_ROWS ? in[i].as.rows : NULL);
  }
}

void kit_refer_to_cpu(tenon_runtime *runtime) {
  static const kit_op reference = {"cpu", KIT_VALUES, build};
  current = runtime;
  kit_cpu_reference = runtime ? &reference : NULL;
}
