/* Usage: model SEED, with the plugin of reduced.c on the path.
 *
 * Threads make random calls on streams, views and shared tensors, with failures among them, and
 * each compares what it reads with a model that does the same in order. It is a plain program so
 * that it runs under ThreadSanitizer. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/tenon.h>

enum { THREADS = 4, STREAMS = 3, TENSORS = 6, STEPS = 1500, LENGTH = 12 };

/* A stream may or may not skip the work behind a failure, so some results may go either way. */
typedef enum { GOOD, IN_DOUBT, BAD } health;

typedef struct modelled {
  tenon_tensor *tensor;
  float values[LENGTH];
  health health;
  unsigned sources; /* the streams whose work it comes from, since their last wait */
} modelled;

typedef struct player {
  int number;
  unsigned seed;
  tenon_stream *streams[STREAMS];
  unsigned failing; /* the streams with a failure queued since their last wait */
  bool may_be_told; /* a stream may hold a failure that nobody has been given */
  modelled own[TENSORS];
  float column[LENGTH];
  int good_reads, failed_reads;
} player;

static tenon_runtime *runtime;
static tenon_device *device;
static const tenon_op *spoil;
static bool knows_first_failure;
static modelled constant;    /* which all threads read */
static tenon_tensor *matrix; /* of which each writes a column */
static const int64_t length = LENGTH;

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

static void give_up(const char *condition, int line) {
  fprintf(stderr, "line %d: %s does not hold (%s)\n", line, condition, tenon_last_error());
  _Exit(1);
}

static int below(player *p, int count) { return rand_r(&p->seed) % count; }

static tenon_tensor *view(tenon_tensor *base, int64_t first, int64_t count, int64_t step) {
  tenon_tensor *made = NULL;
  REQUIRE(!tenon_tensor_view(base, first, 1, &count, &step, &made));
  return made;
}

static health worse(health a, health b) { return a > b ? a : b; }

/* `streams` are those that the write may have gone to. */
static void note_write(player *p, modelled *to, const modelled *from, unsigned streams,
                       bool whole) {
  to->health = worse(worse(whole ? GOOD : to->health, from ? from->health : GOOD),
                     p->failing & streams ? IN_DOUBT : GOOD);
  to->sources = (whole ? 0 : to->sources) | (from ? from->sources : 0) | streams;
  p->may_be_told |= to->health != GOOD;
}

/* Fills or copies into the whole of a tensor, or into a part of it with any step. */
static void write_some(player *p, int stream) {
  modelled *to = &p->own[below(p, TENSORS)];
  const modelled *from = below(p, 3) ? below(p, 4) ? &p->own[below(p, TENSORS)] : &constant : NULL;
  const bool whole = below(p, 2);
  const int64_t count = whole ? LENGTH : 2 + below(p, 3);
  const int64_t step = whole ? 1 : (int64_t[]){1, 2, 3, -1, -2}[below(p, 5)];
  const int64_t first = whole ? 0 : step < 0 ? LENGTH - 1 : below(p, 3);
  const int level = below(p, 1000);
  if (from == to) {
    return;
  }
  const tenon_options options = {sizeof options, .stream = p->streams[stream]};
  tenon_tensor *target = view(to->tensor, first, count, step);
  tenon_tensor *source = from ? view(from->tensor, 0, count, 1) : NULL;
  const tenon_status status = from ? tenon_flatten(runtime, source, 0, 0, &target, &options)
                                   : tenon_full(runtime, 1, &count, tenon_scalar_int(level),
                                                TENON_FLOAT32, &target, &options);
  tenon_tensor_release(target);
  tenon_tensor_release(source);
  if (status != TENON_OK) {
    /* A strided target passes through the host, so a failure can come to light on the way. */
    REQUIRE((from && from->health != GOOD) || (step != 1 && p->may_be_told));
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    to->values[first + i * step] = from ? from->values[i] : (float)level;
  }
  note_write(p, to, from, 1U << stream, whole);
}

static void queue_failure(player *p, int stream) {
  modelled *to = &p->own[below(p, TENSORS)];
  tenon_value out = {TENON_KIND_TENSOR, .as.tensor = to->tensor};
  REQUIRE(!tenon_call(spoil, &(tenon_value){TENON_KIND_TENSOR, .as.tensor = constant.tensor}, 1,
                      &out, 1,
                      &(tenon_options){sizeof(tenon_options), .stream = p->streams[stream]}));
  for (int i = 0; i < TENSORS && !knows_first_failure; i++) {
    p->own[i].health = worse(p->own[i].health, p->own[i].sources >> stream & 1 ? IN_DOUBT : GOOD);
  }
  p->failing |= 1U << stream;
  note_write(p, to, &(modelled){.health = BAD}, 1U << stream, true);
}

