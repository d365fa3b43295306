/* Queues, each with a thread of its own, and events. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "internal.h"

struct xpu_event {
  xpu_device *device;
  int references; /* its owner's, and one for each command that names it */
  bool complete;
  int64_t nanoseconds;
};

typedef struct command {
  struct command *next;
  xpu_kernel kernel; /* NULL in a command that signals or awaits an event */
  xpu_result injected;
  uint64_t tag;
  xpu_event *event;
  bool signals;
  max_align_t parameters[];
} command;

struct xpu_queue {
  xpu_device *device;
  pthread_t thread;
  pthread_cond_t work;
  command *first, *last; /* a command stays in the list while it runs */
  size_t count, flushed; /* of the commands in the list, and of those that may run */
  xpu_result fault;
  uint64_t tag, fault_tag;
  bool closing;
};

/* ---- The queue's thread. These functions hold the device's lock. ---- */

static void drop_event(xpu_event *event) {
  if (--event->references == 0) {
    free(event);
  }
}

static void await_event(const xpu_event *event) {
  while (!event->complete) {
    pthread_cond_wait(&event->device->progress, &event->device->lock);
  }
}

static void execute(xpu_queue *queue, const command *next) {
  xpu_device *device = queue->device;
  if (next->event) {
    if (next->signals) {
      struct timespec now;
      clock_gettime(CLOCK_MONOTONIC, &now);
      next->event->nanoseconds = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
      next->event->complete = true;
      pthread_cond_broadcast(&device->progress);
    }
    await_event(next->event);
    drop_event(next->event);
  } else if (next->injected == XPU_ERROR_DEVICE_LOST) {
    /* No caller learns of the loss while another queue still touches memory. */
    while (device->running) {
      pthread_cond_wait(&device->progress, &device->lock);
    }
    device->lost = true;
  } else if (queue->fault == XPU_SUCCESS && !device->lost) {
    device->running++;
    pthread_mutex_unlock(&device->lock);
    uint64_t delay = device->system->simulation.delay_microseconds;
    if (delay) {
      nanosleep(&(struct timespec){(time_t)(delay / 1000000), (long)(delay % 1000000 * 1000)},
                NULL);
    }
    xpu_result result = next->injected ? next->injected : next->kernel(device, next->parameters);
    pthread_mutex_lock(&device->lock);
    queue->fault = result;
    queue->fault_tag = queue->fault_tag || !result ? queue->fault_tag : next->tag;
    if (--device->running == 0 && device->system->simulation.lose_at) {
      pthread_cond_broadcast(&device->progress);
    }
  }
}

static void flush(xpu_queue *queue) {
  queue->flushed = queue->count;
  pthread_cond_signal(&queue->work);
}

static void *serve(void *argument) {
  xpu_queue *queue = argument;
  xpu_device *device = queue->device;
  pthread_mutex_lock(&device->lock);
  while (queue->first || !queue->closing) {
    command *next = queue->first;
    if (!next || !queue->flushed) {
      pthread_cond_wait(&queue->work, &device->lock);
      continue;
    }
    execute(queue, next);
    queue->first = next->next;
    queue->count--;
    queue->flushed--;
    free(next);
    if (!queue->first) {
      pthread_cond_broadcast(&device->progress);
    }
  }
  pthread_mutex_unlock(&device->lock);
  return NULL;
}

/* ---- Queues ---- */

static bool call_fails(const xpu_device *device) {
  return xpu_step_fails(device->system, XPU_STEP_CALL);
}

xpu_result xpu_queue_create(xpu_device *device, xpu_queue **out_queue) {
  if (call_fails(device)) {
    return XPU_ERROR_DRIVER;
  }
  xpu_queue *queue = malloc(sizeof *queue);
  if (!queue) {
    return XPU_ERROR_OUT_OF_HOST_MEMORY;
  }
  *queue = (xpu_queue){.device = device, .tag = 1, .work = PTHREAD_COND_INITIALIZER};
  if (pthread_create(&queue->thread, NULL, serve, queue) != 0) {
    free(queue);
    return XPU_ERROR_OUT_OF_HOST_MEMORY;
  }
  device->system->queues++;
  *out_queue = queue;
  return XPU_SUCCESS;
}

