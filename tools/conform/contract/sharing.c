/* What a device shares with the host or with another device: pinned and unified memory, copies
 * between peers, and a native context. */
#include <inttypes.h>
#include <string.h>
#include <tenon/ext_opencl.h>

#include "../cases/machine.h"
#include "backlog.h"

static bool refuses_pinned(kit_queue *queue, uint64_t bytes) {
  return !kit_pinned_buffer(queue, bytes) && queue->verdict->outcome == KIT_PASSED;
}

static bool check_pinned(kit_queue *queue) {
  static const uint64_t sizes[] = {1,   2,   3,    15,   16,   17,    24,           40,
                                   100, 255, 4095, 4096, 4097, 65537, (1 << 20) + 1};
  if (!queue->driver->allocate_host) {
    return KIT_SKIP(queue->verdict, "the driver has no pinned memory");
  }
  enum { COUNT = 2 * KIT_LENGTH(sizes) };
  uint8_t *pinned[COUNT];
  const uint8_t *data[COUNT];
  for (int i = 0; i < COUNT; i++) {
    const uint64_t bytes = sizes[i / 2];
    pinned[i] = kit_pinned_buffer(queue, bytes);
    data[i] = kit_host_buffer(queue, bytes);
    if (!pinned[i] || !data[i]) {
      return KIT_SKIP(queue->verdict, "there are no %" PRIu64 " bytes of pinned memory", bytes);
    }
    memcpy(pinned[i], data[i], bytes);
  }
  bool right = true;
  for (int i = 0; right && i < COUNT; i++) {
    /* From the middle of one block, to the middle of another. */
    const uint64_t bytes = sizes[i / 2], skip = i % 2 ? bytes / 3 : 0;
    uint8_t *back = kit_pinned_buffer(queue, bytes);
    tenon_memory memory;
    right = kit_same_bytes(queue, "allocation", "filling each of many pinned allocations", data[i],
                           pinned[i], bytes) &&
            (back || KIT_SKIP(queue->verdict, "there is too little pinned memory")) &&
            kit_allocate(queue, bytes, &memory) &&
            kit_copy_in(queue, tenon_memory_at(memory, skip), pinned[i] + skip, bytes - skip) &&
            kit_copy_out(queue, back + skip, tenon_memory_at(memory, skip), bytes - skip) &&
            kit_holds(queue, "copy", "copy_in from pinned memory", tenon_memory_at(memory, skip),
                      data[i] + skip, bytes - skip) &&
            kit_same_bytes(queue, "copy", "copy_out to pinned memory", data[i] + skip, back + skip,
                           bytes - skip);
    /* The device has a copy, and not the host's block itself. */
    memset(pinned[i], 0, bytes);
    right = right && kit_holds(queue, "copy", "a pinned source was overwritten",
                               tenon_memory_at(memory, skip), data[i] + skip, bytes - skip);
  }
  return right && refuses_pinned(queue, UINT64_C(1) << 62) &&
         refuses_pinned(queue, UINT64_MAX - 7) && kit_run_program(queue, 200);
}

void kit_check_pinned(const kit_subject *subject) { kit_with_queue(subject, check_pinned); }

static int64_t held_by_process(void) {
  const kit_usage usage = kit_usage_now();
  return usage.heap_bytes + usage.mapped_bytes + usage.resident_bytes;
}

static bool check_unified(kit_queue *queue) {
  if (!(queue->device->info.flags & TENON_DEVICE_UNIFIED_MEMORY)) {
    return KIT_SKIP(queue->verdict, "the device has no TENON_DEVICE_UNIFIED_MEMORY");
  }
  const uint64_t bytes = kit_affordable(queue, 48 << 20);
  const uint8_t *data = kit_host_buffer(queue, bytes);
  const int64_t before = held_by_process();
  tenon_memory memory;
  if (!data || !kit_allocate(queue, bytes, &memory) || !kit_copy_in(queue, memory, data, bytes) ||
      !kit_wait(queue)) {
    return false;
  }
  if (held_by_process() - before < (int64_t)bytes / 4) {
    kit_warn(queue->verdict,
             "the device states unified memory, but the process did not grow with an allocation");
  }
  return kit_holds(queue, "copy", "a copy to unified memory", memory, data, bytes);
}

void kit_check_unified(const kit_subject *subject) { kit_with_queue(subject, check_unified); }