static void read_one(player *p) {
  const modelled *from = &p->own[below(p, TENSORS)];
  float got[LENGTH];
  tenon_status status = tenon_tensor_read(from->tensor, got, sizeof got);
  if (status && p->may_be_told) {
    status = tenon_tensor_read(from->tensor, got, sizeof got);
  }
  REQUIRE(from->health != (status ? GOOD : BAD));
  for (int i = 0; i < LENGTH && !status; i++) {
    REQUIRE(got[i] == from->values[i]);
  }
  *(status ? &p->failed_reads : &p->good_reads) += 1;
}

static void wait_for(player *p, int stream) {
  REQUIRE(!tenon_stream_wait(p->streams[stream]) || p->may_be_told);
  REQUIRE(!tenon_stream_wait(p->streams[stream]));
  p->failing &= ~(1U << stream);
  for (int i = 0; i < TENSORS; i++) {
    p->own[i].sources &= ~(1U << stream);
  }
}

/* The old memory goes back to the pool while work may still use it. */
static void replace(modelled *one, float level) {
  tenon_tensor_release(one->tensor);
  *one = (modelled){0};
  for (int i = 0; i < LENGTH; i++) {
    one->values[i] = level + (float)i;
  }
  REQUIRE(!tenon_tensor_create(device, TENON_FLOAT32, 1, &length, &one->tensor));
  REQUIRE(!tenon_tensor_write(one->tensor, one->values, sizeof one->values));
}

static void use_column(player *p, bool checks) {
  tenon_tensor *column = view(matrix, p->number, LENGTH, THREADS);
  float got[LENGTH];
  REQUIRE(!checks || !tenon_tensor_read(column, got, sizeof got));
  for (int i = 0; i < LENGTH; i++) {
    REQUIRE(!checks || got[i] == p->column[i]);
    p->column[i] = (float)below(p, 1000);
  }
  REQUIRE(!tenon_tensor_write(column, p->column, sizeof p->column));
  tenon_tensor_release(column);
}

static void *play(void *argument) {
  player *p = argument;
  for (int i = 0; i < STREAMS; i++) {
    REQUIRE(!tenon_stream_create(device, NULL, &p->streams[i]));
  }
  for (int i = 0; i < TENSORS; i++) {
    replace(&p->own[i], 0);
  }
  use_column(p, false);
  for (int step = 0; step < STEPS; step++) {
    const int stream = below(p, STREAMS);
    const int choice = below(p, 100);
    if (choice < 55) {
      write_some(p, stream);
    } else if (choice < 75) {
      read_one(p);
    } else if (choice < 82) {
      replace(&p->own[below(p, TENSORS)], (float)step);
    } else if (choice < 87) {
      use_column(p, true);
    } else if (choice < 90) {
      queue_failure(p, stream);
    } else if (choice < 91) {
      tenon_device_trim(device);
    } else if (choice < 97) {
      wait_for(p, stream);
    } else {
      for (int i = 0; i < STREAMS; i++) {
        wait_for(p, i);
      }
      p->may_be_told = false;
    }
  }
  for (int i = 0; i < STREAMS; i++) {
    wait_for(p, i);
    tenon_stream_release(p->streams[i]);
  }
  for (int i = 0; i < TENSORS; i++) {
    tenon_tensor_release(p->own[i].tensor);
  }
  return NULL;
}

int main(int argc, char **argv) {
  const char *driver = getenv("REDUCED");
  REQUIRE(argc == 2 && driver);
  const unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
  knows_first_failure = !strstr(driver, "1.0") && !strstr(driver, "no_events");
  setenv("XPU_STUB_DELAY", "20", 1);
  setenv("XPU_STUB_BATCH", knows_first_failure && seed % 2 ? "1" : "0", 1);
  setenv("TENON_POOL_LIMIT", "1024", 1);
  REQUIRE(!tenon_runtime_create(NULL, &runtime) && !tenon_device_get(runtime, "xpu_stub", &device));
  REQUIRE(!tenon_op_find(runtime, "spoil", &spoil));
  REQUIRE(!tenon_tensor_create(device, TENON_FLOAT32, 1, (int64_t[]){LENGTH * THREADS}, &matrix));
  replace(&constant, -100);
  static player players[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    players[i] = (player){i, seed * THREADS + (unsigned)i};
    REQUIRE(!pthread_create(&threads[i], NULL, play, &players[i]));
  }
  int good = 0, failed = 0;
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    good += players[i].good_reads;
    failed += players[i].failed_reads;
  }
  REQUIRE(good > 100 && failed > 10 && !tenon_runtime_wait(runtime));
  tenon_tensor_release(constant.tensor);
  tenon_tensor_release(matrix);
  tenon_runtime_release(runtime);
  printf("model, %s, seed %u: %d values and %d failures read as expected\n", driver, seed, good,
         failed);
  return 0;
}
