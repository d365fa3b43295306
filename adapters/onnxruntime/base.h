/* ONNX Runtime's interface, failure and memory, as the whole provider uses them. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_BASE_H
#define TENON_ADAPTERS_ONNXRUNTIME_BASE_H

#include <onnxruntime_c_api.h>
#include <tenon/tenon.h>

/* The version asked of the host, however new the headers are. */
#define ORT_VERSION 24
#if ORT_API_VERSION < ORT_VERSION
#error "the provider needs the headers of ONNX Runtime 1.24 or later"
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef tenon_tensor *tensor;

extern const OrtApi *ort;

/* Runs `body`, and gives NULL or the failure that ended it. The functions below fail by jumping
 * back here, so whatever `body` acquires must be reachable from its argument. */
OrtStatus *attempt(void (*body)(void *), void *argument);
__attribute__((format(printf, 1, 2))) _Noreturn void reject(const char *format, ...);
void must(tenon_status status);
void must_ort(OrtStatus *status);
#define ORT(call) must_ort(ort->call)
/* Fails if an allocation did. */
void *allocated(void *memory);

/* Memory that is freed all at once. NULL is the empty arena. */
typedef struct arena arena;
/* Zeroed. */
void *arena_take(arena **from, size_t count, size_t size);
#define TAKE(from, count, type) ((type *)arena_take(from, count, sizeof(type)))
__attribute__((format(printf, 2, 3))) const char *arena_print(arena **from, const char *format,
                                                              ...);
void arena_free(arena **whole);

/* 0 for a type that the provider leaves to ONNX Runtime. */
tenon_dtype dtype_from_onnx(ONNXTensorElementDataType type);
/* A read-only CPU tensor over the value's memory. */
tensor wrap_value(tenon_device *cpu, const OrtValue *value);

static inline bool is_half(tenon_dtype dtype) {
  return dtype == TENON_FLOAT16 || dtype == TENON_BFLOAT16;
}
static inline bool is_float(tenon_dtype dtype) {
  return is_half(dtype) || dtype == TENON_FLOAT32 || dtype == TENON_FLOAT64;
}
/* The element of a tensor that has just one. */
tenon_scalar scalar_of(tensor x);
double real_of(tensor x);

#endif
