/* The copy slots, each against a copy of the memory that is kept on the host. After every copy the
 * whole allocation is read from offset 0, so two slots that err alike cannot hide each other. */
#include <inttypes.h>
#include <string.h>

#include "../cases/element.h"
#include "../cases/machine.h"
#include "host.h"

enum { MARGIN = 80, SMALL = 9001 };

typedef struct mirror {
  tenon_memory memory;
  uint8_t *bytes;
  uint64_t size;
} mirror;

typedef struct step {
  char text[160];
} step;

static step describe(const char *slot, uint64_t bytes, uint64_t offset) {
  step made;
  snprintf(made.text, sizeof made.text, "%s of %" PRIu64 " bytes at offset %" PRIu64, slot, bytes,
           offset);
  return made;
}

static bool matches(kit_queue *queue, const mirror *copy, const char *after) {
  return kit_holds(queue, "copy", after, copy->memory, copy->bytes, copy->size) &&
         (!(queue->device->info.flags & TENON_DEVICE_HOST_MEMORY) ||
          kit_same_bytes(queue, "copy", after, copy->bytes, copy->memory.handle, copy->size));
}

static bool make_mirror(kit_queue *queue, mirror *copy, uint64_t size) {
  copy->size = size;
  copy->bytes = kit_host_buffer(queue, size);
  return copy->bytes && kit_allocate(queue, size, &copy->memory) &&
         kit_copy_in(queue, copy->memory, copy->bytes, size) &&
         matches(queue, copy, describe("copy_in and copy_out", size, 0).text);
}

static bool try_in_and_out(kit_queue *queue, mirror *copy, uint64_t offset, uint64_t bytes) {
  const tenon_memory place = tenon_memory_at(copy->memory, offset);
  const uint64_t skew = MARGIN - (uint64_t)kit_below(&queue->random, 16),
                 total = bytes + 2 * MARGIN;
  uint8_t *host = kit_host_buffer(queue, total), *expected = kit_host_buffer(queue, total);
  if (!host || !expected) {
    return false;
  }
  const step in = describe("copy_in", bytes, offset), out = describe("copy_out", bytes, offset);
  memcpy(expected, host, total);
  memcpy(copy->bytes + offset, host + skew, bytes);
  if (!kit_copy_in(queue, place, host + skew, bytes) || !kit_wait(queue) ||
      !kit_same_bytes(queue, "copy", "copy_in, in its source", expected, host, total)) {
    return false;
  }
  for (uint64_t i = 0; i < bytes; i++) {
    host[skew + i] ^= 0xff;
  }
  return matches(queue, copy, in.text) && kit_copy_out(queue, host + skew, place, bytes) &&
         kit_wait(queue) &&
         kit_same_bytes(queue, "copy", out.text, expected + skew, host + skew, bytes) &&
         (memcmp(expected, host, total) == 0 ||
          KIT_FAIL(queue->verdict, "copy", "%s wrote outside its destination", out.text)) &&
         (copy->size > SMALL || matches(queue, copy, out.text));
}

static bool try_within(kit_queue *queue, mirror *to, uint64_t to_offset, const mirror *from,
                       uint64_t from_offset, uint64_t bytes) {
  char after[160];
  snprintf(after, sizeof after, "copy of %" PRIu64 " bytes from offset %" PRIu64 " to %" PRIu64,
           bytes, from_offset, to_offset);
  memcpy(to->bytes + to_offset, from->bytes + from_offset, bytes);
  return kit_copy(queue, tenon_memory_at(to->memory, to_offset),
                  tenon_memory_at(from->memory, from_offset), bytes) &&
         matches(queue, to, after) && matches(queue, from, after);
}

static const uint64_t lengths[] = {1,   2,   3,   4,    5,    7,    8,    9,   15,
                                   16,  17,  31,  32,   33,   63,   64,   65,  127,
                                   128, 255, 256, 1023, 1024, 4095, 4096, 4097};
static const uint64_t offsets[] = {0, 1, 2, 3, 4, 8, 13, 64, 255, 256, 257};
static const uint64_t large_sizes[] = {65536 + 300, (1 << 20) + 301, (18 << 20) + 303,
                                       (66 << 20) + 305};

