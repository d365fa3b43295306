/* A small host. A function here that returns false has put the reason in the subject's verdict, and
 * every call into the plugin is checked for a change to the floating-point mode. */
#ifndef TENON_KIT_HOST_H
#define TENON_KIT_HOST_H

#include <pthread.h>
#include <tenon/plugin.h>

#include "../cases/random.h"
#include "contract.h"

typedef struct kit_library {
  void *handle;
  const tenon_plugin *(*entry)(void);
  bool was_loaded;            /* by the core, so its constructors could not be watched */
  uint64_t mode_before, mode; /* the floating-point mode around dlopen */
} kit_library;

/* Opened once for the life of the process; NULL if that fails. */
const kit_library *kit_open_library(const kit_subject *subject);
/* Copies the descriptor and its driver, with zeros where they are shorter than ours. */
bool kit_read_descriptor(const kit_subject *subject, tenon_plugin *plugin, tenon_driver *driver);

/* One load of the plugin. */
typedef struct kit_session {
  const kit_subject *subject;
  kit_verdict *verdict;
  tenon_plugin plugin;
  tenon_driver driver;
  void *state;
  bool loaded;
  int32_t device_count;
  tenon_kernel index_kernels[2]; /* for float32 cummax_grad and embedding, where `run` is set */
  void *native;                  /* a context for its devices to adopt */
  tenon_host host;
} kit_session;

typedef struct kit_open_device {
  kit_session *session;
  int32_t index;
  void *state;
  bool is_open;
  _Atomic bool is_lost;
  tenon_device_info info;
  pthread_mutex_t lock; /* held for each call, unless the device is thread-safe */
} kit_open_device;

/* A stream, if the device has them, and the memory that one thread uses with it. */
typedef struct kit_queue {
  kit_open_device *device;
  const tenon_driver *driver;
  kit_verdict *verdict;
  void *stream;
  bool has_stream;
  uint64_t work;   /* the number of the latest */
  bool in_kernel;  /* whose copies share its number */
  bool holds_back; /* the check will flush when it sees fit */
  kit_random random;
  struct kit_allocation *allocations;
} kit_queue;

/* One call into the plugin. */
typedef struct kit_frame {
  tenon_context context;
  kit_session *session;
  kit_queue *queue;
  pthread_mutex_t *held;
  uint64_t mode;
  char message[512];
} kit_frame;

tenon_context *kit_enter(kit_frame *frame, kit_queue *queue);
/* The same for a kernel or a copy, which gets the next number. */
tenon_context *kit_enter_work(kit_frame *frame, kit_queue *queue);
/* The same for a slot that may overlap any other call. */
tenon_context *kit_enter_unlocked(kit_frame *frame, kit_queue *queue);
/* Ends the call and gives its status, which kit_leave also checks. */
tenon_status kit_leave_unchecked(kit_frame *frame, const char *slot, tenon_status status);
bool kit_leave(kit_frame *frame, const char *slot, tenon_status status);
extern const tenon_host kit_host_services;

/* Each of these needs its counterpart, whether or not it succeeds. */
bool kit_session_load(kit_session *session, const kit_subject *subject);
void kit_session_unload(kit_session *session);
/* Skips the check if the plugin has no driver. */
bool kit_session_start(kit_session *session);
bool kit_device_open(kit_open_device *device, kit_session *session, int32_t index);
void kit_device_close(kit_open_device *device);
bool kit_queue_open(kit_queue *queue, kit_open_device *device);
/* The same, but a refusal is no failure. */
bool kit_queue_try_open(kit_queue *queue, kit_open_device *device);
/* Waits, and frees all that the queue holds. */
void kit_queue_close(kit_queue *queue);

/* All of them at once, for the subject's device. */
typedef struct kit_fixture {
  kit_session session;
  kit_open_device device;
  kit_queue queue;
} kit_fixture;

bool kit_fixture_open(kit_fixture *fixture, const kit_subject *subject);
void kit_fixture_close(kit_fixture *fixture);
/* Runs `check` with a fixture of its own. */
void kit_with_queue(const kit_subject *subject, bool (*check)(kit_queue *queue));

/* Memory that the queue holds: on the device, and on the host (filled with noise). */
bool kit_allocate(kit_queue *queue, uint64_t bytes, tenon_memory *out_memory);
uint8_t *kit_host_buffer(kit_queue *queue, uint64_t bytes);
/* The same from allocate_host. NULL with no failure if the driver is out of it. */
uint8_t *kit_pinned_buffer(kit_queue *queue, uint64_t bytes);
/* Allocates, and frees at once. */
tenon_status kit_try_allocation(kit_queue *queue, uint64_t bytes, kit_frame *frame);
/* Frees what the queue holds; nothing queued may use it. */
void kit_queue_free(kit_queue *queue);
/* `wanted`, or less on a device with little memory. */
uint64_t kit_affordable(const kit_queue *queue, uint64_t wanted);

bool kit_copy_in(kit_queue *queue, tenon_memory to, const void *from, uint64_t bytes);
bool kit_copy_out(kit_queue *queue, void *to, tenon_memory from, uint64_t bytes);
bool kit_copy(kit_queue *queue, tenon_memory to, tenon_memory from, uint64_t bytes);
bool kit_copy_strided(kit_queue *queue, const tenon_view *to, const tenon_view *from);
bool kit_wait(kit_queue *queue);
/* Does nothing if the driver has no such slot. */
bool kit_flush(kit_queue *queue);

/* Records an event, and flushes. */
bool kit_record(kit_queue *queue, void **out_event);
bool kit_await(kit_queue *queue, void *event);
bool kit_queue_wait(kit_queue *queue, void *event);
bool kit_query(kit_queue *queue, void *event, int64_t nanoseconds, bool *out_done);
/* Queries until the event has completed. */
bool kit_poll(kit_queue *queue, void *event, int64_t nanoseconds);
/* Takes NULL, and leaves it. */
void kit_destroy_event(kit_queue *queue, void **event);

/* Fails with that kind, naming the first byte that differs and what it came `after`. */
bool kit_same_bytes(kit_queue *queue, const char *kind, const char *after, const uint8_t *expected,
                    const uint8_t *actual, uint64_t bytes);
/* Reads the memory back and compares it. */
bool kit_holds(kit_queue *queue, const char *kind, const char *after, tenon_memory memory,
               const uint8_t *expected, uint64_t bytes);
/* Allocates, copies in and reads back. */
bool kit_round_trip(kit_queue *queue, const char *kind, const char *after, uint64_t bytes);
/* Runs a random program of copies on this stream and others, and checks it. */
bool kit_run_program(kit_queue *queue, int steps);
/* Calls the `supports` of a kernel that takes indices, if there is one. */
bool kit_try_supports(kit_queue *queue);

#endif
