#include "target.h"

#include <stdio.h>

const tenon_op *target_op(const target *on, const char *name, size_t length) {
  char full[64];
  snprintf(full, sizeof full, "tenon.%.*s", (int)length, name);
  const tenon_op *op = NULL;
  must(tenon_op_find(on->runtime, full, &op));
  return op;
}

void target_open(target *on, tenon_runtime *runtime, const char *name) {
#define AS_TEXT(op) #op,
  static const char *const names[] = {EACH_OP(AS_TEXT)};
  *on = (target){runtime, .lock = PTHREAD_MUTEX_INITIALIZER};
  must(tenon_device_get(runtime, name, &on->device));
  must(tenon_device_get(runtime, "cpu", &on->cpu));
  for (size_t i = 0; i < OP_COUNT; i++) {
    on->ops[i] = target_op(on, names[i], strlen(names[i]));
  }
  /* The stream keeps the runtime alive, should its owner let go first. */
  target_return_stream(on, target_take_stream(on));
}

void target_close(target *on) {
  while (on->idle_count) {
    tenon_stream_release(on->idle[--on->idle_count]);
  }
}

tenon_stream *target_take_stream(target *on) {
  pthread_mutex_lock(&on->lock);
  tenon_stream *stream = on->idle_count ? on->idle[--on->idle_count] : NULL;
  pthread_mutex_unlock(&on->lock);
  if (!stream) {
    must(tenon_stream_create(on->device, NULL, &stream));
  }
  return stream;
}

void target_return_stream(target *on, tenon_stream *stream) {
  pthread_mutex_lock(&on->lock);
  if (stream && on->idle_count < COUNT(on->idle)) {
    on->idle[on->idle_count++] = stream;
    stream = NULL;
  }
  pthread_mutex_unlock(&on->lock);
  tenon_stream_release(stream);
}
