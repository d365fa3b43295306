#include "ops/builtins.h"

#include "base/error.h"
#include "dispatch/start.h"

tenon_status tenon_runtime_create(const tenon_config *config, tenon_runtime **out_runtime) {
  TN_REQUIRE(out_runtime);
  return tn_runtime_start(config, tn_builtins, out_runtime);
}

static void read_place(int32_t kind, void *place, tenon_value *value) {
  bool present;
  if (kind == TENON_KIND_TENSOR) {
    present = (value->as.tensor = *(tenon_tensor **)place);
  } else if (kind == TENON_KIND_SELECTED_ROWS) {
    present = (value->as.rows = *(tenon_selected_rows **)place);
  } else {
    present = (value->as.list = *(tenon_list *)place).items;
  }
  value->kind = present ? kind : TENON_KIND_NONE;
  value->reserved = 0;
}

tenon_status tn_call_typed(tenon_runtime *runtime, size_t index, const tenon_value *in,
                           size_t count, void *const *places, const tenon_options *options) {
  if (!runtime) {
    return tn_invalid("%s: runtime is NULL, but it is required", tn_builtins[index]->name);
  }
  const tenon_op *op = runtime->ops[index];
  const size_t outputs = (size_t)op->schema.output_count;
  tenon_value out[TENON_MAX_OUTPUTS];
  for (size_t i = 0; i < outputs; i++) {
    if (!places[i]) {
      return tn_invalid("%s: %s is NULL, but it must point to an output, or to NULL for a new one",
                        op->schema.name, op->outputs[i].spec.name);
    }
    read_place(op->outputs[i].spec.kind, places[i], &out[i]);
  }
  TN_TRY(tenon_call(op, in, count, out, outputs, options));
  for (size_t i = 0; i < outputs; i++) {
    if (out[i].kind == TENON_KIND_TENSOR) {
      *(tenon_tensor **)places[i] = out[i].as.tensor;
    } else if (out[i].kind == TENON_KIND_SELECTED_ROWS) {
      *(tenon_selected_rows **)places[i] = out[i].as.rows;
    } else {
      *(tenon_list *)places[i] = out[i].as.list;
    }
  }
  return TENON_OK;
}