xpu_device *xpu_queue_device(const xpu_queue *queue) { return queue->device; }

xpu_result xpu_queue_synchronize(xpu_queue *queue) {
  xpu_device *device = queue->device;
  pthread_mutex_lock(&device->lock);
  flush(queue);
  while (queue->first) {
    pthread_cond_wait(&device->progress, &device->lock);
  }
  xpu_result fault = device->lost ? XPU_ERROR_DEVICE_LOST : queue->fault;
  queue->fault = XPU_SUCCESS;
  pthread_mutex_unlock(&device->lock);
  return call_fails(device) ? XPU_ERROR_DRIVER : fault;
}

xpu_result xpu_queue_flush(xpu_queue *queue) {
  if (call_fails(queue->device)) {
    return XPU_ERROR_DRIVER;
  }
  pthread_mutex_lock(&queue->device->lock);
  flush(queue);
  pthread_mutex_unlock(&queue->device->lock);
  return XPU_SUCCESS;
}

void xpu_queue_set_tag(xpu_queue *queue, uint64_t tag) {
  pthread_mutex_lock(&queue->device->lock);
  queue->tag = tag;
  pthread_mutex_unlock(&queue->device->lock);
}

uint64_t xpu_queue_take_fault_tag(xpu_queue *queue) {
  pthread_mutex_lock(&queue->device->lock);
  const uint64_t tag = queue->fault_tag;
  queue->fault_tag = 0;
  pthread_mutex_unlock(&queue->device->lock);
  return tag;
}

void xpu_queue_destroy(xpu_queue *queue) {
  pthread_mutex_lock(&queue->device->lock);
  queue->closing = true;
  flush(queue);
  pthread_mutex_unlock(&queue->device->lock);
  pthread_join(queue->thread, NULL);
  pthread_cond_destroy(&queue->work);
  queue->device->system->queues--;
  free(queue);
}

static xpu_result submit(xpu_queue *queue, const command *wanted, const void *parameters,
                         size_t bytes) {
  if (queue->device->lost) {
    return XPU_ERROR_DEVICE_LOST;
  }
  command *added = malloc(sizeof *added + bytes);
  if (!added) {
    return XPU_ERROR_OUT_OF_HOST_MEMORY;
  }
  *added = *wanted;
  if (bytes) {
    memcpy(added->parameters, parameters, bytes);
  }
  pthread_mutex_lock(&queue->device->lock);
  if (added->event) {
    added->event->references++;
  }
  *(queue->first ? &queue->last->next : &queue->first) = added;
  queue->last = added;
  queue->count++;
  added->tag = queue->tag;
  if (!queue->device->system->simulation.batches) {
    flush(queue);
  }
  pthread_mutex_unlock(&queue->device->lock);
  return XPU_SUCCESS;
}

xpu_result xpu_launch(xpu_queue *queue, xpu_kernel kernel, const void *parameters, size_t bytes) {
  if (call_fails(queue->device)) {
    return XPU_ERROR_DRIVER;
  }
  xpu_system *system = queue->device->system;
  const bool fails = xpu_step_fails(system, XPU_STEP_LAUNCH);
  const bool loses = system->simulation.lose_at &&
                     system->steps[XPU_STEP_LAUNCH] >= system->simulation.lose_at &&
                     !atomic_exchange(&system->has_lost, true);
  command launch = {.kernel = kernel,
                    .injected = loses   ? XPU_ERROR_DEVICE_LOST
                                : fails ? XPU_ERROR_LAUNCH_FAILED
                                        : XPU_SUCCESS};
  return submit(queue, &launch, parameters, bytes);
}

/* ---- Copies ---- */

/* Each end is a host pointer if it has one, else a device address. */
typedef struct transfer {
  void *to_host;
  const void *from_host;
  xpu_address to, from;
  uint64_t bytes;
  xpu_device *peer; /* where `from` is, if that is not the queue's device */
} transfer;

