/* The shape function of every bound op. */
#include "dimensions.h"

#include <inttypes.h>
#include <string.h>

static tenon_status bind_axes(tenon_context *ctx, dimensions *self, const operand *tensor,
                              int variable, tenon_ints axes) {
  const bound_op *op = ctx->user_data;
  const char *name = op->names.names[variable];
  const operand *giver = self->givers[variable];
  int64_t product = 1;
  for (int64_t i = 0; i < axes.count; i++) {
    /* Another axis of 0 lets such a tensor exist. */
    if (__builtin_mul_overflow(product, axes.items[i], &product)) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s of %s does not fit in int64", name,
                        tensor->param.name);
    }
  }
  const tenon_ints earlier = self->runs[variable];
  if (!giver) {
    self->givers[variable] = tensor;
    self->values[variable] = product;
    self->runs[variable] = axes;
  } else if (!op->names.is_run[variable] && product != self->values[variable]) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "%s must have shape %s, and its %s is %" PRId64
                      ", but %s gives %s = %" PRId64,
                      tensor->param.name, tensor->shape_text, name, product, giver->param.name,
                      name, self->values[variable]);
  } else if (op->names.is_run[variable] &&
             (earlier.count != axes.count ||
              (axes.count &&
               memcmp(earlier.items, axes.items, (size_t)axes.count * sizeof *axes.items) != 0))) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "%s must have shape %s, but its axes %s... differ from those of %s",
                      tensor->param.name, tensor->shape_text, name, giver->param.name);
  }
  return TENON_OK;
}

static tenon_status bind_tensor(tenon_context *ctx, dimensions *self, const operand *tensor,
                                const tenon_view *view) {
  const char *name = tensor->param.name;
  const tenon_dtype dtype = tensor->dtype ? tensor->dtype : self->kernel->dtype;
  const int fixed = tensor->axis_count - tensor->has_run;
  if (view->dtype != dtype) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s is %s, but must be %s", name,
                      dtype_name(view->dtype), dtype_name(dtype));
  }
  if (tensor->has_run ? view->rank < fixed : view->rank != fixed) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s has rank %d, but must have shape %s", name,
                      view->rank, tensor->shape_text);
  }
  int64_t axis = 0;
  for (int i = 0; i < tensor->axis_count; i++) {
    const axis_rule *rule = &tensor->axes[i];
    const int64_t count = rule->extent ? 1 : view->rank - fixed;
    const tenon_ints axes = {count ? view->shape + axis : NULL, count};
    int64_t wanted = 0;
    if (rule->variable >= 0) {
      const tenon_status status = bind_axes(ctx, self, tensor, rule->variable, axes);
      if (status) {
        return status;
      }
    } else if (!expression_evaluate(rule->extent, self->values, &wanted) ||
               wanted != view->shape[axis]) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                        "axis %" PRId64 " of %s is %" PRId64 ", but it must have shape %s", axis,
                        name, view->shape[axis], tensor->shape_text);
    }
    axis += count;
  }
  return TENON_OK;
}

tenon_status dimensions_bind(tenon_context *ctx, const tenon_arg *in, dimensions *self) {
  const bound_op *op = ctx->user_data;
  const tenon_dtype key = in[op->key].as.tensor->dtype;
  memset(self, 0, sizeof *self);
  for (int i = 0; i < op->kernel_count; i++) {
    self->kernel = op->kernels[i].dtype == key ? &op->kernels[i] : self->kernel;
  }
  if (!self->kernel) {
    tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s is %s, but must be one of %s",
               op->arguments[op->key].param.name, dtype_name(key), op->schema.dtypes);
    return TENON_INVALID_ARGUMENT;
  }
  for (int i = 0; i < op->schema.argument_count; i++) {
    if (op->arguments[i].param.kind == TENON_KIND_INT) {
      self->givers[op->arguments[i].variable] = &op->arguments[i];
      self->values[op->arguments[i].variable] = in[i].as.integer;
    }
  }
  tenon_status status = TENON_OK;
  for (int i = 0; !status && i < op->schema.argument_count; i++) {
    if (op->arguments[i].param.kind == TENON_KIND_TENSOR) {
      status = bind_tensor(ctx, self, &op->arguments[i], in[i].as.tensor);
    }
  }
  return status;
}

tenon_status dimensions_parameter(tenon_context *ctx, const dimensions *self, int parameter,
                                  int64_t *out_value) {
  const signature *function = &self->kernel->signature;
  const c_type *type = &function->parameters[parameter];
  /* A plain number was checked with the manifest, so whatever fails here has text. */
  const passing *value = &self->kernel->passings[parameter];
  if (!expression_evaluate(value->integer, self->values, out_value)) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s overflows int64 or divides by zero",
                      value->text);
  }
  if (!c_type_holds(type, *out_value)) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                      "%s is %" PRId64 ", which does not fit in the parameter \"%.*s\" of %.*s",
                      value->text, *out_value, type->text.length, type->text.start,
                      function->name.length, function->name.start);
  }
  return TENON_OK;
}

static tenon_status describe_output(tenon_context *ctx, const dimensions *self,
                                    const operand *output, tenon_output_shape *out) {
  out->dtype = output->dtype ? output->dtype : self->kernel->dtype;
  out->rank = 0;
  for (int i = 0; i < output->axis_count; i++) {
    const axis_rule *rule = &output->axes[i];
    int64_t extent = 0;
    if (rule->extent && (!expression_evaluate(rule->extent, self->values, &extent) || extent < 0)) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                        "%s has shape %s, whose entry %d is negative, too large or undefined here",
                        output->param.name, output->shape_text, i);
    }
    const tenon_ints axes = rule->extent ? (tenon_ints){&extent, 1} : self->runs[rule->variable];
    if (out->rank + axes.count > TENON_MAX_RANK) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s has shape %s, which passes rank %d here",
                        output->param.name, output->shape_text, TENON_MAX_RANK);
    }
    for (int64_t axis = 0; axis < axes.count; axis++) {
      out->shape[out->rank++] = axes.items[axis];
    }
  }
  return TENON_OK;
}

tenon_status bound_op_infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  const bound_op *op = ctx->user_data;
  dimensions bound;
  tenon_status status = dimensions_bind(ctx, in, &bound);
  /* Here and not only in the kernel, so that nothing huge is allocated first. */
  for (int i = 0; !status && i < bound.kernel->signature.count; i++) {
    int64_t value = 0;
    if (bound.kernel->passings[i].from == FROM_EXPRESSION) {
      status = dimensions_parameter(ctx, &bound, i, &value);
    }
  }
  for (int i = 0; !status && i < op->schema.output_count; i++) {
    status = describe_output(ctx, &bound, &op->outputs[i], out[i]);
  }
  return status;
}
