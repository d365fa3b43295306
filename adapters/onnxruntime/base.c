#include "base.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

const OrtApi *ort;

static _Thread_local jmp_buf *way_out;
static _Thread_local OrtStatus *failure;

OrtStatus *attempt(void (*body)(void *), void *argument) {
  jmp_buf here;
  jmp_buf *const outer = way_out;
  way_out = &here;
  if (!setjmp(here)) {
    body(argument);
    failure = NULL;
  }
  way_out = outer;
  return failure;
}

static _Noreturn void fail(OrtStatus *status) {
  failure = status;
  longjmp(*way_out, 1);
}

void reject(const char *format, ...) {
  char text[512];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  fail(ort->CreateStatus(ORT_INVALID_ARGUMENT, text));
}

/* Never ORT_EP_FAIL, on which ONNX Runtime's Python package runs the model again on its CPU. */
void must(tenon_status status) {
  if (status != TENON_OK) {
    fail(ort->CreateStatus(status == TENON_INVALID_ARGUMENT ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                           tenon_last_error()));
  }
}

void must_ort(OrtStatus *status) {
  if (status) {
    fail(status);
  }
}

void *allocated(void *memory) {
  if (!memory) {
    fail(ort->CreateStatus(ORT_FAIL, "the host is out of memory"));
  }
  return memory;
}

struct arena {
  arena *next;
  max_align_t bytes[];
};

void *arena_take(arena **from, size_t count, size_t size) {
  arena *piece =
      allocated(count < SIZE_MAX / 2 / size ? calloc(1, sizeof *piece + count * size) : NULL);
  piece->next = *from;
  *from = piece;
  return piece->bytes;
}

const char *arena_print(arena **from, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
  va_end(values);
  char *text = TAKE(from, size, char);
  va_start(values, format);
  vsnprintf(text, size, format, values);
  va_end(values);
  return text;
}

void arena_free(arena **whole) {
  while (*whole) {
    arena *piece = *whole;
    *whole = piece->next;
    free(piece);
  }
}

tenon_dtype dtype_from_onnx(ONNXTensorElementDataType type) {
#define SAME(name) [ONNX_TENSOR_ELEMENT_DATA_TYPE_##name] = TENON_##name
  static const tenon_dtype dtypes[] = {SAME(BOOL),
                                       SAME(UINT8),
                                       SAME(UINT16),
                                       SAME(UINT32),
                                       SAME(UINT64),
                                       SAME(INT8),
                                       SAME(INT16),
                                       SAME(INT32),
                                       SAME(INT64),
                                       SAME(FLOAT16),
                                       SAME(BFLOAT16),
                                       [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = TENON_FLOAT32,
                                       [ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE] = TENON_FLOAT64};
  return (size_t)type < COUNT(dtypes) ? dtypes[type] : 0;
}

tensor wrap_value(tenon_device *cpu, const OrtValue *value) {
  tenon_buffer buffer = {sizeof buffer, TENON_BUFFER_READ_ONLY};
  ONNXTensorElementDataType type;
  size_t rank;
  const void *data;
  ORT(GetTensorElementTypeAndShapeDataReference(value, &type, &buffer.shape, &rank));
  ORT(GetTensorData(value, &data));
  buffer.dtype = dtype_from_onnx(type);
  buffer.rank = (int32_t)rank;
  buffer.data = (void *)data;
  tensor wrap = NULL;
  must(tenon_tensor_wrap(cpu, &buffer, &wrap));
  return wrap;
}

tenon_scalar scalar_of(tensor x) {
  if (tenon_tensor_count(x) != 1) {
    reject("an input has %lld elements, but it must have one", (long long)tenon_tensor_count(x));
  }
  tenon_scalar scalar = {tenon_tensor_dtype(x), 0, {{0}}};
  must(tenon_tensor_read(x, scalar.as.bytes, tenon_tensor_bytes(x)));
  return scalar;
}

double real_of(tensor x) {
  tenon_scalar scalar;
  must(tenon_scalar_cast(scalar_of(x), TENON_FLOAT64, &scalar));
  return scalar.as.float64;
}
