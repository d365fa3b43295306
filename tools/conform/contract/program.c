/* A random program of every kind of copy, on several streams that events order. It seldom waits,
 * and each download is compared with what a model on the host held at that point. */
#include <inttypes.h>
#include <string.h>

#include "backlog.h"

enum { STREAMS = 3, BUFFERS = 6, ARENA = 4 << 20, KEPT = 16 };

typedef struct buffer {
  tenon_memory memory;
  uint8_t *model;
  int stream; /* that used it last */
} buffer;

typedef struct download {
  const uint8_t *expected, *actual;
  uint64_t bytes;
  int stream, step;
} download;

typedef struct program {
  kit_queue *main, *queues[STREAMS], own[STREAMS];
  int stream_count, step;
  uint64_t size, ballast_size;
  buffer buffers[BUFFERS];
  tenon_memory ballast[STREAMS][2];
  const uint8_t *sources[2]; /* in ordinary and in pinned memory, like `landings` */
  uint8_t *landings[2], *expected;
  uint64_t landed;
  download *downloads;
  int download_count;
  void *kept[KEPT]; /* events that are destroyed later */
} program;

static int64_t below(program *run, int64_t end) { return kit_below(&run->main->random, end); }

static bool judge(program *run, int stream, const char *wait) {
  for (download *each = run->downloads; each < run->downloads + run->download_count; each++) {
    if (each->stream == stream) {
      char after[160];
      snprintf(after, sizeof after,
               "%s at step %d of a program of copies, in the download of step %d", wait, run->step,
               each->step);
      each->stream = -1;
      if (!kit_same_bytes(run->main, "order", after, each->expected, each->actual, each->bytes)) {
        return false;
      }
    }
  }
  return true;
}

static bool wait_for_all(program *run) {
  bool right = true;
  for (int stream = 0; right && stream < run->stream_count; stream++) {
    right = kit_wait(run->queues[stream]) && judge(run, stream, "wait_stream");
  }
  return right;
}

static bool follow(program *run, int stream, int earlier) {
  void **event = &run->kept[below(run, KEPT)];
  kit_destroy_event(run->main, event);
  const int third = STREAMS - stream - earlier;
  const bool right = kit_record(run->queues[earlier], event) &&
                     (below(run, 6) || kit_queue_wait(run->queues[third], *event)) &&
                     kit_queue_wait(run->queues[stream], *event);
  if (below(run, 2)) {
    kit_destroy_event(run->main, event);
  }
  return right;
}

static bool take(program *run, int stream, buffer *wanted) {
  const int earlier = wanted->stream, third = STREAMS - stream - earlier;
  wanted->stream = stream;
  return earlier == stream ||
         (below(run, 4) ? follow(run, stream, earlier)
                        : follow(run, third, earlier) && follow(run, stream, third));
}

static bool hold_up(program *run, int stream) {
  kit_queue *queue = run->queues[stream];
  const tenon_memory *ballast = run->ballast[stream];
  const bool within = queue->driver->copy && below(run, 2);
  bool right = true;
  for (int i = 0; right && i < 4; i++) {
    right = within ? kit_copy(queue, ballast[0], ballast[1], run->ballast_size)
                   : kit_copy_in(queue, ballast[0], run->sources[0], run->ballast_size);
  }
  return right;
}

static bool download_from(program *run, int stream, buffer *from, uint64_t offset, uint64_t bytes) {
  if (run->landed + bytes > ARENA) {
    if (!wait_for_all(run)) {
      return false;
    }
    run->landed = 0;
  }
  uint8_t *to = run->landings[below(run, 2)] + run->landed, *expected = run->expected + run->landed;
  run->landed += bytes;
  memcpy(expected, from->model + offset, bytes);
  memset(to, ~expected[0], bytes);
  run->downloads[run->download_count++] = (download){expected, to, bytes, stream, run->step};
  return take(run, stream, from) &&
         kit_copy_out(run->queues[stream], to, tenon_memory_at(from->memory, offset), bytes);
}

/* Sometimes in pieces that follow each other, or nearly do, which a driver may want to merge. */
static bool upload(program *run, int stream, buffer *to, uint64_t offset, uint64_t bytes) {
  const uint8_t *from = run->sources[below(run, 2)] + below(run, (int64_t)run->size);
  const uint64_t first = below(run, 3) ? bytes : (bytes + 1) / 2, skew = (uint64_t)below(run, 2);
  kit_queue *queue = run->queues[stream];
  memcpy(to->model + offset, from, first);
  memcpy(to->model + offset + first, from + first + skew, bytes - first);
  return take(run, stream, to) &&
         kit_copy_in(queue, tenon_memory_at(to->memory, offset), from, first) &&
         (first == bytes || kit_copy_in(queue, tenon_memory_at(to->memory, offset + first),
                                        from + first + skew, bytes - first));
}

static bool reverse(kit_queue *queue, buffer *to, const buffer *from, uint64_t offset,
                    uint64_t bytes) {
  int64_t numbers[] = {(int64_t)bytes, 1, -1};
  tenon_view views[] = {{sizeof(tenon_view), TENON_UINT8, 1, 0, numbers[0], numbers, numbers + 1,
                         tenon_memory_at(to->memory, offset)},
                        {sizeof(tenon_view), TENON_UINT8, 1, 0, numbers[0], numbers, numbers + 2,
                         tenon_memory_at(from->memory, bytes - 1)}};
  for (uint64_t i = 0; i < bytes; i++) {
    to->model[offset + i] = from->model[bytes - 1 - i];
  }
  const bool right = kit_copy_strided(queue, &views[0], &views[1]);
  /* They were borrowed for the call. */
  explicit_bzero(numbers, sizeof numbers);
  explicit_bzero(views, sizeof views);
  return right;
}

