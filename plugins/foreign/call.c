/* The kernel of every bound op: lays out the C arguments and calls through libffi. */
#include <inttypes.h>
#include <string.h>

#include "dimensions.h"

/* libffi reads an argument at exactly its declared type, but widens an integer result to ffi_arg.
 */
typedef union c_value {
  int8_t int8;
  int16_t int16;
  int32_t int32;
  int64_t int64;
  float float32[2];
  double float64[2];
  const void *pointer;
  ffi_arg widened;
  ffi_sarg widened_signed;
} c_value;

static void store_number(c_value *to, tenon_dtype type, double real, double imaginary) {
  if (type == TENON_FLOAT32 || type == TENON_COMPLEX64) {
    *to = (c_value){.float32 = {(float)real, (float)imaginary}};
  } else {
    *to = (c_value){.float64 = {real, imaginary}};
  }
}

static void store_integer(c_value *to, tenon_dtype type, int64_t value) {
  if (type == TENON_FLOAT32 || type == TENON_COMPLEX64) {
    *to = (c_value){.float32 = {(float)value}};
  } else if (type == TENON_FLOAT64 || type == TENON_COMPLEX128) {
    *to = (c_value){.float64 = {(double)value}};
  } else if (tenon_dtype_bits(type) == 8) {
    to->int8 = (int8_t)value;
  } else if (tenon_dtype_bits(type) == 16) {
    to->int16 = (int16_t)value;
  } else if (tenon_dtype_bits(type) == 32) {
    to->int32 = (int32_t)value;
  } else {
    to->int64 = value;
  }
}

static void store_unsigned(c_value *to, tenon_dtype type, uint64_t value) {
  if (type == TENON_FLOAT32 || type == TENON_COMPLEX64) {
    *to = (c_value){.float32 = {(float)value}};
  } else if (type == TENON_FLOAT64 || type == TENON_COMPLEX128) {
    *to = (c_value){.float64 = {(double)value}};
  } else {
    store_integer(to, type, (int64_t)value);
  }
}

static bool store_scalar(c_value *to, tenon_dtype type, const tenon_scalar *scalar) {
  c_value from;
  memcpy(&from, &scalar->as, sizeof scalar->as);
  switch (scalar->dtype) {
  case TENON_BOOL: store_integer(to, type, scalar->as.bytes[0] != 0); break;
  case TENON_UINT8: store_integer(to, type, scalar->as.bytes[0]); break;
  case TENON_UINT16: store_integer(to, type, (uint16_t)from.int16); break;
  case TENON_UINT32: store_integer(to, type, (uint32_t)from.int32); break;
  case TENON_UINT64: store_unsigned(to, type, (uint64_t)from.int64); break;
  case TENON_INT8: store_integer(to, type, from.int8); break;
  case TENON_INT16: store_integer(to, type, from.int16); break;
  case TENON_INT32: store_integer(to, type, from.int32); break;
  case TENON_INT64: store_integer(to, type, from.int64); break;
  case TENON_FLOAT32: store_number(to, type, from.float32[0], 0); break;
  case TENON_FLOAT64: store_number(to, type, from.float64[0], 0); break;
  case TENON_COMPLEX64: store_number(to, type, from.float32[0], from.float32[1]); break;
  case TENON_COMPLEX128: store_number(to, type, from.float64[0], from.float64[1]); break;
  default: return false;
  }
  return true;
}

/* Many functions refuse NULL even for no elements. */
static const void *address_of(const tenon_view *view) {
  static c_value nothing;
  return view->count ? tenon_address(view->memory) : &nothing;
}

/* Any byte but 0 is true in a tensor, but a C function may count on 0 and 1. */
static void copy_bools(uint8_t *to, const uint8_t *from, int64_t count) {
  for (int64_t i = 0; to && from && i < count; i++) {
    to[i] = from[i] != 0;
  }
}

static tenon_status pass_input(tenon_context *ctx, const tenon_view *view, const void **pointer) {
  *pointer = address_of(view);
  if (view->dtype != TENON_BOOL || !view->count) {
    return TENON_OK;
  }
  tenon_memory copy;
  const tenon_status status = ctx->host->scratch(ctx, (uint64_t)view->count, &copy);
  if (!status) {
    copy_bools(tenon_address(copy), *pointer, view->count);
    *pointer = tenon_address(copy);
  }
  return status;
}