static int64_t large_count(const kit_queue *queue) {
  return KIT_LENGTH(large_sizes) - queue->device->session->subject->quick;
}

/* Offsets that a signed or an unsigned 32-bit number would send to the start. */
static bool try_far_offsets(kit_queue *queue) {
  const uint64_t marks[] = {0, UINT64_C(1) << 31, UINT64_C(1) << 32};
  int count = 3;
  while (count > 1 && (kit_room(&queue->device->info) < marks[count - 1] + 64 ||
                       !kit_memory_is_free(marks[count - 1]))) {
    count--;
  }
  /* Others may be using the device's memory. */
  kit_frame frame;
  while (count > 1 &&
         kit_try_allocation(queue, marks[count - 1] + 64, &frame) == TENON_OUT_OF_MEMORY) {
    count--;
  }
  const uint8_t *data = kit_host_buffer(queue, 3 * 64);
  tenon_memory memory;
  bool right = data && kit_allocate(queue, marks[count - 1] + 64, &memory);
  for (int i = 0; right && i < count; i++) {
    right = kit_copy_in(queue, tenon_memory_at(memory, marks[i]), data + 64 * i, 64);
  }
  for (int i = 0; right && i < count; i++) {
    right = kit_holds(queue, "copy", describe("copy_in", 64, marks[i]).text,
                      tenon_memory_at(memory, marks[i]), data + 64 * i, 64);
  }
  for (int i = 1; right && queue->driver->copy && i < count; i++) {
    const tenon_memory far = tenon_memory_at(memory, marks[i]);
    right = kit_copy(queue, tenon_memory_at(far, 32), far, 32) &&
            kit_holds(queue, "copy", describe("copy", 32, marks[i]).text, tenon_memory_at(far, 32),
                      data + 64 * i, 32);
  }
  return right;
}

static bool check_copies(kit_queue *queue) {
  mirror copy;
  bool right = make_mirror(queue, &copy, SMALL);
  for (int64_t i = 0; right && i < 3 * KIT_LENGTH(lengths); i++) {
    const uint64_t bytes = lengths[i / 3];
    const uint64_t places[] = {0, KIT_PICK(&queue->random, offsets), SMALL - bytes};
    right = try_in_and_out(queue, &copy, places[i % 3], bytes);
  }
  for (int64_t i = 0; right && i < large_count(queue); i++) {
    kit_queue_free(queue);
    const uint64_t size = kit_affordable(queue, large_sizes[i]);
    right = make_mirror(queue, &copy, size) && try_in_and_out(queue, &copy, 131, size - 300) &&
            try_in_and_out(queue, &copy, size - 100, 99);
  }
  return right && (queue->device->session->subject->quick || try_far_offsets(queue));
}

void kit_check_copies(const kit_subject *subject) { kit_with_queue(subject, check_copies); }

static bool check_device_copies(kit_queue *queue) {
  if (!queue->driver->copy) {
    return KIT_SKIP(queue->verdict, "the driver has no copy slot");
  }
  mirror a, b;
  bool right = true;
  for (int64_t i = 0; right && i < KIT_LENGTH(lengths); i++) {
    const uint64_t bytes = lengths[i], offset = KIT_PICK(&queue->random, offsets);
    right = make_mirror(queue, &a, SMALL) && make_mirror(queue, &b, SMALL) &&
            try_within(queue, &a, 0, &b, 0, bytes) &&
            try_within(queue, &a, SMALL - bytes, &b, offset, bytes) &&
            try_within(queue, &b, offset, &b, SMALL - bytes, bytes) &&
            try_within(queue, &a, offset + 1 + bytes, &a, offset + 1, bytes);
  }
  for (int64_t i = 0; right && i < large_count(queue); i++) {
    kit_queue_free(queue);
    const uint64_t size = kit_affordable(queue, large_sizes[i]);
    right = make_mirror(queue, &a, size) && make_mirror(queue, &b, size) &&
            try_within(queue, &a, 131, &b, 64, size - 300);
  }
  return right;
}

void kit_check_device_copies(const kit_subject *subject) {
  kit_with_queue(subject, check_device_copies);
}

