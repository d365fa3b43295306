#include "interleave.h"

enum { TURN = 512, PAGE = 4096, ROOM = 6 * PAGE };

typedef struct {
  const subrange_kind *kind;
  const void *job;
  int most;
} interleaved_job;

static int64_t room_for(const subrange_kind *kind) {
  return divide_up((int64_t)kind->size, PAGE) * PAGE;
}

static void run_range(const void *argument, int64_t begin, int64_t end) {
  const interleaved_job *all = argument;
  const subrange_kind *kind = all->kind;
  /* Each subrange starts a page: a store to its sink that crossed one would be very slow. */
  _Alignas(PAGE) char room[ROOM];
  subrange *active[MOST_SUBRANGES];
  int64_t count = min64(all->most, end - begin);
  const int64_t quota = count > 1 ? TURN : INT64_MAX / 2;
  for (int64_t k = 0; k < count; k++) {
    active[k] = (subrange *)(room + k * room_for(kind));
    active[k]->next = begin;
    active[k]->end = begin += (end - begin) / (count - k);
    kind->start(all->job, active[k]);
  }
  while (count > 0) {
    for (int64_t k = 0; k < count; k++) {
      if (!kind->take_turn(all->job, active[k], quota)) {
        active[k] = active[--count];
      }
    }
  }
}

void run_interleaved(cpu_device *device, int64_t traffic, int64_t count, const subrange_kind *kind,
                     const void *job) {
  const int64_t most =
      should_stream(device, traffic) ? min64(kind->most, ROOM / room_for(kind)) : 1;
  cpu_threads_run(&device->threads, traffic + count * kind->item_cost, count, run_range,
                  &(interleaved_job){kind, job, (int)most});
}
