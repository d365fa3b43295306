/* One entry of a manifest's "ops": the schema, and the shapes with their named dimensions. */
#include <stdlib.h>
#include <string.h>

#include "reader.h"

static const char RUN_MARK[] = "...";

int find_operand(const operand *operands, int count, const char *name) {
  for (int i = 0; i < count; i++) {
    if (operands[i].param.name && strcmp(operands[i].param.name, name) == 0) {
      return i;
    }
  }
  return -1;
}

static bool declare(reader *self, const place *at, scope *names, const char *name, bool is_run,
                    int *out_variable) {
  *out_variable = scope_find(names, name);
  if (*out_variable >= 0) {
    return names->is_run[*out_variable] == is_run ||
           reader_fail(self, at, "%s names both one axis and a run of axes", name);
  }
  if (names->count == SCOPE_MAX_NAMES) {
    return reader_fail(self, at, "an op has at most %d dimensions and integer arguments",
                       SCOPE_MAX_NAMES);
  }
  *out_variable = names->count++;
  names->names[*out_variable] = name;
  names->is_run[*out_variable] = is_run;
  return true;
}

static bool read_run(reader *self, const place *at, bound_op *op, bool is_input, axis_rule *rule) {
  const char *text = json_string_value(at->value);
  const char *name = reader_copy(self, text, identifier_length(text));
  if (name && !is_input && scope_find(&op->names, name) < 0) {
    return reader_fail(self, at, "no input has a run of axes named %s", name);
  }
  return name && declare(self, at, &op->names, name, true, &rule->variable);
}

/* An input names its dimensions or fixes them; an output computes its own from those. */
static bool read_extent(reader *self, const place *at, bound_op *op, bool is_input,
                        axis_rule *rule) {
  const char *text = json_string_value(at->value);
  const bool is_name = text && *text && !text[identifier_length(text)];
  if (is_input && is_name && !json_object_get(self->constants, text) &&
      !declare(self, at, &op->names, text, false, &rule->variable)) {
    return false;
  }
  rule->extent = reader_expression(self, at, &op->names);
  if (!rule->extent) {
    return false;
  }
  int64_t extent = 0;
  if (expression_is_constant(rule->extent)) {
    return (expression_evaluate(rule->extent, NULL, &extent) && extent >= 0) ||
           reader_fail(self, at, "an extent must be from 0 to 2^63 - 1");
  }
  return !is_input || is_name ||
         reader_fail(self, at, "is \"%.64s\", but an input's extent is a number or a name", text);
}

static bool describe_shape(reader *self, const place *at, operand *tensor) {
  char text[TENON_MAX_RANK * (EXPRESSION_MAX_TEXT + 2) + 3] = "[";
  size_t used = 1;
  for (int i = 0; i < tensor->axis_count; i++) {
    const json_t *entry = json_array_get(at->value, (size_t)i);
    used += (size_t)(json_is_string(entry)
                         ? snprintf(text + used, sizeof text - used, "%s%.*s", i ? ", " : "",
                                    EXPRESSION_MAX_TEXT, json_string_value(entry))
                         : snprintf(text + used, sizeof text - used, "%s%lld", i ? ", " : "",
                                    (long long)json_integer_value(entry)));
  }
  text[used++] = ']';
  tensor->shape_text = reader_copy(self, text, used);
  return tensor->shape_text != NULL;
}

static bool read_tensor(reader *self, const place *at, bound_op *op, bool is_input,
                        operand *tensor) {
  const place shape = place_key(at, "shape");
  const place dtype = place_key(at, "dtype");
  if ((dtype.value && !reader_dtype(self, &dtype, &tensor->dtype)) ||
      !reader_array(self, &shape, 0, TENON_MAX_RANK)) {
    return false;
  }
  tensor->axis_count = (int)json_array_size(shape.value);
  for (int i = 0; i < tensor->axis_count; i++) {
    const place entry = place_index(&shape, (size_t)i);
    const char *text = json_string_value(entry.value);
    const size_t length = text ? identifier_length(text) : 0;
    const bool is_run = length && strcmp(text + length, RUN_MARK) == 0;
    if (is_run && tensor->has_run) {
      return reader_fail(self, &entry, "a shape has at most one run of axes");
    }
    tensor->has_run |= is_run;
    tensor->axes[i].variable = -1;
    if (!(is_run ? read_run : read_extent)(self, &entry, op, is_input, &tensor->axes[i])) {
      return false;
    }
  }
  if (!describe_shape(self, &shape, tensor)) {
    return false;
  }
  /* The shape is the first thing that a caller needs to know, so it leads the help. */
  const char *doc = tensor->param.doc ? tensor->param.doc : "";
  const size_t size = strlen(tensor->shape_text) + strlen(doc) + 24;
  char *text = reader_allocate(self, size);
  if (text) {
    snprintf(text, size, "%s%s%s%s%s", tensor->dtype ? dtype_name(tensor->dtype) : "",
             tensor->dtype ? " " : "", tensor->shape_text, *doc ? ": " : "", doc);
  }
  tensor->param.doc = text;
  return text != NULL;
}

