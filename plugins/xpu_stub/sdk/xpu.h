/* The SDK of an accelerator that does not exist. It stands where a vendor's runtime library would,
 * and knows nothing of Tenon. Host threads and host memory play the device.
 *
 * Any thread may make any call. Work on a queue runs later, in order, on another thread. */
#ifndef XPU_H
#define XPU_H

#include <stddef.h>
#include <stdint.h>

typedef enum xpu_result {
  XPU_SUCCESS = 0,
  XPU_ERROR_NO_DEVICE = 100,
  XPU_ERROR_INVALID_VALUE = 101,
  XPU_ERROR_OUT_OF_MEMORY = 200,
  XPU_ERROR_OUT_OF_HOST_MEMORY = 201,
  XPU_ERROR_ILLEGAL_ADDRESS = 300,
  XPU_ERROR_LAUNCH_FAILED = 301,
  XPU_ERROR_TRANSFER_FAILED = 302,
  XPU_ERROR_DEVICE_LOST = 400,
  XPU_ERROR_DRIVER = 999
} xpu_result;

const char *xpu_result_name(xpu_result result);

enum { XPU_DEVICE_COUNT = 2, XPU_ALIGNMENT = 256 };

typedef struct xpu_system xpu_system;
typedef struct xpu_device xpu_device;
typedef struct xpu_queue xpu_queue;
typedef struct xpu_event xpu_event;

/* Never a valid host address: reading through one is a crash. */
typedef uint64_t xpu_address;
/* Outside the user address space of x86-64, and of AArch64 even where that ignores the top byte. */
#define XPU_FIRST_ADDRESS UINT64_C(0x5a80000000000000)

/* What can be made to fail. */
typedef enum xpu_step {
  XPU_STEP_CALL,   /* any call below that returns an xpu_result, from xpu_system_start on */
  XPU_STEP_MALLOC, /* xpu_malloc, as out of memory */
  XPU_STEP_LAUNCH, /* a kernel, when its turn comes on the queue */
  XPU_STEP_COPY,   /* a copy, likewise */
  XPU_STEP_COUNT
} xpu_step;

typedef struct xpu_simulation {
  uint64_t memory_bytes;            /* of each device */
  uint64_t delay_microseconds;      /* before each queued copy or kernel */
  uint64_t fail_at[XPU_STEP_COUNT]; /* which step of each kind fails, from 1; 0 for none */
  int no_device;
  uint64_t lose_at; /* which kernel, from 1, takes its device with it; 0 for none */
  int batches;      /* whether a queue holds its work back until it is flushed or synchronized */
} xpu_simulation;

typedef struct xpu_counters {
  uint64_t steps[XPU_STEP_COUNT];
  uint64_t faults; /* injected so far */
  /* What has been created and not yet destroyed. */
  uint64_t buffers, queues, events, devices;
} xpu_counters;

/* ---- The system and its devices ---- */

/* NULL if the host is out of memory. */
xpu_system *xpu_system_create(const xpu_simulation *simulation);
xpu_result xpu_system_start(xpu_system *system, int *out_device_count);
xpu_counters xpu_system_counters(xpu_system *system);
void xpu_system_destroy(xpu_system *system);

xpu_result xpu_device_memory_size(xpu_system *system, int index, uint64_t *out_bytes);
xpu_result xpu_device_open(xpu_system *system, int index, xpu_device **out_device);
void xpu_device_close(xpu_device *device);

/* ---- Memory ---- */

xpu_result xpu_malloc(xpu_device *device, uint64_t bytes, xpu_address *out_address);
/* Takes effect at once: queued work that still uses the memory faults. */
void xpu_free(xpu_device *device, xpu_address address);

/* Pinned host memory, which counts among the buffers. */
xpu_result xpu_host_malloc(xpu_device *device, uint64_t bytes, void **out_address);
void xpu_host_free(xpu_device *device, void *address);

/* ---- Queues ---- */

xpu_result xpu_queue_create(xpu_device *device, xpu_queue **out_queue);
xpu_device *xpu_queue_device(const xpu_queue *queue);
/* Waits until the queue is idle, even if it then fails. After a fault the queue skips its copies
 * and kernels until this call has reported the fault. */
xpu_result xpu_queue_synchronize(xpu_queue *queue);
xpu_result xpu_queue_flush(xpu_queue *queue);
/* Labels the copies and kernels that are queued from now on. At first the label is 1. */
void xpu_queue_set_tag(xpu_queue *queue, uint64_t tag);
/* The label of the first that has faulted since the last call, or 0. */
uint64_t xpu_queue_take_fault_tag(xpu_queue *queue);
/* Runs what is still queued first. */
void xpu_queue_destroy(xpu_queue *queue);

/* Host memory must stay as it is until the copy has run. */
xpu_result xpu_upload(xpu_queue *queue, xpu_address to, const void *from, uint64_t bytes);
xpu_result xpu_download(xpu_queue *queue, void *to, xpu_address from, uint64_t bytes);
xpu_result xpu_copy(xpu_queue *queue, xpu_address to, xpu_address from, uint64_t bytes);
xpu_result xpu_copy_peer(xpu_queue *queue, xpu_address to, xpu_device *peer, xpu_address from,
                         uint64_t bytes);

/* Device code. A result other than XPU_SUCCESS is a fault of its queue. */
typedef xpu_result (*xpu_kernel)(xpu_device *device, const void *parameters);
/* Copies the parameters. */
xpu_result xpu_launch(xpu_queue *queue, xpu_kernel kernel, const void *parameters, size_t bytes);
/* For device code only: the bytes behind an address, or NULL unless one buffer holds them all. */
void *xpu_access(xpu_device *device, xpu_address address, uint64_t bytes);

/* ---- Events, which order the queues of one device ---- */

xpu_result xpu_event_record(xpu_queue *queue, xpu_event **out_event);
xpu_result xpu_queue_wait_event(xpu_queue *queue, xpu_event *event);
/* Waits until the event completes, even if it then fails. */
xpu_result xpu_event_synchronize(xpu_event *event);
xpu_result xpu_event_query(xpu_event *event, int *out_complete);
/* When a completed event did so. */
int64_t xpu_event_nanoseconds(xpu_event *event);
/* Queues may still be using the event. */
void xpu_event_destroy(xpu_event *event);

#endif