static bool await_event(program *run, int stream) {
  kit_queue *queue = run->queues[stream];
  const bool polls = queue->driver->query_event && below(run, 2);
  void *event = NULL;
  const bool right = kit_record(queue, &event) &&
                     (polls ? kit_poll(queue, event, 0) : kit_await(queue, event)) &&
                     judge(run, stream, polls ? "query_event" : "wait_event");
  kit_destroy_event(queue, &event);
  return right;
}

static bool take_step(program *run, int stream) {
  kit_queue *queue = run->queues[stream];
  const int64_t first = below(run, BUFFERS), kind = below(run, 40);
  buffer *one = &run->buffers[first],
         *other = &run->buffers[(first + 1 + below(run, BUFFERS - 1)) % BUFFERS];
  const uint64_t scale = run->size >> (below(run, 4) ? below(run, 17) : 0);
  const uint64_t bytes =
      (uint64_t)kit_max((int64_t)scale - below(run, 2) * below(run, (int64_t)scale), 1);
  /* Mostly near the start, so that the steps depend on each other. */
  const uint64_t offset =
      below(run, 3) ? 0 : (uint64_t)below(run, kit_min(300, (int64_t)(run->size - bytes + 1)));
  if (kind < 11) {
    return upload(run, stream, one, offset, bytes);
  }
  if (kind < 18 && queue->driver->copy) {
    memcpy(one->model + offset, other->model, bytes);
    return take(run, stream, one) && take(run, stream, other) &&
           kit_copy(queue, tenon_memory_at(one->memory, offset), other->memory, bytes);
  }
  if (kind < 21 && queue->driver->copy_strided) {
    return take(run, stream, one) && take(run, stream, other) &&
           reverse(queue, one, other, offset, bytes);
  }
  kit_frame frame;
  switch (kind) {
  case 33:
  case 34:
  case 35: return !queue->has_stream || hold_up(run, stream);
  case 36: return kit_flush(queue);
  case 37:
    /* Memory comes and goes beside queued work, and new memory is used at once. */
    kit_try_allocation(queue, bytes, &frame);
    return bytes < run->size / 2 ||
           (take(run, stream, one) && kit_allocate(run->main, run->size, &one->memory) &&
            upload(run, stream, one, 0, run->size));
  case 38: return below(run, 2) || !queue->driver->record_event || await_event(run, stream);
  case 39: return below(run, 3) || (kit_wait(queue) && judge(run, stream, "wait_stream"));
  default: return download_from(run, stream, one, offset, bytes);
  }
}

static bool set_up(program *run, int steps) {
  kit_queue *main = run->main;
  run->size = kit_affordable(main, 4 << 20) / 32;
  run->ballast_size = 8 * run->size;
  run->sources[0] = kit_host_buffer(main, run->ballast_size);
  run->landings[0] = kit_host_buffer(main, ARENA);
  run->expected = kit_host_buffer(main, ARENA);
  run->downloads =
      (download *)(void *)kit_host_buffer(main, (uint64_t)(steps + BUFFERS) * sizeof(download));
  const bool pins = main->driver->allocate_host;
  run->sources[1] = pins ? kit_pinned_buffer(main, 2 * run->size + 1) : NULL;
  run->landings[1] = pins ? kit_pinned_buffer(main, ARENA) : NULL;
  run->sources[1] = run->sources[1] ? run->sources[1] : run->sources[0];
  run->landings[1] = run->landings[1] ? run->landings[1] : run->landings[0];
  bool right = run->sources[0] && run->landings[0] && run->expected && run->downloads;
  run->stream_count = main->driver->record_event ? STREAMS : 1;
  for (int i = 0; right && i < run->stream_count; i++) {
    run->queues[i] = i ? &run->own[i] : main;
    right = !i || kit_queue_open(&run->own[i], main->device);
    for (int k = 0; right && k < 2; k++) {
      right = kit_allocate(main, run->ballast_size, &run->ballast[i][k]) &&
              kit_copy_in(run->queues[i], run->ballast[i][k], run->sources[0], run->ballast_size);
    }
  }
  for (buffer *each = run->buffers; right && each < run->buffers + BUFFERS; each++) {
    each->model = kit_host_buffer(main, run->size);
    right = each->model && kit_allocate(main, run->size, &each->memory) &&
            upload(run, 0, each, 0, run->size);
  }
  return right;
}

bool kit_run_program(kit_queue *queue, int steps) {
  program run = {queue};
  bool right = set_up(&run, steps);
  for (int stream = 0; right && run.step < steps; run.step++) {
    stream = below(&run, 3) ? stream : (int)below(&run, run.stream_count);
    right = take_step(&run, stream);
  }
  for (int i = 0; right && i < BUFFERS; i++) {
    right = download_from(&run, run.buffers[i].stream, &run.buffers[i], 0, run.size);
  }
  right = right && wait_for_all(&run);
  for (int i = 0; i < KEPT; i++) {
    kit_destroy_event(queue, &run.kept[i]);
  }
  for (int i = 1; i < STREAMS; i++) {
    kit_queue_close(&run.own[i]);
  }
  return right;
}

static bool check_programs(kit_queue *queue) {
  bool right = true;
  for (int round = 0; right && round < 3 * kit_rounds(queue); round++) {
    kit_queue_free(queue);
    right = kit_run_program(queue, 400);
  }
  return right;
}

void kit_check_programs(const kit_subject *subject) { kit_with_queue(subject, check_programs); }