static bool read_default(reader *self, const place *at, tenon_param *param) {
  const bool is_int = param->kind == TENON_KIND_INT;
  if (!at->value) {
    return true;
  }
  if (!json_is_integer(at->value) && (is_int || !json_is_real(at->value))) {
    reader_refuse(self, at, is_int ? "an integer" : "a number");
    return false;
  }
  /* Jansson writes a point in any locale. Fifteen digits read better, where they are enough. */
  char text[48];
  size_t length =
      json_dumpb(at->value, text, sizeof text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
  json_t *back = json_loadb(text, length, JSON_DECODE_ANY, NULL);
  if (!json_equal(back, at->value)) {
    length = json_dumpb(at->value, text, sizeof text, JSON_ENCODE_ANY);
  }
  json_decref(back);
  if (length == 0) {
    return reader_out_of_memory(self);
  }
  param->default_text = reader_copy(self, text, length);
  return param->default_text != NULL;
}

static bool read_common(reader *self, const place *at, const bound_op *op, operand *made) {
  const place name = place_key(at, "name");
  const place doc = place_key(at, "doc");
  const char *text = reader_name(self, &name);
  if (!text) {
    return false;
  }
  if (find_operand(op->arguments, op->schema.argument_count, text) >= 0 ||
      find_operand(op->outputs, op->schema.output_count, text) >= 0) {
    return reader_fail(self, &name, "%s is the name of another argument or output", text);
  }
  made->param = (tenon_param){sizeof(tenon_param), TENON_KIND_TENSOR, text};
  return reader_optional_text(self, &doc, &made->param.doc);
}

static bool read_argument(reader *self, const place *at, bound_op *op, operand *made) {
  static const int32_t KINDS[] = {TENON_KIND_TENSOR, TENON_KIND_INT, TENON_KIND_SCALAR};
  const place kind = place_key(at, "kind");
  const place initial = place_key(at, "default");
  int choice = 0;
  if (!reader_choice(self, &kind, "tensor, int, scalar", &choice) ||
      !reader_object(self, at,
                     choice ? "name, kind, default, doc" : "name, kind, shape, dtype, doc") ||
      !read_common(self, at, op, made)) {
    return false;
  }
  made->param.kind = KINDS[choice];
  if (made->param.kind == TENON_KIND_TENSOR) {
    return read_tensor(self, at, op, true, made);
  }
  return read_default(self, &initial, &made->param) &&
         (made->param.kind != TENON_KIND_INT ||
          declare(self, at, &op->names, made->param.name, false, &made->variable));
}

static bool read_output(reader *self, const place *at, bound_op *op, operand *made) {
  if (!reader_object(self, at, "name, shape, dtype, initial, doc") ||
      !read_common(self, at, op, made) || !read_tensor(self, at, op, false, made)) {
    return false;
  }
  const place initial = place_key(at, "initial");
  const char *name = json_string_value(initial.value);
  made->initial = name ? find_operand(op->arguments, op->schema.argument_count, name) : -1;
  if (made->initial < 0) {
    int choice = 0;
    if (!reader_choice(self, &initial, "zeros, unset", &choice)) {
      reader_refuse(self, &initial, "zeros, unset, or the name of an input to copy");
      return false;
    }
    made->initial = choice ? INITIAL_UNSET : INITIAL_ZEROS;
    return true;
  }
  const operand *input = &op->arguments[made->initial];
  return (input->shape_text && input->dtype == made->dtype &&
          strcmp(input->shape_text, made->shape_text) == 0) ||
         reader_fail(self, &initial, "%s must be a tensor with the shape and dtype of %s", name,
                     made->param.name);
}

typedef bool (*operand_reader)(reader *, const place *, bound_op *, operand *);

static bool read_operands(reader *self, const place *at, bound_op *op, size_t most,
                          operand_reader read_one, operand **operands, int32_t *count) {
  if (!reader_array(self, at, 1, most)) {
    return false;
  }
  *operands = reader_allocate(self, json_array_size(at->value) * sizeof **operands);
  for (size_t i = 0; *operands && i < json_array_size(at->value); i++, ++*count) {
    const place entry = place_index(at, i);
    if (!read_one(self, &entry, op, &(*operands)[i])) {
      return false;
    }
    op->params[op->schema.argument_count + op->schema.output_count] = &(*operands)[i].param;
  }
  return *operands != NULL;
}

/* A name in a call must mean one thing. */
static bool check_names(reader *self, const place *at, const bound_op *op) {
  for (int i = 0; i < op->schema.argument_count + op->schema.output_count; i++) {
    const tenon_param *param = op->params[i];
    if (json_object_get(self->constants, param->name) ||
        (param->kind != TENON_KIND_INT && scope_find(&op->names, param->name) >= 0)) {
      return reader_fail(self, at, "%s is also the name of a dimension or a constant", param->name);
    }
  }
  return true;
}

static bool choose_key(reader *self, const place *at, bound_op *op) {
  for (op->key = 0; op->key < op->schema.argument_count; op->key++) {
    operand *argument = &op->arguments[op->key];
    if (argument->param.kind == TENON_KIND_TENSOR && !argument->dtype) {
      argument->param.flags |= TENON_PARAM_KEY;
      return true;
    }
  }
  return reader_fail(self, at, "needs a tensor with no \"dtype\", whose dtype chooses the kernel");
}

static bool read_kernels(reader *self, const place *at, bound_op *op) {
  if (!reader_array(self, at, 1, MANIFEST_MAX_KERNELS)) {
    return false;
  }
  op->kernel_count = (int)json_array_size(at->value);
  op->kernels = reader_allocate(self, (size_t)op->kernel_count * sizeof *op->kernels);
  char dtypes[sizeof MANIFEST_DTYPES] = "";
  for (int i = 0; op->kernels && i < op->kernel_count; i++) {
    const place entry = place_index(at, (size_t)i);
    if (!read_kernel(self, &entry, op, &op->kernels[i])) {
      return false;
    }
    const char *name = dtype_name(op->kernels[i].dtype);
    for (int earlier = 0; earlier < i; earlier++) {
      if (op->kernels[earlier].dtype == op->kernels[i].dtype) {
        const place dtype = place_key(&entry, "dtype");
        return reader_fail(self, &dtype, "kernels[%d] is for %s too", earlier, name);
      }
    }
    const size_t used = strlen(dtypes);
    snprintf(dtypes + used, sizeof dtypes - used, "%s%s", i ? "," : "", name);
  }
  op->schema.dtypes = op->kernels ? reader_copy(self, dtypes, strlen(dtypes)) : NULL;
  return op->schema.dtypes != NULL;
}

bool read_op(reader *self, const place *at, bound_op *op) {
  if (!reader_object(self, at, "name, doc, arguments, outputs, empty, kernels")) {
    return false;
  }
  const place name = place_key(at, "name");
  const place doc = place_key(at, "doc");
  const place arguments = place_key(at, "arguments");
  const place outputs = place_key(at, "outputs");
  const place empty = place_key(at, "empty");
  const place kernels = place_key(at, "kernels");
  tenon_schema *schema = &op->schema;
  int when_empty = 0;
  schema->struct_size = sizeof *schema;
  schema->name = reader_name(self, &name);
  if (!schema->name || !reader_optional_text(self, &doc, &schema->doc) ||
      !read_operands(self, &arguments, op, TENON_MAX_ARGUMENTS, read_argument, &op->arguments,
                     &schema->argument_count) ||
      !read_operands(self, &outputs, op, TENON_MAX_OUTPUTS, read_output, &op->outputs,
                     &schema->output_count) ||
      !check_names(self, at, op) || !choose_key(self, &arguments, op) ||
      !reader_choice(self, &empty, "skip, call", &when_empty)) {
    return false;
  }
  schema->arguments = op->params;
  schema->outputs = op->params + schema->argument_count;
  op->call_when_empty = when_empty;
  return read_kernels(self, &kernels, op);
}
