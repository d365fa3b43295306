/* One entry of an op's "kernels": a C prototype, and a value for each of its parameters. */
#include <string.h>

#include "reader.h"

/* For "%.*s". */
#define TEXT_OF(type) (type)->text.length, (type)->text.start

static bool pass_tensor(reader *self, const place *at, const operand *tensor, tenon_dtype key,
                        const c_type *type, source from) {
  const char *name = tensor->param.name;
  const tenon_dtype dtype = tensor->dtype ? tensor->dtype : key;
  if (!type->is_pointer || !c_type_points_to(type, dtype)) {
    return reader_fail(self, at, "%s is a %s tensor, but its parameter is \"%.*s\"", name,
                       dtype_name(dtype), TEXT_OF(type));
  }
  if (from == FROM_INPUT && !type->is_const) {
    return reader_fail(self, at,
                       "%s is an input, so \"%.*s\" must point to const; if the function writes "
                       "there, pass an output whose \"initial\" is %s",
                       name, TEXT_OF(type), name);
  }
  return from == FROM_INPUT || !type->is_const ||
         reader_fail(self, at, "%s is an output, but \"%.*s\" points to const", name,
                     TEXT_OF(type));
}

static bool pass_quoted(reader *self, const place *at, const c_type *type, passing *made) {
  const char *text = json_string_value(at->value);
  const size_t length = strlen(text);
  if (length < 2 || text[length - 1] != '\'') {
    return reader_fail(self, at, "is \"%.64s\", which lacks its closing '", text);
  }
  if (!type->is_char || (type->is_pointer ? !type->is_const : length != 3)) {
    return reader_fail(self, at,
                       "%.64s needs a const char *, or a char for one letter, not \"%.*s\"", text,
                       TEXT_OF(type));
  }
  made->from = FROM_TEXT;
  made->text = reader_copy(self, text + 1, length - 2);
  return made->text != NULL;
}

/* A pointer parameter gets the number's address, as Fortran's routines expect. */
static bool pass_number(reader *self, const place *at, const bound_op *op, const c_type *type,
                        passing *made) {
  if (!type->base) {
    return reader_fail(self, at, "to pass a number's address, declare \"%.*s\" with its real type",
                       TEXT_OF(type));
  }
  if (made->from == FROM_SCALAR || json_is_real(at->value)) {
    made->from = made->from == FROM_SCALAR ? FROM_SCALAR : FROM_REAL;
    made->real = json_real_value(at->value);
    return !c_type_is_integer(type) ||
           reader_fail(self, at, "is not an integer, but its parameter is \"%.*s\"", TEXT_OF(type));
  }
  made->from = FROM_EXPRESSION;
  made->text = json_string_value(at->value);
  made->integer = reader_expression(self, at, &op->names);
  int64_t value = 0;
  return made->integer &&
         (!expression_is_constant(made->integer) ||
          (expression_evaluate(made->integer, NULL, &value) && c_type_holds(type, value)) ||
          reader_fail(self, at, "does not fit in \"%.*s\"", TEXT_OF(type)));
}

static bool read_passing(reader *self, const place *at, const bound_op *op, tenon_dtype key,
                         const c_type *type, passing *made) {
  if (json_is_null(at->value)) {
    made->from = FROM_NULL;
    return type->is_pointer ||
           reader_fail(self, at, "is null, but \"%.*s\" is not a pointer", TEXT_OF(type));
  }
  const char *text = json_is_string(at->value) ? json_string_value(at->value) : "";
  if (*text == '\'') {
    return pass_quoted(self, at, type, made);
  }
  made->index = find_operand(op->outputs, op->schema.output_count, text);
  if (made->index >= 0) {
    made->from = FROM_OUTPUT;
    return pass_tensor(self, at, &op->outputs[made->index], key, type, made->from);
  }
  made->index = find_operand(op->arguments, op->schema.argument_count, text);
  const int32_t kind = made->index < 0 ? TENON_KIND_NONE : op->arguments[made->index].param.kind;
  if (kind == TENON_KIND_TENSOR) {
    made->from = FROM_INPUT;
    return pass_tensor(self, at, &op->arguments[made->index], key, type, made->from);
  }
  if (type->is_pointer && *text && !text[identifier_length(text)] && kind == TENON_KIND_NONE &&
      scope_find(&op->names, text) < 0 && !json_object_get(self->constants, text)) {
    return reader_fail(self, at, "is \"%.64s\", but the op has no argument or output of that name",
                       text);
  }
  made->from = kind == TENON_KIND_SCALAR ? FROM_SCALAR : FROM_EXPRESSION;
  return pass_number(self, at, op, type, made);
}

