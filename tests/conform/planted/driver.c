#include <pthread.h>
#include <stdatomic.h>
#include <tenon/ext_fault.h>
#include <tenon/ext_opencl.h>
#include <time.h>

#include "planted.h"

#define CAPACITY ((planted("offset-of-32-bits") ? UINT64_C(6) : UINT64_C(2)) << 30)
#define CARD_BYTES (64 << 20)

typedef struct device {
  _Atomic uint64_t used;
  _Atomic int events, blocks; /* that were ever made */
  _Atomic int copies;
  pthread_t opener;
  tenon_opencl_extension native; /* its context is the device that made it */
  bool context_is_closed;
} device;

typedef struct event {
  int users;
  bool done;
  int64_t nanoseconds;
  int streams_gone; /* when it was recorded */
} event;

typedef struct work {
  struct work *next;
  void *to;
  const void *from;
  uint64_t bytes;
  event *signals, *awaits;
  void (*run)(void *);
  void *parameters;
  bool held; /* until a flush */
} work;

typedef struct stream {
  pthread_t thread;
  work *first, *last, *held;
  uint64_t failed_work, block[128];
  tenon_status failure;
  bool stopping;
} stream;

/* For all streams and events. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

_Atomic int planted_closes, planted_frees;
static _Atomic int streams_gone;
static _Atomic bool any_is_open;
static _Alignas(16) char common_memory[5000];
/* Stands in for memory on a card: the process does not grow when it is allocated. */
static char *card;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool batches(const tenon_context *ctx) {
  return planted("batches-for-any-host") || planted("works-on-when-lost") ||
         ((planted("sound") || strncmp(planted_variant, "flush-", 6) == 0) &&
          ctx->host->abi_minor > 0);
}

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  (void)ctx;
  *out_count = 2;
  return TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  snprintf(info->name, sizeof info->name, "planted device %d", ctx->device_index);
  info->flags = planted("devices-share-a-buffer") ? 0 : TENON_DEVICE_THREAD_SAFE;
  info->flags |= strstr(planted_variant, "unified") ? TENON_DEVICE_UNIFIED_MEMORY : 0;
  info->memory_bytes = CAPACITY;
  info->alignment = planted("odd-alignment") ? 12 : 4;
  return TENON_OK;
}

static tenon_status open_device(tenon_context *ctx) {
  static _Atomic int opened;
  if (planted("starts-only-twice") && ++opened > 2) {
    return tenon_fail(ctx, TENON_UNAVAILABLE, "the driver has run out of contexts");
  }
  if (planted("not-unified")) {
    card = malloc(CARD_BYTES);
    if (!card) {
      return TENON_OUT_OF_MEMORY;
    }
    memset(card, 1, CARD_BYTES);
  }
  if (planted("withdraws")) {
    ctx->host->withdraw(ctx, "flatten_grad", "float64", "no doubles here");
  }
  device *state = ctx->device_state = calloc(1, sizeof *state);
  if (!state) {
    return TENON_OUT_OF_MEMORY;
  }
  state->opener = pthread_self();
  state->native = (tenon_opencl_extension){sizeof state->native, .context = state};
  any_is_open = true;
  return TENON_OK;
}

static tenon_status adopt_device(tenon_context *ctx, void *native) {
  const tenon_status status = open_device(ctx);
  if (!status && !planted("adoption-makes-a-context")) {
    ((device *)ctx->device_state)->native.context = native;
  }
  return status;
}

static void close_device(tenon_context *ctx) {
  if (planted("adoption-closes-the-context")) {
    ((device *)((device *)ctx->device_state)->native.context)->context_is_closed = true;
  }
  any_is_open = false;
  free(card);
  const bool loses = (++planted_closes < 200 && planted("warms-up")) || planted("state-leaks");
  free(loses ? NULL : ctx->device_state);
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  device *state = ctx->device_state;
  bytes = planted("size-wraps") ? (bytes + 63) / 64 * 64 : bytes;
  if ((planted("shared-allocation") && (bytes == 77 || bytes == 78)) ||
      (planted("devices-share-memory") && bytes == sizeof common_memory)) {
    *out_handle = common_memory;
    return TENON_OK;
  }
  if (planted("not-unified")) {
    *out_handle = card;
    return TENON_OK;
  }
  /* The slack keeps a planted overrun from becoming a crash. */
  *out_handle = bytes <= CAPACITY - state->used ? malloc(bytes + 16) : NULL;
  if (!*out_handle) {
    const bool errs = planted("full-is-an-error") && bytes < CAPACITY;
    return tenon_fail(ctx, errs ? TENON_DEVICE_ERROR : TENON_OUT_OF_MEMORY, "the device is full");
  }
  state->used += bytes;
  return TENON_OK;
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  device *state = ctx->device_state;
  planted_frees++;
  if (handle != common_memory && handle != card) {
    state->used -= planted("capacity-leaks") && bytes >= CAPACITY / 16 ? 0 : bytes;
    free(planted("memory-leaks") && bytes < 2000 ? NULL : handle);
  }
}

