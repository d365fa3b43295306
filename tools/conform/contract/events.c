/* Events, and the slots of ABI 1.1 that go with them. */
#include <inttypes.h>
#include <time.h>

#include "../cases/machine.h"
#include "backlog.h"
#include "common/clock.h"

static bool has_events(kit_queue *queue) {
  return queue->driver->record_event || KIT_SKIP(queue->verdict, "the driver has no events");
}

static bool try_host_wait(kit_queue *queue) {
  kit_stage set;
  void *event = NULL;
  const bool right =
      kit_queue_download(queue, &set) && kit_record(queue, &event) && kit_await(queue, event) &&
      kit_has_arrived(queue, &set, "event", "wait_event on an event recorded after a copy") &&
      kit_await(queue, event);
  kit_destroy_event(queue, &event);
  return right && kit_wait(queue);
}

static bool try_stream_wait(kit_queue *queue, kit_queue *other, bool destroy_early) {
  kit_stage set;
  void *event = NULL;
  bool right = kit_set_stage(queue, &set) && kit_queue_backlog(queue, &set, set.size) &&
               kit_record(queue, &event) && kit_queue_wait(other, event);
  if (destroy_early) {
    kit_destroy_event(queue, &event);
    kit_scribble();
  }
  /* Into a buffer that is ready: preparing one here would give the backlog time to drain. */
  right = right && kit_copy_out(other, set.seen, set.memory, set.size) && kit_wait(other) &&
          kit_has_arrived(other, &set, "event", "another stream waited for the event of a copy");
  kit_destroy_event(queue, &event);
  return right && kit_wait(queue);
}

static bool check_events(kit_queue *queue) {
  if (!has_events(queue)) {
    return false;
  }
  kit_queue other;
  void *idle = NULL;
  bool right = kit_queue_open(&other, queue->device) && kit_record(queue, &idle) &&
               kit_await(queue, idle) && kit_queue_wait(&other, idle) && kit_wait(&other);
  kit_destroy_event(queue, &idle);
  for (int round = 0; right && round < 6 * kit_rounds(queue); round++) {
    kit_queue_free(queue);
    right = try_host_wait(queue) && try_stream_wait(queue, &other, round % 2);
  }
  kit_queue_close(&other);
  return right;
}

void kit_check_events(const kit_subject *subject) { kit_with_queue(subject, check_events); }

enum { MANY = 1100, WAITERS = 3 };

/* An event that is pending outlives many later ones, which must not take its place. */
static bool try_crowd(kit_queue *queue, kit_queue *other, bool keeps) {
  kit_stage set;
  void *event = NULL, *crowd[MANY] = {0};
  bool right = kit_queue_download(queue, &set) && kit_record(queue, &event);
  for (int i = 0; right && i < MANY; i++) {
    right = kit_record(other, &crowd[i]);
    if (!keeps) {
      kit_destroy_event(other, &crowd[i]);
    }
  }
  right = right && kit_wait(other) && kit_await(queue, event) &&
          kit_has_arrived(queue, &set, "event", "wait_event on an event that many others followed");
  for (int i = 0; i < MANY; i++) {
    kit_destroy_event(other, &crowd[i]);
  }
  kit_destroy_event(queue, &event);
  return right;
}

/* An event that was destroyed while pending must not signal the next one that is made. */
static bool try_reuse(kit_queue *queue) {
  kit_stage early, late;
  void *event = NULL;
  bool right = kit_set_stage(queue, &early) && kit_set_stage(queue, &late) &&
               kit_queue_backlog(queue, &early, early.size) && kit_record(queue, &event);
  kit_destroy_event(queue, &event);
  right =
      right && kit_queue_backlog(queue, &late, late.size) &&
      kit_copy_out(queue, late.seen, late.memory, late.size) && kit_record(queue, &event) &&
      kit_await(queue, event) &&
      kit_has_arrived(queue, &late, "event", "wait_event on the successor of a destroyed event");
  kit_destroy_event(queue, &event);
  return right;
}