/* Sets *pointer for a parameter that is one, and *number for any number. */
static tenon_status lay_out(tenon_context *ctx, const dimensions *bound, int parameter,
                            const tenon_arg *in, const tenon_arg *out, c_value *number,
                            const void **pointer) {
  const bound_op *op = ctx->user_data;
  const passing *value = &bound->kernel->passings[parameter];
  const tenon_dtype type = bound->kernel->signature.parameters[parameter].base;
  tenon_status status = TENON_OK;
  int64_t integer = 0;
  *pointer = number;
  switch (value->from) {
  case FROM_NULL: *pointer = NULL; break;
  case FROM_INPUT: status = pass_input(ctx, in[value->index].as.tensor, pointer); break;
  case FROM_OUTPUT: *pointer = address_of(out[value->index].as.tensor); break;
  case FROM_REAL: store_number(number, type, value->real, 0); break;
  case FROM_TEXT:
    *pointer = value->text;
    number->int8 = (int8_t)*value->text;
    break;
  case FROM_EXPRESSION:
    status = dimensions_parameter(ctx, bound, parameter, &integer);
    store_integer(number, type, integer);
    break;
  case FROM_SCALAR:
    if (!store_scalar(number, type, &in[value->index].as.scalar)) {
      status = tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s is a %s scalar; pass it as float64",
                          op->arguments[value->index].param.name,
                          dtype_name(in[value->index].as.scalar.dtype));
    }
    break;
  }
  return status;
}

static void start_outputs(const bound_op *op, const tenon_arg *in, const tenon_arg *out,
                          bool skipping) {
  for (int i = 0; i < op->schema.output_count; i++) {
    const tenon_view *view = out[i].as.tensor;
    const int initial = op->outputs[i].initial;
    if (view->count && initial >= 0 && view->dtype == TENON_BOOL) {
      copy_bools(tenon_address(view->memory), address_of(in[initial].as.tensor), view->count);
    } else if (view->count && initial >= 0) {
      memcpy(tenon_address(view->memory), address_of(in[initial].as.tensor),
             tenon_view_bytes(view));
    } else if (view->count && (initial == INITIAL_ZEROS || skipping)) {
      memset(tenon_address(view->memory), 0, tenon_view_bytes(view));
    }
  }
}

static tenon_status take_result(tenon_context *ctx, const bound_kernel *kernel, c_value result,
                                const tenon_arg *out) {
  const signature *function = &kernel->signature;
  const tenon_dtype type = function->result.base;
  if (kernel->result == RESULT_IGNORED) {
    return TENON_OK;
  }
  if (c_type_is_integer(&function->result)) {
    const bool is_signed = tenon_dtype_code(type) == CODE_SIGNED;
    const int64_t value = tenon_dtype_size(type) > sizeof(ffi_arg) ? result.int64
                          : is_signed                              ? result.widened_signed
                                                                   : (int64_t)result.widened;
    if (kernel->result == RESULT_STATUS) {
      return value ? tenon_fail(ctx, TENON_DEVICE_ERROR, "%.*s returned %" PRId64,
                                function->name.length, function->name.start, value)
                   : TENON_OK;
    }
    store_integer(&result, type, value);
  }
  memcpy(tenon_address(out[kernel->result].as.tensor->memory), &result, tenon_dtype_size(type));
  return TENON_OK;
}

tenon_status bound_op_run(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const bound_op *op = ctx->user_data;
  dimensions bound;
  tenon_status status = dimensions_bind(ctx, in, &bound);
  c_value numbers[SIGNATURE_MAX_PARAMETERS];
  const void *pointers[SIGNATURE_MAX_PARAMETERS];
  /* Made for each call, because ffi_call may change the array. */
  void *values[SIGNATURE_MAX_PARAMETERS];
  for (int i = 0; !status && i < bound.kernel->signature.count; i++) {
    status = lay_out(ctx, &bound, i, in, out, &numbers[i], &pointers[i]);
    values[i] = bound.kernel->signature.parameters[i].is_pointer ? (void *)&pointers[i]
                                                                 : (void *)&numbers[i];
  }
  if (status) {
    return status;
  }
  bool skipping = false;
  for (int i = 0; !op->call_when_empty && i < op->schema.argument_count; i++) {
    skipping |= in[i].kind == TENON_KIND_TENSOR && in[i].as.tensor->count == 0;
  }
  start_outputs(op, in, out, skipping);
  if (skipping) {
    return TENON_OK;
  }
  c_value result = {.float64 = {0, 0}};
  ffi_call((ffi_cif *)&bound.kernel->cif, bound.kernel->function, &result, values);
  return take_result(ctx, bound.kernel, result, out);
}
