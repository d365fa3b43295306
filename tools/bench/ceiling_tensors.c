/* The ceilings whose buffers are tensors: the host's, which so gets the same huge pages as the
 * kernels, and that of any other driver. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ceiling.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BY_LIBC, BY_STREAMING, BY_LIBC_ALONE };
enum { LINE = 64, STREAMED_PIECE = 1 << 20, LEAST_SHARED = 256 << 10 };

typedef struct {
  ceiling base;
  tenon_device *device;
  tenon_tensor *buffers[2]; /* destination, source */
  size_t reserved;

  char *to;
  const char *from;
  int threads, started, avoided_cpu;
  pthread_t *workers;
  pthread_mutex_t lock;
  pthread_cond_t wake;
  unsigned round;
  bool stopping;
  /* The round's work. */
  bool fill, streams;
  size_t bytes, piece;
  atomic_size_t next;
  atomic_int working;
} tensor_ceiling;

static bool reserve_tensors(ceiling *base, size_t bytes, problem *why) {
  tensor_ceiling *self = (tensor_ceiling *)base;
  if (bytes <= self->reserved) {
    return true;
  }
  self->reserved = 0;
  char *ones = malloc(STREAMED_PIECE);
  if (!ones) {
    return PROBLEM(why, "out of memory");
  }
  memset(ones, 1, STREAMED_PIECE);
  const int64_t length = (int64_t)(bytes / STREAMED_PIECE + 1) * STREAMED_PIECE;
  tenon_status status = TENON_OK;
  for (int i = 0; i < 2 && !status; i++) {
    tenon_tensor_release(self->buffers[i]);
    self->buffers[i] = NULL;
    status = tenon_tensor_create(self->device, TENON_UINT8, 1, &length, &self->buffers[i]);
    /* Pages never written would all be one cached page of zeros. */
    for (int64_t done = 0; done < length && !status; done += STREAMED_PIECE) {
      tenon_tensor *piece = NULL;
      status =
          tenon_tensor_view(self->buffers[i], done, 1, &(int64_t){STREAMED_PIECE}, NULL, &piece);
      status = status ? status : tenon_tensor_write(piece, ones, STREAMED_PIECE);
      tenon_tensor_release(piece);
    }
  }
  free(ones);
  if (status) {
    return PROBLEM(why, "the ceiling's buffers: %s", tenon_last_error());
  }
  self->reserved = (size_t)length;
  return true;
}

#ifdef __x86_64__
__attribute__((target("avx"))) static void stream_wide(char *to, const char *from, size_t bytes) {
  for (size_t i = 0; from && i < bytes; i += LINE) {
    _mm256_stream_si256((__m256i *)(to + i), _mm256_load_si256((const __m256i *)(from + i)));
    _mm256_stream_si256((__m256i *)(to + i) + 1,
                        _mm256_load_si256((const __m256i *)(from + i) + 1));
  }
  for (size_t i = 0; !from && i < bytes; i += LINE) {
    _mm256_stream_si256((__m256i *)(to + i), _mm256_set1_epi8(2));
    _mm256_stream_si256((__m256i *)(to + i) + 1, _mm256_set1_epi8(2));
  }
}

/* The buffers are aligned, and have room for the last line to be whole. */
static void stream(char *to, const char *from, size_t bytes) {
  if (__builtin_cpu_supports("avx")) {
    stream_wide(to, from, bytes);
  } else {
    for (size_t i = 0; i < bytes; i += sizeof(__m128i)) {
      _mm_stream_si128((__m128i *)(to + i),
                       from ? _mm_load_si128((const __m128i *)(from + i)) : _mm_set1_epi8(2));
    }
  }
  _mm_sfence();
}
#else
/* With no streaming stores to call on, this is libc again, in pieces. */
static void stream(char *to, const char *from, size_t bytes) {
  from ? memcpy(to, from, bytes) : memset(to, 2, bytes);
}
#endif

static void take_pieces(tensor_ceiling *self) {
  for (size_t at; (at = atomic_fetch_add(&self->next, self->piece)) < self->bytes;) {
    const size_t bytes = self->bytes - at < self->piece ? self->bytes - at : self->piece;
    if (self->streams) {
      stream(self->to + at, self->fill ? NULL : self->from + at, bytes);
    } else if (self->fill) {
      memset(self->to + at, 2, bytes);
    } else {
      memcpy(self->to + at, self->from + at, bytes);
    }
  }
}

static void *serve(void *argument) {
  tensor_ceiling *self = argument;
  for (unsigned seen = 0;; seen++) {
    pthread_mutex_lock(&self->lock);
    while (self->round == seen && !self->stopping) {
      pthread_cond_wait(&self->wake, &self->lock);
    }
    const bool stopping = self->stopping;
    pthread_mutex_unlock(&self->lock);
    if (stopping) {
      return NULL;
    }
    take_pieces(self);
    atomic_fetch_sub(&self->working, 1);
  }
}

static bool reserve_on_host(ceiling *base, size_t bytes, problem *why) {
  tensor_ceiling *self = (tensor_ceiling *)base;
  void *to = NULL;
  void *from = NULL;
  if (!reserve_tensors(base, bytes, why)) {
    return false;
  }
  if (tenon_tensor_data(self->buffers[0], &to) || tenon_tensor_data(self->buffers[1], &from)) {
    return PROBLEM(why, "the ceiling's buffers: %s", tenon_last_error());
  }
  self->to = to;
  self->from = from;
  return true;
}

