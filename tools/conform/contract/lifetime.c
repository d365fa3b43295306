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

static bool store(kit_lane *lane, keepsake *kept) {
  kept->bytes = kit_host_buffer(lane, BYTES);
  return kept->bytes && kit_allocate(lane, BYTES, &kept->memory) &&
         kit_copy_in(lane, kept->memory, kept->bytes, BYTES) && kit_wait(lane);
}

static bool survives(kit_lane *lane, const keepsake *kept, const char *after) {
  return kit_holds(lane, "isolation", after, kept->memory, kept->bytes, BYTES) &&
         kit_round_trip(lane, "isolation", after, BYTES);
}

static bool check_devices(kit_lane *first) {
  kit_session *session = first->device->session;
  const int count = (int)kit_min(session->device_count, MOST_DEVICES);
  if (count == 1 || session->subject->one_device) {
    return KIT_SKIP(first->verdict, count == 1 ? "there is one device" : "one device was chosen");
  }
  kit_open_device devices[MOST_DEVICES] = {0};
  kit_lane lanes[MOST_DEVICES] = {0};
  keepsake kept[MOST_DEVICES];
  bool right = store(first, &kept[0]);
  for (int i = 1; right && i < count; i++) {
    right = kit_device_open(&devices[i], session, i) && kit_lane_open(&lanes[i], &devices[i]) &&
            store(&lanes[i], &kept[i]);
  }
  right = right && survives(first, &kept[0], "using another device");
  for (int i = 1; i < count; i++) {
    right = right && survives(&lanes[i], &kept[i], "using another device");
    kit_lane_close(&lanes[i]);
    kit_device_close(&devices[i]);
  }
  return right && survives(first, &kept[0], "closing another device");
}

void kit_check_several_devices(const kit_subject *subject) {
  kit_with_lane(subject, check_devices);
}

static void *work_alone(void *device) {
  kit_lane lane;
  bool right = kit_lane_open(&lane, device);
  for (int i = 0; right && i < 200; i++) {
    const uint64_t bytes = (uint64_t)kit_between(&lane.random, 1, i % 4 ? 3000 : 300000);
    right = kit_round_trip(&lane, "threads", "copies on several threads", bytes);
    if (right && i % 4 == 3) {
      kit_lane_free(&lane);
    }
  }
  kit_lane_close(&lane);
  return NULL;
}

typedef struct visit {
  kit_lane *lane;
  keepsake kept;
} visit;

static void *take_over(void *argument) {
  const visit *guest = argument;
  kit_holds(guest->lane, "threads", "a stream passed to another thread", guest->kept.memory,
            guest->kept.bytes, BYTES);
  kit_lane_free(guest->lane);
  return NULL;
}

static bool check_threads(kit_lane *lane) {
  visit guest = {lane};
  if (!store(lane, &guest.kept)) {
    return false;
  }
  pthread_t threads[THREADS];
  int started = 0;
  while (started < THREADS &&
         pthread_create(&threads[started], NULL, started ? work_alone : take_over,
                        started ? (void *)lane->device : &guest) == 0) {
    started++;
  }
  for (int i = 0; i < started; i++) {
    pthread_join(threads[i], NULL);
  }
  return started == THREADS || KIT_SKIP(lane->verdict, "the host could not start a thread");
}

void kit_check_threads(const kit_subject *subject) { kit_with_lane(subject, check_threads); }

void kit_check_overlap(const kit_subject *subject) {
  kit_verdict second_verdict = {0};
  kit_subject second_subject = *subject;
  second_subject.verdict = &second_verdict;
  kit_rig first, second;
  keepsake first_kept, second_kept;
  if (!kit_rig_open(&first, subject) || !store(&first.lane, &first_kept)) {
    kit_rig_close(&first);
    return;
  }
  const bool both = kit_rig_open(&second, &second_subject) && store(&second.lane, &second_kept);
  survives(&first.lane, &first_kept, "a second runtime started");
  kit_rig_close(&first);
  if (both) {
    survives(&second.lane, &second_kept, "the first of two runtimes stopped");
  }
  kit_rig_close(&second);
  if (!both && strcmp(second_verdict.kind, "unavailable") == 0) {
    kit_record_outcome(subject->verdict, KIT_SKIPPED, "the device admits one runtime at a time: %s",
                       second_verdict.message);
  } else if (second_verdict.outcome != KIT_PASSED) {
    *subject->verdict = second_verdict;
  }
}

static bool start_and_stop(void *state) {
  const kit_subject *subject = state;
  kit_rig rig = {0};
  if (kit_session_load(&rig.session, subject) && rig.session.plugin.driver) {
    kit_session_unload(&rig.session);
    if (kit_rig_open(&rig, subject)) {
      kit_round_trip(&rig.lane, "isolation", "a restart", BYTES);
    }
  }
  kit_rig_close(&rig);
  return subject->verdict->outcome == KIT_PASSED;
}

void kit_check_restart(const kit_subject *subject) {
  kit_subject copy = *subject;
  const char *leak = start_and_stop(&copy) ? kit_find_leak(start_and_stop, &copy, 4, 32) : NULL;
  if (leak) {
    kit_record_failure(subject->verdict, "leak", "each time that it starts and stops, %s is lost",
                       leak);
  }
}