/* Random strides, with axes in any order, gaps and reversals. Gives the elements spanned. */
static int64_t choose_strides(kit_queue *queue, tenon_view *view, int64_t *strides,
                              bool may_repeat) {
  const int64_t turn = kit_below(&queue->random, view->rank);
  int64_t step_size = 1 + (kit_below(&queue->random, 4) == 0);
  int64_t origin = kit_below(&queue->random, 3);
  for (int32_t i = view->rank - 1; i >= 0; i--) {
    const int64_t axis = (i + turn) % view->rank, choice = kit_below(&queue->random, 8);
    strides[axis] = choice == 0 && may_repeat ? 0 : choice < 3 ? -step_size : step_size;
    origin += strides[axis] < 0 ? step_size * (view->shape[axis] - 1) : 0;
    step_size = step_size * view->shape[axis] + (choice == 7);
  }
  view->strides = strides;
  view->memory.offset = (uint64_t)origin * tenon_dtype_size(view->dtype);
  return step_size + 8;
}

static int64_t byte_of(const tenon_view *view, int64_t index) {
  int64_t element = 0;
  for (int32_t axis = view->rank - 1; axis >= 0; index /= view->shape[axis--]) {
    element += index % view->shape[axis] * view->strides[axis];
  }
  return (int64_t)view->memory.offset + element * (int64_t)tenon_dtype_size(view->dtype);
}

static bool try_strided(kit_queue *queue, tenon_dtype dtype, int32_t rank, int64_t longest,
                        int32_t long_axis) {
  int64_t shape[TENON_MAX_RANK], to_strides[TENON_MAX_RANK], from_strides[TENON_MAX_RANK];
  tenon_view to = {sizeof to, dtype, rank, .count = 1, .shape = shape};
  for (int32_t axis = 0; axis < rank; axis++) {
    shape[axis] =
        axis == long_axis ? 65539 : kit_between(&queue->random, (longest + 1) / 2, longest);
    to.count *= shape[axis];
  }
  tenon_view from = to;
  const size_t size = tenon_dtype_size(dtype);
  mirror target, source;
  if (!make_mirror(queue, &target,
                   (uint64_t)choose_strides(queue, &to, to_strides, false) * size) ||
      !make_mirror(queue, &source,
                   (uint64_t)choose_strides(queue, &from, from_strides, true) * size)) {
    return false;
  }
  to.memory.handle = target.memory.handle;
  from.memory.handle = source.memory.handle;
  for (int64_t i = 0; i < to.count; i++) {
    memcpy(target.bytes + byte_of(&to, i), source.bytes + byte_of(&from, i), size);
  }
  char after[1024];
  snprintf(after, sizeof after, "copy_strided of %s elements of %zu bytes from strides %s to %s",
           kit_list_text(rank, shape).text, size, kit_list_text(rank, from_strides).text,
           kit_list_text(rank, to_strides).text);
  return kit_copy_strided(queue, &to, &from) && matches(queue, &target, after) &&
         matches(queue, &source, after);
}

static bool check_strided_copies(kit_queue *queue) {
  static const tenon_dtype dtypes[] = {TENON_UINT8, TENON_FLOAT16, TENON_FLOAT32, TENON_INT64,
                                       TENON_COMPLEX128};
  static const int64_t longest[TENON_MAX_RANK + 1] = {1, 300, 70, 12, 5, 4, 3, 3, 2, 2};
  if (!queue->driver->copy_strided) {
    return KIT_SKIP(queue->verdict, "the driver has no copy_strided slot");
  }
  bool right = true;
  for (int i = 0; right && i < 205; i++) {
    const int32_t rank = i < 200 ? i / 20 : 2;
    kit_queue_free(queue);
    right = try_strided(queue, dtypes[i % 5], rank, i < 200 ? longest[rank] : 700, -1);
  }
  for (int i = 0; right && i < 9; i++) {
    kit_queue_free(queue);
    right = try_strided(queue, dtypes[i % 3], 3, 3, i / 3);
  }
  return right;
}

void kit_check_strided_copies(const kit_subject *subject) {
  kit_with_queue(subject, check_strided_copies);
}