/* On a busy machine the scheduler may wake a worker on the caller's own CPU, which would halve the
 * ceiling and flatter Tenon. */
static void keep_workers_apart(tensor_ceiling *self) {
  const int cpu = sched_getcpu();
  cpu_set_t others;
  if (cpu == self->avoided_cpu || sched_getaffinity(0, sizeof others, &others) != 0 ||
      CPU_COUNT(&others) < self->threads) {
    return;
  }
  CPU_CLR(cpu, &others);
  for (int i = 0; i < self->started; i++) {
    pthread_setaffinity_np(self->workers[i], sizeof others, &others);
  }
  self->avoided_cpu = cpu;
}

static bool run_on_host(ceiling *base, bool fill, int method, size_t bytes, problem *why) {
  (void)why;
  tensor_ceiling *self = (tensor_ceiling *)base;
  const size_t threads =
      method == BY_LIBC_ALONE || bytes < LEAST_SHARED ? 1 : (size_t)self->threads;
  /* libc gets each thread's share whole, since it chooses its instructions by the size. */
  const size_t share = (bytes / threads / LINE + 1) * LINE;
  self->fill = fill;
  self->streams = method == BY_STREAMING;
  self->bytes = bytes;
  self->piece = self->streams && share > STREAMED_PIECE ? STREAMED_PIECE : share;
  atomic_store(&self->next, 0);
  if (threads > 1) {
    keep_workers_apart(self);
    atomic_store(&self->working, self->started);
    pthread_mutex_lock(&self->lock);
    self->round++;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->wake);
  }
  take_pieces(self);
  while (atomic_load(&self->working)) {
    sched_yield();
  }
  return true;
}

static void close_ceiling(ceiling *base) {
  tensor_ceiling *self = (tensor_ceiling *)base;
  pthread_mutex_lock(&self->lock);
  self->stopping = true;
  pthread_mutex_unlock(&self->lock);
  pthread_cond_broadcast(&self->wake);
  for (int i = 0; i < self->started; i++) {
    pthread_join(self->workers[i], NULL);
  }
  tenon_tensor_release(self->buffers[0]);
  tenon_tensor_release(self->buffers[1]);
  free(self->workers);
  free(self);
}

static tensor_ceiling *create(ceiling base, tenon_device *device, problem *why) {
  tensor_ceiling *self = malloc(sizeof *self);
  if (!self) {
    problem_describe(why, "out of memory");
    return NULL;
  }
  *self = (tensor_ceiling){.base = base,
                           .device = device,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .wake = PTHREAD_COND_INITIALIZER};
  return self;
}

ceiling *ceiling_on_host(tenon_device *device, int threads, problem *why) {
  static const char *const copies[] = {"memcpy", "streaming copy", "memcpy on one thread", NULL};
  static const char *const fills[] = {"memset", "streaming fill", "memset on one thread", NULL};
  tensor_ceiling *self = create(
      (ceiling){copies, fills, false, reserve_on_host, run_on_host, close_ceiling}, device, why);
  if (!self) {
    return NULL;
  }
  self->threads = threads;
  self->avoided_cpu = -1;
  self->workers = calloc((size_t)threads, sizeof *self->workers);
  while (self->workers && self->started < threads - 1 &&
         pthread_create(&self->workers[self->started], NULL, serve, self) == 0) {
    self->started++;
  }
  if (self->started < threads - 1) {
    problem_describe(why, "cannot start %d threads for the ceiling", threads);
    close_ceiling(&self->base);
    return NULL;
  }
  return &self->base;
}

/* A driver has no fill, so that is a copy of half the bytes, which is as much traffic. One with no
 * copy either leaves it to its `cast` kernel, which does best with wide elements. */
static bool run_on_driver(ceiling *base, bool fill, int method, size_t bytes, problem *why) {
  (void)method;
  tensor_ceiling *self = (tensor_ceiling *)base;
  const int64_t length = (int64_t)((fill ? bytes / 2 : bytes) + 7) / 8;
  tenon_tensor *to = NULL;
  tenon_tensor *from = NULL;
  const bool failed =
      tenon_tensor_view_as(self->buffers[0], 0, TENON_INT64, 1, &length, NULL, &to) ||
      tenon_tensor_view_as(self->buffers[1], 0, TENON_INT64, 1, &length, NULL, &from) ||
      tenon_tensor_copy(to, from) || tenon_device_wait(self->device);
  tenon_tensor_release(to);
  tenon_tensor_release(from);
  return !failed || PROBLEM(why, "the ceiling's copy: %s", tenon_last_error());
}

ceiling *ceiling_on_driver(tenon_device *device, problem *why) {
  static const char *const names[] = {"the driver's copy", NULL};
  const bool is_gpu = tenon_device_backend(device)->device_class == TENON_CLASS_GPU;
  return (ceiling *)create(
      (ceiling){names, names, is_gpu, reserve_tensors, run_on_driver, close_ceiling}, device, why);
}