static void release(event *mark) {
  if (mark && --mark->users == 0) {
    free(mark);
  }
}

static bool is_pending(const event *mark) {
  return !mark->done ||
         (mark->streams_gone != streams_gone && planted("event-dies-with-its-stream"));
}

static void *serve(void *argument) {
  stream *queue = argument;
  pthread_mutex_lock(&lock);
  while (!queue->stopping) {
    work *next = queue->first;
    if (!next || next->held || (next->awaits && is_pending(next->awaits))) {
      pthread_cond_wait(&changed, &lock);
      continue;
    }
    if (next->bytes || next->run) {
      pthread_mutex_unlock(&lock);
      if (next->run) {
        next->run(next->parameters);
      } else {
        memcpy(next->to, next->from, next->bytes);
      }
      pthread_mutex_lock(&lock);
    }
    if (next->signals) {
      next->signals->done = true;
      next->signals->nanoseconds =
          planted("timed-when-recorded") ? next->signals->nanoseconds : now();
    }
    release(next->signals ? next->signals : next->awaits);
    queue->first = next->next;
    free(next);
    pthread_cond_broadcast(&changed);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

static tenon_status submit_with(tenon_context *ctx, work wanted, size_t kept) {
  const device *state = ctx->device_state;
  if (planted("bound-to-one-thread") && !pthread_equal(state->opener, pthread_self())) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "the device belongs to another thread");
  }
  if (planted("state-in-a-global") && !any_is_open) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "the device is closed");
  }
  if (state->context_is_closed) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "the context is closed");
  }
  stream *queue = ctx->stream;
  if (!queue) {
    if (wanted.bytes) {
      memcpy(wanted.to, wanted.from, wanted.bytes);
    }
    return TENON_OK;
  }
  work *item = malloc(sizeof *item + kept);
  if (!item) {
    return TENON_OUT_OF_MEMORY;
  }
  *item = wanted;
  item->parameters = kept ? memcpy(item + 1, wanted.parameters, kept) : wanted.parameters;
  item->held = batches(ctx);
  pthread_mutex_lock(&lock);
  if (item->awaits) {
    item->awaits->users++;
  }
  *(queue->first ? &queue->last->next : &queue->first) = item;
  queue->last = item;
  queue->held = queue->held || !item->held ? queue->held : item;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return TENON_OK;
}

static tenon_status submit(tenon_context *ctx, work wanted) { return submit_with(ctx, wanted, 0); }

tenon_status planted_launch(tenon_context *ctx, void (*run)(void *), void *parameters,
                            size_t bytes) {
  return submit_with(ctx, (work){.run = run, .parameters = parameters}, bytes);
}

void *planted_block(tenon_context *ctx) { return ((stream *)ctx->stream)->block; }

static void let_go(stream *queue, int64_t most) {
  pthread_mutex_lock(&lock);
  for (; queue && queue->held && most--; queue->held = queue->held->next) {
    queue->held->held = false;
  }
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

static tenon_status flush(tenon_context *ctx) {
  let_go(ctx->stream, planted("flush-takes-64") ? 64 : INT64_MAX);
  if (planted("flush-waits")) {
    planted_drain(ctx);
  }
  if (planted("flush-clears-failure")) {
    ((stream *)ctx->stream)->failure = TENON_OK;
  }
  return TENON_OK;
}

static char *address_of(tenon_memory memory) {
  return (char *)memory.handle + (planted("copies-ignore-offset") ? 0 : memory.offset);
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  if (planted("short-copy-jumps-queue") && bytes <= 64) {
    memcpy(address_of(to), from, bytes);
    return TENON_OK;
  }
  static char ring[1024][4];
  if (planted("staging-ring-wraps") && bytes == sizeof ring[0]) {
    from = memcpy(ring[((device *)ctx->device_state)->copies++ % 1024], from, bytes);
  }
  return submit(ctx, (work){NULL, address_of(to), from, bytes});
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  bytes += planted("copy-out-rounds-up") && from.offset && bytes == 3;
  return submit(ctx, (work){NULL, to, address_of(from), bytes});
}

static tenon_status copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes) {
  if (planted("copy-engine-runs-ahead") && bytes > 4200 && bytes < 60000) {
    memcpy(address_of(to), address_of(from), bytes);
    return TENON_OK;
  }
  bytes -= planted("device-copy-falls-short") ? bytes % 4 : 0;
  return submit(ctx, (work){NULL, address_of(to), address_of(from), bytes});
}