static xpu_result run_transfer(xpu_device *device, const void *parameters) {
  const transfer *t = parameters;
  void *to = t->to_host ? t->to_host : xpu_access(device, t->to, t->bytes);
  const void *from =
      t->from_host ? t->from_host : xpu_access(t->peer ? t->peer : device, t->from, t->bytes);
  if (!to || !from) {
    return XPU_ERROR_ILLEGAL_ADDRESS;
  }
  memmove(to, from, t->bytes);
  return XPU_SUCCESS;
}

static xpu_result submit_transfer(xpu_queue *queue, transfer t) {
  if (call_fails(queue->device)) {
    return XPU_ERROR_DRIVER;
  }
  bool fails = xpu_step_fails(queue->device->system, XPU_STEP_COPY);
  command copy = {.kernel = run_transfer,
                  .injected = fails ? XPU_ERROR_TRANSFER_FAILED : XPU_SUCCESS};
  return submit(queue, &copy, &t, sizeof t);
}

xpu_result xpu_upload(xpu_queue *queue, xpu_address to, const void *from, uint64_t bytes) {
  return submit_transfer(queue, (transfer){.to = to, .from_host = from, .bytes = bytes});
}

xpu_result xpu_download(xpu_queue *queue, void *to, xpu_address from, uint64_t bytes) {
  return submit_transfer(queue, (transfer){.to_host = to, .from = from, .bytes = bytes});
}

xpu_result xpu_copy(xpu_queue *queue, xpu_address to, xpu_address from, uint64_t bytes) {
  return submit_transfer(queue, (transfer){.to = to, .from = from, .bytes = bytes});
}

xpu_result xpu_copy_peer(xpu_queue *queue, xpu_address to, xpu_device *peer, xpu_address from,
                         uint64_t bytes) {
  return submit_transfer(queue, (transfer){.to = to, .from = from, .bytes = bytes, .peer = peer});
}

/* ---- Events ---- */

xpu_result xpu_event_record(xpu_queue *queue, xpu_event **out_event) {
  if (call_fails(queue->device)) {
    return XPU_ERROR_DRIVER;
  }
  xpu_event *event = malloc(sizeof *event);
  if (!event) {
    return XPU_ERROR_OUT_OF_HOST_MEMORY;
  }
  *event = (xpu_event){.device = queue->device, .references = 1};
  xpu_result result = submit(queue, &(command){.event = event, .signals = true}, NULL, 0);
  if (result != XPU_SUCCESS) {
    free(event);
    return result;
  }
  queue->device->system->events++;
  *out_event = event;
  return XPU_SUCCESS;
}

xpu_result xpu_queue_wait_event(xpu_queue *queue, xpu_event *event) {
  if (call_fails(queue->device)) {
    return XPU_ERROR_DRIVER;
  }
  if (event->device != queue->device) {
    return XPU_ERROR_INVALID_VALUE;
  }
  return submit(queue, &(command){.event = event}, NULL, 0);
}

static xpu_result event_result(const xpu_event *event) {
  return event->device->lost         ? XPU_ERROR_DEVICE_LOST
         : call_fails(event->device) ? XPU_ERROR_DRIVER
                                     : XPU_SUCCESS;
}

xpu_result xpu_event_synchronize(xpu_event *event) {
  pthread_mutex_lock(&event->device->lock);
  await_event(event);
  pthread_mutex_unlock(&event->device->lock);
  return event_result(event);
}

xpu_result xpu_event_query(xpu_event *event, int *out_complete) {
  pthread_mutex_lock(&event->device->lock);
  *out_complete = event->complete;
  pthread_mutex_unlock(&event->device->lock);
  return event_result(event);
}

int64_t xpu_event_nanoseconds(xpu_event *event) {
  pthread_mutex_lock(&event->device->lock);
  const int64_t nanoseconds = event->nanoseconds;
  pthread_mutex_unlock(&event->device->lock);
  return nanoseconds;
}

void xpu_event_destroy(xpu_event *event) {
  xpu_device *device = event->device;
  device->system->events--;
  pthread_mutex_lock(&device->lock);
  drop_event(event);
  pthread_mutex_unlock(&device->lock);
}