/* The other stream has no work of its own, only waits: for the backlog, then for nothing. */
static bool try_relay(kit_queue *queue, kit_queue *other, bool by_event) {
  kit_stage set;
  void *idle = NULL, *event = NULL, *relayed = NULL;
  const bool right =
      kit_record(queue, &idle) && kit_queue_download(queue, &set) && kit_record(queue, &event) &&
      kit_queue_wait(queue, event) && kit_queue_wait(other, event) && kit_queue_wait(other, idle) &&
      (by_event ? kit_record(other, &relayed) && kit_await(other, relayed) : kit_wait(other)) &&
      kit_has_arrived(queue, &set, "event", "a wait for a stream that only waits for events");
  kit_destroy_event(queue, &idle);
  kit_destroy_event(queue, &event);
  kit_destroy_event(queue, &relayed);
  return right && kit_wait(other);
}

/* A stream has yet to reach its wait when the event, and the stream that recorded it, are gone and
 * others have taken their places. */
static bool try_orphan(kit_queue *queue) {
  kit_stage set;
  kit_queue source = {0}, successor = {0};
  void *event = NULL;
  bool right = kit_queue_open(&source, queue->device) &&
               kit_round_trip(&source, "event", "a new stream", KIT_SHORT) &&
               kit_record(&source, &event) && kit_set_stage(queue, &set) &&
               kit_queue_backlog(queue, &set, set.size) && kit_queue_wait(queue, event) &&
               kit_copy_out(queue, set.seen, set.memory, set.size) && kit_flush(queue);
  kit_destroy_event(queue, &event);
  kit_queue_close(&source);
  kit_scribble();
  right = right && kit_queue_open(&successor, queue->device) && kit_wait(queue) &&
          kit_has_arrived(queue, &set, "event", "a wait for the event of a stream that is gone");
  kit_queue_close(&successor);
  return right;
}

typedef struct waiter {
  kit_queue *queue;
  const kit_stage *set;
  void *event;
} waiter;

static void *wait_beside(void *argument) {
  const waiter *each = argument;
  if (kit_await(each->queue, each->event)) {
    kit_has_arrived(each->queue, each->set, "event", "wait_event on several threads");
  }
  return NULL;
}

static bool try_waiters(kit_queue *queue, kit_queue *other) {
  kit_stage set;
  waiter all = {queue, &set};
  pthread_t threads[WAITERS];
  const bool right = kit_queue_download(queue, &set) && kit_record(queue, &all.event);
  int started = 0;
  while (right && started < WAITERS &&
         pthread_create(&threads[started], NULL, wait_beside, &all) == 0) {
    started++;
  }
  for (int i = 0; right && i < 8; i++) {
    kit_round_trip(other, "event", "copies beside threads in wait_event", 100);
  }
  while (started) {
    pthread_join(threads[--started], NULL);
  }
  kit_destroy_event(queue, &all.event);
  return queue->verdict->outcome == KIT_PASSED;
}

static bool check_event_life(kit_queue *queue) {
  if (!has_events(queue)) {
    return false;
  }
  kit_queue other;
  bool right = kit_queue_open(&other, queue->device);
  for (int round = 0; right && round <= kit_rounds(queue); round++) {
    right = try_reuse(queue) && try_orphan(queue) && try_relay(queue, &other, round % 2) &&
            try_crowd(queue, &other, round % 2) && try_waiters(queue, &other) && kit_wait(queue);
    if (right) {
      kit_queue_free(queue);
    }
  }
  kit_queue_close(&other);
  return right;
}

void kit_check_event_life(const kit_subject *subject) { kit_with_queue(subject, check_event_life); }

/* Only `flush` has submitted the work, so this is also its test. */
static bool try_polling(kit_queue *queue, int64_t nanoseconds) {
  kit_stage set;
  void *event = NULL;
  bool done = false;
  const bool right =
      kit_queue_download(queue, &set) && kit_record(queue, &event) &&
      kit_poll(queue, event, nanoseconds) &&
      kit_has_arrived(queue, &set, "event", "query_event said that the event had completed") &&
      kit_query(queue, event, 0, &done) &&
      (done || KIT_FAIL(queue->verdict, "event", "query_event said done, and then not done")) &&
      kit_await(queue, event);
  kit_destroy_event(queue, &event);
  return right && kit_wait(queue);
}

