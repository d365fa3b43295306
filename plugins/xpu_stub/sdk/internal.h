#ifndef XPU_INTERNAL_H
#define XPU_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "xpu.h"

struct xpu_system {
  xpu_simulation simulation;
  _Atomic uint64_t steps[XPU_STEP_COUNT];
  _Atomic uint64_t faults, buffers, queues, events, devices;
  atomic_bool has_lost;
};

typedef struct xpu_buffer {
  xpu_address address;
  uint64_t bytes;
  char *storage;
} xpu_buffer;

struct xpu_device {
  xpu_system *system;
  pthread_mutex_t lock;    /* guards what follows, and the device's queues and events */
  pthread_cond_t progress; /* an event completed, or a queue fell idle */
  xpu_buffer *buffers;     /* by ascending address */
  size_t buffer_count, buffer_capacity;
  uint64_t used_bytes;
  atomic_bool lost;         /* its queues then run nothing, and take nothing */
  int running;              /* copies and kernels */
  xpu_address next_address; /* addresses are never reused, so a stale one faults */
};

/* Counts a step, and says whether it is the one that has to fail. */
bool xpu_step_fails(xpu_system *system, xpu_step step);

#endif
