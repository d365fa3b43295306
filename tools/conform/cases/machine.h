/* Readings of this machine and this process. */
#ifndef TENON_KIT_MACHINE_H
#define TENON_KIT_MACHINE_H

#include <stdbool.h>
#include <tenon/types.h>

/* Whether the system, and the control group if there is one, can spare this much memory. */
bool kit_memory_is_free(uint64_t bytes);

/* The largest allocation to ask of a device, which leaves a quarter of it to others. */
static inline uint64_t kit_room(const tenon_device_info *device) {
  const uint64_t room = device->memory_bytes ? device->memory_bytes / 4 * 3 : UINT64_MAX;
  return device->max_allocation && device->max_allocation < room ? device->max_allocation : room;
}

/* What the process holds. */
typedef struct kit_usage {
  int64_t heap_bytes;   /* given out by malloc */
  int64_t mapped_bytes; /* mapped in any other way */
  int64_t resident_bytes;
  int64_t threads;
  int64_t descriptors;
} kit_usage;

kit_usage kit_usage_now(void);

/* Repeats `step`, which returns false to give up, and says what every repeat loses. Caches and
 * pools stop growing and a leak does not, so only growth that lasts through ever longer stretches,
 * from `first` repeats up to `last`, counts. Gives NULL, or text that lasts until the next call. */
const char *kit_find_leak(bool (*step)(void *state), void *state, int64_t first, int64_t last);
/* Growth of up to so many bytes a repeat is then no leak. */
void kit_allow_leak(int64_t bytes);

/* Memory from malloc then arrives dirty and is overwritten when it is freed, which shows up a
 * kernel that trusts it. It costs a pass over every allocation, so only small cases have it. */
void kit_dirty_memory(bool on);

/* Overwrites the stack below the caller, and small blocks that this thread has just freed. */
void kit_scribble(void);

/* The floating-point controls of this thread: rounding, flushing to zero, traps and precision. */
uint64_t kit_float_mode(void);
void kit_set_float_mode(uint64_t mode);

#endif
