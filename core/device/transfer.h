/* Moves bytes to, from and within a device, as part of an open work. */
#ifndef TENON_CORE_DEVICE_TRANSFER_H
#define TENON_CORE_DEVICE_TRANSFER_H

#include "device/work.h"

/* Bytes in the host's memory and on a device: `count` runs of `bytes` each, which lie together on
 * the host. `next` gives the place of each run on the device in turn. */
typedef struct tn_runs {
  uint64_t count;
  uint64_t bytes;
  tenon_memory (*next)(struct tn_runs *runs);
  tenon_memory first; /* for `next`; if that is NULL, the one run's place */
} tn_runs;

/* A larger upload waits for its stream, which costs less than a second copy of it would. */
enum { TN_MOST_STAGED_UPLOAD = 1 << 20 };

/* The first two set `holds_host` if the queued copy uses the caller's memory. */
tenon_status tn_upload(tn_work *work, tn_runs *to, const void *from, bool may_stage);
tenon_status tn_download(tn_work *work, void *to, tn_runs *from);
tenon_status tn_copy_on_device(tn_work *work, tenon_memory to, tenon_memory from, uint64_t bytes);
/* TENON_UNSUPPORTED if the driver would rather that the bytes passed through the host. */
tenon_status tn_copy_from_peer(tn_work *work, tenon_memory to, tenon_device *peer,
                               tenon_memory from, uint64_t bytes);

/* For a kernel: these are done with host memory when they return. */
tenon_status tn_write_now(tn_work *work, tenon_memory to, const void *from, uint64_t bytes);
tenon_status tn_read_now(tn_work *work, void *to, tenon_memory from, uint64_t bytes);

#endif