static bool query_at_once(kit_queue *queue, void *event) {
  return kit_query(queue, event, 0, &(bool){false});
}

static bool query_briefly(kit_queue *queue, void *event) {
  return kit_query(queue, event, 20000, &(bool){false});
}

static bool flush(kit_queue *queue, void *event) {
  (void)event;
  return kit_flush(queue);
}

static bool check_query(kit_queue *queue) {
  static const int64_t limits[] = {0, 1000, 2000000, INT64_C(3) << 31};
  bool right =
      queue->driver->query_event || KIT_SKIP(queue->verdict, "the driver has no query_event slot");
  for (int round = 0; right && round < 4 * kit_rounds(queue); round++) {
    kit_queue_free(queue);
    right = try_polling(queue, limits[round % 4]);
  }
  return right && kit_never_waits(queue, "query_event with 0 nanoseconds", false, query_at_once) &&
         kit_never_waits(queue, "query_event with 20000 nanoseconds", false, query_briefly);
}

void kit_check_query(const kit_subject *subject) { kit_with_queue(subject, check_query); }

/* A batch of any length is submitted whole, with an event at its end or alone in it. Another stream
 * waits for that event, since a wait for this one would submit by itself. */
static bool try_batch(kit_queue *queue, kit_queue *other, int length) {
  const uint64_t bytes = 8 * (uint64_t)length + 8;
  const uint8_t *data = kit_host_buffer(queue, bytes);
  tenon_memory memory;
  void *event = NULL;
  bool right = data && kit_allocate(queue, bytes, &memory) && kit_flush(queue) &&
               kit_copy_in(queue, memory, data, 8) && kit_flush(queue);
  queue->holds_back = true;
  for (uint64_t at = 8; right && at < bytes; at += 8) {
    right = kit_copy_in(queue, tenon_memory_at(memory, at), data + at, 8);
  }
  queue->holds_back = false;
  if (right && queue->driver->record_event) {
    right = kit_record(queue, &event) &&
            (!queue->driver->query_event || kit_poll(queue, event, 0)) &&
            kit_queue_wait(other, event) &&
            kit_holds(other, "order", "a batch was flushed", memory, data, bytes);
  }
  kit_destroy_event(queue, &event);
  return right && kit_flush(queue) &&
         kit_holds(queue, "order", "a batch was flushed", memory, data, bytes);
}

static bool check_flush(kit_queue *queue) {
  static const int lengths[] = {0,  1,  2,  7,   8,   15,  16,  31,  32,  33,
                                63, 64, 65, 127, 128, 255, 256, 257, 1100};
  if (!queue->driver->flush) {
    return KIT_SKIP(queue->verdict, "the driver has no flush slot");
  }
  kit_queue other;
  bool right = kit_queue_open(&other, queue->device);
  for (int i = 0; right && i < KIT_LENGTH(lengths); i++) {
    right = try_batch(queue, &other, lengths[i]);
  }
  kit_queue_close(&other);
  return right && kit_never_waits(queue, "flush", true, flush);
}

void kit_check_flush(const kit_subject *subject) { kit_with_queue(subject, check_flush); }

static bool time_between(kit_queue *queue, void *from, void *to, double *out_seconds) {
  kit_frame frame;
  int64_t nanoseconds = -1;
  const tenon_status status =
      queue->driver->time_events(kit_enter(&frame, queue), from, to, &nanoseconds);
  *out_seconds = (double)nanoseconds / 1e9;
  if (status == TENON_UNSUPPORTED) {
    kit_leave_unchecked(&frame, "time_events", status);
    return KIT_SKIP(queue->verdict, "the stream keeps no time");
  }
  return kit_leave(&frame, "time_events", status) &&
         (nanoseconds >= 0 ||
          KIT_FAIL(queue->verdict, "time",
                   "time_events gave %" PRId64 " ns from an event to a later one", nanoseconds));
}