static tenon_status create_stream(tenon_context *ctx, void *native, void **out_stream) {
  stream *queue = native ? NULL : calloc(1, sizeof *queue);
  if (!queue || pthread_create(&queue->thread, NULL, serve, queue) != 0) {
    free(queue);
    return tenon_fail(ctx, TENON_UNSUPPORTED, "cannot make that stream");
  }
  *out_stream = queue;
  return TENON_OK;
}

static void destroy_stream(tenon_context *ctx) {
  stream *queue = ctx->stream;
  pthread_mutex_lock(&lock);
  queue->stopping = true;
  streams_gone++;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  pthread_join(queue->thread, NULL);
  free(queue);
}

void planted_drain(tenon_context *ctx) {
  stream *queue = ctx->stream;
  let_go(queue, INT64_MAX);
  pthread_mutex_lock(&lock);
  while (queue && queue->first) {
    pthread_cond_wait(&changed, &lock);
  }
  pthread_mutex_unlock(&lock);
}

tenon_status planted_fail_later(tenon_context *ctx, tenon_status status) {
  stream *queue = ctx->stream;
  queue->failure =
      planted("error-swallowed") || planted("error-swallowed-with-supports") ? TENON_OK : status;
  if (!queue->failed_work || planted("names-the-last-failure")) {
    queue->failed_work =
        planted("work-cut-to-16-bits") ? (uint16_t)tenon_work(ctx) : tenon_work(ctx);
    queue->failed_work += planted("blames-the-next-work");
  }
  return TENON_OK;
}

static uint64_t first_failure(tenon_context *ctx) {
  stream *queue = ctx->stream;
  if (planted("first-failure-waits")) {
    planted_drain(ctx);
  }
  const uint64_t number = queue->failed_work;
  queue->failed_work = 0;
  return number;
}

static tenon_status wait_stream(tenon_context *ctx) {
  stream *queue = ctx->stream;
  if (!queue->failure || !planted("failed-wait-returns-early")) {
    planted_drain(ctx);
  }
  queue->failed_work = planted("wait-forgets-the-number") ? 0 : queue->failed_work;
  queue->block[0] = planted("streams-share-a-workspace") ? 0 : queue->block[0];
  const tenon_status failure = queue->failure;
  queue->failure = planted("error-never-cleared") ? failure : TENON_OK;
  return failure ? tenon_fail(ctx, failure, "queued work failed") : TENON_OK;
}

static tenon_status record_event(tenon_context *ctx, void **out_event) {
  if (ctx->host->setting(ctx, "PLANTED_LOSS")) {
    if (!planted("works-on-when-lost")) {
      planted_drain(ctx);
    }
    return tenon_fail(ctx, TENON_DEVICE_LOST, "the device is gone");
  }
  if (planted("events-run-out") && ++((device *)ctx->device_state)->events > 8192) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "no event is left");
  }
  event *mark = *out_event = malloc(sizeof *mark);
  if (!mark) {
    return TENON_OUT_OF_MEMORY;
  }
  *mark = (event){2, planted("event-signalled-early"), now(), streams_gone};
  pthread_mutex_lock(&lock);
  const stream *queue = ctx->stream;
  mark->done |= planted("event-skips-kernels") && queue->first && queue->last->run;
  mark->done |=
      planted("event-skips-waits") && queue->first && queue->first->awaits && queue->last->awaits;
  pthread_mutex_unlock(&lock);
  return submit(ctx, (work){.signals = mark});
}