static bool read_result(reader *self, const place *at, const bound_op *op, bound_kernel *kernel) {
  const c_type *type = &kernel->signature.result;
  const char *name = json_string_value(at->value);
  kernel->result = name ? find_operand(op->outputs, op->schema.output_count, name) : -1;
  if (kernel->result >= 0) {
    const operand *output = &op->outputs[kernel->result];
    const tenon_dtype dtype = output->dtype ? output->dtype : kernel->dtype;
    return (!output->axis_count && !type->is_pointer && type->base == dtype) ||
           reader_fail(self, at, "%s must have shape [] and the dtype that \"%.*s\" returns", name,
                       TEXT_OF(type));
  }
  int choice = 0;
  if (!reader_choice(self, at, "ignored, status", &choice)) {
    reader_refuse(self, at, "ignored, status, or the name of an output");
    return false;
  }
  kernel->result = choice ? RESULT_STATUS : RESULT_IGNORED;
  return !choice || (!type->is_pointer && c_type_is_integer(type)) ||
         reader_fail(self, at, "a status is an integer, but the function is \"%.*s\"",
                     TEXT_OF(type));
}

static bool check_outputs_written(reader *self, const place *at, const bound_op *op,
                                  const bound_kernel *kernel) {
  for (int output = 0; output < op->schema.output_count; output++) {
    bool written = kernel->result == output;
    for (int i = 0; i < kernel->signature.count; i++) {
      written |= kernel->passings[i].from == FROM_OUTPUT && kernel->passings[i].index == output;
    }
    if (!written) {
      return reader_fail(self, at, "never passes the output %s", op->outputs[output].param.name);
    }
  }
  return true;
}

bool read_kernel(reader *self, const place *at, const bound_op *op, bound_kernel *kernel) {
  if (!reader_object(self, at, "dtype, function, call, result")) {
    return false;
  }
  const place dtype = place_key(at, "dtype");
  const place function = place_key(at, "function");
  const place call = place_key(at, "call");
  const place result = place_key(at, "result");
  const char *prototype =
      reader_dtype(self, &dtype, &kernel->dtype) ? reader_text(self, &function) : NULL;
  if (!prototype) {
    return false;
  }
  char problem[256];
  if (!signature_parse(prototype, &kernel->signature, problem, sizeof problem)) {
    return reader_fail(self, &function, "%s", problem);
  }
  const size_t count = (size_t)kernel->signature.count;
  if (!reader_array(self, &call, 0, SIGNATURE_MAX_PARAMETERS)) {
    return false;
  }
  if (json_array_size(call.value) != count) {
    return reader_fail(self, &call, "has %zu values, but the function has %zu parameters",
                       json_array_size(call.value), count);
  }
  kernel->passings = reader_allocate(self, count * sizeof *kernel->passings);
  for (size_t i = 0; kernel->passings && i < count; i++) {
    const place entry = place_index(&call, i);
    if (!read_passing(self, &entry, op, kernel->dtype, &kernel->signature.parameters[i],
                      &kernel->passings[i])) {
      return false;
    }
  }
  return kernel->passings && read_result(self, &result, op, kernel) &&
         check_outputs_written(self, &call, op, kernel);
}
