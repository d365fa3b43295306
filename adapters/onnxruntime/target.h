/* The device that a session runs on, with its ops and streams. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_TARGET_H
#define TENON_ADAPTERS_ONNXRUNTIME_TARGET_H

#include <pthread.h>

#include "base.h"

/* The ops that translations call by name. */
// clang-format off
#define EACH_OP(X) X(abs) X(add) X(arange) X(argmax) X(attention) X(batch_norm) X(cast) X(clip) \
  X(concat) X(conv2d) X(conv2d_input_grad) X(cumsum) X(divide) X(embedding) X(equal) X(exp) \
  X(expm1) X(full) X(gelu) X(greater_equal) X(greater_than) X(index_select) X(layer_norm) \
  X(leaky_relu) X(lerp) X(less_equal) X(less_than) X(linear) X(log) X(log1p) X(matmul) X(max) \
  X(multiply) X(negative) X(nonzero) X(pool2d) X(put_along_axis) X(remainder) X(rms_norm) \
  X(rsqrt) X(scale) X(sigmoid) X(silu) X(sin) X(cos) X(softmax) X(softplus) X(sqrt) X(subtract) \
  X(sum) X(take_along_axis) X(tanh) X(topk) X(where)
// clang-format on
#define AS_ENUM(name) OP_##name,
enum { EACH_OP(AS_ENUM) OP_COUNT };

typedef struct target {
  tenon_runtime *runtime;
  tenon_device *device;
  tenon_device *cpu;
  const tenon_op *ops[OP_COUNT];
  pthread_mutex_t lock;
  tenon_stream *idle[16];
  size_t idle_count;
} target;

/* `name` is NULL for the selected device. Close the target even if this fails. */
void target_open(target *on, tenon_runtime *runtime, const char *name);
void target_close(target *on);
/* The built-in op, whatever plugins have defined. */
const tenon_op *target_op(const target *on, const char *name, size_t length);
/* Each run has a stream to itself, so that one run's failure spares the others. */
tenon_stream *target_take_stream(target *on);
void target_return_stream(target *on, tenon_stream *stream);

#endif