static tenon_status queue_event_wait(tenon_context *ctx, void *mark) {
  return planted("event-wait-ignored") ? TENON_OK : submit(ctx, (work){.awaits = mark});
}

static tenon_status wait_event(tenon_context *ctx, void *mark) {
  (void)ctx;
  pthread_mutex_lock(&lock);
  while (!((const event *)mark)->done) {
    pthread_cond_wait(&changed, &lock);
  }
  pthread_mutex_unlock(&lock);
  return TENON_OK;
}

static tenon_status query_event(tenon_context *ctx, void *mark, int64_t nanoseconds,
                                int32_t *out_done) {
  if (planted("query-blocks") || (planted("query-has-no-limit") && nanoseconds > 0)) {
    wait_event(ctx, mark);
  }
  pthread_mutex_lock(&lock);
  *out_done = ((const event *)mark)->done || (planted("timeout-counts-as-done") && nanoseconds > 0);
  pthread_mutex_unlock(&lock);
  return TENON_OK;
}

static tenon_status time_events(tenon_context *ctx, void *from, void *to,
                                int64_t *out_nanoseconds) {
  (void)ctx;
  *out_nanoseconds = (((const event *)to)->nanoseconds - ((const event *)from)->nanoseconds) /
                     (planted("time-in-microseconds") ? 1000 : 1);
  return TENON_OK;
}

static tenon_status allocate_host(tenon_context *ctx, uint64_t bytes, void **out_address) {
  const bool is_spent =
      planted("pinned-blocks-run-out") && ++((device *)ctx->device_state)->blocks > 2048;
  char *block = bytes < CAPACITY && !is_spent ? malloc(bytes + 8) : NULL;
  *out_address = block && planted("pinned-after-a-header") ? block + 8 : block;
  return block ? TENON_OK : tenon_fail(ctx, TENON_OUT_OF_MEMORY, "no pinned memory is left");
}

static void deallocate_host(tenon_context *ctx, void *address, uint64_t bytes) {
  (void)ctx, (void)bytes;
  free((char *)address - (planted("pinned-after-a-header") ? 8 : 0));
}

static tenon_status copy_peer(tenon_context *ctx, tenon_memory to, void *from_device_state,
                              tenon_memory from, uint64_t bytes) {
  (void)from_device_state;
  if (planted("peer-copy-jumps-queue")) {
    memcpy(address_of(to), address_of(from), bytes);
    return TENON_OK;
  }
  return copy(ctx, to, from, bytes);
}

static void destroy_event(tenon_context *ctx, void *mark) {
  (void)ctx;
  pthread_mutex_lock(&lock);
  release(mark);
  pthread_mutex_unlock(&lock);
}

static tenon_status queue_failure(tenon_context *ctx) {
  return planted_fail_later(ctx, TENON_DEVICE_ERROR);
}

/* Where the errors are only swallowed, the kit has to provoke one with a bad index. */
static const void *get_extension(tenon_context *ctx, const char *name) {
  static const tenon_fault_extension fault = {sizeof fault, 0, queue_failure};
  if (strcmp(name, TENON_OPENCL_EXTENSION) == 0) {
    return &((device *)ctx->device_state)->native;
  }
  const size_t length = sizeof TENON_FAULT_EXTENSION - planted("extension-by-prefix");
  return strncmp(name, TENON_FAULT_EXTENSION, length) == 0 && !planted("error-swallowed") &&
                 !planted("error-swallowed-with-supports")
             ? &fault
             : NULL;
}

tenon_driver planted_driver = {.struct_size = sizeof planted_driver,
                               .count_devices = count_devices,
                               .describe_device = describe_device,
                               .allocate = allocate,
                               .deallocate = deallocate,
                               .copy_in = copy_in,
                               .copy_out = copy_out,
                               .open_device = open_device,
                               .close_device = close_device,
                               .copy = copy,
                               .get_extension = get_extension,
                               .create_stream = create_stream,
                               .destroy_stream = destroy_stream,
                               .wait_stream = wait_stream,
                               .record_event = record_event,
                               .queue_event_wait = queue_event_wait,
                               .wait_event = wait_event,
                               .destroy_event = destroy_event,
                               .flush = flush,
                               .first_failure = first_failure,
                               .query_event = query_event,
                               .time_events = time_events,
                               .allocate_host = allocate_host,
                               .deallocate_host = deallocate_host,
                               .copy_peer = copy_peer,
                               .adopt_device = adopt_device};
