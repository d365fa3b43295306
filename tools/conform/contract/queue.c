/* Memory, copies and waits on one stream. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

typedef struct kit_holding {
  struct kit_holding *next;
  void *handle; /* of device memory; else the holding is `host` */
  uint64_t bytes;
  uint8_t host[];
} kit_holding;

bool kit_lane_open(kit_lane *lane, kit_open_device *device) {
  static _Atomic uint64_t lanes;
  *lane = (kit_lane){device, &device->session->driver, device->session->verdict};
  lane->random = kit_random_start(0, lanes++);
  if (lane->driver->create_stream) {
    kit_frame frame;
    void *stream = NULL;
    lane->has_stream =
        kit_leave(&frame, "create_stream",
                  lane->driver->create_stream(kit_enter(&frame, lane), NULL, &stream));
    lane->stream = stream;
  }
  return lane->has_stream || !lane->driver->create_stream;
}

void kit_lane_free(kit_lane *lane) {
  while (lane->holdings) {
    kit_holding *holding = lane->holdings;
    lane->holdings = holding->next;
    if (holding->handle) {
      kit_frame frame;
      kit_enter(&frame, lane)->stream = NULL;
      lane->driver->deallocate(&frame.context, holding->handle, holding->bytes);
      kit_leave(&frame, "deallocate", TENON_OK);
    }
    free(holding);
  }
}

void kit_lane_close(kit_lane *lane) {
  kit_wait(lane);
  kit_lane_free(lane);
  if (lane->has_stream) {
    kit_frame frame;
    lane->driver->destroy_stream(kit_enter(&frame, lane));
    kit_leave(&frame, "destroy_stream", TENON_OK);
  }
  lane->has_stream = false;
}

static kit_holding *hold(kit_lane *lane, uint64_t host_bytes) {
  kit_holding *holding = malloc(sizeof *holding + host_bytes + 8);
  if (!holding) {
    kit_record_outcome(lane->verdict, KIT_SKIPPED, "the host has too little free memory");
    return NULL;
  }
  *holding = (kit_holding){.next = lane->holdings};
  return lane->holdings = holding;
}

bool kit_allocate(kit_lane *lane, uint64_t bytes, tenon_memory *out_memory) {
  kit_holding *holding = hold(lane, 0);
  *out_memory = (tenon_memory){NULL, 0};
  if (!holding) {
    return false;
  }
  kit_frame frame;
  kit_enter(&frame, lane)->stream = NULL;
  if (!kit_leave(&frame, "allocate",
                 lane->driver->allocate(&frame.context, bytes, &out_memory->handle))) {
    return false;
  }
  holding->handle = out_memory->handle;
  holding->bytes = bytes;
  return holding->handle ||
         KIT_FAIL(lane->verdict, "allocation", "allocate of %" PRIu64 " bytes gave NULL", bytes);
}

uint8_t *kit_host_buffer(kit_lane *lane, uint64_t bytes) {
  kit_holding *holding = hold(lane, bytes);
  for (uint64_t at = 0; holding && at < bytes; at += 8) {
    const uint64_t noise = kit_random_next(&lane->random);
    memcpy(holding->host + at, &noise, 8);
  }
  return holding ? holding->host : NULL;
}

uint64_t kit_affordable(const kit_lane *lane, uint64_t wanted) {
  const tenon_device_info *info = &lane->device->info;
  if (info->memory_bytes && wanted > info->memory_bytes / 4) {
    wanted = info->memory_bytes / 4;
  }
  return info->max_allocation && wanted > info->max_allocation ? info->max_allocation : wanted;
}

bool kit_copy_in(kit_lane *lane, tenon_memory to, const void *from, uint64_t bytes) {
  kit_frame frame;
  return kit_leave(&frame, "copy_in",
                   lane->driver->copy_in(kit_enter(&frame, lane), to, from, bytes));
}

bool kit_copy_out(kit_lane *lane, void *to, tenon_memory from, uint64_t bytes) {
  kit_frame frame;
  return kit_leave(&frame, "copy_out",
                   lane->driver->copy_out(kit_enter(&frame, lane), to, from, bytes));
}

bool kit_copy(kit_lane *lane, tenon_memory to, tenon_memory from, uint64_t bytes) {
  kit_frame frame;
  return kit_leave(&frame, "copy", lane->driver->copy(kit_enter(&frame, lane), to, from, bytes));
}

bool kit_wait(kit_lane *lane) {
  kit_frame frame;
  return !lane->has_stream ||
         kit_leave(&frame, "wait_stream", lane->driver->wait_stream(kit_enter(&frame, lane)));
}

bool kit_same_bytes(kit_lane *lane, const char *kind, const char *after, const uint8_t *expected,
                    const uint8_t *actual, uint64_t bytes) {
  /* Work that is still running writes the end last, so look there before it can catch up. */
  uint64_t at = bytes - 1;
  uint8_t found = *(const volatile uint8_t *)&actual[at];
  if (found == expected[at] && memcmp(expected, actual, bytes) == 0) {
    return true;
  }
  for (uint64_t i = 0; i < bytes; i++) {
    const uint8_t byte = actual[i];
    if (byte != expected[i]) {
      at = i;
      found = byte;
      break;
    }
  }
  return KIT_FAIL(lane->verdict, kind,
                  "after %s, byte %" PRIu64 " of %" PRIu64 ": expected 0x%02x, actual 0x%02x",
                  after, at, bytes, expected[at], found);
}

bool kit_holds(kit_lane *lane, const char *kind, const char *after, tenon_memory memory,
               const uint8_t *expected, uint64_t bytes) {
  kit_holding *holding = hold(lane, bytes);
  if (!holding) {
    return false;
  }
  for (uint64_t i = 0; i < bytes; i++) {
    holding->host[i] = (uint8_t)~expected[i];
  }
  if (!kit_copy_out(lane, holding->host, memory, bytes) || !kit_wait(lane) ||
      !kit_same_bytes(lane, kind, after, expected, holding->host, bytes)) {
    return false;
  }
  lane->holdings = holding->next;
  free(holding);
  return true;
}

bool kit_round_trip(kit_lane *lane, const char *kind, const char *after, uint64_t bytes) {
  tenon_memory memory;
  const uint8_t *data = kit_host_buffer(lane, bytes);
  return data && kit_allocate(lane, bytes, &memory) && kit_copy_in(lane, memory, data, bytes) &&
         kit_holds(lane, kind, after, memory, data, bytes);
}