/* Times a backlog, and the nothing between two events behind it, as shares of the host's time. */
static bool time_backlog(kit_queue *queue, double *out_busy, double *out_idle) {
  kit_stage set;
  void *marks[3] = {0};
  bool right = kit_set_stage(queue, &set);
  const double start = tn_seconds();
  right = right && kit_record(queue, &marks[0]) && kit_queue_backlog(queue, &set, set.size) &&
          kit_record(queue, &marks[1]) && kit_record(queue, &marks[2]) &&
          kit_await(queue, marks[2]) && kit_wait(queue);
  const double elapsed = tn_seconds() - start;
  right = right && time_between(queue, marks[0], marks[1], out_busy) &&
          time_between(queue, marks[1], marks[2], out_idle) &&
          (*out_busy <= 1.1 * elapsed + 0.002 ||
           KIT_FAIL(queue->verdict, "time", "time_events gave %g s for work that took at most %g s",
                    *out_busy, elapsed));
  *out_busy /= elapsed;
  *out_idle /= elapsed;
  for (int i = 0; i < 3; i++) {
    kit_destroy_event(queue, &marks[i]);
  }
  return right;
}

/* Past 2^32 ns. A device whose clock stands still while it idles gives next to nothing. */
static bool time_pause(kit_queue *queue) {
  void *from = NULL, *to = NULL;
  double seconds = 0;
  bool right = kit_record(queue, &from) && kit_await(queue, from);
  for (int i = 0; right && i < 47; i++) {
    kit_tick();
    nanosleep(&(struct timespec){0, 100000000}, NULL);
  }
  right = right && kit_record(queue, &to) && kit_await(queue, to) &&
          time_between(queue, from, to, &seconds) &&
          (seconds > 4.4 || seconds < 0.1 ||
           KIT_FAIL(queue->verdict, "time", "time_events gave %g s for a pause of over 4.7 s",
                    seconds));
  kit_destroy_event(queue, &from);
  kit_destroy_event(queue, &to);
  return right;
}

static bool check_times(kit_queue *queue) {
  if (!queue->driver->time_events) {
    return KIT_SKIP(queue->verdict, "the driver has no time_events slot");
  }
  double busy = 0, idle = 0;
  bool plausible = false;
  for (int round = 0; round < 2 || (!plausible && round < 10); round++) {
    kit_queue_free(queue);
    if (!time_backlog(queue, &busy, &idle)) {
      return false;
    }
    plausible = busy > 0.3 && idle < busy / 2;
  }
  return (plausible || KIT_FAIL(queue->verdict, "time",
                                "time_events gave %.2g of the time that passed to a backlog, and "
                                "%.2g to no work at all",
                                busy, idle)) &&
         (queue->device->session->subject->quick || time_pause(queue));
}

void kit_check_times(const kit_subject *subject) { kit_with_queue(subject, check_times); }

/* Such a host never flushes or numbers its work, and its contexts end sooner. */
static bool check_as_1_0(kit_queue *queue) {
  return kit_round_trip(queue, "copy", "copies for a host of ABI 1.0", 1000) &&
         kit_try_supports(queue) && (!queue->driver->record_event || kit_run_program(queue, 150));
}

void kit_check_older_host(const kit_subject *subject) {
  kit_verdict verdict = {0};
  kit_subject older = *subject;
  older.as_1_0 = true;
  older.verdict = &verdict;
  kit_fixture fixture;
  const bool opened = kit_fixture_open(&fixture, &older);
  if (opened) {
    check_as_1_0(&fixture.queue);
  }
  kit_fixture_close(&fixture);
  if (opened) {
    *subject->verdict = verdict;
  } else {
    kit_record_outcome(subject->verdict, KIT_SKIPPED, "it does not start for a host of ABI 1.0: %s",
                       verdict.message);
  }
}