/* Into memory that a backlog is still writing, and out again with no wait. */
static bool try_peer(kit_queue *to, kit_queue *from, uint64_t to_offset, uint64_t from_offset,
                     uint64_t bytes, int *served) {
  kit_stage set;
  tenon_memory source;
  if (!kit_set_stage(to, &set)) {
    return false;
  }
  bytes = (uint64_t)kit_min((int64_t)bytes, (int64_t)(set.size - to_offset));
  const uint8_t *data = kit_host_buffer(from, from_offset + bytes);
  uint8_t *expected = kit_host_buffer(to, set.size);
  if (!data || !expected || !kit_allocate(from, from_offset + bytes, &source) ||
      !kit_copy_in(from, source, data, from_offset + bytes) || !kit_wait(from)) {
    return false;
  }
  memcpy(expected, set.fresh, set.size);
  memcpy(expected + to_offset, data + from_offset, bytes);
  if (!kit_queue_backlog(to, &set, set.size)) {
    return false;
  }
  kit_frame frame;
  const tenon_status status =
      to->driver->copy_peer(kit_enter_work(&frame, to), tenon_memory_at(set.memory, to_offset),
                            from->device->state, tenon_memory_at(source, from_offset), bytes);
  *served += status == TENON_OK;
  char after[160];
  snprintf(after, sizeof after,
           "copy_peer of %" PRIu64 " bytes from offset %" PRIu64 " of device %d to offset %" PRIu64
           " of device %d",
           bytes, from_offset, from->device->index, to_offset, to->device->index);
  return kit_leave(&frame, "copy_peer", status == TENON_UNSUPPORTED ? TENON_OK : status) &&
         kit_copy_out(to, set.seen, set.memory, set.size) && kit_wait(to) &&
         kit_same_bytes(to, "copy", after, status ? set.fresh : expected, set.seen, set.size) &&
         kit_holds(from, "copy", after, source, data, from_offset + bytes);
}

static bool check_peers(kit_queue *queue) {
  static const uint64_t trials[][3] = {{0, 0, 4096},     {64, 0, 1}, {0, 256, 1001},
                                       {13, 131, 70001}, {3, 5, 7},  {131, 64, 4 << 20}};
  kit_session *session = queue->device->session;
  if (!queue->driver->copy_peer || !(queue->device->info.flags & TENON_DEVICE_THREAD_SAFE) ||
      session->device_count == 1 || session->subject->one_device) {
    return KIT_SKIP(queue->verdict, queue->driver->copy_peer ? "it takes two thread-safe devices"
                                                             : "the driver has no copy_peer slot");
  }
  bool right = true;
  int served = 0;
  for (int32_t index = 1; right && index < kit_min(session->device_count, 3); index++) {
    kit_open_device device;
    kit_queue peer = {0};
    right = kit_device_open(&device, session, index) && kit_queue_open(&peer, &device);
    for (int i = 0;
         right && (device.info.flags & TENON_DEVICE_THREAD_SAFE) && i < 2 * KIT_LENGTH(trials);
         i++) {
      const uint64_t *trial = trials[i / 2];
      kit_queue_free(queue);
      kit_queue_free(&peer);
      right = try_peer(i % 2 ? queue : &peer, i % 2 ? &peer : queue, trial[0], trial[1], trial[2],
                       &served);
    }
    kit_queue_close(&peer);
    kit_device_close(&device);
  }
  return right && (served || KIT_SKIP(queue->verdict, "copy_peer declined every copy"));
}

void kit_check_peers(const kit_subject *subject) { kit_with_queue(subject, check_peers); }

static const tenon_opencl_extension *native_table(kit_queue *queue) {
  kit_frame frame;
  const void *table =
      kit_host_services.get_extension(kit_enter(&frame, queue), TENON_OPENCL_EXTENSION);
  kit_leave(&frame, "get_extension", TENON_OK);
  return table;
}

/* One runtime lends its context to another, and goes on using it after the borrower has closed. */
static bool check_adoption(kit_queue *owner) {
  const tenon_opencl_extension *lent = owner->driver->adopt_device ? native_table(owner) : NULL;
  if (!lent) {
    return KIT_SKIP(owner->verdict,
                    owner->driver->adopt_device
                        ? "the kit can get a native context only from " TENON_OPENCL_EXTENSION
                        : "the driver has no adopt_device slot");
  }
  bool right = true;
  for (int round = 0; right && round < 3; round++) {
    kit_fixture guest = {0};
    right = kit_session_load(&guest.session, owner->device->session->subject) &&
            kit_session_start(&guest.session);
    guest.session.native = lent->context;
    right = right && kit_device_open(&guest.device, &guest.session, owner->device->index) &&
            kit_queue_open(&guest.queue, &guest.device);
    const tenon_opencl_extension *own = right ? native_table(&guest.queue) : NULL;
    right = right &&
            ((own && own->context == lent->context) ||
             KIT_FAIL(owner->verdict, "isolation",
                      "adopt_device did not take the context that it was given")) &&
            kit_round_trip(&guest.queue, "copy", "adopt_device", 5000);
    kit_fixture_close(&guest);
    right =
        right && kit_round_trip(owner, "isolation", "a device on the same context closed", 5000);
  }
  return right;
}

void kit_check_adoption(const kit_subject *subject) { kit_with_queue(subject, check_adoption); }
