/* Several devices, threads and runtimes, at once and in turn. */
#include <string.h>

#include "../cases/machine.h"
#include "host.h"

enum { MOST_DEVICES = 8, THREADS = 4, BYTES = 5000 };

/* Data that stays on a device while other things happen. */
typedef struct keepsake {
  tenon_memory memory;
  const uint8_t *bytes;
} keepsake;

static bool store(kit_queue *queue, keepsake *kept) {
  kept->bytes = kit_host_buffer(queue, BYTES);
  return kept->bytes && kit_allocate(queue, BYTES, &kept->memory) &&
         kit_copy_in(queue, kept->memory, kept->bytes, BYTES) && kit_wait(queue);
}

static bool survives(kit_queue *queue, const keepsake *kept, const char *after) {
  return kit_holds(queue, "isolation", after, kept->memory, kept->bytes, BYTES) &&
         kit_round_trip(queue, "isolation", after, BYTES);
}

static void *run_program(void *queue) {
  kit_run_program(queue, 400);
  return NULL;
}

/* Calls for two devices may overlap, whatever their flags say. */
static bool run_both(kit_queue *one, kit_queue *other) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_program, other) != 0) {
    return KIT_SKIP(one->verdict, "the host could not start a thread");
  }
  run_program(one);
  pthread_join(thread, NULL);
  return one->verdict->outcome == KIT_PASSED;
}

static bool check_devices(kit_queue *first) {
  kit_session *session = first->device->session;
  const int count = (int)kit_min(session->device_count, MOST_DEVICES);
  if (count == 1 || session->subject->one_device) {
    return KIT_SKIP(first->verdict, count == 1 ? "there is one device" : "one device was chosen");
  }
  kit_open_device devices[MOST_DEVICES] = {0};
  kit_queue queues[MOST_DEVICES] = {0};
  keepsake kept[MOST_DEVICES];
  bool right = store(first, &kept[0]);
  for (int i = 1; right && i < count; i++) {
    right = kit_device_open(&devices[i], session, i) && kit_queue_open(&queues[i], &devices[i]) &&
            store(&queues[i], &kept[i]);
  }
  right = right && run_both(first, &queues[count - 1]) &&
          survives(first, &kept[0], "using another device");
  for (int i = 1; i < count; i++) {
    right = right && survives(&queues[i], &kept[i], "using another device");
    kit_queue_close(&queues[i]);
    kit_device_close(&devices[i]);
  }
  return right && survives(first, &kept[0], "closing another device");
}

void kit_check_several_devices(const kit_subject *subject) {
  kit_with_queue(subject, check_devices);
}

static void *work_alone(void *device) {
  kit_queue queue;
  bool right = kit_queue_open(&queue, device);
  for (int i = 0; right && i < 200; i++) {
    const uint64_t bytes = (uint64_t)kit_between(&queue.random, 1, i % 4 ? 3000 : 300000);
    right = kit_round_trip(&queue, "threads", "copies on several threads", bytes);
    if (right && i % 4 == 3) {
      kit_queue_free(&queue);
    }
  }
  /* Allocations as close together as they can come, each then shown to be its own. */
  for (int round = 0; right && round < 10; round++) {
    enum { BURST = 100, SIZE = 48 };
    tenon_memory memory[BURST];
    kit_queue_free(&queue);
    const uint8_t *data = kit_host_buffer(&queue, BURST * SIZE);
    for (int i = 0; right && i < 3 * BURST; i++) {
      const int k = i % BURST;
      right =
          data && (i < BURST       ? kit_allocate(&queue, SIZE, &memory[k])
                   : i < 2 * BURST ? kit_copy_in(&queue, memory[k], data + SIZE * k, SIZE)
                                   : kit_holds(&queue, "threads", "allocations on several threads",
                                               memory[k], data + SIZE * k, SIZE));
    }
  }
  if (right) {
    kit_run_program(&queue, 200);
  }
  kit_queue_close(&queue);
  return NULL;
}

typedef struct visit {
  kit_queue *queue;
  keepsake kept;
} visit;

static void *take_over(void *argument) {
  const visit *guest = argument;
  kit_holds(guest->queue, "threads", "a stream passed to another thread", guest->kept.memory,
            guest->kept.bytes, BYTES);
  kit_queue_free(guest->queue);
  return NULL;
}

static bool check_threads(kit_queue *queue) {
  visit guest = {queue};
  if (!store(queue, &guest.kept)) {
    return false;
  }
  pthread_t threads[THREADS];
  int started = 0;
  while (started < THREADS &&
         pthread_create(&threads[started], NULL, started ? work_alone : take_over,
                        started ? (void *)queue->device : &guest) == 0) {
    started++;
  }
  for (int i = 0; i < started; i++) {
    pthread_join(threads[i], NULL);
  }
  return started == THREADS || KIT_SKIP(queue->verdict, "the host could not start a thread");
}

void kit_check_threads(const kit_subject *subject) { kit_with_queue(subject, check_threads); }

void kit_check_overlap(const kit_subject *subject) {
  kit_verdict second_verdict = {0};
  kit_subject second_subject = *subject;
  second_subject.verdict = &second_verdict;
  kit_fixture first, second;
  keepsake first_kept, second_kept;
  if (!kit_fixture_open(&first, subject) || !store(&first.queue, &first_kept)) {
    kit_fixture_close(&first);
    return;
  }
  const bool both =
      kit_fixture_open(&second, &second_subject) && store(&second.queue, &second_kept);
  survives(&first.queue, &first_kept, "a second runtime started");
  kit_fixture_close(&first);
  if (both) {
    survives(&second.queue, &second_kept, "the first of two runtimes stopped");
  }
  kit_fixture_close(&second);
  if (!both && strcmp(second_verdict.kind, "unavailable") == 0) {
    kit_record_outcome(subject->verdict, KIT_SKIPPED, "the device admits one runtime at a time: %s",
                       second_verdict.message);
  } else if (second_verdict.outcome != KIT_PASSED) {
    *subject->verdict = second_verdict;
  }
}

static bool start_and_stop(void *state) {
  const kit_subject *subject = state;
  kit_fixture fixture = {0};
  if (kit_session_load(&fixture.session, subject) && fixture.session.plugin.driver) {
    kit_session_unload(&fixture.session);
    if (kit_fixture_open(&fixture, subject)) {
      kit_round_trip(&fixture.queue, "isolation", "a restart", BYTES);
    }
  }
  kit_fixture_close(&fixture);
  return subject->verdict->outcome == KIT_PASSED;
}

void kit_check_restart(const kit_subject *subject) {
  kit_subject copy = *subject;
  const char *leak = start_and_stop(&copy) ? kit_find_leak(start_and_stop, &copy, 4, 512) : NULL;
  if (leak) {
    kit_record_failure(subject->verdict, "leak", "each time that it starts and stops, %s is lost",
                       leak);
  }
}
